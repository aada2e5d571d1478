/* Each event is written out as the JSON of a plain row, which is then read as any other. */
#include "format/debezium/debezium.h"

#include "column/names.h"
#include "column/number.h"
#include "format/debezium/connect_schema.h"
#include "format/debezium/values.h"
#include "format/jsonl/json_write.h"
#include "format/jsonl/jsonl.h"

typedef struct reader {
    const grebe_text_reading *reading;
    grebe_bytes schema_text; /* The latest; events repeat theirs. */
    grebe_field declared;
    grebe_buf row;
    grebe_json json;
} reader;

/* ---- Objects, taken apart. */

/* Gives the JSON text of each member in `names` that is there and is not null. `schema` is passed over unread. */
static grebe_status find_members(grebe_json *json, grebe_bytes object, grebe_bytes schema, const char *const *names,
                                 size_t count, grebe_bytes *values, grebe_error *err) {
    grebe_json_token token;
    memset(values, 0, count * sizeof *values);
    if (object.size == 0) return GREBE_OK;
    grebe_json_start(json, object);
    GREBE_TRY(grebe_json_next(json, &token, err));
    if (token.kind == GREBE_JSON_NULL) return grebe_json_finish(json, err);
    if (token.kind != GREBE_JSON_OBJECT)
        return grebe_fail(err, GREBE_INVALID, "expected a JSON object, not '%.*s'", GREBE_QUOTE(object));
    for (;;) {
        bool found = false;
        grebe_bytes name;
        GREBE_TRY(grebe_json_next_member(json, &found, &name, err));
        if (!found) return grebe_json_finish(json, err);
        size_t i = 0;
        while (i < count && !grebe_bytes_is(name, names[i])) i++;
        grebe_json_at_end(json);
        const uint8_t *start = json->at;
        token.kind = GREBE_JSON_OBJECT;
        if (schema.size > 0 && (size_t)(json->end - start) >= schema.size &&
            memcmp(start, schema.data, schema.size) == 0) {
            json->at += schema.size;
        } else {
            GREBE_TRY(grebe_json_next(json, &token, err));
            GREBE_TRY(grebe_json_skip(json, &token, err));
        }
        if (i < count && token.kind != GREBE_JSON_NULL) values[i] = (grebe_bytes){start, (size_t)(json->at - start)};
    }
}

/* ---- The position in the source's log. */

enum { FILE_NAME, POS, ROW, LSN, COMMIT_LSN, CHANGE_LSN, SERIAL, SCN, TS_MS, CONNECTOR, SOURCE_MEMBERS };

/* The digits that end a value, such as 17 of "mysql-bin.000017", padded so that they sort as text. */
static void write_padded(grebe_bytes value, size_t width, const char *then, grebe_buf *out) {
    size_t end = value.size - (value.size > 0 && value.data[value.size - 1] == '"');
    size_t start = end;
    while (start > 0 && grebe_is_digit(value.data[start - 1])) start--;
    grebe_buf_fill(out, '0', width - grebe_min(width, end - start));
    if (end > start) grebe_buf_append(out, value.data + start, end - start);
    grebe_buf_text(out, then);
}

/* SQL Server's are hexadecimal, of one width. */
static void write_lsn(grebe_bytes value, grebe_buf *out) {
    for (size_t i = 0; i < value.size; i++)
        if (grebe_is_digit(value.data[i]) || grebe_is_letter(value.data[i])) grebe_buf_byte(out, value.data[i]);
    grebe_buf_byte(out, '.');
}

