/* vstack TARGET... */
#include "vstack/dump/dump.h"
#include "cli/cli.h"
#include "vstack/analyze/verdict.h"

#include <string.h>

/* A saved dump keeps the findings that it was saved with, unless --min-age asks a new question. */
static void give_verdict(const struct vs_cli *cli, struct vs_snapshot *snapshot, bool was_saved)
{
    if (cli->min_age != VS_UNKNOWN)
        snapshot->min_age_ms = cli->min_age / VS_MS;
    else if (was_saved && snapshot->findings.count)
        return;
    vs_analyze(snapshot, snapshot->min_age_ms);
}

/* The findings stay whole: they were made with every thread in view. */
static void narrow_saved(const struct vs_cli *cli, struct vs_snapshot *snapshot)
{
    size_t processes = 0;
    VS_EACH (item, &snapshot->processes) {
        struct vs_process *process = *item;
        size_t threads = 0;
        VS_EACH (thread, &process->threads)
            if (!cli->run.states || (thread->state && strchr(cli->run.states, thread->state)))
                process->threads.items[threads++] = *thread;
        process->threads.count = threads;
        if (threads || process->error || !cli->run.states)
            snapshot->processes.items[processes++] = process;
    }
    snapshot->processes.count = processes;
    if (cli->has_depth)
        vs_snapshot_cut(snapshot, cli->run.depth);
}

static bool names_only_files(const struct vs_cli *cli)
{
    VS_EACH (target, &cli->run.targets)
        if (target->kind != VS_TARGET_FILE)
            return false;
    return true;
}

int vs_cli_dump(const struct vs_cli *cli)
{
    struct vs_result *result = vs_run_dump(&cli->run);
    if (result->snapshot)
        give_verdict(cli, result->snapshot, result->was_saved);
    if (result->was_saved && result->snapshot)
        narrow_saved(cli, result->snapshot);
    if (result->was_saved)
        vs_cli_name_idle_options(cli, result->profile ? VS_FILE_SAVED_PROFILE : VS_FILE_SAVED_DUMP, result);
    else if (result->snapshot && result->snapshot->processes.count && names_only_files(cli))
        vs_cli_name_idle_options(cli, VS_FILE_CORE, result);
    int status = vs_cli_report(cli, result);
    vs_result_free(result);
    return status;
}
