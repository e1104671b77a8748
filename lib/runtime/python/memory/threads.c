/* Interpreters, their threads and their GILs. */
#include "cpython.h"

#include <stdlib.h>

enum {
    MOST_INTERPRETERS = 256,
    ATTACHED = 1
};

void vs_py_list_interpreters(struct vs_py *py, vs_py_objects *interpreters)
{
    for (uint64_t next = vs_py_word(py, py->runtime, py->at.interpreters);
         next && interpreters->count < MOST_INTERPRETERS; next = vs_py_word(py, next, py->at.interpreter_next))
        VS_PUSH(interpreters, next);
}

void vs_py_list_threads(struct vs_py *py, vs_py_threads *threads)
{
    vs_py_objects interpreters = {0};
    vs_py_list_interpreters(py, &interpreters);
    VS_EACH (interpreter, &interpreters)
        for (uint64_t state = vs_py_word(py, *interpreter, py->at.interpreter_threads);
             state && threads->count < VS_PY_MOST_THREADS; state = vs_py_word(py, state, py->at.thread_next))
            VS_PUSH(threads, (struct vs_py_thread){state, *interpreter, vs_py_word(py, state, py->at.thread_ident)});
    free(interpreters.items);
}

uint64_t vs_py_gil(struct vs_py *py, uint64_t interpreter)
{
    return py->minor < 12 ? py->runtime + py->at.runtime_gil : vs_py_word(py, interpreter, py->at.interpreter_gil);
}

uint64_t vs_py_gil_holder(struct vs_py *py, uint64_t gil)
{
    return vs_py_int(py, gil, py->at.gil_locked) == 1 ? vs_py_word(py, gil, py->at.gil_holder) : 0;
}

bool vs_py_is_attached(struct vs_py *py, const struct vs_py_thread *thread)
{
    if (py->free_threaded)
        return vs_py_int(py, thread->state, py->at.thread_attached) == ATTACHED;
    return vs_py_gil_holder(py, vs_py_gil(py, thread->interpreter)) == thread->state;
}

static uint64_t end_of(struct vs_py *py, uint64_t thread)
{
    if (py->minor < 13)
        return vs_py_attribute(py, thread, "_tstate_lock");
    uint64_t handle = vs_py_attribute(py, thread, py->minor == 13 ? "_handle" : "_os_thread_handle");
    return vs_py_is(py, handle, "_thread._ThreadHandle") ? vs_py_member(py, handle, 0) : 0;
}

void vs_py_list_thread_objects(struct vs_py *py, vs_py_thread_objects *objects)
{
    vs_py_objects interpreters = {0};
    vs_py_list_interpreters(py, &interpreters);
    VS_EACH (interpreter, &interpreters) {
        uint64_t threading = vs_py_module(py, *interpreter, "threading");
        struct vs_py_items active = vs_py_dict_items(py, vs_py_attribute(py, threading, "_active"));
        while (objects->count < VS_PY_MOST_THREADS && vs_py_next_item(py, &active))
            VS_PUSH(objects,
                    (struct vs_py_thread_object){vs_py_number(py, active.key),
                                                 vs_py_attribute(py, active.value, "_name"), end_of(py, active.value)});
    }
    free(interpreters.items);
}
