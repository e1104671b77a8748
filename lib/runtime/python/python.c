/* CPython's row in the table of runtimes, and the names of its threads. */
#include "python.h"

#include <stdlib.h>

static void destroy(void *state)
{
    struct vs_python *python = state;
    vs_python_refresh(python);
    vs_py_close(&python->py);
    vs_index_free(&python->tids);
    vs_index_free(&python->places);
    free(python->states.items);
    free(python->found.items);
    free(python->frames.items);
    free(python->known_places.items);
    free(python);
}

static void describe_threads(void *state, struct vs_process *process)
{
    struct vs_python *python = state;
    vs_py_thread_objects objects = {0};
    vs_py_objects names = {0}; /* by the number of an ident */
    VS_CLEANUP(vs_index_free) struct vs_index idents = {0};
    vs_py_list_thread_objects(&python->py, &objects);
    VS_EACH (object, &objects)
        if (object->ident && vs_index_bytes(&idents, &object->ident, sizeof object->ident) == names.count)
            VS_PUSH(&names, object->name);
    VS_EACH (thread, &process->threads) {
        uint64_t ident = vs_python_ident_of(python, thread);
        size_t number = vs_index_bytes(&idents, &ident, sizeof ident);
        struct vs_py_text name;
        if (number < names.count && vs_py_text(&python->py, names.items[number], &name))
            thread->runtime_name = vs_arena_strdup(python->context->arena, name.text);
        vs_python_mark_by_name(python, thread->frames);
    }
    free(objects.items);
    free(names.items);
}

const struct vs_runtime vs_python_runtime = {
    .name = "python",
    .detect = vs_python_detect,
    .destroy = destroy,
    .read_frames = vs_python_read_frames,
    .name_frame = vs_python_name_frame,
    .unwind = vs_python_place_frames,
    .mark_frames = vs_python_mark_frames,
    .describe_threads = describe_threads,
    .list_tasks = vs_python_list_tasks,
    .name_tasks = vs_python_name_tasks,
    .refresh = vs_python_refresh,
    .decode_wait = vs_python_decode_wait,
};
