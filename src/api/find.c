#include "api/find.h"

#include "column/cast.h"
#include "index/index.h"
#include "read/key_spelling.h"
#include "read/key_table.h"

typedef struct finder {
    grebe_reading *reading;
    grebe_column given, keys; /* The second holds each once. */
    grebe_keys spelling;
    grebe_buf slices, hits;
} finder;

typedef struct location_rows {
    grebe_rows rows;
    finder found;
    size_t next, end;
} location_rows;

static const grebe_field *const record_key = &grebe_meta_fields[GREBE_META_KEY];

/* `converted` has the table's columns. */
static grebe_status add_keys(finder *f, const grebe_column *batch, grebe_column *converted, size_t *bad_row,
                             grebe_error *err) {
    size_t index = grebe_field_find(batch->field, record_key->name);
    if (index != SIZE_MAX && batch->field->children[index].kind == GREBE_STRING)
        return grebe_cast(&batch->children[index], &f->given, bad_row, err);
    grebe_snapshot *snapshot = f->reading->snapshot;
    if (f->spelling.key == NULL)
        GREBE_TRY(grebe_key_spelling_find(snapshot, &snapshot->schema.columns, &f->spelling, err));
    grebe_column_clear(converted);
    for (size_t i = 0; i < f->spelling.key_count; i++) {
        grebe_column *column = &converted->children[f->spelling.key[i].path[0]];
        GREBE_TRY(grebe_field_require(batch->field, column->field->name, &index, err));
        if (!grebe_cast_is_possible(&batch->field->children[index], column->field))
            return grebe_fail(err, GREBE_INVALID, "column '%s': it is %s, and cannot take %s", column->field->name,
                              grebe_field_type_name(column->field).text,
                              grebe_field_type_name(&batch->field->children[index]).text);
        if (column->length == 0) GREBE_TRY(grebe_cast(&batch->children[index], column, bad_row, err));
    }
    return grebe_keys_make(&f->spelling, converted->children, batch->length, &f->given, bad_row, err);
}

static grebe_status read_split(finder *f, grebe_input *input, size_t split, grebe_error *err) {
    grebe_rows *rows = NULL;
    grebe_column batch = {0};
    grebe_column converted = {0};
    grebe_status st = grebe_input_open(input, split, &rows, err);
    if (st == GREBE_OK) st = grebe_column_init(&batch, rows->schema, err);
    if (st == GREBE_OK) st = grebe_column_init(&converted, &f->reading->snapshot->schema.columns, err);
    while (st == GREBE_OK && (st = grebe_rows_next(rows, &batch, err)) == GREBE_OK && batch.length > 0) {
        size_t bad_row = SIZE_MAX;
        st = add_keys(f, &batch, &converted, &bad_row, err);
        char place[sizeof err->message / 2] = "";
        if (st != GREBE_OK && bad_row < batch.length && rows->place != NULL)
            rows->place(rows, bad_row, place, sizeof place);
        st = grebe_wrap(err, st, "%s", place[0] != '\0' ? place : grebe_input_name(input, split));
        if (st == GREBE_OK) st = grebe_job_advance(&f->reading->job, 0, err);
    }
    grebe_column_free(&converted);
    grebe_column_free(&batch);
    grebe_rows_close(rows);
    return st == GREBE_OK ? grebe_column_status(&f->given, err) : st;
}

static grebe_status drop_repeats(finder *f, grebe_error *err) {
    grebe_key_table table;
    GREBE_TRY(grebe_key_table_init(&table, &f->given, f->given.length, err));
    for (size_t row = 0; row < f->given.length; row++) {
        grebe_bytes key = grebe_column_bytes_at(&f->given, row);
        uint64_t *slot = grebe_key_table_slot(&table, key, grebe_hash(key));
        if (*slot != 0 || key.size == 0) continue;
        *slot = grebe_key_slot_of(grebe_hash(key), row);
        grebe_column_append_bytes(&f->keys, key);
    }
    free(table.slots);
    grebe_column_free(&f->given);
    return grebe_column_status(&f->keys, err);
}

