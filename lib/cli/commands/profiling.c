/* What the commands profile and count share: the run, and what is said on stderr while it lasts. */
#include "profiling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define REDRAW_GAP (200 * VS_MS)
#define CLEAR_LINE "\r\033[K"

struct progress_line {
    const struct vs_cli *cli;
    const char *action, *unit;
    bool announced, drawn;
    int64_t redraw_at;
};

static void announce(const struct progress_line *progress_line, const struct vs_progress *progress)
{
    const struct vs_cli *cli = progress_line->cli;
    VS_AUTOFREE char *span =
        cli->duration ? vs_format("for %g s", (double)cli->duration / VS_SECOND) : vs_strdup("until it ends");
    VS_AUTOFREE char *line = vs_format("%s %s %s%s; Ctrl-C ends early", progress_line->action, progress->subject, span,
                                       progress->by_dumps ? ", by repeated dumps" : "");
    vs_cli_say(line, NULL);
}

/* A command's output would run into the line, and so would the shell's from a job in the background. */
static bool owns_terminal(const struct vs_cli *cli)
{
    return !cli->program && tcgetpgrp(STDERR_FILENO) == getpgrp() && !vs_same_text(getenv("TERM"), "dumb");
}

static void show_progress(void *context, const struct vs_progress *progress)
{
    struct progress_line *progress_line = context;
    if (!progress_line->announced)
        announce(progress_line, progress);
    progress_line->announced = true;
    if (progress->elapsed < progress_line->redraw_at || !owns_terminal(progress_line->cli))
        return;
    progress_line->redraw_at = progress->elapsed + REDRAW_GAP;
    progress_line->drawn = true;
    dprintf(STDERR_FILENO, CLEAR_LINE "%.1f of %g s, %" PRIu64 " %s", (double)progress->elapsed / VS_SECOND,
            (double)progress_line->cli->duration / VS_SECOND, progress->total, progress_line->unit);
}

static struct vs_error *check_cpus(const struct vs_cli *cli)
{
    int count = get_nprocs_conf();
    if (cli->cpus.count && cli->cpus.items[cli->cpus.count - 1] >= count)
        return vs_error_new("bad --cpu: this host has CPUs 0 to %d", count - 1);
    return NULL;
}

int vs_cli_run_profiler(const struct vs_cli *cli, struct vs_profiler_request *request, const char *action)
{
    struct vs_error *error = check_cpus(cli);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);

    struct progress_line progress_line = {cli, action, .unit = request->rate_hz ? "samples" : "calls"};
    request->program = cli->program;
    request->program_to_stderr = !cli->output && !cli->format->for_people;
    request->duration = cli->duration;
    request->cpus = (vs_cpus){cli->cpus.items, cli->cpus.count, cli->cpus.capacity};
    request->progress = show_progress;
    request->context = &progress_line;
    struct vs_result *result = vs_run_profiler(&cli->run, request);
    if (progress_line.drawn)
        dprintf(STDERR_FILENO, CLEAR_LINE);
    int status = vs_cli_report(cli, result);
    vs_result_free(result);
    return status;
}
