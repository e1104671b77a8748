/* From a profile or a count, fresh or saved, to its report and exit status. */
#include "cli.h"
#include "vstack/analyze/report.h"

#include <unistd.h>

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

static void render(struct vs_out *out, const struct vs_cli *cli, const void *profile)
{
    cli->format->profile(out, profile, &cli->view);
}

int vs_cli_report_profile(const struct vs_cli *cli, const struct vs_result *result)
{
    struct vs_error *error = vs_cli_check_profile_view(cli);
    if (!error && result->has_key && cli->has_key)
        error = vs_cli_check_key(result, "the saved count", cli->view.key);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);

    struct vs_cli cut = *cli;
    if (result->has_key && !cli->has_key)
        cut.view.key = result->key;
    if (!vs_cli_write(&cut, render, result->profile))
        return VS_STATUS_FAILED;
    return result->profile->partial || result->profile->lost ? VS_STATUS_PARTIAL : VS_STATUS_OK;
}
