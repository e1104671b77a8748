/* The names of the signals that make a core, and of their codes. */
#pragma once

#include "vstack/base/base.h"

/* "SIGSEGV"; NULL for a signal that makes no core. */
const char *vs_signal_name(int signal);
/* The reverse, or 0. */
int vs_signal_named(const char *name);

/* A value of si_code, and which other members of siginfo_t it fills in. */
struct vs_signal_code {
    int signal, number;
    const char *name, *meaning;
    bool has_address, has_sender, has_syscall;
};
/* Both return NULL for one that vstack does not know. */
const struct vs_signal_code *vs_signal_code(int signal, int number);
const struct vs_signal_code *vs_signal_code_named(const char *name);
