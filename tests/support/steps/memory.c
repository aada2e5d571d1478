/* The allocator's calls as steps. Those of the C library and of other libraries come here too. */
#include "steps.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static _Thread_local bool is_spared __attribute__((tls_model("initial-exec")));

static bool allocates(const char *call) { return is_spared || step_succeeds(STEP_ALLOCATES, call, NULL); }

/* A sanitizer asks this as each thread starts, and aborts if it finds no memory. Grebe never calls it. */
int pthread_getattr_np(pthread_t th, pthread_attr_t *attr) {
    is_spared = true;
    int error = REAL(pthread_getattr_np)(th, attr);
    is_spared = false;
    return error;
}

void *malloc(size_t size) { return allocates("malloc") ? REAL(malloc)(size) : NULL; }

void *calloc(size_t nmemb, size_t size) { return allocates("calloc") ? REAL(calloc)(nmemb, size) : NULL; }

void *realloc(void *ptr, size_t size) { return allocates("realloc") ? REAL(realloc)(ptr, size) : NULL; }

int posix_memalign(void **memptr, size_t alignment, size_t size) {
    return allocates("posix_memalign") ? REAL(posix_memalign)(memptr, alignment, size) : ENOMEM;
}
