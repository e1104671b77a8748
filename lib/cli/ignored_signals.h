/* SIGPIPE and SIGXFSZ would end the program without a word; ignored, they become write errors. Only for a scope,
 * because a command that vstack starts would inherit the setting. */
#pragma once

#include "vstack/base/base.h"

#include <signal.h>

struct vs_ignored_signals {
    sighandler_t pipe, file_size;
};

static inline void vs_ignored_signals_restore(struct vs_ignored_signals *before)
{
    signal(SIGPIPE, before->pipe);
    signal(SIGXFSZ, before->file_size);
}

#define VS_IGNORE_WRITE_SIGNALS() \
    VS_CLEANUP(vs_ignored_signals_restore) \
    __attribute__((unused)) struct vs_ignored_signals ignored = {signal(SIGPIPE, SIG_IGN), signal(SIGXFSZ, SIG_IGN)}
