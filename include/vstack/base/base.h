/* What every layer uses: cleanup, errors, allocation, vectors, time, numbers, small files and parallel loops. */
#pragma once

#include "vstack/base/compat.h"

#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>

#define VS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VS_MAX(a, b) ((a) > (b) ? (a) : (b))
#define VS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define VS_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Of a number that is not negative. llround would have every run load libm. */
static inline int64_t vs_round(double value)
{
    return ((int64_t)(2 * value) + 1) / 2;
}

/* A place in a table of 2^bits entries, by Fibonacci hashing. */
static inline size_t vs_hash_word(uint64_t word, unsigned bits)
{
    return (size_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

/* Scope-bound cleanup. */
#define VS_CLEANUP(function) __attribute__((cleanup(function), unused))
#define VS_AUTOFREE VS_CLEANUP(vs_free_at)
#define VS_AUTOCLOSE VS_CLEANUP(vs_close_at)
void vs_free_at(void *pointer_to_pointer);
void vs_close_at(int *fd);

/* A failure, shown as "vstack: MESSAGE" and "hint: HINT". Functions return NULL for success. */
struct vs_error {
    int code;      /* an errno value, or 0 */
    char *message; /* "what failed: why" */
    char *hint;    /* the next step, or NULL */
};

struct vs_error *vs_error_new(const char *format, ...) VS_PRINTF(1);
/* Its message is the text of `code`. */
struct vs_error *vs_error_of_errno(int code);
/* Appends ": " and the text of `code`. */
struct vs_error *vs_error_errno(int code, const char *format, ...) VS_PRINTF(2);
/* Sets the hint and returns `error`. */
struct vs_error *vs_error_hint(struct vs_error *error, const char *format, ...) VS_PRINTF(2);
void vs_error_free(struct vs_error *error);

/* Heap allocation that does not fail: without memory the process exits with VS_EXIT_NO_MEMORY. */
enum {
    VS_EXIT_NO_MEMORY = 1
};
__attribute__((noreturn)) void vs_out_of_memory(void);
__attribute__((returns_nonnull)) void *vs_calloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *vs_realloc(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *vs_strdup(const char *text);
__attribute__((returns_nonnull)) char *vs_format(const char *format, ...) VS_PRINTF(1);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *vs_vformat(const char *format, va_list arguments);

/* Zeroed memory that is freed all at once. Safe to use from several threads. */
struct vs_arena;
struct vs_arena *vs_arena_new(void);
/* An arena that lies at the same address in every process forked from now on, and that they all may allocate from. */
struct vs_arena *vs_arena_new_shared(void);
void vs_arena_free(struct vs_arena *arena);
/* The bytes taken so far, by whichever process. */
size_t vs_arena_used(const struct vs_arena *arena);
/* Takes back all that a shared arena has given out since vs_arena_used returned `used`. */
void vs_arena_rewind(struct vs_arena *arena, size_t used);
__attribute__((returns_nonnull)) void *vs_arena_alloc(struct vs_arena *arena, size_t count, size_t size);
/* For what no other process will read. A large block of a shared arena is then private, and quicker to fault in. */
__attribute__((returns_nonnull)) void *vs_arena_alloc_unshared(struct vs_arena *arena, size_t count, size_t size);
/* Gets the pages of a large block that is about to be filled. One call costs far less than a fault for each. */
void vs_populate(void *block, size_t size);
void *vs_arena_copy(struct vs_arena *arena, const void *items, size_t count, size_t size);
char *vs_arena_strdup(struct vs_arena *arena, const char *text); /* NULL gives NULL */
char *vs_arena_strndup(struct vs_arena *arena, const char *text, size_t length);
char *vs_arena_format(struct vs_arena *arena, const char *format, ...) VS_PRINTF(2);
#define VS_NEW(arena, type) ((type *)vs_arena_alloc(arena, 1, sizeof(type)))

/* Keeps the compiler from moving stores across this point, so that a worker killed at any instant leaves whole data:
 * fill a record in, VS_PUBLISH(), then store the pointer or count that leads to it. */
#define VS_PUBLISH() __atomic_thread_fence(__ATOMIC_RELEASE)

/* A growing array; all zero is empty. One vector is either on the heap (VS_PUSH) or in an arena (VS_APPEND). */
#define VS_VEC(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }
/* Returns `items`, moved if need be to have room for one more. A NULL arena means the heap. */
void *vs_vec_grow(struct vs_arena *arena, void *items, size_t count, size_t *capacity, size_t size);
#define VS_APPEND(arena, vec, ...) \
    do { \
        (vec)->items = vs_vec_grow(arena, (vec)->items, (vec)->count, &(vec)->capacity, sizeof *(vec)->items); \
        (vec)->items[(vec)->count] = (__VA_ARGS__); \
        VS_PUBLISH(); \
        (vec)->count++; \
    } while (0)
#define VS_PUSH(vec, ...) VS_APPEND(NULL, vec, __VA_ARGS__)
/* Makes room for `wanted` items in all. */
#define VS_RESERVE(arena, vec, wanted) \
    vs_vec_reserve_items(arena, &(vec)->items, (vec)->count, &(vec)->capacity, wanted, sizeof *(vec)->items)
void vs_vec_reserve_items(struct vs_arena *arena, void *pointer_to_items, size_t count, size_t *capacity, size_t wanted,
                          size_t size);
/* Loops over pointers to the items of anything with `items` and `count`. */
#define VS_EACH(item, vec) for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)
/* qsort that accepts an empty vector. */
void vs_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
#define VS_SORT(vec, compare) vs_sort((vec)->items, (vec)->count, sizeof *(vec)->items, compare)

/* Durations and instants are nanoseconds; instants are on CLOCK_MONOTONIC. */
#define VS_US INT64_C(1000)
#define VS_MS INT64_C(1000000)
#define VS_SECOND INT64_C(1000000000)
int64_t vs_now(void);
void vs_sleep(int64_t duration);               /* a signal handler cuts it short */
struct timespec vs_timespec(int64_t duration); /* a negative one counts as 0 */

/* Text. The scanners skip leading blanks, advance `*cursor`, and fail without a digit or on overflow. */
bool vs_scan_decimal(const char **cursor, uint64_t *value);
bool vs_scan_hex(const char **cursor, uint64_t *value); /* with or without 0x */
/* All of `text` is a decimal number from 1 to INT32_MAX. */
bool vs_parse_pid(const char *text, pid_t *pid);
bool vs_starts_with(const char *text, const char *prefix);
bool vs_ends_with(const char *text, const char *suffix);
bool vs_has_word(const char *list, const char *word); /* each word of `list` has a blank on both sides */
/* Either may be NULL. */
static inline bool vs_same_text(const char *a, const char *b)
{
    return a == b || (a && b && *a == *b && strcmp(a, b) == 0);
}
const char *vs_basename(const char *path);
const char *vs_plural(uint64_t count); /* "" or "s" */
/* A demangled name without its parameters and what follows them, on the heap: "A::f(int) const" gives "A::f". */
char *vs_bare_function(const char *name);

/* A short phrase, returned by value so that it can stand among printf's arguments. */
struct vs_phrase {
    char text[32];
};
struct vs_phrase vs_phrase_age(int64_t ms); /* 40ms, 2.5s, 4m12s, 3h05m, 2d04h */
/* The same, after "at least" if it is a lower bound. */
struct vs_phrase vs_phrase_bounded_age(int64_t ms, bool is_lower_bound);

/* Reads the start of an open file into `buffer` in one call, with a final NUL. Returns the length, or -errno. */
ssize_t vs_read_start(int fd, char *buffer, size_t size);
/* The same for the file `name` below the folder `dir`. */
ssize_t vs_read_small(int dir, const char *name, char *buffer, size_t size);
/* The same for where the link `name` leads, which is not touched. */
ssize_t vs_read_link(int dir, const char *name, char *buffer, size_t size);
/* A whole file on the heap, with a final NUL; NULL and errno (EFBIG past `limit`) otherwise. `length` may be NULL. */
char *vs_read_all(int dir, const char *name, size_t limit, size_t *length);

/* Memory as its readers see it: a copied stack, a live process or a core. `read` returns the bytes read. */
struct vs_memory {
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
};
bool vs_memory_read(const struct vs_memory *memory, uint64_t address, void *buffer, size_t size);
/* A little-endian unsigned number of `size` bytes, at most 8. */
bool vs_memory_word(const struct vs_memory *memory, uint64_t address, size_t size, uint64_t *value);

/* Starts a thread that takes no signals. */
bool vs_thread_start(pthread_t *thread, void *(*body)(void *), void *argument);
/* The same, bound to these CPUs. */
bool vs_thread_start_on(pthread_t *thread, const cpu_set_t *cpus, void *(*body)(void *), void *argument);
/* How many threads are worth using: one for each CPU that we may run on, up to four. */
unsigned vs_parallel_threads(void);
/* Calls `body` for each index below `count`, on up to `threads` threads, the caller's among them. The calls begin in
 * the order of their indices. */
void vs_parallel_for(size_t count, unsigned threads, void (*body)(void *context, size_t index), void *context);
