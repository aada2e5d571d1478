/* The contract of a Grebe index. docs/plugins.md is the guide, and `grebe index check` tests an implementation.
 *
 * An index answers "which file group holds this key?". The table's timeline is the truth, and a stored index is a
 * cache that knows how fresh it is. It keeps entries and one small value, the mark. The engine does the rest: it
 * catches the index up after any writer, confirms its answers, retries, verifies, repairs and rebuilds.
 *
 * A slot returns GREBE_OK or, through `host->fail`:
 *   GREBE_UNAVAILABLE  The store cannot be reached, or did not answer in time. The engine closes the index, waits,
 *                      opens it again and starts over from the mark. Only a store that never drops what it has
 *                      acknowledged may instead retry within a slot, by `host->back_off`.
 *   GREBE_CONFLICT     The token is not the store's.
 *   GREBE_CORRUPT      Part of the store is lost or damaged. The engine clears and refills it.
 *   any other status   A failure that waiting will not cure, such as a wrong password.
 * An error is never "absent".
 *
 * Everything passed to a slot is lent for that call, and everything passed to a callback likewise. An open index
 * takes one call at a time, from any thread. A plug-in needs only this header, and does not link to libgrebe. */
#ifndef GREBE_INDEX_H
#define GREBE_INDEX_H

#include <grebe/grebe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The structs here only grow at their ends, and each new member says which version brought it. */
#define GREBE_INDEX_VERSION 1

#define GREBE_INDEX_MAX_KEY 65535
#define GREBE_INDEX_MAX_STORED_KEY 32
#define GREBE_INDEX_MAX_MARK 1024

/* Exact bytes, at least one. A record key is UTF-8, may hold zero bytes, and has no terminator. Since neither it nor
 * a partition path can start with the byte 0xFF, names that do are free for a store's own use. */
typedef struct grebe_index_key {
    const char *data;
    size_t size;
} grebe_index_key;

/* A file group. The partition path is empty in a table without partitions. An index reports an entry that it cannot
 * make sense of with an empty file id, and the engine mends it. */
typedef struct grebe_index_location {
    const char *partition;
    const char *file_id;
} grebe_index_location;

/* Takes one answer of `tag_location`: `key` is an index into the lookup's keys. If this fails, return its status. */
typedef grebe_status (*grebe_index_found_fn)(void *context, size_t key, grebe_index_location location,
                                             grebe_error *err);
/* Takes one entry of a `scan`. If this fails, return its status. */
typedef grebe_status (*grebe_index_entry_fn)(void *context, grebe_index_key key, grebe_index_location location,
                                             grebe_error *err);

typedef struct grebe_index_lookup {
    const char *partition;       /* Where to look. NULL for a global index. */
    const grebe_index_key *keys; /* Distinct. There may be millions: cut them into requests. */
    size_t count;
    /* For an implicit index: the file groups in question, and the path of each one's current file. */
    const grebe_index_location *files;
    const char *const *paths;
    size_t file_count;
    grebe_index_found_fn found;
    void *context;
} grebe_index_lookup;

typedef enum grebe_index_action { GREBE_INDEX_INSERT, GREBE_INDEX_UPDATE, GREBE_INDEX_DELETE } grebe_index_action;

/* An INSERT has no `before` and a DELETE no `after`: their members are NULL. Unless the index is global, both of an
 * UPDATE are in one partition. Changes may be repeated, so INSERT and UPDATE set the entry whether or not there is
 * one, and DELETE does not mind if there is none. */
typedef struct grebe_index_change {
    grebe_index_action action;
    grebe_index_key key;
    grebe_index_location before, after;
} grebe_index_change;

typedef struct grebe_index_update {
    uint64_t token; /* Change nothing, and fail with GREBE_CONFLICT, unless this is the token of the mark. */
    /* The commit that the index is being brought to; empty for a table without one. A shared index gets one that stays
     * a commit for as long as the entries stand: that of their own write, or else the oldest. */
    const char *instant;
    const grebe_index_change *changes; /* At most one for an entry. */
    size_t count;
} grebe_index_update;

