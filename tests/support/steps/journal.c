/* The record that interrupt.py reads. It goes round the C library, so that keeping it takes no step. */
#include "steps.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static long journal = -1;

void journal_begin(void) {
    const char *path = getenv("STEP_JOURNAL");
    if (path == NULL) return;
    journal = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (journal < 0) abort();
}

bool journal_is_kept(void) { return journal >= 0; }

void journal_add(const char *what, const char *path, const char *detail, const void *data, size_t size) {
    if (journal < 0) return;
    int reason = errno;
    char line[3 * PATH_MAX];
    size_t length = (size_t)snprintf(line, sizeof line, "%s\t%s\t%s\t%zu\n", what, path, detail, size);
    struct iovec parts[] = {{line, length}, {(void *)data, size}};
    if (length >= sizeof line || syscall(SYS_writev, journal, parts, 2) != (long)(length + size)) abort();
    errno = reason;
}
