/* vstack profile */
#include "profiling.h"

int vs_cli_profile(const struct vs_cli *cli)
{
    struct vs_profiler_request request = {.kind = cli->wall ? VS_PROFILE_WALL : VS_PROFILE_CPU,
                                          .rate_hz = cli->rate_hz};
    return vs_cli_run_profiler(cli, &request, "sampling");
}
