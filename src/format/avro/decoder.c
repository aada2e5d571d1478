#include "format/avro/decoder.h"

#include "column/cast.h"
#include "format/avro/binary.h"
#include "format/avro/schema.h"

/* What a field does not say of its encoding. */
typedef struct shape {
    const grebe_field *field;
    unsigned branches, null_branch; /* Of its union, if it has one. */
    const json_t *symbols;          /* Of an enum. */
    struct shape *children;         /* A map has one, for its values. */
    size_t child_count;
} shape;

struct grebe_avro_decoder {
    json_t *schema;
    grebe_field fields;
    shape root;
    grebe_column decoded; /* Only the wanted children are filled. */
    bool *wanted;
    size_t rows, count;
    size_t sources[]; /* For each wanted field: its child, or SIZE_MAX. */
};

static void free_shape(shape *s) {
    for (size_t i = 0; i < s->child_count; i++) free_shape(&s->children[i]);
    free(s->children);
}

/* `field` was read from `type`, which is therefore well formed. */
static grebe_status find_shape(const json_t *type, const grebe_field *field, json_t **names, shape *s,
                               grebe_error *err) {
    *s = (shape){.field = field, .branches = (unsigned)json_array_size(type), .null_branch = UINT32_MAX};
    if (s->branches == 2) s->null_branch = strcmp(grebe_avro_kind(json_array_get(type, 0)), "null") != 0;
    type = grebe_avro_resolve(s->branches > 0 ? json_array_get(type, s->null_branch == 0) : type, names);
    if (*names == NULL) return grebe_fail_memory(err);
    s->symbols = strcmp(grebe_avro_kind(type), "enum") == 0 ? json_object_get(type, "symbols") : NULL;
    if (field->child_count == 0) return GREBE_OK;
    if ((s->children = grebe_calloc(field->child_count, sizeof *s->children)) == NULL) return grebe_fail_memory(err);
    s->child_count = field->child_count;
    if (field->kind == GREBE_LIST)
        return find_shape(json_object_get(type, "items"), field->children, names, s->children, err);
    if (field->kind == GREBE_MAP)
        return find_shape(json_object_get(type, "values"), &field->children[0].children[1], names, s->children, err);
    for (size_t i = 0; i < field->child_count; i++)
        GREBE_TRY(find_shape(json_object_get(json_array_get(json_object_get(type, "fields"), i), "type"),
                             &field->children[i], names, &s->children[i], err));
    return GREBE_OK;
}

static grebe_bytes take_binary(const shape *s, grebe_reader *in) {
    if (s->symbols == NULL)
        return s->field->fixed_size > 0 ? grebe_reader_take(in, s->field->fixed_size) : grebe_avro_take_bytes(in);
    const char *symbol = json_string_value(json_array_get(s->symbols, (size_t)grebe_reader_zigzag(in)));
    in->failed |= symbol == NULL;
    return grebe_bytes_of(symbol != NULL ? symbol : "");
}

static void take_fixed(const shape *s, grebe_reader *in, grebe_column *out) {
    grebe_kind kind = s->field->kind;
    grebe_int128 value = 0;
    if (kind == GREBE_DECIMAL) {
        in->failed |= !grebe_decimal_from_bytes(take_binary(s, in), &value);
    } else if (kind == GREBE_FLOAT || kind == GREBE_DOUBLE) {
        grebe_bytes bits = grebe_reader_take(in, grebe_kind_width(kind));
        memcpy(&value, bits.data, bits.size);
    } else {
        value = grebe_reader_zigzag(in);
        in->failed |= grebe_kind_width(kind) == 4 && value != (int32_t)value;
    }
    if (out != NULL) grebe_column_append_fixed(out, &value);
}

static void take_value(const shape *s, grebe_reader *in, grebe_column *out);

static void take_items(const shape *s, grebe_reader *in, grebe_column *out) {
    grebe_column *item = out != NULL ? out->children : NULL;
    bool is_map = s->field->kind == GREBE_MAP;
    GREBE_AVRO_EACH(in) {
        size_t start = in->pos;
        grebe_bytes key = is_map ? grebe_avro_take_bytes(in) : (grebe_bytes){0};
        take_value(s->children, in, is_map && item != NULL ? &item->children[1] : item);
        in->failed |= in->pos == start; /* A few bytes could declare billions of items that take none. */
        if (!is_map || item == NULL) continue;
        grebe_column_append_bytes(item->children, key);
        grebe_column_add_valid(item, 1);
    }
    if (out != NULL) grebe_column_end_row(out);
}

