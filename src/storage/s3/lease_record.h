/* What a lease object holds:
 *
 *     {"grebe.lease": 1, "holder": UUID, "serial": N, "until_ms": TIME, "commit": {"name", "beside", "content"}}
 *
 * The 1 is the version of the format. `serial` makes each of a holder's writes differ. `until_ms` is by the store's
 * clock, and 0 once the lease is given up. `commit` is a file that is decided but perhaps not yet there: its path
 * within the leased folder, a hash of the names of the files that were beside it, and its bytes in base64. */
#ifndef GREBE_STORAGE_S3_LEASE_RECORD_H
#define GREBE_STORAGE_S3_LEASE_RECORD_H

#include "base/buf.h"
#include "base/uuid.h"

/* Zero-initialise. */
typedef struct grebe_lease_commit {
    char *name; /* NULL if there is none. */
    int64_t beside;
    grebe_buf content;
} grebe_lease_commit;

typedef struct grebe_lease_record {
    char holder[GREBE_UUID_LENGTH + 1];
    int64_t serial, until_ms;
    grebe_lease_commit commit;
} grebe_lease_record;

/* No bytes are a free lease: that is what a copy of a local table may hold. After a failure `commit` still needs
 * freeing. */
grebe_status grebe_lease_record_read(grebe_bytes text, grebe_lease_record *record, grebe_error *err);
grebe_status grebe_lease_record_write(const grebe_lease_record *record, grebe_buf *out, grebe_error *err);
void grebe_lease_commit_free(grebe_lease_commit *commit);

#endif
