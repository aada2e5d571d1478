#include "streams.h"

#include "terminal.h"

#include <stdlib.h>

typedef struct short_stream {
    struct ArrowArrayStream whole;
    uint64_t left;
} short_stream;

static int get_short_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    short_stream *self = stream->private_data;
    return self->whole.get_schema(&self->whole, out);
}

static int get_short_batch(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    short_stream *self = stream->private_data;
    out->release = NULL;
    int number = self->left == 0 ? 0 : self->whole.get_next(&self->whole, out);
    if (number != 0 || out->release == NULL) return number;
    if ((uint64_t)out->length > self->left) out->length = (int64_t)self->left;
    self->left -= (uint64_t)out->length;
    return 0;
}

static const char *get_short_error(struct ArrowArrayStream *stream) {
    short_stream *self = stream->private_data;
    return self->whole.get_last_error(&self->whole);
}

static void release_short(struct ArrowArrayStream *stream) {
    short_stream *self = stream->private_data;
    self->whole.release(&self->whole);
    free(self);
    stream->release = NULL;
}

grebe_status streams_cut_short(struct ArrowArrayStream *stream, uint64_t limit, grebe_error *err) {
    short_stream *self = calloc(1, sizeof *self);
    if (self == NULL) {
        stream->release(stream);
        return fail_memory(err);
    }
    *self = (short_stream){.whole = *stream, .left = limit};
    *stream = (struct ArrowArrayStream){get_short_schema, get_short_batch, get_short_error, release_short, self};
    return GREBE_OK;
}
