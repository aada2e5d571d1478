#include "storage/lock.h"

#include "storage/backend.h"

grebe_status grebe_lock_try(const char *folder, const char *name, grebe_lock **lock, grebe_error *err) {
    *lock = NULL;
    return grebe_backend_of(folder)->lock_try(folder, name, lock, err);
}

grebe_status grebe_lock_confirm(const char *folder, grebe_error *err) {
    const grebe_backend *backend = grebe_backend_of(folder);
    return backend->lock_confirm == NULL ? GREBE_OK : backend->lock_confirm(folder, err);
}

void grebe_lock_release(grebe_lock *lock) {
    if (lock != NULL) lock->release(lock);
}
