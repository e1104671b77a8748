/* From a dump, profile or count to its report and exit status, and the checks that it can be shown as asked. */
#include "vstack/analyze/report.h"
#include "cli.h"
#include "vstack/analyze/verdict.h"

#include <unistd.h>

struct vs_error *vs_cli_check_dump_view(const struct vs_cli *cli)
{
    if (cli->has_key)
        return vs_error_new("--by is for a profile or count, not a dump");
    if (!cli->format->dump)
        return vs_error_new("--format %s is for a profile or count, not a dump", cli->format->name);
    return NULL;
}

static void render_dump(struct vs_out *out, const struct vs_cli *cli, const void *snapshot)
{
    cli->format->dump(out, snapshot, &cli->view);
}

bool vs_cli_findings_fail(const struct vs_cli *cli, const struct vs_snapshot *snapshot)
{
    return vs_findings_fail(snapshot, cli->fail_on | (snapshot->watched_ms ? cli->run.until : 0));
}

static int report_dump(const struct vs_cli *cli, const struct vs_snapshot *snapshot)
{
    struct vs_error *error = vs_cli_check_dump_view(cli);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);
    struct vs_outcome outcome = vs_snapshot_outcome(snapshot);
    /* No process and no failure is an answer: --state matched nothing. */
    if (!outcome.read_a_process && outcome.partial && !snapshot->findings.count && !snapshot->episodes.count) {
        if (!snapshot->notices.count)
            VS_EACH (process, &snapshot->processes)
                if ((*process)->error)
                    vs_cli_fail(vs_error_new("cannot read %d: %s", (*process)->pid, (*process)->error), 0);
        return VS_STATUS_FAILED;
    }
    if (!vs_cli_write(cli, render_dump, snapshot))
        return VS_STATUS_FAILED;
    if (cli->convention != VS_CONVENTION_OWN)
        return outcome.has_stack ? VS_STATUS_OK : VS_STATUS_FAILED;
    if (vs_cli_findings_fail(cli, snapshot))
        return VS_STATUS_FINDING;
    return outcome.partial ? VS_STATUS_PARTIAL : VS_STATUS_OK;
}

struct vs_error *vs_cli_check_key(const struct vs_result *saved, const char *name, enum vs_key key)
{
    const char *hint = NULL, *why = key == saved->key ? NULL : vs_profile_lacks(saved->profile, key, &hint);
    return why ? vs_error_hint(vs_error_new("cannot cut %s by %s: %s", name, vs_key_names[key], why), "%s", hint)
               : NULL;
}

struct vs_error *vs_cli_check_profile_view(const struct vs_cli *cli)
{
    if (!cli->format->profile)
        return vs_error_new("--format %s is for a dump, not a profile or count", cli->format->name);
    if (cli->format->binary && !cli->output && isatty(STDOUT_FILENO))
        return vs_error_hint(vs_error_new("--format %s is binary, and stdout is a terminal", cli->format->name),
                             "add -o FILE");
    return NULL;
}

static void render_profile(struct vs_out *out, const struct vs_cli *cli, const void *profile)
{
    cli->format->profile(out, profile, &cli->view);
}

static int report_profile(const struct vs_cli *cli, const struct vs_result *result)
{
    struct vs_error *error = vs_cli_check_profile_view(cli);
    if (!error && result->has_key && cli->has_key)
        error = vs_cli_check_key(result, "the saved count", cli->view.key);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);

    struct vs_cli cut = *cli;
    if (result->has_key && !cli->has_key)
        cut.view.key = result->key;
    if (!vs_cli_write(&cut, render_profile, result->profile))
        return VS_STATUS_FAILED;
    return result->profile->partial || result->profile->lost ? VS_STATUS_PARTIAL : VS_STATUS_OK;
}

void vs_cli_move_notices(struct vs_result *result, vs_notices *into)
{
    VS_EACH (notice, &result->notices)
        VS_APPEND(result->arena, into, *notice);
    result->notices.count = 0;
}

int vs_cli_report(const struct vs_cli *cli, struct vs_result *result)
{
    if (result->snapshot || result->profile)
        vs_cli_move_notices(result, result->snapshot ? &result->snapshot->notices : &result->profile->notices);
    int status = VS_STATUS_FAILED;
    if (result->snapshot)
        status = report_dump(cli, result->snapshot);
    else if (result->profile)
        status = report_profile(cli, result);
    vs_cli_say_notices(result);
    return status;
}
