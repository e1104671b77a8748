/* Who has a once, the guard of a C++ static or one of glibc's own locks. None records an owner, but each is held only
 * while some function runs, so its holder has that function on its stack. */
#include "locks.h"

#include <string.h>

enum {
    MOST_SEARCHES = 16,     /* in one process, as each goes through all its stacks */
    ASKING_FRAMES = 4,      /* from the kernel to the function that asked for the lock */
    ONCE_FRAME_SIZE = 512,  /* bytes of stack */
    CODE_REACH = 4096,      /* bytes before a call, in its function */
    BLIND_CODE_REACH = 128, /* where the function's start is unknown */
    ONCE_CODE_SIZE = 512,   /* bytes that the function of a once may have */
    ONCE_IN_FRAME_SINCE = 34,
};

/* How well a frame shows its thread to be the holder. Among uses of an address, the one nearer to the call wins. */
enum {
    NO_CLUE,
    RELATED,
    SAME_FUNCTION,
    USES_ADDRESS,
    REENTERED = USES_ADDRESS + CODE_REACH + 1 /* is added for a thread that also waits for the lock */
};

struct clue {
    int strength;
    const char *why;
};

struct search {
    const struct vs_futex *futex;
    const struct vs_frame *sleeper; /* the waiter's frame that made the call */
    const struct vs_frame *asker;   /* and that of the function which has the lock for as long as it runs */
    bool is_malloc;
    bool unsure; /* the holder may have been passed over */
};
typedef struct clue examine_thread(struct search *search, const struct vs_thread *thread);

static const struct vs_loaded_module *module_of(const struct search *search, const struct vs_frame *frame)
{
    const struct vs_loaded_module *loaded = vs_space_module(search->futex->waiter->space, frame->pc);
    return loaded && loaded->module ? loaded : NULL;
}

static bool in_same_module(const struct vs_frame *a, const struct vs_frame *b)
{
    return vs_same_text(a->location->module, b->location->module);
}

/* A link-time address, or 0. */
static uint64_t function_start(const struct search *search, const struct vs_frame *frame)
{
    const struct vs_loaded_module *loaded = module_of(search, frame);
    return loaded ? vs_module_function_start(loaded->module, frame->pc - frame->is_return - loaded->bias) : 0;
}

static bool in_same_function(const struct search *search, const struct vs_frame *a, const struct vs_frame *b)
{
    if (!in_same_module(a, b))
        return false;
    uint64_t start = function_start(search, a);
    if (start)
        return start == function_start(search, b);
    return a->pc == b->pc || (a->location->function && vs_same_text(a->location->function, b->location->function));
}

/* How many bytes before the frame's pc its function last used the lock's address, or -1. */
static int distance_from_use(const struct search *search, const struct vs_frame *frame)
{
    const struct vs_waiter *waiter = search->futex->waiter;
    const struct vs_loaded_module *loaded = module_of(search, frame);
    uint64_t lock = search->futex->object;
    if (!loaded || !waiter->arch->find_last_use || loaded != vs_space_module(waiter->space, lock))
        return -1;
    bool fresh;
    int *distance = VS_CACHED(waiter->decoder, VS_CACHE_LOCK_USE, int, &fresh, waiter->serial, frame->pc, lock);
    if (!fresh)
        return *distance;
    uint64_t start = function_start(search, frame);
    size_t size = start ? VS_MIN(frame->pc - loaded->bias - start, (uint64_t)CODE_REACH) : BLIND_CODE_REACH;
    const uint8_t *code = vs_space_code_before(waiter->space, frame->pc, size);
    const uint8_t *use = code ? waiter->arch->find_last_use(code, size, frame->pc - size, lock) : NULL;
    *distance = use ? (int)(code + size - use) : -1;
    return *distance;
}

/* Whether a holder could be found by its use of the lock's address, as the waiter can. */
static bool uses_are_visible(const struct search *search)
{
    return function_start(search, search->asker) && distance_from_use(search, search->asker) >= 0;
}

static bool waits_for_it(const struct search *search, const struct vs_thread *thread)
{
    return vs_thread_is_in_futex(thread) && thread->syscall.args[0] == search->futex->address;
}

/* The first of its frames that is not merely asking for the lock. */
static size_t first_frame_outside_wait(const struct search *search, const struct vs_thread *thread)
{
    const struct vs_frame *top = search->futex->waiter->thread->frames.items;
    return waits_for_it(search, thread) ? (size_t)(search->asker - top) + 1 : 0;
}

static struct clue stronger(struct clue a, struct clue b)
{
    return b.strength > a.strength ? b : a;
}

