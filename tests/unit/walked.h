/* Walks the first thread of a core that lies in memory. */
#pragma once

#include "vstack/capture/core.h"
#include "vstack/unwind/unwind.h"

#include <stdlib.h>

enum {
    WALKED_DEPTH = 64
};

struct walked {
    struct vs_frame frames[WALKED_DEPTH];
    size_t count;
    enum vs_walk_end end;
    bool in_call, wants_registers;
};

/* Takes the core over. Of its registers, only those in `known` are shown to the unwinder. */
static inline struct walked walk_core(struct vs_core *core, uint32_t known)
{
    /* Whatever the core says, no file of this machine is opened. */
    VS_EACH (mapping, &core->mappings)
        mapping->path = mapping->inode ? "/no/such/program" : "";
    struct vs_modules *modules = vs_modules_new(NULL);
    struct vs_address_space *space = vs_core_space(core, modules, NULL, NULL);
    struct vs_unwinder *unwinder = vs_unwinder_new(NULL);
    struct vs_memory memory = vs_space_memory(space);
    struct vs_regs regs = core->threads.items[0].regs;
    regs.known &= known | UINT32_C(1) << core->arch->sp;
    struct vs_walk walk = {0};
    vs_unwind(unwinder, space, &regs, &core->memory, WALKED_DEPTH, &walk);

    struct walked walked = {.end = walk.end, .wants_registers = walk.retry.wants_registers};
    walked.in_call = vs_core_sleep_pc(core, &core->threads.items[0], &memory);
    VS_EACH (frame, &walk.frames)
        walked.frames[walked.count++] = *frame;
    struct vs_arena *arena = vs_arena_new();
    vs_space_list_modules(space, arena, vs_process_new(arena, core->pid));
    vs_arena_free(arena);
    free(walk.frames.items);
    vs_unwinder_free(unwinder);
    vs_space_free(space);
    vs_modules_free(modules);
    return walked;
}
