/* The locks of Rust's standard library, parking_lot, Abseil and musl. None of them records an owner. */
#include "app_locks.h"
#include "vstack/arch/libc_layout.h"

#include <linux/futex.h>
#include <string.h>

enum {
    RUST_MUTEX_CONTENDED = 2,
    RUST_WRITER_WORD = 4,     /* bytes from an RwLock's state to the word that its writers sleep on */
    RUST_FUNCTION_SIZE = 768, /* of one that spins and then sleeps, at most */
    PARKER_REACH = 6,         /* words on either side of a parked thread's futex, among which is the lock's address */
    PARKING_LOT_CONTENDED = 3,
    ABSEIL_HELD = 0x09, /* by a writer or by readers */
    ABSEIL_HAS_WAITERS = 0x04,
    ABSEIL_FLAGS = 0xff, /* the other bits point to a ring of waiters, which are aligned to match */
    MOST_ABSEIL_WAITERS = 1 << 15,
};
#define RUST_READERS_WAITING (UINT32_C(1) << 30)
#define RUST_WRITERS_WAITING (UINT32_C(1) << 31)
#define MUSL_MUTEX_CONTENDED UINT32_C(0x80000010) /* EBUSY, with waiters */

bool vs_identify_futex_word(const struct vs_lock_match *match)
{
    vs_lock_is_at(match, match->waiter->args[0]);
    return true;
}

bool vs_identify_rust_writer(const struct vs_lock_match *match)
{
    vs_lock_is_at(match, match->waiter->args[0] - RUST_WRITER_WORD);
    return true;
}

static bool has_spin_hint(const struct vs_waiter *waiter, const struct vs_frame *frame)
{
    const struct vs_loaded_module *loaded = vs_space_module(waiter->space, frame->pc);
    const struct vs_location *location = frame->location;
    if (!loaded || !loaded->module || !location->start || location->offset - location->start > RUST_FUNCTION_SIZE)
        return false;
    const struct vs_code_pattern *hint = &waiter->arch->spin_hint;
    struct vs_bytes code = vs_module_at(loaded->module, location->start);
    size_t size = 0;
    while (size < VS_MIN(code.size, (size_t)RUST_FUNCTION_SIZE) &&
           vs_module_function_start(loaded->module, location->start + size) == location->start)
        size += 16;
    struct vs_bytes constants = vs_module_section(loaded->module, ".rodata", NULL);
    return size && constants.size && memmem(code.data, VS_MIN(size, code.size), hint->bytes, hint->length) &&
           memmem(constants.data, constants.size, "/rustc", strlen("/rustc"));
}

/* Rust's Condvar makes the same call as its locks, but only a lock spins before that. */
int vs_find_stripped_rust_frame(const struct vs_waiter *waiter)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    if ((uint32_t)waiter->args[1] != (FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG))
        return -1;
    for (size_t i = 1; i < VS_MIN(frames->count, (size_t)3) && !frames->items[i].location->function; i++)
        if (has_spin_hint(waiter, &frames->items[i]))
            return (int)i;
    return -1;
}

/* A parked thread's word has all bits set. So has a written RwLock, but only while a writer sleeps on it too. */
static bool has_waiting_writer(const struct vs_waiter *waiter)
{
    bool fresh;
    VS_CACHED(waiter->decoder, VS_CACHE_AWAITED_WORD, bool, &fresh, waiter->serial);
    for (size_t i = 0; fresh && i < waiter->process->threads.count; i++) {
        uint64_t word = waiter->process->threads.items[i].syscall.args[0];
        *VS_CACHED(waiter->decoder, VS_CACHE_AWAITED_WORD, bool, NULL, waiter->serial, word) = true;
    }
    uint64_t writers = waiter->args[0] + RUST_WRITER_WORD;
    return *VS_CACHED(waiter->decoder, VS_CACHE_AWAITED_WORD, bool, NULL, waiter->serial, writers);
}

