/* Undoing writes that did not complete. The caller holds both locks. */
#ifndef GREBE_WRITE_ROLLBACK_H
#define GREBE_WRITE_ROLLBACK_H

#include "index/index.h"

/* Fails if the timeline has a pending action that rules a write out: a live writer's, or one that only Hudi can
 * finish. */
grebe_status grebe_rollback_check_pending(const grebe_timeline *timeline, grebe_error *err);

/* Drops a metadata table, finishes pending rollbacks, and rolls back every pending write that has no plan, telling the
 * index. `latest` gets the last time that it used, if any. `undone` may be NULL, and otherwise gets the writes' times.
 */
grebe_status grebe_rollback_failed_writes(grebe_index *index, const grebe_timeline *timeline, grebe_time *latest,
                                          grebe_strings *undone, grebe_error *err);

/* Removes the files of earlier attempts to carry out a compaction, unless another writer is at work on it. */
grebe_status grebe_rollback_attempt(const grebe_snapshot *snapshot, const grebe_instant *compaction, grebe_error *err);
/* The write that a rollback's plan names. It has no time if the plan makes no sense. */
grebe_status grebe_rollback_target(const grebe_timeline *timeline, const grebe_instant *rollback, grebe_instant *write,
                                   grebe_error *err);

/* The folder of a write's markers: one empty file for each data file that it may have made. */
grebe_path grebe_markers_path(const char *base, const grebe_time *time);
#define GREBE_DRAFTS_FOLDER GREBE_OWN_FOLDER "/drafts"
/* Removes the markers and the heartbeat of a write that is over, and then all drafts. So a task that still finds the
 * heartbeat after writing a draft can leave that to this. */
grebe_status grebe_write_remove_traces(const char *base, const grebe_time *time, grebe_error *err);
/* The same, after the timeline files of one that has no data files left. */
grebe_status grebe_write_remove_pending(const grebe_timeline *timeline, const grebe_instant *write, bool keeps_plan,
                                        grebe_error *err);

#endif
