#include "table/locks.h"

#include "base/clock.h"

#define LONGEST_PAUSE_MS 25

static grebe_status pause_for(grebe_job *job, const char *what, int64_t *pause, grebe_error *err) {
    grebe_clock_sleep(*pause);
    if (*pause < LONGEST_PAUSE_MS) ++*pause;
    return grebe_job_begin(job, what, 0, err);
}

static grebe_status take(const char *base, const char *file, grebe_job *job, grebe_lock **lock, grebe_error *err) {
    grebe_path name = grebe_config_path("", file);
    GREBE_TRY(grebe_job_begin(job, "opening the table", 0, err));
    for (int64_t pause = 1;;) {
        GREBE_TRY(grebe_lock_try(base, name.text, lock, err));
        if (*lock != NULL) return GREBE_OK;
        GREBE_TRY(pause_for(job, "waiting for another writer", &pause, err));
    }
}

grebe_status grebe_writer_lock_take(const char *base, grebe_job *job, grebe_lock **lock, grebe_error *err) {
    return take(base, GREBE_OWN_FOLDER "/writer.lock", job, lock, err);
}

grebe_status grebe_sender_lock_take(const char *base, grebe_job *job, grebe_lock **lock, grebe_error *err) {
    return take(base, GREBE_OWN_FOLDER "/sender.lock", job, lock, err);
}

grebe_status grebe_signature_find(const char *path, bool *found, grebe_error *err) {
    grebe_buf content = {0};
    grebe_error why;
    grebe_status st = grebe_path_read(path, &content, &why);
    *found = st == GREBE_OK && grebe_bytes_is(grebe_buf_bytes(&content), GREBE_SIGNATURE);
    grebe_buf_free(&content);
    /* Another writer's may be gone by now, or have been rewritten under the read. */
    return st == GREBE_OK || st == GREBE_NOT_FOUND || st == GREBE_CORRUPT ? GREBE_OK
                                                                          : grebe_fail(err, st, "%s", why.message);
}

bool grebe_has_signature(const char *path) {
    bool found = false;
    return grebe_signature_find(path, &found, NULL) == GREBE_OK && found;
}

/* Where Hudi's FileSystemBasedLockProvider keeps it. */
static grebe_path table_lock_folder(const grebe_config *config) {
    const char *given = grebe_option_text(&config->options, GREBE_OPT_LOCK_PATH);
    if (given == NULL || given[0] == '\0') return grebe_config_path(config->base, ".aux");
    return grebe_path_join(grebe_starts_with(given, "file:") ? given + strlen("file:") : given, "");
}

grebe_status grebe_table_lock_take(const grebe_config *config, grebe_job *job, grebe_error *err) {
    grebe_path folder = table_lock_folder(config);
    grebe_path path = grebe_path_join(folder.text, "lock");
    int64_t expiry_ms = (int64_t)grebe_option_number(&config->options, GREBE_OPT_LOCK_EXPIRY_MINUTES) * 60000;
    double deadline = grebe_clock_seconds() + grebe_option_real(&config->options, GREBE_OPT_LOCK_WAIT_MS) / 1000;
    GREBE_TRY(grebe_path_make_folder(folder.text, NULL, err));
    for (int64_t pause = 1;;) {
        /* Were a power cut to leave it empty, it would pass for Hudi's. */
        grebe_status st = grebe_path_publish(path.text, grebe_path_join(folder.text, "lock.new").text,
                                             grebe_bytes_of(GREBE_SIGNATURE), GREBE_PUBLISH_UNTORN, err);
        if (st != GREBE_CONFLICT) return st;
        grebe_path_info info;
        GREBE_TRY(grebe_path_stat(path.text, &info, err));
        bool is_ours = false;
        GREBE_TRY(grebe_signature_find(path.text, &is_ours, err));
        if (is_ours || (info.exists && expiry_ms > 0 && grebe_clock_ms() - info.modified_ms > expiry_ms)) {
            GREBE_TRY(grebe_path_remove(path.text, err));
            continue;
        }
        if (grebe_clock_seconds() > deadline)
            return grebe_fail(err, GREBE_CONFLICT, "another writer holds %s", path.text);
        GREBE_TRY(pause_for(job, "waiting for Hudi's table lock", &pause, err));
    }
}

void grebe_table_lock_release(const grebe_config *config) {
    grebe_path path = grebe_path_join(table_lock_folder(config).text, "lock");
    if (grebe_has_signature(path.text))
        grebe_path_remove(path.text, NULL); /* Otherwise it expired, and is another's now. */
}
