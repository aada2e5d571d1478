#include "format/input.h"

#include "column/names.h"
#include "column/type_parse.h"
#include "format/input_names.h"
#include "format/parquet/rows.h"
#include "storage/path.h"

#define OPEN_FILES 64                  /* Further Parquet files are opened again when they are read. */
#define SPLIT_ROWS ((uint64_t)1 << 17) /* Smaller row groups share a split. */

/* A Parquet file, a run of text files, or a stream. */
typedef struct source {
    const char *name;
    grebe_field schema;
    grebe_field own_schema; /* Of a Parquet file, before its columns were renamed. */
    grebe_pq_file *file;
    grebe_rows *rows;
    bool parquet, renamed;
} source;

typedef struct split {
    size_t source;
    uint64_t first, count; /* Rows of a Parquet file. */
} split;

struct grebe_input {
    grebe_strings paths;
    grebe_buf formats; /* An int for each path. */
    grebe_field stated, stored, exact;
    grebe_text_settings settings;
    grebe_text_reading reading;
    grebe_buf sources, splits;
    uint64_t rows;
};

static grebe_status add_path(grebe_input *input, const char *path, const char *format, unsigned depth,
                             grebe_error *err);

/* Names that start with a dot or an underscore are the notes that Spark and others leave beside their data. */
static grebe_status add_folder(grebe_input *input, const char *folder, const char *format, unsigned depth,
                               grebe_error *err) {
    grebe_strings names = {0};
    grebe_status st = grebe_path_list(folder, &names, &names, err);
    if (st == GREBE_OK && grebe_strings_has(&names, ".hoodie"))
        st = grebe_fail(err, GREBE_USAGE, "%s is a Hudi table, whose files include old versions: use `grebe read`",
                        folder);
    if (st == GREBE_OK && depth > GREBE_MAX_DEPTH)
        st = grebe_fail(err, GREBE_USAGE, "%s: folders nest too deeply", folder);
    for (size_t i = 0; i < names.count && st == GREBE_OK; i++)
        if (names.items[i][0] != '.' && names.items[i][0] != '_')
            st = add_path(input, grebe_path_join(folder, names.items[i]).text, format, depth + 1, err);
    grebe_strings_free(&names);
    return st;
}

static grebe_status add_path(grebe_input *input, const char *path, const char *format, unsigned depth,
                             grebe_error *err) {
    grebe_path_info info = {.exists = true};
    if (strcmp(path, "-") != 0) GREBE_TRY(grebe_path_stat(path, &info, err));
    if (!info.exists) return grebe_fail(err, GREBE_NOT_FOUND, "there is no file %s", path);
    if (info.is_folder) return add_folder(input, path, format, depth, err);
    int chosen = 0;
    GREBE_TRY(grebe_format_of_input(format, path, info.size > 0, &chosen, err));
    GREBE_PUSH(&input->formats, chosen);
    GREBE_TRY(grebe_buf_status(&input->formats, err));
    return grebe_strings_add(&input->paths, path, err);
}

static grebe_status hand_over(grebe_input *made, grebe_status st, grebe_input **input) {
    if (st == GREBE_OK)
        *input = made;
    else
        grebe_input_close(made);
    return st;
}

grebe_status grebe_input_of_files(const char *const *paths, size_t count, const char *format, const char *types,
                                  const grebe_text_options *options, grebe_input **input, grebe_error *err) {
    if (count == 0) return grebe_fail(err, GREBE_USAGE, "no file was given");
    grebe_input *made = grebe_calloc(1, sizeof *made);
    if (made == NULL) return grebe_fail_memory(err);
    grebe_status st = grebe_types_parse(types != NULL ? types : "", &made->stated, err);
    if (st == GREBE_OK) st = grebe_text_settings_init(&made->settings, options, err);
    for (size_t i = 0; i < count && st == GREBE_OK; i++) st = add_path(made, paths[i], format, 0, err);
    return hand_over(made, st, input);
}

static source *add_source(grebe_input *input, const char *name) {
    source *s = grebe_buf_extend(&input->sources, sizeof *s);
    if (s != NULL) *s = (source){.name = strcmp(name, "-") == 0 ? "standard input" : name};
    return s;
}

static grebe_status add_split(grebe_input *input, uint64_t first, uint64_t count, grebe_error *err) {
    split s = {GREBE_LENGTH(input->sources, source) - 1, first, count};
    GREBE_PUSH(&input->splits, s);
    return grebe_buf_status(&input->splits, err);
}

