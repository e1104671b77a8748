/* A page of memory in a make-believe core, in which locks can be laid out and shown to the recognisers. */
#pragma once

#include "wait/futex/locks.h"

#include <string.h>

enum {
    BENCH_ADDRESS = 0x10000,
    BENCH_PID = 40,
    BENCH_HOLDER = 41,
    BENCH_WAITER = 42,
};

struct bench {
    uint8_t page[4096];
    unsigned machine;
    struct vs_call_site site;
};

struct recognition {
    enum vs_wait_kind kind;
    enum vs_ownership ownership;
    pid_t owner;
    uint64_t offset; /* of the lock in the page */
};

static inline size_t bench_read(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct bench *bench = context;
    uint64_t offset = address - BENCH_ADDRESS;
    if (offset >= sizeof bench->page)
        return 0;
    size = VS_MIN(size, sizeof bench->page - offset);
    memcpy(buffer, bench->page + offset, size);
    return size;
}

/* What is made of a thread that sleeps at this offset of the page. */
static inline struct recognition bench_recognise(struct bench *bench, uint64_t offset, int operation, uint32_t value)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_modules *modules = vs_modules_new(NULL);
    struct vs_process *process = vs_process_new(arena, BENCH_PID);
    for (pid_t tid = BENCH_PID; tid <= BENCH_WAITER; tid++)
        VS_APPEND(arena, &process->threads, vs_thread_blank(tid));
    struct vs_core_space core = {BENCH_PID, vs_arch_for_machine(bench->machine), &(vs_mappings){0},
                                 .memory = {bench_read, bench}};
    struct vs_waiter waiter = {
        .decoder = vs_wait_decoder_new(arena, NULL, NULL, false),
        .process = process,
        .space = vs_space_of_core(modules, &core),
        .arch = core.arch,
        .memory = core.memory,
        .thread = &process->threads.items[BENCH_WAITER - BENCH_PID],
        .args = (uint64_t[6]){BENCH_ADDRESS + offset, (uint64_t)operation, value},
    };
    bench->site.glibc = vs_glibc_layout(core.arch);
    struct vs_futex futex;
    vs_futex_recognise(&futex, &waiter, &bench->site, vs_wait_new(&waiter, VS_WAIT_FUTEX));
    struct recognition result = {futex.wait->kind, futex.wait->ownership,
                                 futex.wait->owners.count ? futex.wait->owners.items[0].tid : 0,
                                 futex.object - BENCH_ADDRESS};
    vs_wait_decoder_free(waiter.decoder);
    vs_space_free(waiter.space);
    vs_modules_free(modules);
    vs_arena_free(arena);
    return result;
}
