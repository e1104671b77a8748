/* Why the process of a core died. */
#pragma once

#include "vstack/dump/engine.h"

/* Fills in `process->crash`. The core has a fatal signal, and the process has its threads. */
void vs_explain_crash(struct vs_engine *engine, const struct vs_core *core, struct vs_address_space *space,
                      struct vs_process *process);
