/* Errors, notices and the debug log, on stderr. */
#include "cli.h"
#include "ignored_signals.h"
#include "vstack/base/index.h"

#include <stdlib.h>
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

struct ordered_notice {
    const struct vs_notice *notice;
    const struct vs_notice *first; /* with its hint, or itself if it has none */
};

static int compare_notices(const void *left, const void *right)
{
    const struct ordered_notice *a = left, *b = right;
    return VS_COMPARE(a->first, b->first) ?: VS_COMPARE(a->notice, b->notice);
}

/* The notices with one remedy stand together, and get it once, at their end. */
static void say_all(const vs_notices *notices)
{
    VS_CLEANUP(vs_index_free) struct vs_index hints = {0};
    VS_VEC(const struct vs_notice *) firsts = {0};
    VS_VEC(struct ordered_notice) order = {0};
    VS_EACH (notice, notices) {
        size_t number = notice->hint ? vs_index_text(&hints, notice->hint) : SIZE_MAX;
        if (number == firsts.count)
            VS_PUSH(&firsts, notice);
        VS_PUSH(&order, (struct ordered_notice){notice, number < firsts.count ? firsts.items[number] : notice});
    }
    VS_SORT(&order, compare_notices);
    VS_EACH (it, &order) {
        bool repeats = it + 1 < order.items + order.count && it[1].first == it->first;
        vs_cli_say(it->notice->message, repeats ? NULL : it->notice->hint);
    }
    free(firsts.items);
    free(order.items);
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
