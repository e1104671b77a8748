/* Core files, as the kernel, gcore and other dumpers write them. */
#pragma once

#include "vstack/module/module.h"

struct vs_core_thread {
    pid_t tid;
    struct vs_regs regs;
    int64_t call, result;    /* the registers for a system call's number and result */
    uint64_t thread_pointer; /* or 0 */
};

struct vs_core {
    const struct vs_arch *arch;
    pid_t pid, ppid;  /* ppid may be VS_UNKNOWN */
    const char *name; /* or NULL */
    vs_strings arguments;
    int fatal_signal;                      /* or 0 */
    VS_VEC(struct vs_core_thread) threads; /* the one that took the fatal signal, then by ID; never empty */
    vs_mappings mappings;                  /* as vs_core_space wants them */
    struct vs_memory memory;
    uint64_t entry, vdso;
    uint64_t size, whole_size; /* of the file; the second is larger if it was cut off */
    time_t written;
};

/* An error's message is the cause alone. */
struct vs_error *vs_core_open(const char *path, struct vs_core **core);
/* The same for bytes that outlive the core. */
struct vs_error *vs_core_parse(struct vs_bytes image, struct vs_core **core);
void vs_core_free(struct vs_core *core);

/* If the thread was asleep in the system call `thread->call` when the core was taken, the pc that /proc would have
 * shown for it; else 0. */
uint64_t vs_core_sleep_pc(const struct vs_core *core, const struct vs_core_thread *thread,
                          const struct vs_memory *code);
/* The thread's pthread_t, or 0. */
uint64_t vs_core_pthread(const struct vs_core *core, const struct vs_core_thread *thread);

/* The address space of the core's process. It takes the core over, which lasts until the space is freed. */
struct vs_address_space *vs_core_space(struct vs_core *core, struct vs_modules *modules, const char *exe,
                                       const char *sysroot);
