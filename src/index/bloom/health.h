/* The state of each file's filter and key range. */
#ifndef GREBE_INDEX_BLOOM_HEALTH_H
#define GREBE_INDEX_BLOOM_HEALTH_H

#include "table/snapshot.h"

typedef struct grebe_filter_health {
    const grebe_slice *slice;
    uint64_t keys, keys_size, filter_size; /* The sizes are as stored. */
    grebe_buf least, most;                 /* Empty without a range. */
    double fill;                           /* The share of bits that are set. */
    double error_rate;                     /* From the bits that are really set. 1 without a filter. */
    bool saturated;                        /* It errs ten times more than it should, and a new one would not. */
    bool bad_filter, bad_range;            /* Absent or damaged, or, if the keys were read, leaving one out. */
} grebe_filter_health;

/* Appends one for each file of the table, by partition. */
grebe_status grebe_filters_examine(grebe_snapshot *snapshot, grebe_job *job, bool read_keys, grebe_buf *all,
                                   grebe_error *err);
void grebe_filters_free(grebe_buf *all);

#endif
