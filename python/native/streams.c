/* Consumers such as DuckDB ask for a stream several times, and read only one of them. So a grebe.Rows hands out any
 * number of views of the library's stream, and the first view to be asked for a batch takes it. */
#include "binding.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#define STREAM_CAPSULE "arrow_array_stream"
#define ROWS_CAPSULE "grebe.rows"
#define SPENT "these rows have been read or closed: ask for them again, or keep them in a data frame"

typedef struct source {
    atomic_size_t references;
    pthread_mutex_t mutex;
    struct ArrowArrayStream stream; /* Released once it has been taken. */
} source;

typedef struct view {
    source *source;
    struct ArrowArrayStream taken;
    pthread_t maker;
    int64_t next_look_ms;
    grebe_error failure; /* Only its message, for what fails before `taken` is asked. */
} view;

static void stream_release(struct ArrowArrayStream *stream) {
    if (stream->release != NULL) stream->release(stream);
}

static struct ArrowArrayStream source_take(source *s) {
    pthread_mutex_lock(&s->mutex);
    struct ArrowArrayStream taken = s->stream;
    s->stream.release = NULL;
    pthread_mutex_unlock(&s->mutex);
    return taken;
}

static void source_drop(source *s) {
    if (atomic_fetch_sub(&s->references, 1) != 1) return;
    stream_release(&s->stream);
    pthread_mutex_destroy(&s->mutex);
    free(s);
}

/* ---- Views. */

static int view_fail(view *v, int number, const char *message) {
    snprintf(v->failure.message, sizeof v->failure.message, "%s", message);
    return number;
}

static int view_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    view *v = stream->private_data;
    pthread_mutex_lock(&v->source->mutex);
    struct ArrowArrayStream *from = v->taken.release != NULL ? &v->taken : &v->source->stream;
    int number = from->release == NULL ? view_fail(v, EINVAL, SPENT) : from->get_schema(from, schema);
    if (number != 0 && from->release != NULL) view_fail(v, number, from->get_last_error(from));
    pthread_mutex_unlock(&v->source->mutex);
    return number;
}

static int raise_later(void *exception) {
    exception_raise(exception);
    return -1;
}

/* A stream can only fail with a number, so what a signal handler raises waits until Python's code runs again. */
static bool is_interrupted(view *v) {
    if (!pthread_equal(v->maker, pthread_self()) || !is_time_to_look(&v->next_look_ms)) return false;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *raised = PyErr_CheckSignals() != 0 ? exception_take() : NULL;
    if (raised != NULL && Py_AddPendingCall(raise_later, raised) != 0) Py_DECREF(raised);
    PyGILState_Release(state);
    return raised != NULL;
}

static int view_get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    view *v = stream->private_data;
    if (v->taken.release == NULL) v->taken = source_take(v->source);
    if (v->taken.release == NULL) return view_fail(v, EINVAL, SPENT);
    return is_interrupted(v) ? view_fail(v, ECANCELED, "interrupted") : v->taken.get_next(&v->taken, array);
}

static const char *view_get_last_error(struct ArrowArrayStream *stream) {
    view *v = stream->private_data;
    return v->failure.message[0] != '\0' ? v->failure.message
           : v->taken.release != NULL    ? v->taken.get_last_error(&v->taken)
                                         : NULL;
}

static void view_release(struct ArrowArrayStream *stream) {
    view *v = stream->private_data;
    stream_release(&v->taken);
    source_drop(v->source);
    free(v);
    stream->release = NULL;
}

/* ---- Capsules. */

static void destroy_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    stream_release(stream);
    free(stream);
}

static void destroy_rows(PyObject *capsule) { source_drop(PyCapsule_GetPointer(capsule, ROWS_CAPSULE)); }

PyObject *rows_new(struct ArrowArrayStream *stream) {
    source *s = malloc(sizeof *s);
    if (s == NULL) {
        stream_release(stream);
        return PyErr_NoMemory();
    }
    *s = (source){.references = 1, .mutex = PTHREAD_MUTEX_INITIALIZER, .stream = *stream};
    PyObject *capsule = PyCapsule_New(s, ROWS_CAPSULE, destroy_rows);
    if (capsule == NULL) source_drop(s);
    return capsule;
}

PyObject *rows_stream(PyObject *module, PyObject *rows) {
    (void)module;
    source *s = PyCapsule_GetPointer(rows, ROWS_CAPSULE);
    if (s == NULL) return NULL;
    pthread_mutex_lock(&s->mutex);
    bool is_spent = s->stream.release == NULL;
    pthread_mutex_unlock(&s->mutex);
    if (is_spent) return exception_of_status(GREBE_USAGE, SPENT);
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    view *v = malloc(sizeof *v);
    PyObject *capsule =
        stream != NULL && v != NULL ? PyCapsule_New(stream, STREAM_CAPSULE, destroy_stream) : PyErr_NoMemory();
    if (stream == NULL || v == NULL || capsule == NULL) {
        free(stream);
        free(v);
        return NULL;
    }
    atomic_fetch_add(&s->references, 1);
    *v = (view){.source = s, .maker = pthread_self()};
    *stream = (struct ArrowArrayStream){view_get_schema, view_get_next, view_get_last_error, view_release, v};
    return capsule;
}

PyObject *rows_close(PyObject *module, PyObject *rows) {
    (void)module;
    source *s = PyCapsule_GetPointer(rows, ROWS_CAPSULE);
    if (s == NULL) return NULL;
    struct ArrowArrayStream taken = source_take(s);
    stream_release(&taken);
    return Py_NewRef(Py_None);
}

int to_stream(PyObject *capsule, void *stream) {
    struct ArrowArrayStream *moved = stream;
    if (capsule == NULL) { /* A later argument was refused. */
        stream_release(moved);
        return 0;
    }
    struct ArrowArrayStream *given = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (given == NULL) return 0;
    /* The library knows its own streams, and reads unread files by a table's types. */
    view *v = given->release == view_release ? given->private_data : NULL;
    if (v != NULL && v->taken.release == NULL) {
        *moved = source_take(v->source);
    } else {
        *moved = *given;
        given->release = NULL;
    }
    if (moved->release != NULL) return Py_CLEANUP_SUPPORTED;
    exception_of_status(GREBE_USAGE, SPENT);
    return 0;
}