/* Takes `rows`. */
static grebe_status add_stream(grebe_input *input, const char *name, grebe_rows *rows, grebe_error *err) {
    source *s = add_source(input, name);
    if (s == NULL) {
        grebe_rows_close(rows);
        return grebe_fail_memory(err);
    }
    s->rows = rows;
    GREBE_TRY(grebe_field_copy(rows->schema, &s->schema, err));
    return add_split(input, 0, 0, err);
}

grebe_status grebe_input_of_rows(grebe_rows *rows, grebe_input **input, grebe_error *err) {
    grebe_input *made = grebe_calloc(1, sizeof *made);
    if (made != NULL) return hand_over(made, add_stream(made, "the batch", rows, err), input);
    grebe_rows_close(rows);
    return grebe_fail_memory(err);
}

void grebe_input_close(grebe_input *input) {
    if (input == NULL) return;
    for (size_t i = 0; i < GREBE_LENGTH(input->sources, source); i++) {
        source *s = &GREBE_ITEMS(input->sources, source)[i];
        grebe_rows_close(s->rows);
        grebe_pq_close(s->file);
        grebe_field_free(&s->schema);
        grebe_field_free(&s->own_schema);
    }
    grebe_buf_free(&input->sources);
    grebe_buf_free(&input->splits);
    grebe_buf_free(&input->formats);
    grebe_strings_free(&input->paths);
    grebe_field_free(&input->stated);
    grebe_field_free(&input->stored);
    grebe_field_free(&input->exact);
    grebe_text_settings_free(&input->settings);
    free(input);
}

grebe_status grebe_input_set_aside(grebe_input *input, const char *path, grebe_rejects *rejects, grebe_error *err) {
    grebe_path target;
    grebe_path own;
    input->reading.rejects = rejects;
    if (grebe_path_canonical(path, &target, NULL) != GREBE_OK) return GREBE_OK;
    for (size_t i = 0; i < input->paths.count; i++)
        if (grebe_path_canonical(input->paths.items[i], &own, NULL) == GREBE_OK && strcmp(own.text, target.text) == 0)
            return grebe_fail(err, GREBE_USAGE, "--rejects would replace %s, which is being read", path);
    return GREBE_OK;
}

bool grebe_input_has_events(const grebe_input *input) {
    return input->paths.count > 0 && GREBE_ITEMS(input->formats, const int)[0] == GREBE_TEXT_DEBEZIUM;
}

static grebe_status bind_parquet(grebe_input *input, const char *path, grebe_error *err) {
    source *s = add_source(input, path);
    if (s == NULL) return grebe_fail_memory(err);
    s->parquet = true;
    grebe_file *opened = NULL;
    GREBE_TRY(grebe_job_advance(input->reading.job, 0, err));
    GREBE_TRY(grebe_file_open_input(path, input->reading.job, &opened, err));
    bool stays_open = GREBE_LENGTH(input->sources, source) <= OPEN_FILES || !grebe_file_can_reopen(opened);
    GREBE_TRY(grebe_pq_open_file(opened, &s->file, err));
    GREBE_TRY(grebe_field_copy(&s->file->schema.root, &s->schema, err));
    const grebe_pq_file *file = s->file;
    uint64_t first = 0;
    for (size_t i = 0; stays_open && i < file->group_count; i++) {
        if (file->groups[i].first_row - first < SPLIT_ROWS) continue;
        GREBE_TRY(add_split(input, first, file->groups[i].first_row - first, err));
        first = file->groups[i].first_row;
    }
    GREBE_TRY(add_split(input, first, file->rows - first, err));
    input->rows += file->rows;
    if (!stays_open) {
        grebe_pq_close(s->file);
        s->file = NULL;
    }
    return GREBE_OK;
}

static grebe_status bind_text(grebe_input *input, size_t first, size_t count, grebe_error *err) {
    grebe_text_input *files = grebe_calloc(count, sizeof *files);
    if (files == NULL) return grebe_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        files[i] = (grebe_text_input){input->paths.items[first + i], GREBE_ITEMS(input->formats, int)[first + i]};
    grebe_rows *rows = NULL;
    grebe_status st = grebe_text_open(files, count, &input->reading, &rows, err);
    free(files);
    return st == GREBE_OK ? add_stream(input, input->paths.items[first], rows, err) : st;
}