/* An event of an incremental snapshot may have none, and so sorts first. */
static void write_position(const grebe_bytes *source, grebe_buf *out) {
    grebe_buf_text(out, "\"" GREBE_DEBEZIUM_POSITION "\":\"");
    if (source[FILE_NAME].size > 0) {
        write_padded(source[FILE_NAME], 10, ".", out);
        write_padded(source[POS], 12, ".", out);
        write_padded(source[ROW], 10, "\"", out);
    } else if (source[COMMIT_LSN].size > 0 || grebe_bytes_is(source[CONNECTOR], "\"sqlserver\"")) {
        write_lsn(source[COMMIT_LSN], out);
        write_lsn(source[CHANGE_LSN], out);
        write_padded(source[SERIAL], 10, "\"", out);
    } else {
        bool has_lsn = source[LSN].size > 0 || grebe_bytes_is(source[CONNECTOR], "\"postgresql\"");
        bool has_scn = source[SCN].size > 0 || grebe_bytes_is(source[CONNECTOR], "\"oracle\"");
        write_padded(source[has_lsn ? LSN : has_scn ? SCN : TS_MS], 20, "\"", out);
    }
}

/* ---- The row. */

static const grebe_field *type_of(const reader *r, bool has_schema, grebe_bytes name, grebe_type_origin *origin) {
    size_t index = has_schema ? grebe_name_find(&r->declared, name) : SIZE_MAX;
    *origin = GREBE_TYPE_DECLARED;
    if (has_schema) return index == SIZE_MAX ? NULL : &r->declared.children[index];
    const grebe_field *given = grebe_text_given(r->reading, name);
    bool is_stated = given != NULL && given == grebe_name_child(r->reading->stated, given->name);
    *origin = is_stated ? GREBE_TYPE_STATED : GREBE_TYPE_STORED;
    return given;
}

static bool is_filler(grebe_bytes value) {
    static const char *const fillers[] = {
        "null", "\"\"", "0", "0.0", "false", "\"AA==\"", "\"1970-01-01T00:00:00Z\"", "\"1970-01-01T00:00:00.000000Z\""};
    for (size_t i = 0; i < GREBE_COUNT(fillers); i++)
        if (grebe_bytes_is(value, fillers[i])) return true;
    return false;
}

/* Appends the members of `image`, each with a comma after it. With `no_fillers`, those that may only stand in for a
 * value are left out, unless they are part of the key; and one that is needed to find the row fails. */
static grebe_status write_members(reader *r, grebe_bytes image, bool has_schema, bool no_fillers, grebe_error *err) {
    grebe_json *json = &r->json;
    grebe_json_token token;
    grebe_json_start(json, image);
    GREBE_TRY(grebe_json_next(json, &token, err));
    if (token.kind != GREBE_JSON_OBJECT)
        return grebe_fail(err, GREBE_UNSUPPORTED, "the row is '%.*s', not a JSON object", GREBE_QUOTE(image));
    for (;;) {
        bool found = false;
        grebe_bytes name;
        grebe_type_origin origin;
        GREBE_TRY(grebe_json_next_member(json, &found, &name, err));
        if (!found) return GREBE_OK;
        const grebe_field *type = type_of(r, has_schema, name, &origin);
        size_t exact = no_fillers ? grebe_name_find(r->reading->exact, name) : SIZE_MAX;
        size_t name_at = r->row.size;
        grebe_json_write_string(name, &r->row);
        size_t name_size = r->row.size - name_at;
        grebe_buf_byte(&r->row, ':');
        grebe_json_at_end(json);
        const uint8_t *start = json->at;
        grebe_status st = grebe_debezium_decode(json, type, origin, &r->row, err);
        GREBE_TRY(grebe_buf_status(&r->row, err));
        const grebe_field *role = exact == SIZE_MAX ? NULL : &r->reading->exact->children[exact];
        bool drops = no_fillers && (role == NULL || role->kind == GREBE_NULL) &&
                     is_filler((grebe_bytes){start, (size_t)(json->at - start)});
        if (st == GREBE_OK && drops && role != NULL && !role->nullable)
            st = grebe_fail(err, GREBE_INVALID,
                            "the delete does not say which partition the row is in: give the source table REPLICA "
                            "IDENTITY FULL, or use a global index");
        grebe_bytes bare_name = {r->row.data + name_at + 1, name_size - 2};
        if (st != GREBE_OK) return grebe_wrap(err, st, "column '%.*s'", GREBE_QUOTE(bare_name));
        if (drops) r->row.size = name_at + name_size;
        grebe_buf_text(&r->row, drops ? ":null," : ",");
    }
}