/* Passes the value over if `out` is NULL. */
static void take_value(const shape *s, grebe_reader *in, grebe_column *out) {
    grebe_kind kind = s->field->kind;
    uint64_t branch = s->branches > 0 ? (uint64_t)grebe_reader_zigzag(in) : 0;
    in->failed |= branch > 0 && branch >= s->branches;
    if (kind == GREBE_NULL || branch == s->null_branch || in->failed) {
        if (out != NULL) grebe_column_append_nulls(out, 1);
    } else if (grebe_kind_width(kind) > 0) {
        take_fixed(s, in, out);
    } else if (grebe_kind_is_bytes(kind)) {
        grebe_bytes value = take_binary(s, in);
        if (out != NULL) grebe_column_append_bytes(out, value);
    } else if (kind == GREBE_BOOL) {
        bool value = grebe_reader_byte(in) != 0;
        if (out != NULL) grebe_column_append_bool(out, value);
    } else if (kind == GREBE_STRUCT) {
        for (size_t i = 0; i < s->child_count; i++)
            take_value(&s->children[i], in, out != NULL ? &out->children[i] : NULL);
        if (out != NULL) grebe_column_add_valid(out, 1);
    } else {
        take_items(s, in, out);
    }
}

static grebe_status prepare(grebe_avro_decoder *d, grebe_bytes schema, const grebe_field *fields, json_t **names,
                            grebe_error *err) {
    GREBE_TRY(grebe_json_parse(schema, &d->schema, err));
    GREBE_TRY(grebe_avro_schema_read(d->schema, &d->fields, err));
    GREBE_TRY(find_shape(d->schema, &d->fields, names, &d->root, err));
    GREBE_TRY(grebe_column_init(&d->decoded, &d->fields, err));
    if ((d->wanted = grebe_calloc(d->fields.child_count, sizeof *d->wanted)) == NULL) return grebe_fail_memory(err);
    for (size_t i = 0; i < d->count; i++) {
        if ((d->sources[i] = grebe_field_find(&d->fields, fields[i].name)) == SIZE_MAX) continue;
        const grebe_field *own = &d->fields.children[d->sources[i]];
        if (!grebe_cast_can_promote(own, &fields[i]))
            return grebe_fail(err, GREBE_INVALID, "column '%s' is %s, which cannot be read as %s", own->name,
                              grebe_field_type_name(own).text, grebe_field_type_name(&fields[i]).text);
        d->wanted[d->sources[i]] = true;
    }
    return GREBE_OK;
}

grebe_status grebe_avro_decoder_new(grebe_bytes schema, const grebe_field *fields, size_t count,
                                    grebe_avro_decoder **decoder, grebe_error *err) {
    grebe_avro_decoder *d = grebe_calloc(1, sizeof *d + count * sizeof(size_t));
    json_t *names = json_object();
    if (d != NULL) d->count = count;
    grebe_status st = d == NULL || names == NULL ? grebe_fail_memory(err) : prepare(d, schema, fields, &names, err);
    json_decref(names);
    if (st == GREBE_OK)
        *decoder = d;
    else
        grebe_avro_decoder_free(d);
    return st;
}

void grebe_avro_decoder_free(grebe_avro_decoder *d) {
    if (d == NULL) return;
    grebe_column_free(&d->decoded);
    free_shape(&d->root);
    grebe_field_free(&d->fields);
    json_decref(d->schema);
    free(d->wanted);
    free(d);
}

grebe_status grebe_avro_decoder_add(grebe_avro_decoder *d, grebe_bytes record, grebe_error *err) {
    grebe_reader in = grebe_reader_of(record);
    for (size_t i = 0; i < d->root.child_count; i++)
        take_value(&d->root.children[i], &in, d->wanted[i] ? &d->decoded.children[i] : NULL);
    d->rows++;
    return in.failed || grebe_reader_left(&in) > 0 ? grebe_fail(err, GREBE_CORRUPT, "an Avro record is damaged")
                                                   : GREBE_OK;
}

grebe_status grebe_avro_decoder_drain(grebe_avro_decoder *d, grebe_column *columns, grebe_error *err) {
    GREBE_TRY(grebe_column_status(&d->decoded, err));
    for (size_t i = 0; i < d->count; i++) {
        size_t bad_row = 0;
        grebe_status st = GREBE_OK;
        if (d->sources[i] == SIZE_MAX)
            grebe_column_append_nulls(&columns[i], d->rows);
        else
            st = grebe_cast(&d->decoded.children[d->sources[i]], &columns[i], &bad_row, err);
        if (st == GREBE_OK) st = grebe_column_status(&columns[i], err);
        if (st != GREBE_OK) return grebe_wrap(err, st, "column '%s'", columns[i].field->name);
    }
    grebe_column_clear(&d->decoded);
    d->rows = 0;
    return GREBE_OK;
}