static grebe_status find(finder *f, grebe_reading *reading, grebe_input *input, const grebe_query *query,
                         const grebe_trust *trust, grebe_error *err) {
    *f = (finder){.reading = reading, .given.field = record_key, .keys.field = record_key};
    grebe_snapshot *snapshot = reading->snapshot;
    if (!grebe_config_has_meta_fields(&snapshot->config))
        return grebe_fail(err, GREBE_UNSUPPORTED, "cannot look keys up in %s: it has no meta fields", snapshot->base);
    grebe_field types = {0};
    grebe_status st = grebe_schema_with_meta(&snapshot->schema, &types, err);
    if (st == GREBE_OK) st = grebe_input_bind(input, &types, &types, &reading->job, err);
    grebe_field_free(&types);
    if (st != GREBE_OK) return st;
    for (size_t i = 0; i < grebe_input_splits(input); i++) GREBE_TRY(read_split(f, input, i, err));
    GREBE_TRY(drop_repeats(f, err));
    if (query->partition != NULL) GREBE_TRY(grebe_query_slices(query, snapshot, &f->slices, err));
    GREBE_TRY(grebe_job_begin(&reading->job, "finding keys", 0, err));
    grebe_index index;
    st = grebe_index_open(&index, snapshot, &reading->job, GREBE_FOR_READING, err);
    if (st == GREBE_OK) st = grebe_index_prepare(&index, err);
    if (st == GREBE_OK)
        st = grebe_index_tag(&index, query->partition != NULL ? &f->slices : NULL, &f->keys, trust, &f->hits, err);
    grebe_index_close(&index);
    return st == GREBE_OK ? grebe_reading_check(reading, err) : st;
}

static void free_finder(finder *f) {
    grebe_column_free(&f->given);
    grebe_column_free(&f->keys);
    grebe_keys_free(&f->spelling);
    grebe_buf_free(&f->slices);
    grebe_buf_free(&f->hits);
}

grebe_status grebe_find_rows(grebe_reading *reading, grebe_input *keys, const grebe_query *query, grebe_rows **rows,
                             grebe_error *err) {
    finder f;
    grebe_status st = find(&f, reading, keys, query, NULL, err);
    const grebe_hit *hits = GREBE_ITEMS(f.hits, const grebe_hit);
    for (size_t i = 0, first = 0, count = GREBE_LENGTH(f.hits, grebe_hit); i < count; i++) {
        GREBE_PUSH(&reading->rows, hits[i].row);
        if (i + 1 < count && hits[i + 1].slice == hits[i].slice) continue;
        grebe_pick pick = {hits[i].slice, first, i + 1 - first};
        GREBE_PUSH(&reading->picks, pick);
        first = i + 1;
    }
    free_finder(&f);
    if (st == GREBE_OK && (reading->rows.failed || reading->picks.failed)) st = grebe_fail_memory(err);
    if (st == GREBE_OK) return grebe_query_rows(query, reading, rows, err);
    grebe_reading_close(reading);
    return st;
}

static grebe_status next_locations(grebe_rows *rows, grebe_column *batch, grebe_error *err) {
    (void)err;
    location_rows *l = (location_rows *)rows;
    const grebe_hit *hits = GREBE_ITEMS(l->found.hits, const grebe_hit);
    while (l->next < l->end && batch->length < GREBE_BATCH_ROWS) {
        const grebe_slice *slice = hits[l->next].slice;
        grebe_path path = grebe_slice_path(slice);
        grebe_bytes values[] = {
            {0}, grebe_bytes_of(slice->partition->path), grebe_bytes_of(slice->file_id), grebe_bytes_of(path.text)};
        for (; l->next < l->end && batch->length < GREBE_BATCH_ROWS && hits[l->next].slice == slice; l->next++) {
            values[0] = grebe_column_bytes_at(&l->found.keys, hits[l->next].key);
            for (size_t i = 0; i < GREBE_COUNT(values); i++) grebe_column_append_bytes(&batch->children[i], values[i]);
            grebe_column_add_valid(batch, 1);
        }
    }
    return GREBE_OK;
}

static bool always(const void *context, const grebe_slice *slice, uint32_t key) {
    (void)context, (void)slice, (void)key;
    return true;
}

static void close_locations(grebe_rows *rows) {
    location_rows *l = (location_rows *)rows;
    free_finder(&l->found);
    grebe_reading_close(l->found.reading);
    free(l);
}

grebe_status grebe_find_locations(grebe_reading *reading, grebe_input *keys, const grebe_query *query,
                                  grebe_rows **rows, grebe_error *err) {
    static grebe_field columns[] = {{.name = "key", .kind = GREBE_STRING},
                                    {.name = "partition", .kind = GREBE_STRING},
                                    {.name = "file_id", .kind = GREBE_STRING},
                                    {.name = "path", .kind = GREBE_STRING}};
    static const grebe_field schema = {
        .name = "", .kind = GREBE_STRUCT, .child_count = GREBE_COUNT(columns), .children = columns};
    location_rows *l = grebe_calloc(1, sizeof *l);
    if (l == NULL) {
        grebe_reading_close(reading);
        return grebe_fail_memory(err);
    }
    l->rows = (grebe_rows){.schema = &schema, .next = next_locations, .close = close_locations};
    grebe_status st = find(&l->found, reading, keys, query, &(grebe_trust){.suffices = always}, err);
    l->end = grebe_min(GREBE_LENGTH(l->found.hits, grebe_hit), query->limit);
    if (st == GREBE_OK)
        *rows = &l->rows;
    else
        close_locations(&l->rows);
    return st;
}