static bool stack_has_lock(const struct search *search, uint64_t from, uint64_t to)
{
    const struct vs_waiter *waiter = search->futex->waiter;
    uint64_t words[ONCE_FRAME_SIZE / sizeof(uint64_t)];
    size_t size = from && from < to ? VS_MIN(to - from, sizeof words) : 0;
    if (!size || !waiter->memory.read(waiter->memory.context, from, words, size))
        return false;
    for (size_t i = 0; i < size / waiter->arch->word_size; i++)
        if (vs_arch_word(waiter->arch, words, i) == search->futex->object)
            return true;
    return false;
}

/* A static program without symbols does not show where its functions begin. */
static bool may_be_in_once(const struct search *search, const struct vs_frame *frame)
{
    uint64_t pc = search->asker->pc;
    if (VS_MAX(pc, frame->pc) - VS_MIN(pc, frame->pc) < ONCE_CODE_SIZE && !frame->location->function &&
        !function_start(search, frame))
        return true;
    return in_same_function(search, search->asker, frame);
}

/* All onces share one function. It keeps the address of the one that it runs, to reset it if the thread is cancelled:
 * in its frame, or with an older glibc in a register that the routine may have saved. */
static struct clue runs_once(struct search *search, const struct vs_thread *thread)
{
    const struct vs_frame *frames = thread->frames.items;
    bool waits = waits_for_it(search, thread), in_frame = search->futex->site->version >= ONCE_IN_FRAME_SINCE;
    struct clue clue = {0};
    for (size_t i = first_frame_outside_wait(search, thread); i + 1 < thread->frames.count; i++) {
        uint64_t sp = frames[i].sp;
        if (!may_be_in_once(search, &frames[i]))
            continue;
        if (stack_has_lock(search, sp, frames[i + 1].sp))
            return (struct clue){USES_ADDRESS, "it runs a once's routine, and that frame has this once's address"};
        search->unsure |= !in_frame;
        if (!in_frame && !waits && stack_has_lock(search, VS_MAX(frames->sp, sp - ONCE_FRAME_SIZE), sp))
            clue = (struct clue){RELATED, "it runs a once's routine, and its stack has this once's address"};
    }
    return clue;
}

/* The function of a static may have been inlined into several others, which all use the guard's address. */
static struct clue builds_static(struct search *search, const struct vs_thread *thread)
{
    struct clue clue = {0};
    for (size_t i = first_frame_outside_wait(search, thread); i < thread->frames.count; i++) {
        const struct vs_frame *frame = &thread->frames.items[i];
        int distance = frame->pc == search->asker->pc ? -1 : distance_from_use(search, frame);
        if (distance >= 0)
            clue = stronger(clue, (struct clue){USES_ADDRESS + CODE_REACH - distance,
                                                "it is in a function that uses this static, past its guard"});
        else if (frame->pc != search->asker->pc && in_same_function(search, search->asker, frame))
            clue = stronger(clue, (struct clue){SAME_FUNCTION, "it is in the waiters' function, at another call"});
    }
    return clue;
}

static bool is_in_malloc(const struct vs_frame *frame)
{
    static const char *const prefixes[] = {"__GI_", "__libc_", "_int_", "__"};
    const char *name = frame->location->function ?: "";
    for (size_t i = 0; i < VS_COUNT(prefixes); i++)
        name += vs_starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
    return vs_has_word(" malloc calloc realloc free cfree memalign posix_memalign aligned_alloc mallinfo mallinfo2 "
                       "malloc_trim malloc_stats malloc_info ",
                       name);
}

static int libc_frame_strength(const struct search *search, const struct vs_frame *frame)
{
    if (frame->pc == search->asker->pc || !in_same_module(frame, search->asker))
        return NO_CLUE;
    if (distance_from_use(search, frame) >= 0 || in_same_function(search, search->asker, frame))
        return SAME_FUNCTION;
    return search->is_malloc && is_in_malloc(frame) ? RELATED : NO_CLUE;
}

/* A function that is asking for a lock does not hold it. Nor do its callers in glibc, if that is this very lock or one
 * of malloc's: only a signal or a callback leads back into such code. */
static struct clue is_in_locked_code(struct search *search, const struct vs_thread *thread)
{
    int strength = NO_CLUE;
    bool waits = waits_for_it(search, thread), asking = false, interrupted = false;
    for (size_t i = 0; i < thread->frames.count && !strength; i++) {
        const struct vs_frame *frame = &thread->frames.items[i];
        interrupted |= frame->method == VS_METHOD_SIGNAL;
        asking &= frame->method != VS_METHOD_SIGNAL;
        if (in_same_function(search, search->sleeper, frame))
            asking = true;
        else if (!asking)
            strength = libc_frame_strength(search, frame);
        else
            asking = (waits || search->is_malloc) && in_same_module(frame, search->asker);
    }
    if (!strength || !waits)
        return (struct clue){strength, search->is_malloc ? "it is inside malloc or free"
                                                         : "it is inside the C library's code that takes this lock"};
    return (struct clue){strength + REENTERED,
                         interrupted ? "a signal handler has re-entered the C library's code that takes this lock"
                                     : "a callback has re-entered the C library's code that takes this lock"};
}

