/* The allocator's calls as steps. Those of the C library and of other libraries come here too. */
#include "steps.h"

#include <errno.h>
#include <stdlib.h>

static bool allocates(const char *call) { return step_succeeds(STEP_ALLOCATES, call, NULL); }

void *malloc(size_t size) { return allocates("malloc") ? REAL(malloc)(size) : NULL; }

void *calloc(size_t nmemb, size_t size) { return allocates("calloc") ? REAL(calloc)(nmemb, size) : NULL; }

void *realloc(void *ptr, size_t size) { return allocates("realloc") ? REAL(realloc)(ptr, size) : NULL; }

int posix_memalign(void **memptr, size_t alignment, size_t size) {
    return allocates("posix_memalign") ? REAL(posix_memalign)(memptr, alignment, size) : ENOMEM;
}
