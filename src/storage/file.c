#include "storage/file.h"

#include "storage/local/local.h"

#include <assert.h>
#include <inttypes.h>

struct grebe_file {
    grebe_source *source;
    uint64_t start, size;
};

/* Takes `source`. */
static grebe_status wrap(grebe_source *source, grebe_file **file, grebe_error *err) {
    if ((*file = grebe_calloc(1, sizeof **file)) == NULL) {
        source->close(source);
        return grebe_fail_memory(err);
    }
    **file = (grebe_file){.source = source, .size = source->size};
    return GREBE_OK;
}

grebe_status grebe_file_scratch(const char *folder, grebe_file **file, grebe_error *err) {
    grebe_source *source = NULL;
    GREBE_TRY(grebe_local_scratch(folder != NULL && grebe_path_is_local(folder) ? folder : NULL, &source, err));
    return wrap(source, file, err);
}

grebe_status grebe_file_open(const char *path, grebe_file **file, grebe_error *err) {
    grebe_source *source = NULL;
    GREBE_TRY(grebe_backend_of(path)->open(path, &source, err));
    return wrap(source, file, err);
}

grebe_status grebe_file_open_input(const char *path, grebe_job *job, grebe_file **file, grebe_error *err) {
    if (!grebe_path_is_local(path)) return grebe_file_open(path, file, err);
    grebe_source *source = NULL;
    GREBE_TRY(grebe_local_open_input(path, job, &source, err));
    return wrap(source, file, err);
}

void grebe_file_close(grebe_file *file) {
    if (file == NULL) return;
    file->source->close(file->source);
    free(file);
}

const char *grebe_file_path(const grebe_file *file) { return file->source->name; }

uint64_t grebe_file_size(const grebe_file *file) { return file->size; }

bool grebe_file_can_reopen(const grebe_file *file) { return !file->source->is_fleeting; }

static grebe_status fail_short(const grebe_file *file, uint64_t offset, uint64_t size, grebe_error *err) {
    return grebe_fail(err, GREBE_CORRUPT, "%s ends before the %" PRIu64 " bytes wanted at byte %" PRIu64,
                      file->source->name, size, offset);
}

grebe_status grebe_file_open_part(const char *path, uint64_t offset, uint64_t size, grebe_file **file,
                                  grebe_error *err) {
    grebe_file *whole = NULL;
    GREBE_TRY(grebe_file_open(path, &whole, err));
    assert(whole != NULL);
    if (offset > whole->size || size > whole->size - offset) {
        grebe_status st = fail_short(whole, offset, size, err);
        grebe_file_close(whole);
        return st;
    }
    whole->start = offset;
    whole->size = size;
    *file = whole;
    return GREBE_OK;
}

void grebe_file_expect(grebe_file *file, uint64_t offset, uint64_t size) {
    if (file->source->expect != NULL && offset < file->size && size > 0)
        file->source->expect(file->source, file->start + offset, grebe_min(size, file->size - offset));
}

grebe_status grebe_file_read(grebe_file *file, uint64_t offset, void *data, size_t size, grebe_error *err) {
    size_t got = 0;
    if (offset <= INT64_MAX - file->start)
        GREBE_TRY(file->source->read(file->source, file->start + offset, data, size, &got, err));
    return got == size ? GREBE_OK : fail_short(file, offset, size, err);
}

grebe_status grebe_file_read_range(grebe_file *file, uint64_t offset, uint64_t size, grebe_buf *out, grebe_error *err) {
    if (offset > file->size || size > file->size - offset) return fail_short(file, offset, size, err);
    void *data = grebe_buf_reset(out, size);
    return data == NULL ? grebe_fail_memory(err) : grebe_file_read(file, offset, data, size, err);
}

grebe_status grebe_file_write(grebe_file *file, uint64_t offset, grebe_bytes bytes, grebe_error *err) {
    return grebe_local_scratch_write(file->source, offset, bytes, err);
}

void grebe_file_discard(grebe_file *file, uint64_t offset, uint64_t size) {
    grebe_local_scratch_discard(file->source, offset, size);
}