/* A misspelt name in the user's types would silently leave its column to inference. */
static grebe_status check_types_apply(const grebe_input *input, grebe_error *err) {
    for (size_t i = 0; i < input->stated.child_count; i++) {
        const char *name = input->stated.children[i].name;
        const grebe_field *lacking = NULL;
        bool applies = false;
        for (size_t j = 0; j < GREBE_LENGTH(input->sources, source) && !applies; j++) {
            const source *s = &GREBE_ITEMS(input->sources, const source)[j];
            if (s->parquet) continue;
            applies = s->schema.child_count == 0 || grebe_name_child(&s->schema, name) != NULL;
            lacking = &s->schema;
        }
        if (applies) continue;
        size_t index = 0;
        grebe_status st = lacking == NULL ? grebe_fail(err, GREBE_USAGE, "it is for text files only")
                                          : grebe_field_require(lacking, name, &index, err);
        if (st != GREBE_OK) return grebe_wrap(err, st, "--types");
    }
    return GREBE_OK;
}

static grebe_status fit_names(grebe_input *input, grebe_error *err) {
    for (size_t i = 0; i < GREBE_LENGTH(input->sources, source); i++) {
        source *s = &GREBE_ITEMS(input->sources, source)[i];
        if (s->parquet) GREBE_TRY(grebe_field_copy(&s->schema, &s->own_schema, err));
        grebe_status st = grebe_names_fit(&s->schema, &input->stored, input->reading.exact, &s->renamed, err);
        if (st != GREBE_OK) return grebe_wrap(err, st, "%s", s->name);
    }
    return GREBE_OK;
}

grebe_status grebe_input_bind(grebe_input *input, const grebe_field *types, const grebe_field *exact, grebe_job *job,
                              grebe_error *err) {
    if (types != NULL) GREBE_TRY(grebe_field_copy(types, &input->stored, err));
    for (size_t i = 0; exact != NULL && i < exact->child_count; i++)
        GREBE_TRY(grebe_field_add_copy(&input->exact, &exact->children[i], err));
    input->reading = (grebe_text_reading){.settings = &input->settings,
                                          .stated = &input->stated,
                                          .stored = &input->stored,
                                          .exact = exact != NULL ? &input->exact : NULL,
                                          .pool = job != NULL ? job->pool : NULL,
                                          .job = job,
                                          .rejects = input->reading.rejects};
    const int *formats = GREBE_ITEMS(input->formats, const int);
    bool all_counted = true;
    for (size_t i = 0, end = 0; i < input->paths.count; i = end) {
        bool text = formats[i] != GREBE_FORMAT_PARQUET;
        for (end = i + 1; text && end < input->paths.count && formats[end] != GREBE_FORMAT_PARQUET;) end++;
        GREBE_TRY(text ? bind_text(input, i, end - i, err) : bind_parquet(input, input->paths.items[i], err));
        all_counted &= !text;
    }
    if (!all_counted) input->rows = 0;
    if (all_counted && input->settings.zone != NULL)
        return grebe_fail(err, GREBE_USAGE, "--timezone: it is for text files only");
    GREBE_TRY(check_types_apply(input, err));
    return types != NULL ? fit_names(input, err) : GREBE_OK;
}

size_t grebe_input_splits(const grebe_input *input) { return GREBE_LENGTH(input->splits, split); }

uint64_t grebe_input_rows(const grebe_input *input) { return input->rows; }

static source *source_of(const grebe_input *input, size_t index) {
    return &GREBE_ITEMS(input->sources, source)[GREBE_ITEMS(input->splits, const split)[index].source];
}

const grebe_field *grebe_input_schema(const grebe_input *input, size_t index) {
    return &source_of(input, index)->schema;
}

const char *grebe_input_name(const grebe_input *input, size_t index) { return source_of(input, index)->name; }

grebe_status grebe_input_open(grebe_input *input, size_t index, grebe_rows **rows, grebe_error *err) {
    source *s = source_of(input, index);
    const split *range = &GREBE_ITEMS(input->splits, const split)[index];
    if (s->parquet) {
        grebe_pq_selection selection = {.file = s->file, .path = s->name, .first = range->first, .count = range->count};
        GREBE_TRY(grebe_pq_rows(&selection, s->renamed ? &s->own_schema : &s->schema, input->reading.pool, rows, err));
    } else {
        *rows = s->rows;
        s->rows = NULL;
    }
    return s->renamed ? grebe_rows_rename(rows, &s->schema, err) : GREBE_OK;
}