/* ---- The event. */

static grebe_status declare(grebe_guess *row, const grebe_field *type, grebe_error *err) {
    grebe_guess *column = NULL;
    GREBE_TRY(grebe_guess_member(row, grebe_bytes_of(type->name), &column, err));
    grebe_status st = grebe_guess_declare(column, type, err);
    return grebe_wrap(err, st, "column '%s'", type->name);
}

static grebe_status learn_schema(reader *r, grebe_bytes text, grebe_guess *row, grebe_error *err) {
    if (grebe_bytes_equal(text, r->schema_text)) return GREBE_OK;
    r->schema_text = (grebe_bytes){0};
    grebe_field_free(&r->declared);
    if (text.data[0] != '{') return grebe_fail(err, GREBE_INVALID, "the schema is not a JSON object");
    GREBE_TRY(grebe_connect_row_schema(text, &r->declared, err));
    for (size_t i = 0; row != NULL && i < r->declared.child_count; i++)
        GREBE_TRY(declare(row, &r->declared.children[i], err));
    r->schema_text = text;
    return GREBE_OK;
}

enum { SCHEMA, PAYLOAD, OP, BEFORE, AFTER, SOURCE, EVENT_MEMBERS };

/* What follows a delete, so that Kafka may forget the key: null, alone or as a payload. */
static bool is_tombstone(grebe_json *json, grebe_bytes text) {
    grebe_json_token token;
    bool found = false;
    bool has_payload = false;
    grebe_bytes name;
    grebe_json_start(json, text);
    if (grebe_json_next(json, &token, NULL) != GREBE_OK) return false;
    if (token.kind == GREBE_JSON_NULL) return true;
    while (grebe_json_next_member(json, &found, &name, NULL) == GREBE_OK && found) {
        has_payload |= grebe_bytes_is(name, "payload");
        if (!grebe_bytes_is(name, "payload") && !grebe_bytes_is(name, "schema")) return false;
        if (grebe_json_next(json, &token, NULL) != GREBE_OK || grebe_json_skip(json, &token, NULL) != GREBE_OK)
            return false;
    }
    return has_payload;
}

/* Gives the row that the event is about, or nothing if it changes none. */
static grebe_status choose_image(const grebe_bytes *event, grebe_bytes *image, grebe_error *err) {
    grebe_bytes op = event[OP];
    uint8_t letter = op.size == 3 && op.data[0] == '"' ? op.data[1] : '?';
    *image = letter == 'm' ? (grebe_bytes){0} : event[letter == 'd' ? BEFORE : AFTER];
    if (op.size == 0)
        return grebe_fail(
            err, GREBE_INVALID,
            "this is no change event: it has no 'op'. For rows that were unwrapped already, give --format "
            "jsonl and --delete-when __deleted=true");
    if (letter == 't')
        return grebe_fail(err, GREBE_INVALID, "the source table was truncated, which an upsert cannot follow");
    if (strchr("crudm", letter) == NULL)
        return grebe_fail(err, GREBE_INVALID, "the op %.*s is not known", GREBE_QUOTE(op));
    if (image->size > 0 || letter == 'm') return GREBE_OK;
    return grebe_fail(err, GREBE_INVALID, "%s",
                      letter == 'd' ? "the delete has no 'before': the source table needs a replica identity"
                                    : "the event has no 'after'");
}

