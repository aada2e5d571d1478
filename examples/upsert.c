/* Upserts files of orders into a table, prints the report, and counts the table's rows.
 *
 * build: cc upsert.c $(pkg-config --cflags --libs grebe) -o upsert
 * usage: upsert TABLE FILE... */
#include <grebe/grebe.h>
#include <inttypes.h>
#include <stdio.h>

static grebe_status open_orders(const char *path, grebe_table **table, grebe_error *err) {
    static const char *const settings[][2] = {
        {"hoodie.datasource.write.recordkey.field", "order_id"},
        {"hoodie.datasource.write.partitionpath.field", "day"},
        {"hoodie.datasource.write.precombine.field", "updated_at"},
    };
    grebe_options *options = NULL;
    grebe_status st = grebe_options_new(&options, err);
    for (size_t i = 0; st == GREBE_OK && i < sizeof settings / sizeof settings[0]; i++)
        st = grebe_options_set(options, settings[i][0], settings[i][1], err);
    if (st == GREBE_OK) st = grebe_table_open(path, options, table, err);
    grebe_options_free(options);
    return st;
}

/* Any Arrow stream would do in the place of the files. */
static grebe_status upsert(grebe_table *table, const char *const *files, size_t count, grebe_error *err) {
    struct ArrowArrayStream rows;
    char *report = NULL;
    grebe_status st = grebe_files_read(files, count, NULL, &rows, err);
    if (st == GREBE_OK) st = grebe_table_upsert(table, &rows, &report, err);
    if (st == GREBE_OK) puts(report);
    grebe_free(report);
    return st;
}

static grebe_status count_rows(grebe_table *table, grebe_error *err) {
    struct ArrowArrayStream rows;
    struct ArrowArray batch;
    int64_t count = 0;
    int failure = 0;
    grebe_status st = grebe_table_read(table, NULL, &rows, err);
    if (st != GREBE_OK) return st;
    while ((failure = rows.get_next(&rows, &batch)) == 0 && batch.release != NULL) {
        count += batch.length;
        batch.release(&batch);
    }
    if (failure == 0)
        printf("%" PRId64 " rows\n", count);
    else
        snprintf(err->message, sizeof err->message, "%s", rows.get_last_error(&rows));
    rows.release(&rows);
    return failure == 0 ? GREBE_OK : GREBE_IO;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: upsert TABLE FILE...\n", stderr);
        return 2;
    }
    grebe_error err;
    grebe_table *table = NULL;
    grebe_status st = open_orders(argv[1], &table, &err);
    if (st == GREBE_OK) st = upsert(table, (const char *const *)argv + 2, (size_t)argc - 2, &err);
    if (st == GREBE_OK) st = count_rows(table, &err);
    grebe_table_close(table);
    if (st != GREBE_OK) fprintf(stderr, "upsert: %s\n", err.message);
    return st != GREBE_OK;
}