/* Kept in the same store as the entries, so that the two are lost or restored together. */
typedef struct grebe_index_mark {
    uint64_t token; /* 0 if there is no mark. Each is greater than the last, near the time in milliseconds. */
    size_t size;
    char data[GREBE_INDEX_MAX_MARK]; /* Opaque bytes. */
} grebe_index_mark;

/* A range of keys that one server holds. */
typedef struct grebe_index_region {
    const char *start; /* Where it begins, as text for people. */
    const char *server;
    uint64_t entries;
} grebe_index_region;

/* Takes one answer of `regions`. If this fails, return its status. */
typedef grebe_status (*grebe_index_region_fn)(void *context, const grebe_index_region *region, grebe_error *err);

/* The parts of --index-url, SCHEME://USER@ADDRESS/PATH, each empty if it is absent. */
typedef struct grebe_index_server {
    const char *url, *scheme, *user, *address, *path;
    const char *host;     /* The address without its port, or the brackets of IPv6. */
    uint16_t port;        /* 0 if it has none. */
    const char *password; /* NULL unless the user gave one for this server. Never store or print it. */
} grebe_index_server;

/* What the engine lends to an index, from `open` until `close`. */
typedef struct grebe_index_host {
    uint32_t version;       /* GREBE_INDEX_VERSION of the engine. */
    const char *table_name; /* ASCII letters, digits and _. */
    const char *table_id;   /* A UUID, which a copy of the table shares. */
    const char *folder;     /* A place inside the table for the index's own files. It may not exist yet. */
    grebe_index_server server;
    uint32_t timeout_ms; /* The deadline of each request to a server, and of connecting. */
    uint32_t batch_size; /* The keys to put into one request. */
    uint64_t memory;     /* The bytes that the index may use for buffers. */
    void *context;       /* As given to grebe_options_add_index, or NULL. */
    /* The value of one of the index's `options`, or NULL. */
    const char *(*option)(const struct grebe_index_host *host, const char *name);
    /* Records the cause of a failure, and returns `status`. The engine adds the index's name and its server. */
    grebe_status (*fail)(grebe_error *err, grebe_status status, const char *format, ...)
        __attribute__((format(printf, 3, 4)));
    /* For a slot that retries, after a failure whose cause is in `err`. Pauses, longer each time, and returns GREBE_OK.
     * Once the overall deadline has passed, or the user has cancelled, it fails instead: return its status.
     * `progressed` says that some work was done since the last call, which starts pauses and deadline afresh. */
    grebe_status (*back_off)(const struct grebe_index_host *host, bool progressed, grebe_error *err);
    /* Whether Hudi takes an instant for a commit of the table. Its writers ignore an entry that names any other. */
    bool (*is_commit)(const struct grebe_index_host *host, const char *instant);
} grebe_index_host;

enum {
    /* A key is unique within the table. Otherwise it is unique within its partition. */
    GREBE_INDEX_GLOBAL = 1,
    /* Stores nothing, and needs only `tag_location`. Each answer then means "here if anywhere". */
    GREBE_INDEX_IMPLICIT = 2,
    /* Lives outside the table's folder, so a copy of the table must not use it. */
    GREBE_INDEX_EXTERNAL = 4,
    /* Also wants an UPDATE, with `before` equal to `after`, for each row that a Grebe write changes in place. */
    GREBE_INDEX_ALL_UPDATES = 8,
    /* Hudi's own writers change the entries too, before they commit and without regard to the mark. So the engine
     * repairs it in full after one of them has failed. */
    GREBE_INDEX_SHARED = 16,
    /* Several openings may change different keys at once under one token, and each change is in the store by the time
     * that `update_location` returns. Spark's executors then share the sending, which one of them does otherwise. */
    GREBE_INDEX_CONCURRENT = 32,
};