static grebe_status read_event(void *context, grebe_json *json, grebe_text_yield *yield, grebe_error *err) {
    static const char *const event_names[] = {"schema", "payload", "op", "before", "after", "source"};
    static const char *const source_names[] = {
        "file", "pos", "row", "lsn", "commit_lsn", "change_lsn", "event_serial_no", "scn", "ts_ms", "connector"};
    reader *r = context;
    grebe_bytes event[EVENT_MEMBERS];
    grebe_bytes source[SOURCE_MEMBERS];
    grebe_bytes image;
    grebe_bytes text = {json->at, (size_t)(json->end - json->at)};
    GREBE_TRY(find_members(json, text, r->schema_text, event_names, EVENT_MEMBERS, event, err));
    grebe_bytes schema = event[SCHEMA];
    if (event[PAYLOAD].size > 0) {
        text = event[PAYLOAD];
        GREBE_TRY(find_members(json, text, (grebe_bytes){0}, event_names, EVENT_MEMBERS, event, err));
    }
    if (event[OP].size == 0 && is_tombstone(json, text)) return GREBE_OK;
    GREBE_TRY(choose_image(event, &image, err));
    if (image.size == 0) return GREBE_OK;
    if (schema.size > 0) GREBE_TRY(learn_schema(r, schema, yield->guess, err));
    GREBE_TRY(find_members(json, event[SOURCE], (grebe_bytes){0}, source_names, SOURCE_MEMBERS, source, err));

    /* Unless told otherwise, PostgreSQL logs only the key of a deleted row, and Debezium fills in the rest. */
    bool deletes = grebe_bytes_is(event[OP], "\"d\"");
    bool no_fillers = deletes && r->reading->exact != NULL && grebe_bytes_is(source[CONNECTOR], "\"postgresql\"");
    r->row.size = 0;
    grebe_buf_byte(&r->row, '{');
    GREBE_TRY(write_members(r, image, schema.size > 0, no_fillers, err));
    write_position(source, &r->row);
    grebe_buf_text(&r->row,
                   deletes ? ",\"" GREBE_DEBEZIUM_DELETED "\":true}" : ",\"" GREBE_DEBEZIUM_DELETED "\":false}");
    GREBE_TRY(grebe_buf_status(&r->row, err));
    grebe_json_start(json, grebe_buf_bytes(&r->row));
    return grebe_jsonl_read_row(json, yield, err);
}

static grebe_status read_block(const grebe_text_block *block, grebe_text_yield *yield, grebe_error *err) {
    reader r = {.reading = block->source->reading};
    grebe_status st = grebe_jsonl_read_records(block, read_event, &r, yield, err);
    grebe_field_free(&r.declared);
    grebe_buf_free(&r.row);
    grebe_json_free(&r.json);
    return st;
}

static bool has_types(const grebe_field *columns) {
    for (size_t i = 0; columns != NULL && i < columns->child_count; i++)
        if (columns->children[i].kind != GREBE_NULL && !grebe_starts_with(columns->children[i].name, "_hoodie_"))
            return true;
    return false;
}

static grebe_status start(grebe_text_source *source, grebe_bytes head, grebe_error *err) {
    const grebe_text_reading *reading = source->reading;
    bool lacks_schemas =
        memmem(head.data, head.size, "\"op\"", 4) != NULL && memmem(head.data, head.size, "\"fields\"", 8) == NULL;
    if (lacks_schemas && !has_types(reading->stated) && !has_types(reading->stored))
        grebe_text_note(
            source, "the events have no schemas, so dates, times and decimals stay counts and base64 unless --types "
                    "gives their types");
    return grebe_jsonl_start(source, head, err);
}

const grebe_text_syntax grebe_debezium_syntax = {
    .is_plain = true, .start = start, .find_end = grebe_jsonl_find_end, .read = read_block};

bool grebe_debezium_is_envelope(const grebe_field *columns) {
    size_t payload = grebe_field_find(columns, "payload");
    if (payload != SIZE_MAX && columns->child_count <= 2) columns = &columns->children[payload];
    size_t found = 0;
    for (const char *const *name = (const char *const[]){"before", "after", "source", NULL}; *name != NULL; name++)
        found += grebe_field_find(columns, *name) != SIZE_MAX;
    return found >= 2 && grebe_field_find(columns, "op") != SIZE_MAX;
}
