/* The record keys of rows that a user gives, spelt as the table spells them. */
#ifndef GREBE_READ_GIVEN_KEYS_H
#define GREBE_READ_GIVEN_KEYS_H

#include "format/input.h"
#include "table/snapshot.h"

/* `input` is not bound yet, and has the table's key columns or the column `_hoodie_record_key`. `keys` gets each key
 * once. `partitions` may be NULL; it gets the path beside each key, or nothing unless all rows have what that takes.
 * After a failure both still need freeing. */
grebe_status grebe_given_keys_read(grebe_snapshot *snapshot, grebe_input *input, grebe_job *job, grebe_column *keys,
                                   grebe_column *partitions, grebe_error *err);

#endif
