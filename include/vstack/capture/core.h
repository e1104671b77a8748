/* Core files, as the kernel, gcore and other dumpers write them. */
#pragma once

#include "vstack/model/signals.h"
#include "vstack/module/module.h"

struct vs_core_thread {
    pid_t tid;
    struct vs_regs regs;
    int64_t call, result;    /* the registers for a system call's number and result */
    uint64_t thread_pointer; /* or 0 */
    uint32_t blocked;        /* of the first 32 signals; the lowest bit is signal 1 */
};

/* The members of a siginfo_t. Its code says which of the others mean anything. */
struct vs_core_signal {
    int number;
    const struct vs_signal_code *code; /* or NULL */
    uint64_t address;
    pid_t sender;
    int syscall;
    uint32_t syscall_arch; /* AUDIT_ARCH_* */
};

/* All zeros, unless the bytes are of a signal that makes a core. */
struct vs_core_signal vs_core_siginfo(const struct vs_arch *arch, struct vs_bytes siginfo);

struct vs_core {
    const struct vs_arch *arch;
    pid_t pid, ppid;  /* ppid may be VS_UNKNOWN */
    const char *name; /* or NULL */
    vs_strings arguments;
    int fatal_signal; /* or 0 */
    struct vs_core_signal signal;
    VS_VEC(struct vs_core_thread) threads; /* the one that took the fatal signal, then by ID; never empty */
    vs_mappings mappings;                  /* as vs_core_space wants them */
    struct vs_memory memory;
    uint64_t entry, vdso;
    uint64_t main_stack;        /* an address near its top, or 0 */
    uint64_t size, whole_size;  /* of the file; the second is larger if it was cut off */
    struct vs_error *shortfall; /* why not all of a compressed or piped core was read, or NULL */
    time_t written;             /* 0 if unknown */
};

enum vs_core_format {
    VS_CORE_NONE,
    VS_CORE_PLAIN,
    VS_CORE_ZSTD,
    VS_CORE_XZ,
    VS_CORE_GZIP
};
enum {
    VS_CORE_MAGIC_SIZE = 6
};
/* What the first bytes of a file say that it may be. */
enum vs_core_format vs_core_format_of(struct vs_bytes start);

struct vs_core_input {
    int fd; /* a file or a pipe, which the caller closes */
    enum vs_core_format format;
    struct vs_watchdog *watchdog;
    int64_t deadline; /* for unpacking; what has come by then is used */
};
/* An error's message is the cause alone. */
struct vs_error *vs_core_open(const struct vs_core_input *input, struct vs_core **core);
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
