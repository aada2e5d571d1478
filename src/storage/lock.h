/* An exclusive lock on a folder, between processes and threads, which frees itself when its holder dies.
 *
 * On an object store it is a lease, which a holder that stands still for too long loses. From then on, every change
 * that its process tries within the folder fails, and so does any that was already on its way. */
#ifndef GREBE_STORAGE_LOCK_H
#define GREBE_STORAGE_LOCK_H

#include "base/error.h"

typedef struct grebe_lock grebe_lock;

/* Sets `lock` to NULL if another holds it. Makes the file `name` within the folder, and the folders above that. */
grebe_status grebe_lock_try(const char *folder, const char *name, grebe_lock **lock, grebe_error *err);
/* Fails if this process has lost the lock that it took on `folder`. For those who change something outside it. */
grebe_status grebe_lock_confirm(const char *folder, grebe_error *err);
/* Leaves no file or empty folder of its own behind, unless something else was written. */
void grebe_lock_release(grebe_lock *lock);

#endif
