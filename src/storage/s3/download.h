/* Objects opened for reading. A write opens one file to search it and again to merge it, so the mirrors of those that
 * were read last are kept for the next to open them. */
#ifndef GREBE_STORAGE_S3_DOWNLOAD_H
#define GREBE_STORAGE_S3_DOWNLOAD_H

#include "storage/backend.h"
#include "storage/s3/location.h"

/* Asks the store whether a kept mirror is current, unless it was last opened with the same `trust`. That is the number
 * of the lease over the object, or 0 for none. */
grebe_status grebe_download_open(const grebe_s3_location *at, uint64_t trust, grebe_source **source, grebe_error *err);
/* Drops the mirrors of an object, or of all within a folder, after this process has changed it. */
void grebe_download_forget(const grebe_s3_location *at);
void grebe_download_end_trust(uint64_t trust);

#endif
