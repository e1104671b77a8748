/* The signals that make a core, and their codes. The numbers are the same on all architectures that vstack knows. */
#include "vstack/model/signals.h"

#include <signal.h>

enum {
    ANY_SIGNAL = 0
};

const char *vs_signal_name(int signal)
{
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",   [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",
        [SIGFPE] = "SIGFPE",   [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU", [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
    };
    return (size_t)signal < VS_COUNT(names) ? names[signal] : NULL;
}

int vs_signal_named(const char *name)
{
    for (int signal = 1; name && signal < NSIG; signal++)
        if (vs_same_text(vs_signal_name(signal), name))
            return signal;
    return 0;
}

/* By number, since older C libraries lack many of the names. */
static const struct vs_signal_code codes[] = {
    {ANY_SIGNAL, 0, "SI_USER", "sent with kill", .has_sender = true},
    {ANY_SIGNAL, -1, "SI_QUEUE", "sent with sigqueue", .has_sender = true},
    {ANY_SIGNAL, -2, "SI_TIMER", .meaning = "a timer expired"},
    {ANY_SIGNAL, -3, "SI_MESGQ", "sent for a message queue", .has_sender = true},
    {ANY_SIGNAL, -4, "SI_ASYNCIO", .meaning = "asynchronous I/O has completed"},
    {ANY_SIGNAL, -5, "SI_SIGIO", .meaning = "a descriptor became ready"},
    {ANY_SIGNAL, -6, "SI_TKILL", "sent to this thread", .has_sender = true},
    {ANY_SIGNAL, 0x80, "SI_KERNEL", .meaning = "sent by the kernel"},
    {SIGILL, 1, "ILL_ILLOPC", "illegal opcode", .has_address = true},
    {SIGILL, 2, "ILL_ILLOPN", "illegal instruction or operand", .has_address = true}, /* x86 has no other */
    {SIGILL, 3, "ILL_ILLADR", "illegal addressing mode", .has_address = true},
    {SIGILL, 4, "ILL_ILLTRP", "illegal trap", .has_address = true},
    {SIGILL, 5, "ILL_PRVOPC", "privileged opcode", .has_address = true},
    {SIGILL, 6, "ILL_PRVREG", "privileged register", .has_address = true},
    {SIGILL, 7, "ILL_COPROC", "coprocessor error", .has_address = true},
    {SIGILL, 8, "ILL_BADSTK", "internal stack error", .has_address = true},
    {SIGTRAP, 1, "TRAP_BRKPT", "breakpoint", .has_address = true},
    {SIGTRAP, 2, "TRAP_TRACE", "single step", .has_address = true},
    {SIGTRAP, 3, "TRAP_BRANCH", "branch trap", .has_address = true},
    {SIGTRAP, 4, "TRAP_HWBKPT", "hardware breakpoint", .has_address = true},
    {SIGTRAP, 6, "TRAP_PERF", "perf event", .has_address = true},
    {SIGBUS, 1, "BUS_ADRALN", "misaligned access", .has_address = true},
    {SIGBUS, 2, "BUS_ADRERR", "no page backs the mapping", .has_address = true},
    {SIGBUS, 3, "BUS_OBJERR", "hardware error", .has_address = true},
    {SIGBUS, 4, "BUS_MCEERR_AR", "hardware memory error", .has_address = true},
    {SIGBUS, 5, "BUS_MCEERR_AO", "hardware memory error", .has_address = true},
    {SIGFPE, 1, "FPE_INTDIV", "integer division by zero or overflow", .has_address = true},
    {SIGFPE, 2, "FPE_INTOVF", "integer overflow", .has_address = true},
    {SIGFPE, 3, "FPE_FLTDIV", "floating-point division by zero", .has_address = true},
    {SIGFPE, 4, "FPE_FLTOVF", "floating-point overflow", .has_address = true},
    {SIGFPE, 5, "FPE_FLTUND", "floating-point underflow", .has_address = true},
    {SIGFPE, 6, "FPE_FLTRES", "inexact floating-point result", .has_address = true},
    {SIGFPE, 7, "FPE_FLTINV", "invalid floating-point operation", .has_address = true},
    {SIGFPE, 8, "FPE_FLTSUB", "subscript out of range", .has_address = true},
    {SIGSEGV, 1, "SEGV_MAPERR", "nothing is mapped", .has_address = true},
    {SIGSEGV, 2, "SEGV_ACCERR", "the access is not permitted", .has_address = true},
    {SIGSEGV, 3, "SEGV_BNDERR", "a bounds check failed", .has_address = true},
    {SIGSEGV, 4, "SEGV_PKUERR", "a protection key forbids the access", .has_address = true},
    {SIGSEGV, 8, "SEGV_MTEAERR", .meaning = "a memory tag did not match earlier"},
    {SIGSEGV, 9, "SEGV_MTESERR", "a memory tag does not match", .has_address = true},
    {SIGSEGV, 10, "SEGV_CPERR", .meaning = "control-flow protection fault"},
    {SIGSYS, 1, "SYS_SECCOMP", "a seccomp filter stopped a system call", .has_syscall = true},
    {SIGSYS, 2, "SYS_USER_DISPATCH", .meaning = "a system call was diverted"},
};

const struct vs_signal_code *vs_signal_code(int signal, int number)
{
    for (size_t i = 0; i < VS_COUNT(codes); i++)
        if (codes[i].number == number && (codes[i].signal == ANY_SIGNAL || codes[i].signal == signal))
            return &codes[i];
    return NULL;
}

const struct vs_signal_code *vs_signal_code_named(const char *name)
{
    for (size_t i = 0; i < VS_COUNT(codes); i++)
        if (vs_same_text(codes[i].name, name))
            return &codes[i];
    return NULL;
}