bool vs_identify_stripped_rust(const struct vs_lock_match *match)
{
    const struct vs_waiter *waiter = match->waiter;
    uint32_t value = (uint32_t)waiter->args[2];
    if (match->native->timed || (value == UINT32_MAX && !has_waiting_writer(waiter)))
        return false;
    match->wait->kind = VS_WAIT_RWLOCK;
    if (value & RUST_READERS_WAITING)
        return vs_identify_futex_word(match);
    uint32_t before = (uint32_t)vs_peek(waiter, waiter->args[0] - RUST_WRITER_WORD, 4);
    uint32_t holders = before & (RUST_READERS_WAITING - 1);
    if (before & RUST_WRITERS_WAITING && holders && (holders == RUST_READERS_WAITING - 1 || holders <= UINT16_MAX))
        return vs_identify_rust_writer(match);
    match->wait->kind = VS_WAIT_MUTEX;
    return value == RUST_MUTEX_CONTENDED && vs_identify_futex_word(match);
}

/* Each thread sleeps on a word of its own, and beside that notes the lock's address, which its frames have too. */
bool vs_identify_parking_lot(const struct vs_lock_match *match)
{
    const struct vs_waiter *waiter = match->waiter;
    size_t size = waiter->arch->word_size;
    VS_CLEANUP(vs_words_free) vs_words pointers = vs_frame_pointers(waiter, match->frame + 1);
    uint64_t first = waiter->args[0] / size * size - PARKER_REACH * size;
    for (size_t i = 0; i <= (size_t)2 * PARKER_REACH; i++) {
        /* A writer that waits for the readers to leave adds 1. */
        bool is_mutex = match->wait->kind == VS_WAIT_MUTEX;
        uint64_t lock = vs_peek(waiter, first + i * size, size) & (is_mutex ? UINT64_MAX : ~UINT64_C(1));
        uint64_t state = vs_count_word(&pointers, lock) ? vs_peek(waiter, lock, 1) : 0;
        if (is_mutex ? state == PARKING_LOT_CONTENDED : state & PARKING_LOT_CONTENDED) {
            vs_lock_is_at(match, lock);
            return true;
        }
    }
    return false;
}

/* The waiters of a ring are listed once, however many of them ask. */
static bool is_abseil_waiter(const struct vs_waiter *waiter, uint64_t last)
{
    bool fresh;
    VS_CACHED(waiter->decoder, VS_CACHE_WAITER_RING, bool, &fresh, waiter->serial, last);
    for (uint64_t at = last, steps = 0; fresh && at && !(at & ABSEIL_FLAGS) && steps < MOST_ABSEIL_WAITERS; steps++) {
        bool *listed = VS_CACHED(waiter->decoder, VS_CACHE_WAITER_RING, bool, NULL, waiter->serial, last, at);
        at = *listed ? 0 : vs_peek(waiter, at, waiter->arch->word_size);
        *listed = true;
    }
    uint64_t own = waiter->args[0] & ~(uint64_t)ABSEIL_FLAGS;
    return *VS_CACHED(waiter->decoder, VS_CACHE_WAITER_RING, bool, NULL, waiter->serial, last, own);
}

/* Threads wait in the same way for a condition, in Await and LockWhen. The mutex is then free. */
bool vs_identify_abseil(const struct vs_lock_match *match)
{
    const struct vs_waiter *waiter = match->waiter;
    if (vs_find_frame(waiter->thread, match->frame, 3, "::Mutex::Await") >= 0)
        return false;
    VS_CLEANUP(vs_words_free) vs_words pointers = vs_frame_pointers(waiter, match->frame);
    VS_EACH (pointer, &pointers) {
        uint64_t word = vs_peek(waiter, *pointer, waiter->arch->word_size);
        if (word & ABSEIL_HELD && word & ABSEIL_HAS_WAITERS &&
            is_abseil_waiter(waiter, word & ~(uint64_t)ABSEIL_FLAGS)) {
            vs_lock_is_at(match, *pointer);
            return true;
        }
    }
    return false;
}

/* A static program without symbols shows its musl only by the value in the word. */
int vs_find_stripped_musl_frame(const struct vs_waiter *waiter)
{
    return (uint32_t)waiter->args[2] == MUSL_MUTEX_CONTENDED && waiter->thread->frames.count ? 0 : -1;
}

bool vs_identify_musl_mutex(const struct vs_lock_match *match)
{
    const struct vs_waiter *waiter = match->waiter;
    if ((uint32_t)waiter->args[2] != MUSL_MUTEX_CONTENDED || !vs_peek(waiter, waiter->args[0] + 4, 4))
        return false;
    vs_lock_is_at(match, waiter->args[0] - VS_MUSL_MUTEX_WORD);
    return true;
}
