/* vstack TARGET... */
#include "vstack/dump/dump.h"
#include "cli/cli.h"
#include "vstack/analyze/verdict.h"

#include <stdlib.h>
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

/* Returns whether there were any. */
static bool hide_saved_args(const struct vs_cli *cli, struct vs_snapshot *snapshot)
{
    return !cli->run.args && vs_snapshot_drop_args(snapshot);
}

static void tell_hidden_args(struct vs_result *result)
{
    vs_notice_add(result->arena, &result->notices, "the saved values of arguments are left out",
                  "they can be secrets; --args shows them");
}

static size_t count_files(const struct vs_run_options *options)
{
    size_t files = 0;
    VS_EACH (target, &options->targets)
        files += target->kind == VS_TARGET_FILE;
    return files;
}

static void prepare_fleet(const struct vs_cli *cli, struct vs_result *result)
{
    struct vs_fleet *fleet = result->fleet;
    bool had_args = false;
    VS_EACH (dump, &fleet->dumps)
        had_args |= hide_saved_args(cli, dump->snapshot);
    if (had_args)
        tell_hidden_args(result);
    VS_EACH (dump, &fleet->dumps)
        give_verdict(cli, dump->snapshot, true);
    vs_cli_drop_repeated_dumps(fleet);
    VS_EACH (dump, &fleet->dumps)
        narrow_saved(cli, dump->snapshot);
}

static struct vs_result *take_dump(const struct vs_cli *cli, const struct vs_run_options *options)
{
    struct vs_result *result = vs_run_dump(options);
    if (result->snapshot)
        give_verdict(cli, result->snapshot, result->was_saved);
    if (result->was_saved && result->snapshot)
        narrow_saved(cli, result->snapshot);
    if (result->was_saved && result->snapshot && hide_saved_args(cli, result->snapshot))
        tell_hidden_args(result);
    if (result->fleet)
        prepare_fleet(cli, result);
    if (result->was_saved)
        vs_cli_name_idle_options(cli, result->profile ? VS_FILE_SAVED_PROFILE : VS_FILE_SAVED_DUMP, result);
    else if (result->snapshot && result->snapshot->processes.count && count_files(options) == options->targets.count)
        vs_cli_name_idle_options(cli, VS_FILE_CORE, result);
    return result;
}

/* No file held a dump, so there is no fleet, only targets that failed. */
static int report_without_files(const struct vs_cli *cli, struct vs_result *files, const struct vs_run_options *options)
{
    struct vs_result *rest = take_dump(cli, options);
    vs_fleet_tell_skipped(files->fleet, rest->arena, &rest->notices);
    if (rest->snapshot)
        rest->snapshot->partial |= files->fleet->skipped.count > 0;
    vs_cli_move_notices(files, &rest->notices);
    int status = vs_cli_report(cli, rest);
    vs_result_free(rest);
    return status;
}

/* They hold the snapshots that were taken for a fleet, so they live as long. */
typedef VS_VEC(struct vs_result *) results;

static void add_taken(struct vs_result *files, struct vs_result *taken, const char *file)
{
    vs_cli_move_notices(taken, &taken->snapshot->notices);
    files->debug_log = taken->debug_log;
    VS_APPEND(files->arena, &files->fleet->dumps, (struct vs_fleet_dump){taken->snapshot, .file = file});
}

/* They are one more dump of the fleet. This host counts even if no process could be read. */
static void add_live_targets(const struct vs_cli *cli, struct vs_result *files, const struct vs_run_options *rest,
                             results *kept)
{
    struct vs_run_options options = *rest;
    memset(&options.targets, 0, sizeof options.targets);
    VS_EACH (target, &rest->targets)
        if (target->kind != VS_TARGET_FILE)
            VS_APPEND(files->arena, &options.targets, *target);
    if (!options.targets.count)
        return;
    struct vs_result *taken = take_dump(cli, &options);
    if (!taken->snapshot) {
        taken->snapshot = vs_snapshot_new(taken->arena);
        taken->snapshot->partial = taken->snapshot->inconclusive = true;
    }
    add_taken(files, taken, NULL);
    VS_PUSH(kept, taken);
}

static void skip_core(struct vs_fleet *fleet, const char *file, const struct vs_result *failed)
{
    const vs_notices *notices =
        failed->snapshot && failed->snapshot->notices.count ? &failed->snapshot->notices : &failed->notices;
    struct vs_notice why = notices->count ? notices->items[0] : (struct vs_notice){.reason = "it holds no process"};
    const char *reason = why.reason ?: why.message;
    VS_APPEND(
        fleet->arena, &fleet->skipped,
        (struct vs_skipped_file){file, vs_arena_strdup(fleet->arena, reason), vs_arena_strdup(fleet->arena, why.hint)});
}

/* Each core is a dump of its own, since it may be from any host. */
static void add_core(const struct vs_cli *cli, struct vs_result *files, const struct vs_run_options *options,
                     results *kept)
{
    const char *file = options->targets.items->text;
    if (files->interrupted || options->timeout <= 0) {
        struct vs_skipped_file late = {file, "the deadline came first", "raise --timeout"},
                               interrupted = {file, .reason = "vstack was interrupted first"};
        VS_APPEND(files->arena, &files->fleet->skipped, files->interrupted ? interrupted : late);
        return;
    }
    struct vs_result *taken = take_dump(cli, options);
    files->interrupted = taken->interrupted;
    if (taken->snapshot && taken->snapshot->processes.count) {
        add_taken(files, taken, file);
        VS_PUSH(kept, taken);
    } else {
        skip_core(files->fleet, file, taken);
        vs_result_free(taken);
    }
}

static int report_fleet(const struct vs_cli *cli, struct vs_result *files, const struct vs_run_options *rest)
{
    int64_t deadline = vs_now() + rest->watch + rest->timeout;
    results kept = {0};
    prepare_fleet(cli, files);
    if (files->fleet->dumps.count && !rest->targets.count)
        vs_cli_name_idle_options(cli, VS_FILE_SAVED_DUMP, files);
    add_live_targets(cli, files, rest, &kept);
    VS_EACH (target, &rest->targets) {
        struct vs_run_options options = *rest;
        options.targets.items = target;
        options.targets.count = 1;
        options.timeout = rest->timeout_is_default ? rest->timeout : VS_MIN(rest->timeout, deadline - vs_now());
        if (target->kind == VS_TARGET_FILE)
            add_core(cli, files, &options, &kept);
    }
    int status = vs_cli_report_fleet(cli, files);
    VS_EACH (taken, &kept)
        vs_result_free(*taken);
    free(kept.items);
    return status;
}

static int report_several(const struct vs_cli *cli)
{
    struct vs_run_options rest;
    bool ids_may_repeat;
    struct vs_result *files = vs_run_read_fleet(&cli->run, &rest, &ids_may_repeat);
    /* In one dump, a wait of one core would lead to the other's thread of that ID. */
    bool is_fleet = files->fleet->dumps.count || !rest.targets.count || (ids_may_repeat && cli->format->fleet);
    int status = is_fleet ? report_fleet(cli, files, &rest) : report_without_files(cli, files, &rest);
    vs_result_free(files);
    return status;
}

int vs_cli_dump(const struct vs_cli *cli)
{
    if (cli->run.targets.count > 1 && count_files(&cli->run))
        return report_several(cli);
    struct vs_result *result = take_dump(cli, &cli->run);
    int status = result->fleet ? vs_cli_report_fleet(cli, result) : vs_cli_report(cli, result);
    vs_result_free(result);
    return status;
}
