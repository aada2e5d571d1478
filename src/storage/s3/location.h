/* A bucket and a key, from s3://BUCKET/KEY or from Hadoop's s3a:// and s3n://. */
#ifndef GREBE_STORAGE_S3_LOCATION_H
#define GREBE_STORAGE_S3_LOCATION_H

#include "base/buf.h"

#define GREBE_S3_MOST_BUCKET 255
#define GREBE_S3_MOST_KEY 1024
/* Of a bucket, a region or a host. */
#define GREBE_S3_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

typedef struct grebe_s3_location {
    char bucket[GREBE_S3_MOST_BUCKET + 1];
    char key[GREBE_S3_MOST_KEY + 1]; /* No slash at either end or beside another. Empty for the whole bucket. */
    char url[GREBE_S3_MOST_BUCKET + GREBE_S3_MOST_KEY + 7]; /* In one spelling. */
} grebe_s3_location;

bool grebe_s3_is_url(const char *path);
grebe_status grebe_s3_locate(const char *path, grebe_s3_location *location, grebe_error *err);
/* Refuses a whole bucket, to which the same requests would mean something else. */
grebe_status grebe_s3_locate_object(const char *path, grebe_s3_location *location, grebe_error *err);
/* A folder is within itself. */
bool grebe_s3_is_within(const grebe_s3_location *location, const grebe_s3_location *folder);

/* Percent-encodes text in the one way that a signature allows. */
void grebe_s3_append_encoded(const char *text, bool keeps_slashes, grebe_buf *out);

#endif
