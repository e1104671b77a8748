/* Gathering dumps into a fleet, and telling them apart. */
#include "vstack/model/fleet.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_NAME = 64 /* as in Linux */
};

/* What a label has besides the host's name, from the least to the most. */
enum detail {
    NOTHING,
    FILE_NAME,
    PATH,
    POSITION
};

struct vs_fleet *vs_fleet_new(struct vs_arena *arena)
{
    struct vs_fleet *fleet = VS_NEW(arena, struct vs_fleet);
    fleet->arena = arena;
    return fleet;
}

void vs_fleet_absorb(struct vs_fleet *fleet, const struct vs_fleet *other, const struct vs_index *files_given)
{
    VS_EACH (dump, &other->dumps)
        VS_APPEND(fleet->arena, &fleet->dumps, *dump);
    VS_EACH (skipped, &other->skipped)
        if (!vs_index_has(files_given, skipped->file, strlen(skipped->file)))
            VS_APPEND(fleet->arena, &fleet->skipped, *skipped);
    VS_EACH (notice, &other->notices)
        VS_APPEND(fleet->arena, &fleet->notices, *notice);
}

/* By number where a text has one, so that web9 comes before web10. What is unknown comes last. */
static int compare_texts(const char *a, const char *b)
{
    return a && b ? strverscmp(a, b) : VS_COMPARE(!a, !b);
}

static int compare_dumps(const void *left, const void *right)
{
    const struct vs_fleet_dump *a = *(struct vs_fleet_dump *const *)left, *b = *(struct vs_fleet_dump *const *)right;
    int order = compare_texts(a->snapshot->host.name, b->snapshot->host.name);
    order = order ?: compare_texts(a->snapshot->time, b->snapshot->time);
    return order ?: compare_texts(a->file, b->file) ?: VS_COMPARE(a, b);
}

static void sort_dumps(struct vs_fleet *fleet)
{
    VS_VEC(struct vs_fleet_dump *) order = {0};
    VS_EACH (dump, &fleet->dumps)
        VS_PUSH(&order, dump);
    VS_SORT(&order, compare_dumps);
    memset(&fleet->dumps, 0, sizeof fleet->dumps);
    VS_EACH (dump, &order)
        VS_APPEND(fleet->arena, &fleet->dumps, **dump);
    free(order.items);
}

static bool has_name(const struct vs_fleet_dump *dump)
{
    return dump->snapshot->host.name && *dump->snapshot->host.name;
}

/* A name that no host should have is quoted, so that it does not read as several, or as a part of the sentence. */
static char *spell_name(const struct vs_fleet_dump *dump)
{
    const char *name = has_name(dump) ? dump->snapshot->host.name : "";
    bool reads_as_count = strcmp(name, "all") == 0 || (*name && !name[strspn(name, "0123456789")]);
    const char *quote = reads_as_count || strpbrk(name, " ,:;()[]#\"") ? "\"" : "";
    char shown[LONGEST_NAME * sizeof "\\x22"] = "", *end = shown;
    for (size_t i = 0; i < LONGEST_NAME && name[i]; i++)
        end = name[i] == '"' ? stpcpy(end, "\\x22") : mempcpy(end, name + i, 1);
    return vs_format("%s%s%s%s", quote, shown, strlen(name) > LONGEST_NAME ? "..." : "", quote);
}

static void give_label(struct vs_fleet *fleet, struct vs_fleet_dump *dump, enum detail detail)
{
    VS_AUTOFREE char *name = spell_name(dump);
    const char *file = !dump->file ? "now" : detail == PATH ? dump->file : vs_basename(dump->file);
    if (detail == NOTHING && *name)
        dump->label = vs_arena_strdup(fleet->arena, name);
    else if (detail == POSITION)
        dump->label = vs_arena_format(fleet->arena, "%s[%s]#%td", name, file, dump - fleet->dumps.items + 1);
    else
        dump->label = vs_arena_format(fleet->arena, "%s[%s]", name, file);
}

/* Gives this detail to the labels that are not unique. Returns whether there were any. */
static bool refine_labels(struct vs_fleet *fleet, enum detail detail)
{
    VS_CLEANUP(vs_index_free) struct vs_index labels = {0};
    VS_AUTOFREE size_t *uses = vs_calloc(fleet->dumps.count + 1, sizeof *uses);
    VS_EACH (dump, &fleet->dumps)
        uses[vs_index_text(&labels, dump->label)]++;
    VS_EACH (dump, &fleet->dumps)
        if (uses[vs_index_text(&labels, dump->label)] > 1)
            give_label(fleet, dump, detail);
    return labels.count < fleet->dumps.count;
}

static void label_dumps(struct vs_fleet *fleet)
{
    fleet->names_suffice = true;
    VS_EACH (dump, &fleet->dumps) {
        give_label(fleet, dump, NOTHING);
        fleet->names_suffice &= has_name(dump);
    }
    for (enum detail detail = FILE_NAME; detail <= POSITION && refine_labels(fleet, detail); detail++)
        fleet->names_suffice = false;
}

static void drop_repeated_skips(struct vs_fleet *fleet)
{
    VS_CLEANUP(vs_index_free) struct vs_index files = {0};
    size_t kept = 0;
    VS_EACH (skipped, &fleet->skipped) {
        size_t known = files.count;
        if (vs_index_text(&files, skipped->file) == known)
            fleet->skipped.items[kept++] = *skipped;
    }
    fleet->skipped.count = kept;
}

void vs_fleet_arrange(struct vs_fleet *fleet)
{
    sort_dumps(fleet);
    label_dumps(fleet);
    drop_repeated_skips(fleet);
}

struct vs_time_span vs_fleet_time_span(const struct vs_fleet *fleet)
{
    struct vs_time_span span = {0};
    int64_t first = INT64_MAX, last = INT64_MIN, seconds;
    VS_EACH (dump, &fleet->dumps) {
        if (!vs_time_parse(dump->snapshot->time, &seconds))
            continue;
        span.first = seconds < first ? dump->snapshot->time : span.first;
        span.last = seconds > last ? dump->snapshot->time : span.last;
        first = VS_MIN(first, seconds);
        last = VS_MAX(last, seconds);
    }
    return span;
}

void vs_fleet_tell_skipped(const struct vs_fleet *fleet, struct vs_arena *arena, vs_notices *notices)
{
    VS_EACH (skipped, &fleet->skipped) {
        VS_AUTOFREE char *message = vs_format("cannot read %s: %s", skipped->file, skipped->reason);
        vs_notice_append(arena, notices, message, skipped->hint);
    }
}

struct vs_outcome vs_snapshot_outcome(const struct vs_snapshot *snapshot)
{
    struct vs_outcome outcome = {.partial = snapshot->partial || snapshot->inconclusive};
    VS_EACH (item, &snapshot->processes) {
        const struct vs_process *process = *item;
        if (process->outsider)
            continue;
        outcome.read_a_process |= !process->error;
        outcome.partial |= process->error != NULL;
        VS_EACH (thread, &process->threads) {
            outcome.has_stack |= thread->frames.count > 0;
            outcome.partial |= vs_thread_lacks_stack(process, thread);
        }
    }
    return outcome;
}

bool vs_snapshot_has_verdict(const struct vs_snapshot *snapshot)
{
    struct vs_outcome outcome = vs_snapshot_outcome(snapshot);
    return !snapshot->inconclusive && (outcome.read_a_process || !outcome.partial);
}
