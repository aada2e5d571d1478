/* What the engine keeps in a stored index's mark: whose index it is, and how far it has got. It is stored as JSON,
 * under the version number 1. */
#ifndef GREBE_INDEX_MARK_H
#define GREBE_INDEX_MARK_H

#include "base/uuid.h"
#include "table/timeline.h"

#include <grebe/index.h>

#define GREBE_POINT_MOST_PENDING 8

/* A state of the timeline: the writes up to `latest`, but for those that were pending, and may complete later. */
typedef struct grebe_point {
    grebe_time latest;    /* Empty before the first commit. */
    size_t pending_count; /* More than fit means that the point is not known. */
    grebe_time pending[GREBE_POINT_MOST_PENDING];
} grebe_point;

/* The newest state that lacks the commit `without`, which may be NULL. */
grebe_point grebe_point_now(const grebe_timeline *timeline, const grebe_instant *without);
/* Whether the active timeline still has the point, and so every commit since. */
bool grebe_point_is_on(const grebe_point *point, const grebe_timeline *timeline);
/* Whether `instant` is a commit that `to` has and `from` lacks. */
bool grebe_point_gains(const grebe_point *from, const grebe_point *to, const grebe_instant *instant);

typedef enum grebe_mark_state {
    GREBE_MARK_MISSING,
    GREBE_MARK_CLEAN,    /* The entries are those of `at`. */
    GREBE_MARK_DIRTY,    /* They are on their way from `at` to `target`. */
    GREBE_MARK_UNUSABLE, /* They may be anything. */
} grebe_mark_state;

typedef struct grebe_mark {
    uint64_t token;
    grebe_mark_state state;
    char table_id[GREBE_UUID_LENGTH + 1];
    uint32_t path_checksum; /* Of the table's canonical path. */
    grebe_point at, target;
    grebe_time seen; /* The newest instant of any kind when it was set. No write that failed by then left a trace. */
    bool duplicates; /* The table holds some key twice, which one entry a key cannot tell. */
} grebe_mark;

/* One that cannot be read is unusable, and nobody's. */
grebe_status grebe_mark_decode(const grebe_index_mark *stored, grebe_mark *decoded, grebe_error *err);
grebe_status grebe_mark_encode(const grebe_mark *mark, grebe_index_mark *stored, grebe_error *err);

#endif
