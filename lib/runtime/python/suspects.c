/* Who may hold a threading.Lock, by what the frames of all threads tell of it. */
#include "python.h"

#include <stdlib.h>

enum {
    FRAMES_SEARCHED = 128
};

struct vs_python_candidates {
    struct {
        pid_t tids[VS_MAX_SUSPECTS];
        size_t count;
    } by[VS_PY_EVIDENCES];
};

static const char *const reasons[VS_PY_EVIDENCES] = {
    [VS_PY_IN_WITH] = "it is inside a with statement on the lock",
    [VS_PY_IN_VARIABLE] = "a function that it is in uses the lock",
};

static struct vs_python_candidates *candidates_for(struct vs_python_mentions *mentions, uint64_t lock)
{
    size_t number = vs_index_bytes(&mentions->locks, &lock, sizeof lock);
    if (number == mentions->candidates.count)
        VS_PUSH(&mentions->candidates, vs_calloc(1, sizeof(struct vs_python_candidates)));
    return mentions->candidates.items[number];
}

static void add(struct vs_python_mentions *mentions, const struct vs_py_mention *mention, pid_t tid)
{
    __auto_type list = &candidates_for(mentions, mention->lock)->by[mention->evidence];
    if (list->count < VS_MAX_SUSPECTS && (!list->count || list->tids[list->count - 1] != tid))
        list->tids[list->count++] = tid;
}

/* That a waiter uses the lock that it wants is no evidence. */
static void read_thread(struct vs_python *python, struct vs_python_mentions *mentions, pid_t tid, uint64_t awaited)
{
    vs_py_mentions found = {0};
    vs_py_read_frames(&python->py, vs_python_state_of(python, tid).state, FRAMES_SEARCHED, &python->frames);
    VS_EACH (frame, &python->frames) {
        found.count = 0;
        vs_py_find_mentions(&python->py, frame, &found);
        VS_EACH (mention, &found)
            if (mention->lock != awaited || mention->evidence == VS_PY_IN_WITH)
                add(mentions, mention, tid);
    }
    free(found.items);
}

vs_suspects vs_python_suspects(struct vs_python *python, struct vs_python_mentions *mentions,
                               const struct vs_process *process, const uint64_t *awaited, uint64_t lock)
{
    for (size_t i = 0; !mentions->read && i < process->threads.count; i++)
        read_thread(python, mentions, process->threads.items[i].tid, awaited[i]);
    mentions->read = true;
    vs_suspects suspects = {0};
    const struct vs_python_candidates *candidates = candidates_for(mentions, lock);
    /* Beside a `with`, a mere use is no evidence. */
    for (int evidence = 0; evidence < VS_PY_EVIDENCES && !suspects.count; evidence++)
        for (size_t i = 0; i < candidates->by[evidence].count; i++)
            vs_suspects_add(python->context->arena, &suspects,
                            (struct vs_id){process->pid, candidates->by[evidence].tids[i]}, reasons[evidence]);
    return suspects;
}

void vs_python_mentions_free(struct vs_python_mentions *mentions)
{
    VS_EACH (candidates, &mentions->candidates)
        free(*candidates);
    free(mentions->candidates.items);
    vs_index_free(&mentions->locks);
}
