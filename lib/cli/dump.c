/* vstack TARGET... */
#include "cli.h"
#include "vstack/analyze.h"

/* A saved dump keeps the findings that it was saved with, unless --min-age asks a new question. */
static void give_verdict(const struct vs_cli *cli, struct vs_snapshot *snapshot)
{
    if (cli->min_age != VS_UNKNOWN)
        snapshot->min_age_ms = cli->min_age / VS_MS;
    else if (snapshot->findings.count)
        return;
    vs_analyze(snapshot, snapshot->min_age_ms);
}

int vs_cli_dump(const struct vs_cli *cli)
{
    struct vs_result *result = vs_run_dump(&cli->run);
    if (result->snapshot)
        give_verdict(cli, result->snapshot);
    int status = vs_cli_report(cli, result);
    vs_result_free(result);
    return status;
}
