/* What the commands profile and count share. */
#pragma once

#include "cli/cli.h"
#include "vstack/profiler/profiler.h"

/* Completes `request` from the options that both commands have, runs it and reports. Returns the exit status.
 * `action` starts the line that says it has begun: "sampling". */
int vs_cli_run_profiler(const struct vs_cli *cli, struct vs_profiler_request *request, const char *action);
