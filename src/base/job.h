/* What one operation runs with: its threads, its memory budget, and whoever follows its progress. Any of its threads
 * may report. */
#ifndef GREBE_BASE_JOB_H
#define GREBE_BASE_JOB_H

#include "base/pool.h"

#include <pthread.h>

typedef struct grebe_listener {
    grebe_progress_fn progress;
    grebe_note_fn note;
    void *context;
} grebe_listener;

typedef struct grebe_job {
    grebe_pool *pool;
    size_t memory;
    grebe_listener listener;
    pthread_mutex_t mutex;
    const char *stage;
    uint64_t done, total;
    bool cancelled;
} grebe_job;

/* `threads` is 0 for one a core. Fewer are used where the budget cannot feed them all. */
grebe_status grebe_job_init(grebe_job *job, size_t threads, size_t memory, grebe_listener listener, grebe_error *err);
/* Accepts a zeroed job. */
void grebe_job_free(grebe_job *job);

/* Both fail with GREBE_CANCELLED once the listener has asked to stop. `stage` is a literal, and `job` may be NULL. */
grebe_status grebe_job_begin(grebe_job *job, const char *stage, uint64_t total, grebe_error *err);
grebe_status grebe_job_advance(grebe_job *job, uint64_t done, grebe_error *err);
void grebe_job_note(grebe_job *job, const char *format, ...) GREBE_PRINTF(2, 3);
/* A note for any listener, which takes its turn among the job's own reports. `job` may be NULL. */
void grebe_job_tell(grebe_job *job, grebe_listener listener, const char *text);

/* The working memory that each thread may use at a time. Most of the rest of the budget holds a write's rows. */
static inline size_t grebe_job_thread_memory(const grebe_job *job) {
    return job->memory / 2 / grebe_pool_threads(job->pool);
}

#endif
