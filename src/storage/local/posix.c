#include "storage/local/posix.h"

#include <errno.h>
#include <unistd.h>

grebe_status grebe_posix_fail(grebe_error *err, const char *action, const char *path) {
    char reason[128];
    grebe_status status = errno == ENOENT ? GREBE_NOT_FOUND : errno == EEXIST ? GREBE_CONFLICT : GREBE_IO;
    return grebe_fail(err, status, "cannot %s %s: %s", action, path, strerror_r(errno, reason, sizeof reason));
}

bool grebe_posix_write(int fd, int64_t offset, grebe_bytes bytes) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t step = offset < 0 ? write(fd, bytes.data + done, bytes.size - done)
                                  : pwrite(fd, bytes.data + done, bytes.size - done, offset + (int64_t)done);
        if (step < 0 && errno != EINTR) return false;
        if (step > 0) done += (size_t)step;
    }
    return true;
}

bool grebe_posix_read(int fd, int64_t offset, void *data, size_t capacity, size_t *got) {
    for (*got = 0; *got < capacity;) {
        uint8_t *at = (uint8_t *)data + *got;
        ssize_t step =
            offset < 0 ? read(fd, at, capacity - *got) : pread(fd, at, capacity - *got, offset + (int64_t)*got);
        if (step == 0) break;
        if (step < 0 && errno != EINTR) return false;
        if (step > 0) *got += (size_t)step;
    }
    return true;
}
