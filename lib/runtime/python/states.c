/* Which thread state belongs to which thread. A state's ident is a pthread_t, which is the same in any namespace. */
#include "python.h"

enum {
    LISTING_SHARE = 20 /* of the time, at most, goes into looking for states that may be new */
};

static int compare_idents(const void *left, const void *right)
{
    return VS_COMPARE(((const struct vs_py_thread *)left)->ident, ((const struct vs_py_thread *)right)->ident);
}

void vs_python_list_states(struct vs_python *python)
{
    int64_t began = vs_now();
    vs_py_threads *states = &python->states;
    states->count = 0;
    vs_py_list_threads(&python->py, states);
    python->oldest_ident = states->count ? states->items[states->count - 1].ident : 0;
    VS_SORT(states, compare_idents);
    python->next_listing = began + (vs_now() - began) * LISTING_SHARE;
}

/* The index of the first state whose ident is no lower. */
static size_t seek(const vs_py_threads *states, uint64_t ident)
{
    size_t low = 0;
    for (size_t high = states->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (states->items[middle].ident < ident)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool vs_python_has_ident(const struct vs_python *python, uint64_t ident)
{
    size_t at = seek(&python->states, ident);
    return at < python->states.count && python->states.items[at].ident == ident;
}

/* A sample comes without a pthread_t, as does any thread of musl. It lies at the top of the stack, except for the main
 * thread's. Frames are kept only if they prove to be on this stack. */
static uint64_t guess_ident(const struct vs_python *python, const struct vs_runtime_thread *thread)
{
    struct vs_address_space *space = python->context->space;
    uint64_t sp = thread->regs->value[vs_space_arch(space)->sp];
    const struct vs_mapping *stack = vs_space_mapping(space, sp);
    size_t at = seek(&python->states, sp);
    if (stack && at < python->states.count && python->states.items[at].ident < stack->end)
        return python->states.items[at].ident;
    return thread->tid == vs_space_pid(space) ? python->oldest_ident : 0;
}

/* A thread has a state in each interpreter that it has entered. */
static const struct vs_py_thread *find_listed(struct vs_python *python, const struct vs_runtime_thread *thread)
{
    uint64_t ident = thread->pthread ?: guess_ident(python, thread);
    const vs_py_threads *states = &python->states;
    for (size_t at = seek(states, ident); ident && at < states->count && states->items[at].ident == ident; at++) {
        const struct vs_py_thread *it = &states->items[at];
        if (vs_py_word(&python->py, it->state, python->py.at.thread_ident) == ident &&
            vs_py_has_frames(&python->py, it->state))
            return it;
    }
    return NULL;
}

const struct vs_py_thread *vs_python_find_state(struct vs_python *python, const struct vs_runtime_thread *thread)
{
    const struct vs_py_thread *state = find_listed(python, thread);
    if (!state && vs_now() >= python->next_listing) {
        vs_python_list_states(python);
        state = find_listed(python, thread);
    }
    if (!state)
        return NULL;
    size_t number = vs_index_bytes(&python->tids, &thread->tid, sizeof thread->tid);
    if (number == python->found.count)
        VS_PUSH(&python->found, *state);
    python->found.items[number] = *state;
    return state;
}

struct vs_py_thread vs_python_state_of(struct vs_python *python, pid_t tid)
{
    size_t number = vs_index_find(&python->tids, &tid, sizeof tid);
    return number == SIZE_MAX ? (struct vs_py_thread){0} : python->found.items[number];
}

uint64_t vs_python_ident_of(struct vs_python *python, const struct vs_thread *thread)
{
    return thread->pthread ?: vs_python_state_of(python, thread->tid).ident;
}
