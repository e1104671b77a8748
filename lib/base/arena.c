/* Arenas: a private one is a list of heap blocks, a shared one a single range whose pages come as they are touched. */
#include "vstack/base/base.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    ALIGNMENT = 8
};
#define SHARED_MOST ((size_t)16 << 30)
#define SHARED_LEAST ((size_t)1 << 20)
#define POPULATED_AT_ONCE ((size_t)128 << 10)
#define HUGE_PAGE ((size_t)2 << 20)
#ifndef MADV_POPULATE_WRITE /* of Linux 5.14; older kernels refuse it */
#define MADV_POPULATE_WRITE 23
#endif

/* With a block for each allocation, the sanitizer sees an overrun. */
#if defined(__SANITIZE_ADDRESS__) || defined(__clang_analyzer__)
#define BLOCK_SIZE 0
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define BLOCK_SIZE 0
#endif
#endif
#ifndef BLOCK_SIZE
#define BLOCK_SIZE (64 << 10)
#endif

struct block {
    struct block *older;
    size_t used, size;
    char bytes[];
};

struct vs_arena {
    size_t shared_size; /* 0 if private; a shared arena starts with this struct */
    atomic_size_t used;
    pthread_mutex_t lock;
    struct block *newest;
};

struct vs_arena *vs_arena_new(void)
{
    struct vs_arena *arena = vs_calloc(1, sizeof *arena);
    pthread_mutex_init(&arena->lock, NULL);
    return arena;
}

static size_t limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? (size_t)limit.rlim_cur : SIZE_MAX;
}

/* A memfd is charged page by page. Shared anonymous memory is charged whole under strict overcommit, which would take
 * room from the target, so it is only the second choice, and kept smaller. */
static void *map_shared(size_t size)
{
    VS_AUTOCLOSE int fd = size <= limit_of(RLIMIT_FSIZE) ? memfd_create("vstack", MFD_CLOEXEC) : -1;
    if (fd >= 0 && ftruncate(fd, (off_t)size) == 0)
        return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    if (size > SHARED_MOST / 64)
        return MAP_FAILED;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

struct vs_arena *vs_arena_new_shared(void)
{
    size_t allowed = limit_of(RLIMIT_AS) / 4;
    for (size_t size = SHARED_MOST; size >= SHARED_LEAST; size /= 2) {
        struct vs_arena *arena = size <= allowed ? map_shared(size) : MAP_FAILED;
        if (arena == MAP_FAILED)
            continue;
        madvise(arena, size, MADV_DONTDUMP);
        arena->shared_size = size;
        arena->used = sizeof *arena;
        return arena;
    }
    vs_out_of_memory();
}

void vs_arena_free(struct vs_arena *arena)
{
    if (!arena)
        return;
    if (arena->shared_size) {
        munmap(arena, arena->shared_size);
        return;
    }
    for (struct block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    pthread_mutex_destroy(&arena->lock);
    free(arena);
}

size_t vs_arena_used(const struct vs_arena *arena)
{
    return arena->used;
}

void vs_arena_rewind(struct vs_arena *arena, size_t used)
{
    memset((char *)arena + used, 0, arena->used - used);
    arena->used = used;
}

void vs_populate(void *block, size_t size)
{
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    if (size >= POPULATED_AT_ONCE)
        madvise((char *)block - lead, lead + size, MADV_POPULATE_WRITE);
}

static void *take_shared(struct vs_arena *arena, size_t size)
{
    size_t start = atomic_fetch_add_explicit(&arena->used, size, memory_order_relaxed);
    if (start + size > arena->shared_size)
        vs_out_of_memory();
    /* A small dump never gets here. */
    size_t chunk = (start + size) / POPULATED_AT_ONCE * POPULATED_AT_ONCE;
    if (chunk > start && chunk < arena->shared_size)
        vs_populate((char *)arena + chunk, POPULATED_AT_ONCE);
    return (char *)arena + start;
}

static void *take_private(struct vs_arena *arena, size_t size)
{
    pthread_mutex_lock(&arena->lock);
    struct block *block = arena->newest;
    if (!block || size > block->size - block->used) {
        size_t room = VS_MAX(size, (size_t)BLOCK_SIZE);
        block = vs_realloc(NULL, 1, sizeof *block + room);
        *block = (struct block){.older = arena->newest, .size = room};
        arena->newest = block;
    }
    void *taken = block->bytes + block->used;
    block->used += size;
    arena->used += size;
    pthread_mutex_unlock(&arena->lock);
    return memset(taken, 0, size);
}

void *vs_arena_alloc(struct vs_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SHARED_MOST)
        vs_out_of_memory();
    total = (total + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    return arena->shared_size ? take_shared(arena, total) : take_private(arena, total);
}

/* Private pages are cheaper to get than shared ones, and are huge where the host says so. MADV_HUGEPAGE would make the
 * faults reclaim and compact the host's memory, the target's too, for as long as that takes. */
void *vs_arena_alloc_unshared(struct vs_arena *arena, size_t count, size_t size)
{
    char *block = vs_arena_alloc(arena, count, size);
    size_t lead = -(uintptr_t)block % HUGE_PAGE;
    size_t whole = (VS_MAX(count * size, lead) - lead) / HUGE_PAGE * HUGE_PAGE;
    if (!arena->shared_size || !whole)
        return block;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap(block + lead, whole, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        vs_out_of_memory();
    return block;
}

void *vs_arena_copy(struct vs_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = vs_arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *vs_arena_strndup(struct vs_arena *arena, const char *text, size_t length)
{
    length = strnlen(text, length);
    return memcpy(vs_arena_alloc(arena, length + 1, 1), text, length);
}

char *vs_arena_strdup(struct vs_arena *arena, const char *text)
{
    return text ? vs_arena_strndup(arena, text, strlen(text)) : NULL;
}

char *vs_arena_format(struct vs_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VS_AUTOFREE char *text = vs_vformat(format, arguments);
    va_end(arguments);
    return vs_arena_strdup(arena, text);
}