typedef struct grebe_index_ops {
    uint32_t version; /* GREBE_INDEX_VERSION as the index was compiled. */
    uint32_t traits;
    const char *name; /* Lower-case letters, digits, - and _. */
    /* The names that it takes, then NULL. Each starts "grebe.index.", or is one of Hudi's for HBase. May be NULL. */
    const char *const *options;

    /* Required. A failed `open` leaves nothing to close. Readers open an index too, so only a change should create
     * anything in its store. */
    grebe_status (*open)(const grebe_index_host *host, void **self, grebe_error *err);
    void (*close)(void *self);
    /* Calls `found` for each key that has an entry, in any order. A key may match twice. */
    grebe_status (*tag_location)(void *self, const grebe_index_lookup *lookup, grebe_error *err);

    /* Required unless implicit. A request that timed out can still arrive later, and must not undo a newer one: check
     * the token and make the changes in one atomic step of the store, or have the store order changes by a time that
     * was taken under the token. Changes need only be seen, by this or any other opening of the index, once the next
     * `set_mark` has returned. */
    grebe_status (*update_location)(void *self, const grebe_index_update *update, grebe_error *err);
    /* Calls `entry` for each entry, in any order. One may come twice. It reports what is left of a damaged store, if
     * it can. */
    grebe_status (*scan)(void *self, grebe_index_entry_fn entry, void *context, grebe_error *err);
    grebe_status (*get_mark)(void *self, grebe_index_mark *mark, grebe_error *err);
    /* Atomically replaces the mark if its token is `expected`, and otherwise fails with GREBE_CONFLICT. */
    grebe_status (*set_mark)(void *self, uint64_t expected, const grebe_index_mark *mark, grebe_error *err);

    /* The rest may be NULL. */
    /* Removes every entry but not the mark, under the same rule for `token` as a change. An index that can return
     * GREBE_CORRUPT needs it, and reports a damaged mark as none. */
    grebe_status (*clear)(void *self, uint64_t token, grebe_error *err);
    /* Told, perhaps more than once, of an instant that failed or was undone. The engine itself sends the inverse of any
     * changes. */
    grebe_status (*rollback)(void *self, const char *instant, grebe_error *err);
    /* Writes the form in which a key is stored, such as a hash of 96 bits or more, and returns its size. All other
     * slots then see keys in that form only. Unlike them, it may be called from several threads at once. */
    size_t (*stored_key)(const grebe_index_host *host, grebe_index_key key, char stored[GREBE_INDEX_MAX_STORED_KEY]);
    /* The bytes that the store takes, for `grebe index stats`. */
    grebe_status (*size)(void *self, uint64_t *bytes, grebe_error *err);
    /* Offers a store without a mark, before it gets one, a few thousand of the keys to come, or their first 256 bytes:
     * evenly spread and in no order. A store that does not exist yet can divide itself by them. */
    grebe_status (*create)(void *self, const grebe_index_key *sample, size_t count, grebe_error *err);
    /* Calls `region` for each part of a store that is spread over servers, in order, for `grebe index stats`. */
    grebe_status (*regions)(void *self, grebe_index_region_fn region, void *context, grebe_error *err);
} grebe_index_ops;

/* A plug-in is a shared library that defines this function. */
GREBE_API const grebe_index_ops *grebe_index_plugin(void);

/* Makes an index of the program's own known by its name to whatever uses `options`, for hoodie.index.type to choose.
 * `ops` and `context` must outlive all that. */
GREBE_API grebe_status grebe_options_add_index(grebe_options *options, const grebe_index_ops *ops, void *context,
                                               grebe_error *err);

/* Holds the index that `options` chooses against this contract, in a store that must be empty. `report` receives the
 * JSON of docs/commands.md. A broken rule is in the report, and is not a failure of the call. */
GREBE_API grebe_status grebe_index_check(const grebe_options *options, char **report, grebe_error *err);

#ifdef __cplusplus
}
#endif

#endif
