/* Ownership and malformed arrays. tests/python/test_arrow_types.py holds each type against PyArrow. */
#include "columns.h"

#include "column/arrow.h"

#define EVERY_TYPE                                                                                                     \
    "struct<n:null,b:bool,i:int32,d:decimal(5,1),t:timestamp(9),s:string,l:list<double>,m:map<string,struct<x:date>>>"
#define EVERY_VALUE                                                                                                    \
    "{\"n\":null,\"b\":true,\"i\":-1,\"d\":2.5,\"t\":\"2026-01-01T00:00:00Z\",\"s\":\"é\",\"l\":[0.5,null],"          \
    "\"m\":{\"k\":{\"x\":\"2026-01-31\"},\"\":null}},"                                                                 \
    "{\"n\":null,\"b\":null,\"i\":null,\"d\":null,\"t\":null,\"s\":null,\"l\":null,\"m\":null}"

/* Gives one batch, then ends or fails. */
typedef struct one_batch {
    grebe_rows rows;
    sample sample;
    grebe_status ending;
    bool given, closed;
} one_batch;

static grebe_status give(grebe_rows *rows, grebe_column *batch, grebe_error *err) {
    one_batch *self = (one_batch *)rows;
    if (self->given) return self->ending == GREBE_OK ? GREBE_OK : grebe_fail(err, self->ending, "the source broke");
    self->given = true;
    grebe_column_append_range(batch, self->sample.column, 0, self->sample.column->length);
    return GREBE_OK;
}

static void close_source(grebe_rows *rows) {
    sample_free(&((one_batch *)rows)->sample);
    ((one_batch *)rows)->closed = true;
}

static struct ArrowArrayStream stream_of(one_batch *source, const char *type, const char *values) {
    struct ArrowArrayStream stream;
    grebe_error err;
    *source = (one_batch){.sample = sample_of(type, values)};
    source->rows = (grebe_rows){.schema = source->sample.field, .next = give, .close = close_source};
    expect_ok(grebe_arrow_export(&source->rows, &stream, &err), &err);
    return stream;
}

/* Makes a stream look foreign, and damages its batches. */
static struct ArrowArrayStream original;
static void (*damage)(struct ArrowArray *array);

static void release_foreign(struct ArrowArrayStream *stream) { original.release(stream); }

static int get_damaged(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    int number = original.get_next(stream, out);
    if (damage != NULL && out->release != NULL) damage(out);
    return number;
}

static grebe_status read_as_foreign(struct ArrowArrayStream *stream, const char *type, grebe_buf *text,
                                    grebe_error *err) {
    grebe_rows *rows = NULL;
    grebe_column batch;
    original = *stream;
    stream->release = release_foreign;
    stream->get_next = get_damaged;
    expect_ok(grebe_arrow_import(stream, &rows, err), err);
    assert_null(stream->release);
    expect_text("type", grebe_field_type_name(rows->schema).text, type);
    grebe_status st = grebe_column_init(&batch, rows->schema, err);
    while (st == GREBE_OK && (st = grebe_rows_next(rows, &batch, err)) == GREBE_OK && batch.length > 0)
        spell_rows(&batch, text);
    grebe_column_free(&batch);
    grebe_rows_close(rows);
    return st;
}

static void test_out_and_in_again(void **state) {
    (void)state;
    one_batch source;
    struct ArrowArrayStream stream = stream_of(&source, EVERY_TYPE, "[" EVERY_VALUE "]");
    grebe_buf text = {0};
    grebe_error err;
    expect_ok(read_as_foreign(&stream, EVERY_TYPE, &text, &err), &err);
    expect_text("rows", grebe_buf_cstr(&text), EVERY_VALUE);
    assert_true(source.closed);
    grebe_buf_free(&text);
}

static void test_a_failure_keeps_its_status_and_message(void **state) {
    (void)state;
    static const grebe_status endings[] = {GREBE_INVALID, GREBE_UNSUPPORTED, GREBE_CORRUPT,  GREBE_NOT_FOUND,
                                           GREBE_IO,      GREBE_NO_MEMORY,   GREBE_CANCELLED};
    for (size_t i = 0; i < GREBE_COUNT(endings); i++) {
        one_batch source;
        struct ArrowArrayStream stream = stream_of(&source, "struct<a:bool>", "[{}]");
        grebe_buf text = {0};
        grebe_error err;
        source.ending = endings[i];
        assert_int_equal(read_as_foreign(&stream, "struct<a:bool>", &text, &err), endings[i]);
        expect_text("message", err.message, "the source broke");
        grebe_buf_free(&text);
    }
}

static void test_an_unread_stream_of_our_own_is_unwrapped(void **state) {
    (void)state;
    one_batch source;
    struct ArrowArrayStream stream = stream_of(&source, "struct<a:bool>", "[]");
    grebe_rows *rows = NULL;
    grebe_error err;
    expect_ok(grebe_arrow_import(&stream, &rows, &err), &err);
    assert_ptr_equal(rows, &source.rows);
    assert_false(source.closed);
    expect_failure("again", grebe_arrow_import(&stream, &rows, &err), &err, "already released");
    grebe_rows_close(&source.rows);
}

static void test_a_child_outlives_its_batch_and_stream(void **state) {
    (void)state;
    one_batch source;
    struct ArrowArrayStream stream = stream_of(&source, "struct<a:bool,s:string>", "[{\"s\":\"kept\"}]");
    struct ArrowArray batch;
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_null(grebe_arrow_unwrap(&stream));
    stream.release(&stream);
    struct ArrowArray child = *batch.children[1];
    batch.children[1]->release = NULL;
    batch.release(&batch);
    assert_memory_equal(child.buffers[2], "kept", 4);
    child.release(&child);
}

static void shorten_a_column(struct ArrowArray *array) { array->children[0]->length--; }
static void drop_a_buffer(struct ArrowArray *array) { array->children[0]->n_buffers--; }
static void reverse_offsets(struct ArrowArray *array) { ((int32_t *)array->children[0]->buffers[1])[1] = 9; }
static void overrun_elements(struct ArrowArray *array) { ((int32_t *)array->children[1]->buffers[1])[2] = 9; }

static void test_malformed_arrays(void **state) {
    (void)state;
    static void (*const damages[])(struct ArrowArray *) = {shorten_a_column, drop_a_buffer, reverse_offsets,
                                                           overrun_elements};
    static const char type[] = "struct<s:string,l:list<bool>>";
    for (size_t i = 0; i < GREBE_COUNT(damages); i++) {
        one_batch source;
        struct ArrowArrayStream stream =
            stream_of(&source, type, "[{\"s\":\"a\",\"l\":[]},{\"s\":\"b\",\"l\":[true]}]");
        grebe_buf text = {0};
        grebe_error err;
        damage = damages[i];
        expect_failure("damage", read_as_foreign(&stream, type, &text, &err), &err, "malformed");
        assert_true(source.closed);
        grebe_buf_free(&text);
    }
    damage = NULL;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_out_and_in_again),
        cmocka_unit_test(test_a_failure_keeps_its_status_and_message),
        cmocka_unit_test(test_an_unread_stream_of_our_own_is_unwrapped),
        cmocka_unit_test(test_a_child_outlives_its_batch_and_stream),
        cmocka_unit_test(test_malformed_arrays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
