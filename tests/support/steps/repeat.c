/* With STEP_CLOCK, a command takes the same steps and writes the same bytes on every run. The date stands still, its
 * sleeps take no real time, its random numbers follow from the clock, and a new thread runs alone until it ends or
 * waits for a time. */
#include "steps.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS 1000000000

static int64_t now; /* In nanoseconds; 0 if runs need not repeat. */
static _Atomic int64_t slept;
static _Atomic uint64_t entropy;

void repeat_begin(void) {
    const char *clock = getenv("STEP_CLOCK");
    if (clock != NULL) entropy = (uint64_t)(now = strtoll(clock, NULL, 10) * 1000000);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    if (now == 0) return REAL(clock_gettime)(clock_id, tp);
    int64_t time = clock_id == CLOCK_MONOTONIC ? now + slept : now;
    *tp = (struct timespec){time / NANOSECONDS, time % NANOSECONDS};
    return 0;
}

int nanosleep(const struct timespec *requested_time, struct timespec *remaining) {
    if (now == 0) return REAL(nanosleep)(requested_time, remaining);
    slept += requested_time->tv_sec * NANOSECONDS + requested_time->tv_nsec;
    return 0;
}

int getentropy(void *buffer, size_t length) {
    if (now == 0) return REAL(getentropy)(buffer, length);
    for (size_t i = 0; i < length; i++) {
        entropy = entropy * 6364136223846793005U + 1442695040888963407U;
        ((uint8_t *)buffer)[i] = (uint8_t)(entropy >> 56);
    }
    return 0;
}

typedef struct start {
    void *(*routine)(void *);
    void *argument;
    sem_t creator_may_go_on;
} start;

static _Thread_local start *awaited;

static void release_creator(void) {
    if (awaited != NULL) sem_post(&awaited->creator_may_go_on);
    awaited = NULL;
}

static void *run_alone(void *argument) {
    awaited = argument;
    void *result = awaited->routine(awaited->argument);
    release_creator();
    return result;
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *), void *arg) {
    if (!step_succeeds(STEP_ALLOCATES, "pthread_create", NULL)) return EAGAIN;
    if (now == 0) return REAL(pthread_create)(newthread, attr, start_routine, arg);
    start started = {.routine = start_routine, .argument = arg};
    sem_init(&started.creator_may_go_on, 0, 0);
    int failure = REAL(pthread_create)(newthread, attr, run_alone, &started);
    while (failure == 0 && sem_wait(&started.creator_may_go_on) != 0) continue;
    return failure;
}

int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *abstime) {
    release_creator();
    if (now != 0) return pthread_cond_wait(cond, mutex);
    /* By its name alone, glibc on x86-64 may give an older function, for another layout of `cond`. */
    __typeof__(&pthread_cond_timedwait) wait = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
    return (wait != NULL ? wait : REAL(pthread_cond_timedwait))(cond, mutex, abstime);
}
