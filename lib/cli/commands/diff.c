/* vstack diff BEFORE AFTER */
#include "cli/options.h"
#include "vstack/analyze/report.h"
#include "vstack/dump/dump.h"

struct pair {
    const char *names[2];
    struct vs_result *sides[2];
    enum vs_key key;
};
enum {
    BEFORE,
    AFTER
};

static struct vs_result *open_side(const struct vs_cli *cli, size_t side)
{
    struct vs_run_options options = cli->run;
    options.targets.items += side;
    options.targets.count = 1;
    return vs_run_dump(&options);
}

/* Why a side holds nothing to compare is in its notices. */
static bool is_readable(const struct vs_result *side)
{
    return side->profile || side->fleet ||
           (side->snapshot && (side->snapshot->processes.count || !side->snapshot->partial));
}

/* A comparison says that a side is partial, and leaves the reason to stderr. */
static bool is_partial(const struct vs_result *side)
{
    return side->profile ? side->profile->partial : side->snapshot && side->snapshot->partial;
}

static const char *describe(const struct vs_profile *profile)
{
    static const char *const kinds[] = {
        [VS_PROFILE_CPU] = "a CPU profile",
        [VS_PROFILE_WALL] = "a wall-clock profile",
        [VS_COUNT_SYSCALLS] = "a count of system calls",
        [VS_COUNT_FUNCTIONS] = "a count of function calls",
    };
    return profile ? kinds[profile->kind] : "a dump";
}

static struct vs_error *check_dumps(const struct vs_cli *cli)
{
    if (cli->format->dump_diff)
        return vs_cli_check_dump_view(cli);
    VS_AUTOFREE char *formats = vs_list_formats(VS_INPUT_DUMP_DIFF);
    return vs_error_new("dumps are compared as %s, not %s", formats, cli->format->name);
}

/* Unless asked otherwise, two files that were cut the same way are compared that way. */
static struct vs_error *check_profiles(const struct vs_cli *cli, struct pair *pair)
{
    const struct vs_result *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    if (!cli->format->profile_diff)
        return vs_error_new("--format %s compares only dumps", cli->format->name);
    pair->key = before->key == after->key ? after->key : vs_profile_default_key(after->profile);
    if (!cli->has_key)
        return NULL;
    pair->key = cli->view.key;
    return vs_cli_check_key(before, pair->names[BEFORE], pair->key)
               ?: vs_cli_check_key(after, pair->names[AFTER], pair->key);
}

static struct vs_error *check(const struct vs_cli *cli, struct pair *pair)
{
    for (size_t side = BEFORE; side <= AFTER; side++)
        if (pair->sides[side]->fleet)
            return vs_error_hint(vs_error_new("cannot compare %s: it holds the dumps of a fleet", pair->names[side]),
                                 "compare two dumps of one host");
    const struct vs_profile *before = pair->sides[BEFORE]->profile, *after = pair->sides[AFTER]->profile;
    if (before && after ? before->kind != after->kind : before || after)
        return vs_error_new("cannot compare %s with %s: the first is %s, the second %s", pair->names[BEFORE],
                            pair->names[AFTER], describe(before), describe(after));
    return after ? check_profiles(cli, pair) : check_dumps(cli);
}

static void render(struct vs_out *out, const struct vs_cli *cli, const void *context)
{
    const struct pair *pair = context;
    const struct vs_result *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    if (!after->profile) {
        cli->format->dump_diff(out, before->snapshot, after->snapshot, &cli->view);
        return;
    }
    struct vs_view view = cli->view;
    view.key = pair->key;
    struct vs_profile_diff *diff = vs_profile_diff_new(before->profile, after->profile, view.key);
    cli->format->profile_diff(out, diff, &view);
    vs_profile_diff_free(diff);
}

static int compare(const struct vs_cli *cli, struct pair *pair)
{
    struct vs_error *error = check(cli, pair);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);
    return vs_cli_write(cli, render, pair) ? VS_STATUS_OK : VS_STATUS_FAILED;
}

int vs_cli_diff(const struct vs_cli *cli)
{
    struct pair pair = {0};
    bool readable = true;
    for (size_t side = BEFORE; side <= AFTER; side++) {
        pair.names[side] = cli->run.targets.items[side].text;
        pair.sides[side] = open_side(cli, side);
        bool opened = is_readable(pair.sides[side]);
        if (side == AFTER && pair.sides[side]->profile)
            vs_cli_name_idle_options(cli, VS_FILE_SAVED_PROFILE, pair.sides[side]);
        if (!opened || is_partial(pair.sides[side]) || pair.sides[side]->notices.count || cli->run.debug)
            vs_cli_say_notices(pair.sides[side]);
        readable &= opened;
    }
    int status = readable ? compare(cli, &pair) : VS_STATUS_FAILED;
    vs_result_free(pair.sides[BEFORE]);
    vs_result_free(pair.sides[AFTER]);
    return status;
}
