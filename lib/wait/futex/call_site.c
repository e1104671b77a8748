/* Who made a futex call: a C library for a lock of its own, or other code, whose words may mean anything. */
#include "locks.h"

#include <string.h>

enum {
    SITE_FRAMES = 4,
    WRAPPER_REACH = 16, /* bytes before the place where syscall(2) enters the kernel */
    OWN_ID_REACH = 768, /* bytes on either side of a call that may sleep, in the function that takes a mutex */
};

struct library {
    enum vs_libc libc;
    int version;
    bool in_program; /* it is linked statically, and shares its module with other code */
};

static const struct known_function {
    const char *part_of_name;
    enum vs_wait_kind kind;
} known_functions[] = {
    {"pthread_mutex_", VS_WAIT_MUTEX},
    {"pthread_rwlock_", VS_WAIT_RWLOCK},
    {"pthread_cond_", VS_WAIT_CONDVAR},
    {"sem_wait", VS_WAIT_SEMAPHORE},
    {"sem_timedwait", VS_WAIT_SEMAPHORE},
    {"sem_clockwait", VS_WAIT_SEMAPHORE},
    {"pthread_barrier_wait", VS_WAIT_BARRIER},
    {"pthread_once", VS_WAIT_ONCE},
    {"pthread_join", VS_WAIT_JOIN},
    {"pthread_timedjoin", VS_WAIT_JOIN},
    {"pthread_clockjoin", VS_WAIT_JOIN},
    {"__cxa_guard_acquire", VS_WAIT_ONCE},
    /* Rust's standard library, old and new, and parking_lot. */
    {"sys::sync::mutex::", VS_WAIT_MUTEX},
    {"locks::futex_mutex::", VS_WAIT_MUTEX},
    {"raw_mutex::RawMutex", VS_WAIT_MUTEX},
    {"sys::sync::rwlock::", VS_WAIT_RWLOCK},
    {"locks::futex_rwlock::", VS_WAIT_RWLOCK},
    {"raw_rwlock::RawRwLock", VS_WAIT_RWLOCK},
    {"condvar::", VS_WAIT_CONDVAR},
    {"sys::sync::once::", VS_WAIT_ONCE},
};

static const uint8_t *find_text(struct vs_bytes bytes, const char *text)
{
    return bytes.size ? memmem(bytes.data, bytes.size, text, strlen(text)) : NULL;
}

static struct vs_bytes constants(const struct vs_module *module)
{
    struct vs_bytes section = vs_module_section(module, ".rodata", NULL);
    return section.size ? section : module->image;
}

/* The N that follows `prefix`, or 0. */
static int number_after(struct vs_bytes bytes, const char *prefix)
{
    const uint8_t *found = find_text(bytes, prefix);
    int number = 0;
    for (const uint8_t *at = found ? found + strlen(prefix) : NULL;
         at && at < bytes.data + bytes.size && *at >= '0' && *at <= '9' && number < 100; at++)
        number = number * 10 + (*at - '0');
    return number;
}

static struct library identify(const struct vs_module *module)
{
    const char *name = vs_basename(module->path);
    struct vs_bytes name_bytes = {(const uint8_t *)name, strlen(name)};
    if (vs_starts_with(name, "libc.so") || vs_starts_with(name, "libc-2.")) {
        int version = number_after(constants(module), "release version 2.");
        if (version)
            return (struct library){VS_LIBC_GLIBC, version, false};
    }
    if (vs_starts_with(name, "libpthread") && find_text(module->image, "GLIBC_PRIVATE"))
        return (struct library){VS_LIBC_GLIBC, number_after(name_bytes, "libpthread-2."), false};
    if (vs_starts_with(name, "ld-musl") || vs_starts_with(name, "libc."))
        return (struct library){find_text(constants(module), "musl libc") ? VS_LIBC_MUSL : VS_LIBC_NONE, 0, false};
    if (vs_module_segment(module, PT_INTERP) || strstr(name, ".so"))
        return (struct library){0};
    /* Every static glibc can say this, as its malloc and its futex code need it. */
    bool glibc = find_text(constants(module), "The futex facility returned an unexpected error code") ||
                 find_text(constants(module), "FATAL: kernel too old");
    return (struct library){glibc ? VS_LIBC_GLIBC : VS_LIBC_NONE, 0, true};
}

static struct library library_at(const struct vs_waiter *waiter, uint64_t pc)
{
    const struct vs_loaded_module *loaded = vs_space_module(waiter->space, pc);
    if (!loaded || !loaded->module)
        return (struct library){0};
    bool fresh;
    struct library *library = VS_CACHED(waiter->decoder, VS_CACHE_LIBC, struct library, &fresh, loaded->module->index);
    if (fresh)
        *library = identify(loaded->module);
    return *library;
}

