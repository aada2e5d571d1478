/* The record keys of rows that a user gives, spelt as the table spells them. */
#ifndef GREBE_READ_GIVEN_KEYS_H
#define GREBE_READ_GIVEN_KEYS_H

#include "format/input.h"
#include "table/snapshot.h"

/* `input` is not bound yet, and has the table's key columns or the column `_hoodie_record_key`. `keys` gets each key
 * once. The next two may both be NULL. `partitions` gets the path beside each key, or nothing unless all rows have what
 * that takes, and `straddles` is set if a key comes with two paths.
 * After a failure both columns still need freeing. */
grebe_status grebe_given_keys_read(grebe_snapshot *snapshot, grebe_input *input, grebe_job *job, grebe_column *keys,
                                   grebe_column *partitions, bool *straddles, grebe_error *err);

#endif
