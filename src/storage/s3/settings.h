/* Where the store is and who we are, from the environment and the profile files of AWS's tools; docs/s3.md lists them.
 * They are read for each request, so that credentials may be renewed while a command runs. No server is asked. */
#ifndef GREBE_STORAGE_S3_SETTINGS_H
#define GREBE_STORAGE_S3_SETTINGS_H

#include "base/strings.h"

typedef enum grebe_s3_style { GREBE_S3_EITHER_STYLE, GREBE_S3_PATH_STYLE, GREBE_S3_HOST_STYLE } grebe_s3_style;

/* Zero-initialise. */
typedef struct grebe_s3_settings {
    const char *key_id, *secret, *region;
    const char *session_token, *authorities; /* May be NULL. */
    const char *endpoint;                    /* http[s]://HOST[:PORT][/PATH], or NULL for AWS. */
    grebe_s3_style style;
    int64_t attempts, timeout_seconds, lease_seconds;
    grebe_strings profile, credentials; /* Names and values in turn: from both files, and from the second alone. */
} grebe_s3_settings;

/* After a failure `settings` still needs freeing. */
grebe_status grebe_s3_settings_load(grebe_s3_settings *settings, grebe_error *err);
void grebe_s3_settings_free(grebe_s3_settings *settings);

#endif
