#include "storage/s3/download.h"

#include "storage/s3/mirror.h"

#include <pthread.h>

/* Of mirrors that are not open. Each holds a file descriptor, and those under no lease outlast the work. */
#define MOST_KEPT 128
#define MOST_TRUSTED_BYTES (512 * GREBE_MIB)
#define MOST_OTHER_BYTES (32 * GREBE_MIB)

typedef struct kept {
    grebe_source source; /* Shared by all who have it open. */
    grebe_mirror *mirror;
    struct kept *next;
    size_t users;
    uint64_t trust, footprint;
    bool is_outdated;
} kept;

static struct shelf {
    pthread_mutex_t mutex;
    kept *first; /* The one that was opened last. */
} shelf = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void leave_mirrors_to_parent(void) { shelf = (struct shelf){.mutex = PTHREAD_MUTEX_INITIALIZER}; }
static void prepare_for_forks(void) { pthread_atfork(NULL, NULL, leave_mirrors_to_parent); }

/* Called with the mutex held, and lets go of it. */
static void trim_and_unlock(void) {
    kept *dropped = NULL;
    uint64_t room[] = {MOST_OTHER_BYTES, MOST_TRUSTED_BYTES};
    size_t count = 0;
    for (kept **at = &shelf.first; *at != NULL;) {
        kept *k = *at;
        uint64_t *left = &room[k->trust != 0];
        if (k->users == 0 && (k->is_outdated || count == MOST_KEPT || k->footprint > *left)) {
            *at = k->next;
            k->next = dropped;
            dropped = k;
            continue;
        }
        if (k->users == 0) count++, *left -= k->footprint;
        at = &k->next;
    }
    pthread_mutex_unlock(&shelf.mutex);
    for (kept *next = NULL; dropped != NULL; dropped = next) {
        next = dropped->next;
        grebe_mirror_free(dropped->mirror);
        free(dropped);
    }
}

static void put_back(kept *k, bool is_outdated) {
    uint64_t footprint = grebe_mirror_footprint(k->mirror);
    pthread_mutex_lock(&shelf.mutex);
    k->footprint = footprint;
    k->is_outdated |= is_outdated;
    k->users--;
    trim_and_unlock();
}

/* Moves it to the front. */
static kept *take_out(const grebe_s3_location *location, uint64_t trust, bool *is_trusted) {
    pthread_mutex_lock(&shelf.mutex);
    kept **at = &shelf.first;
    while (*at != NULL && ((*at)->is_outdated || strcmp((*at)->source.name, location->url) != 0)) at = &(*at)->next;
    kept *k = *at;
    if (k != NULL) {
        *at = k->next;
        k->next = shelf.first;
        shelf.first = k;
        k->users++;
        *is_trusted = trust != 0 && k->trust == trust;
    }
    pthread_mutex_unlock(&shelf.mutex);
    return k;
}

static grebe_status read_object(grebe_source *self, uint64_t offset, void *data, size_t size, size_t *got,
                                grebe_error *err) {
    *got = offset < self->size ? grebe_min(size, self->size - offset) : 0;
    return grebe_mirror_read(((kept *)self)->mirror, offset, data, *got, err);
}

static void expect(grebe_source *self, uint64_t offset, uint64_t size) {
    grebe_mirror_expect(((kept *)self)->mirror, offset, size);
}

static void close_object(grebe_source *self) {
    grebe_mirror_leave(((kept *)self)->mirror);
    put_back((kept *)self, false);
}

/* Takes `mirror`. Threads that opened an object at the same moment share the first one's, or each would fetch it all.
 */
static grebe_status shelve(grebe_mirror *mirror, kept **made, grebe_error *err) {
    kept *k = grebe_calloc(1, sizeof *k);
    if (k == NULL) {
        grebe_mirror_free(mirror);
        return grebe_fail_memory(err);
    }
    k->source = (grebe_source){.name = grebe_mirror_location(mirror)->url,
                               .size = grebe_mirror_size(mirror),
                               .read = read_object,
                               .expect = expect,
                               .close = close_object};
    k->mirror = mirror;
    pthread_mutex_lock(&shelf.mutex);
    kept *twin = shelf.first;
    while (twin != NULL && (twin->is_outdated || !grebe_mirror_is_same(twin->mirror, mirror))) twin = twin->next;
    *made = twin != NULL ? twin : k;
    (*made)->users++;
    k->is_outdated = twin != NULL;
    k->next = shelf.first;
    shelf.first = k;
    trim_and_unlock();
    return GREBE_OK;
}

grebe_status grebe_download_open(const grebe_s3_location *at, uint64_t trust, grebe_source **source, grebe_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    bool is_trusted = false;
    kept *k = take_out(at, trust, &is_trusted);
    grebe_mirror *newer = NULL;
    grebe_status st = is_trusted ? GREBE_OK : grebe_mirror_new(at, k != NULL ? k->mirror : NULL, &newer, err);
    if (k != NULL && (st != GREBE_OK || newer != NULL)) put_back(k, true);
    if (st != GREBE_OK) return st;
    if (newer != NULL || k == NULL) GREBE_TRY(shelve(newer, &k, err));
    pthread_mutex_lock(&shelf.mutex);
    k->trust = trust;
    pthread_mutex_unlock(&shelf.mutex);
    grebe_mirror_enter(k->mirror);
    *source = &k->source;
    return GREBE_OK;
}

void grebe_download_forget(const grebe_s3_location *at) {
    pthread_mutex_lock(&shelf.mutex);
    for (kept *k = shelf.first; k != NULL; k = k->next)
        k->is_outdated |= grebe_s3_is_within(grebe_mirror_location(k->mirror), at);
    trim_and_unlock();
}

void grebe_download_end_trust(uint64_t trust) {
    pthread_mutex_lock(&shelf.mutex);
    for (kept *k = shelf.first; k != NULL; k = k->next) k->is_outdated |= k->trust == trust;
    trim_and_unlock();
}