static bool matches(const uint8_t *code, const struct vs_code_pattern *pattern)
{
    for (size_t i = 0; i < pattern->length; i++)
        if ((code[i] & ~pattern->ignored[i]) != pattern->bytes[i])
            return false;
    return pattern->length;
}

static bool has_code(const struct vs_waiter *waiter, uint64_t from, size_t size, const struct vs_code_pattern *pattern)
{
    const struct vs_loaded_module *loaded = vs_space_module(waiter->space, from);
    if (!loaded || !loaded->module)
        return false;
    struct vs_bytes code = vs_module_at(loaded->module, from - loaded->bias);
    for (size_t at = 0; at + pattern->length <= VS_MIN(size, code.size); at++)
        if (matches(code.data + at, pattern))
            return true;
    return false;
}

static bool reads_own_id(const struct vs_waiter *waiter, const struct vs_glibc_layout *layout, uint64_t pc)
{
    for (size_t i = 0; i < VS_COUNT(layout->reads_own_id); i++)
        if (has_code(waiter, pc - OWN_ID_REACH, (size_t)2 * OWN_ID_REACH, &layout->reads_own_id[i]))
            return true;
    return false;
}

static enum vs_wait_kind kind_by_name(const char *function)
{
    for (size_t i = 0; function && i < VS_COUNT(known_functions); i++)
        if (strstr(function, known_functions[i].part_of_name))
            return known_functions[i].kind;
    return VS_WAIT_FUTEX;
}

static bool is_library_name(const char *function)
{
    return !function || function[0] == '_' || vs_starts_with(function, "futex_wait") ||
           vs_starts_with(function, "do_futex_wait") || kind_by_name(function) != VS_WAIT_FUTEX;
}

/* A static musl has no mark of its own, so only a program with symbols shows it. */
static bool passes_through_musl(const struct vs_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (vs_same_text(frames[i].location->function, "__timedwait_cp") ||
            vs_same_text(frames[i].location->function, "__lockfile"))
            return true;
    return false;
}

static struct library caller_of(const struct vs_waiter *waiter, const struct vs_frame *frames, size_t count)
{
    const struct vs_glibc_layout *glibc = vs_glibc_layout(waiter->arch);
    struct library library = library_at(waiter, frames[0].pc);
    const char *function = frames[0].location->function;
    if (library.in_program && !library.libc && passes_through_musl(frames, count))
        return (struct library){VS_LIBC_MUSL, 0, true};
    bool foreign = vs_same_text(function, "syscall") || (library.in_program && !is_library_name(function));
    if (library.libc == VS_LIBC_GLIBC)
        foreign |= !glibc || has_code(waiter, frames[0].pc - WRAPPER_REACH, WRAPPER_REACH + 4, &glibc->any_call);
    return foreign ? (struct library){0} : library;
}

static struct vs_call_site examine(const struct vs_waiter *waiter, const struct vs_frame *frames, size_t count)
{
    struct library library = caller_of(waiter, frames, count);
    struct vs_call_site site = {library.libc, library.version, vs_glibc_layout(waiter->arch), VS_WAIT_FUTEX, false};
    for (size_t i = 0; i < count; i++) {
        if (library.libc && !vs_same_text(frames[i].location->module, frames[0].location->module))
            break;
        if (site.named == VS_WAIT_FUTEX)
            site.named = kind_by_name(frames[i].location->function);
        if (library.libc == VS_LIBC_GLIBC && site.glibc)
            site.reads_own_id |= reads_own_id(waiter, site.glibc, frames[i].pc);
    }
    return site;
}

struct vs_frames vs_futex_frames(const struct vs_thread *thread)
{
    struct vs_frames frames = thread->frames;
    /* i386 enters the kernel through the vDSO. */
    if (frames.count && frames.items->location->module && frames.items->location->module[0] == '[')
        return (struct vs_frames){frames.items + 1, frames.count - 1};
    return frames;
}

const struct vs_call_site *vs_call_site(const struct vs_waiter *waiter)
{
    struct vs_frames all = vs_futex_frames(waiter->thread);
    const struct vs_frame *frames = all.items;
    size_t count = VS_MIN(all.count, (size_t)SITE_FRAMES);
    uint64_t key[SITE_FRAMES + 1] = {waiter->serial};
    for (size_t i = 0; i < count; i++)
        key[i + 1] = frames[i].pc;
    bool fresh;
    struct vs_call_site *site = vs_cached(waiter->decoder, VS_CACHE_CALL_SITE, key, sizeof key, sizeof *site, &fresh);
    if (fresh)
        *site = count ? examine(waiter, frames, count) : (struct vs_call_site){.named = VS_WAIT_FUTEX};
    return site;
}
