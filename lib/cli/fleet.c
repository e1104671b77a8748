/* From the dumps of a fleet to its report and exit status. */
#include "options.h"
#include "vstack/base/index.h"

#include <lzma.h>
#include <stdlib.h>

enum {
    NOTICES_SHOWN = 10 /* of the dumps' own; the JSON has them all */
};

/* Stands for all that a dump holds, however its file was spelled. */
static uint64_t checksum(const struct vs_snapshot *snapshot)
{
    VS_CLEANUP(vs_out_discard) struct vs_out json = VS_OUT_MEMORY;
    vs_dump_json(&json, snapshot, &(struct vs_view){0});
    return lzma_crc64((const uint8_t *)json.bytes, json.size, 0);
}

static size_t stamp_number(struct vs_index *stamps, const struct vs_snapshot *snapshot)
{
    VS_AUTOFREE char *stamp = vs_format("%s %s", snapshot->time ?: "", snapshot->host.name ?: "");
    return vs_index_text(stamps, stamp);
}

void vs_cli_drop_repeated_dumps(struct vs_fleet *fleet)
{
    VS_CLEANUP(vs_index_free) struct vs_index stamps = {0}, contents = {0};
    VS_AUTOFREE size_t *uses = vs_calloc(fleet->dumps.count + 1, sizeof *uses);
    VS_EACH (dump, &fleet->dumps)
        uses[stamp_number(&stamps, dump->snapshot)]++;
    size_t kept = 0;
    const char *first = NULL;
    VS_EACH (dump, &fleet->dumps) {
        uint64_t key[] = {stamp_number(&stamps, dump->snapshot), 0};
        key[1] = uses[key[0]] > 1 ? checksum(dump->snapshot) : 0;
        if (vs_index_bytes(&contents, key, sizeof key) == kept)
            fleet->dumps.items[kept++] = *dump;
        else
            first = first ?: dump->file;
    }
    size_t repeats = fleet->dumps.count - kept;
    fleet->dumps.count = kept;
    if (!repeats)
        return;
    VS_AUTOFREE char *others = repeats > 1 ? vs_format(", and so are %zu more", repeats - 1) : vs_strdup("");
    vs_notice_add_error(fleet->arena, &fleet->notices,
                        vs_error_new("the dump in %s is a repeat%s; each counts once", first ?: "a file", others));
}

struct shared_notice {
    const struct vs_notice *notice;
    const char *first; /* the label of the first dump that has it */
    size_t others;
};

/* Each is said once, however many dumps have it. */
static void gather_notices(struct vs_fleet *fleet, size_t most)
{
    VS_CLEANUP(vs_index_free) struct vs_index messages = {0};
    VS_VEC(struct shared_notice) all = {0};
    VS_EACH (dump, &fleet->dumps)
        VS_EACH (notice, &dump->snapshot->notices) {
            size_t number = vs_index_text(&messages, notice->message);
            if (number >= all.count)
                VS_PUSH(&all, (struct shared_notice){notice, dump->label, 0});
            else
                all.items[number].others += all.items[number].first != dump->label;
        }
    for (size_t i = 0; i < all.count && i < most; i++) {
        const struct shared_notice *it = &all.items[i];
        VS_AUTOFREE char *others = it->others ? vs_format(" and %zu more", it->others) : vs_strdup("");
        VS_AUTOFREE char *message = vs_format("on %s%s: %s", it->first, others, it->notice->message);
        vs_notice_append(fleet->arena, &fleet->notices, message, it->notice->hint);
    }
    if (all.count > most)
        vs_notice_add_error(fleet->arena, &fleet->notices,
                            vs_error_new("the dumps have %zu more notice%s; -v lists them", all.count - most,
                                         vs_plural(all.count - most)));
    free(all.items);
}

static struct vs_error *check_view(const struct vs_cli *cli)
{
    struct vs_error *error = vs_cli_check_dump_view(cli);
    if (error || cli->format->fleet)
        return error;
    VS_AUTOFREE char *formats = vs_list_formats(VS_INPUT_FLEET);
    return vs_error_hint(vs_error_new("--format %s has no place for hosts, so it shows one dump", cli->format->name),
                         "give one host's file, or show them all as %s", formats);
}

static void render(struct vs_out *out, const struct vs_cli *cli, const void *fleet)
{
    cli->format->fleet(out, fleet, &cli->view);
}

static int report(const struct vs_cli *cli, const struct vs_fleet *fleet)
{
    if (!fleet->dumps.count)
        return VS_STATUS_FAILED;
    struct vs_error *error = check_view(cli);
    if (error)
        return vs_cli_fail(error, VS_STATUS_USAGE);
    if (!vs_cli_write(cli, render, fleet))
        return VS_STATUS_FAILED;
    bool partial = fleet->skipped.count > 0;
    VS_EACH (dump, &fleet->dumps) {
        if (vs_cli_findings_fail(cli, dump->snapshot))
            return VS_STATUS_FINDING;
        partial |= vs_snapshot_outcome(dump->snapshot).partial;
    }
    return partial ? VS_STATUS_PARTIAL : VS_STATUS_OK;
}

int vs_cli_report_fleet(const struct vs_cli *cli, struct vs_result *result)
{
    struct vs_fleet *fleet = result->fleet;
    vs_fleet_arrange(fleet);
    gather_notices(fleet, cli->view.verbose ? SIZE_MAX : NOTICES_SHOWN);
    vs_fleet_tell_skipped(fleet, fleet->arena, &fleet->notices);
    vs_cli_move_notices(result, &fleet->notices);
    int status = report(cli, fleet);
    vs_cli_say_notices(result);
    return status;
}
