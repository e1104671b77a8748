/* Errors, notices and the debug log, on stderr. */
#include "cli.h"
#include "ignored_signals.h"

#include <string.h>
#include <unistd.h>

static void put_line(struct vs_out *out, const char *prefix, const char *text)
{
    vs_out_text(out, prefix);
    vs_out_escaped(out, text, VS_ESCAPE_TERMINAL);
    vs_out_char(out, '\n');
}

void vs_cli_say(const char *message, const char *hint)
{
    VS_IGNORE_WRITE_SIGNALS();
    struct vs_out out = VS_OUT_FD(STDERR_FILENO);
    put_line(&out, "vstack: ", message);
    if (hint)
        put_line(&out, "hint: ", hint);
    vs_out_finish(&out);
}

int vs_cli_fail(struct vs_error *error, int status)
{
    vs_cli_say(error->message, error->hint);
    vs_error_free(error);
    return status;
}

static void say_all(const vs_notices *notices)
{
    VS_EACH (notice, notices) {
        /* A run of notices with one remedy gets it once, at its end. */
        bool repeats = notice + 1 < notices->items + notices->count && vs_same_text(notice->hint, notice[1].hint);
        vs_cli_say(notice->message, repeats ? NULL : notice->hint);
    }
}

static void say_log(const char *log)
{
    VS_IGNORE_WRITE_SIGNALS();
    struct vs_out out = VS_OUT_FD(STDERR_FILENO);
    VS_AUTOFREE char *copy = vs_strdup(log);
    for (char *rest = copy; rest && *rest;)
        put_line(&out, "debug: ", strsep(&rest, "\n"));
    vs_out_finish(&out);
}

void vs_cli_say_notices(const struct vs_result *result)
{
    if (result->debug_log)
        say_log(result->debug_log);
    if (result->snapshot)
        say_all(&result->snapshot->notices);
    if (result->fleet)
        say_all(&result->fleet->notices);
    if (result->profile)
        say_all(&result->profile->notices);
    say_all(&result->notices);
}
