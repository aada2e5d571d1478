/* A lock on a local file, which the system frees when its holder dies. */
#include "storage/local/local.h"
#include "storage/local/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct file_lock {
    grebe_lock lock;
    int fd;
    bool held;
    grebe_path path;
    grebe_strings made;
} file_lock;

/* A holder removes the file and its folders on release, so whatever vanishes under us means "try again". */
static grebe_status acquire(file_lock *lock, grebe_error *err) {
    const char *path = lock->path.text;
    grebe_status st = grebe_path_make_folder(grebe_path_parent(path).text, &lock->made, err);
    if (st != GREBE_OK) return st == GREBE_NOT_FOUND && lock->made.count > 0 ? GREBE_OK : st;
    lock->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock->fd < 0) return errno == ENOENT ? GREBE_OK : grebe_posix_fail(err, "open", path);
    if (flock(lock->fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? GREBE_OK : grebe_posix_fail(err, "lock", path);
    struct stat locked;
    struct stat named;
    if (fstat(lock->fd, &locked) != 0) return grebe_posix_fail(err, "examine", path);
    lock->held = stat(path, &named) == 0 && named.st_ino == locked.st_ino && named.st_dev == locked.st_dev;
    return GREBE_OK;
}

static void release(grebe_lock *self) {
    file_lock *lock = (file_lock *)self;
    if (lock->held) {
        unlink(lock->path.text);
        grebe_path_remove_empty(&lock->made);
    }
    if (lock->fd >= 0) close(lock->fd);
    grebe_strings_free(&lock->made);
    free(lock);
}

grebe_status grebe_local_lock_try(const char *folder, const char *name, grebe_lock **lock, grebe_error *err) {
    file_lock *made = grebe_calloc(1, sizeof *made);
    if (made == NULL) return grebe_fail_memory(err);
    *made = (file_lock){.lock.release = release, .fd = -1, .path = grebe_path_join(folder, name)};
    grebe_status st = acquire(made, err);
    if (made->held)
        *lock = &made->lock;
    else
        release(&made->lock);
    return st;
}