/* Makes suspects of those with the strongest clue. Returns whether no thread can be the holder. */
static bool search_stacks(struct search *search, examine_thread *examine)
{
    const struct vs_waiter *waiter = search->futex->waiter;
    vs_suspects *suspects = &search->futex->wait->suspects;
    bool seen_all = waiter->process->thread_count <= (int64_t)waiter->process->threads.count;
    int best = NO_CLUE;
    VS_EACH (thread, &waiter->process->threads) {
        if (vs_thread_is_dead(thread) || thread->kernel_only)
            continue;
        seen_all &= thread->complete;
        struct clue clue = examine(search, thread);
        if (clue.strength > best)
            suspects->count = 0;
        best = VS_MAX(best, clue.strength);
        if (best && clue.strength == best)
            vs_suspects_add(waiter->decoder->arena, suspects, (struct vs_id){waiter->process->pid, thread->tid},
                            clue.why);
    }
    return !best && seen_all && !search->unsure;
}

static bool was_forked(const struct vs_waiter *waiter)
{
    struct vs_stat stat;
    return waiter->live && vs_read_task_stat((struct vs_id){waiter->process->pid, 0}, &stat) && stat.forked &&
           !vs_shares_memory(waiter);
}

/* The search functions take the waiter's innermost frames, and return the wait's `abandoned`. */
static const char *search_once(struct search *search, size_t count)
{
    for (size_t i = 0; i < count && !search->asker; i++) {
        const char *name = search->sleeper[i].location->function ?: "";
        if (search->futex->site->libc == VS_LIBC_GLIBC || strstr(name, "pthread_once") || strstr(name, "sync::once::"))
            search->asker = &search->sleeper[i];
    }
    return search->asker && search_stacks(search, runs_once)
               ? "its routine is on no thread's stack, as after an exit or a longjmp inside it"
               : NULL;
}

static const char *search_guard(struct search *search, size_t count)
{
    enum {
        ASKER = 2 /* after syscall and __cxa_guard_acquire */
    };
    if (count <= ASKER)
        return NULL;
    search->asker = &search->sleeper[ASKER];
    search->unsure = !uses_are_visible(search);
    if (!search_stacks(search, builds_static))
        return NULL;
    return was_forked(search->futex->waiter)
               ? "no thread is building the static; one of the parent's probably was when this process was forked"
               : "no thread is building the static, as after an exit or a longjmp inside its constructor";
}

/* Some functions return with such a lock held, so an empty search says something only after a fork. */
static const char *search_inner_lock(struct search *search, size_t count)
{
    const struct vs_waiter *waiter = search->futex->waiter;
    if (count < 2)
        return NULL;
    search->asker = &search->sleeper[1];
    for (size_t i = 1; i < count && in_same_module(search->sleeper, &search->sleeper[i]); i++)
        search->is_malloc |= is_in_malloc(&search->sleeper[i]);
    search->unsure = waiter->process->thread_count > 1 && !search->is_malloc && !uses_are_visible(search);
    return search_stacks(search, is_in_locked_code) && was_forked(waiter)
               ? "a thread of the parent probably held it when this process was forked"
               : NULL;
}

void vs_find_holder_on_stacks(struct vs_futex *futex)
{
    const struct vs_waiter *waiter = futex->waiter;
    if (futex->role != VS_FUTEX_GUARD && futex->role != VS_FUTEX_INNER_LOCK && futex->wait->kind != VS_WAIT_ONCE)
        return;
    struct vs_frames frames = vs_futex_frames(waiter->thread);
    size_t *searches = VS_CACHED(waiter->decoder, VS_CACHE_LOCK_USE, size_t, NULL, waiter->serial);
    if (!frames.count || ++*searches > MOST_SEARCHES)
        return;
    struct search search = {.futex = futex, .sleeper = frames.items};
    size_t count = VS_MIN(frames.count, (size_t)ASKING_FRAMES);
    futex->wait->abandoned = futex->role == VS_FUTEX_GUARD        ? search_guard(&search, count)
                             : futex->role == VS_FUTEX_INNER_LOCK ? search_inner_lock(&search, count)
                                                                  : search_once(&search, count);
}
