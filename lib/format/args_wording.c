/* The arguments of one frame in a group of threads: those that they share, and who has which of the others. */
#include "format/text/dump.h"
#include "stack_wording.h"

#include <stdlib.h>
#include <string.h>

enum {
    VALUES_SHOWN = 8,
    TIDS_SHOWN = 3,
    LONG_VALUE = 32 /* bytes, beyond which a value is hard to find among others */
};

/* The members that have one value. */
struct holders {
    const char *value;
    vs_thread_refs members;
};
typedef VS_VEC(struct holders) distribution;

static bool has_args(const struct vs_thread *thread)
{
    VS_EACH (frame, &thread->frames)
        if (frame->args)
            return true;
    return false;
}

struct vs_group_args vs_group_args_of(const vs_thread_refs *members, bool verbose)
{
    if (!members || !has_args(members->items->thread))
        return (struct vs_group_args){0};
    return (struct vs_group_args){members, verbose, .passed = vs_calloc(members->count, sizeof(size_t))};
}

void vs_group_args_free(struct vs_group_args *group)
{
    free(group->passed);
    free(group->listed_as.items);
    vs_index_free(&group->listed);
}

static const struct vs_frames *frames_of(const struct vs_group_args *group, size_t member)
{
    return &group->members->items[member].thread->frames;
}

/* The members have the same frames, except for those of a runtime's machinery. */
static void advance(struct vs_group_args *group, size_t number)
{
    while (group->passed[0] <= number) {
        bool internal = frames_of(group, 0)->items[group->passed[0]++].internal;
        for (size_t member = 1; !internal && member < group->members->count; member++) {
            const struct vs_frames *frames = frames_of(group, member);
            size_t *passed = &group->passed[member];
            while (*passed < frames->count && frames->items[(*passed)++].internal)
                ;
        }
    }
}

/* NULL if its value is not known. */
static const struct vs_arg *arg_of(const struct vs_group_args *group, size_t member, size_t index, const char *name)
{
    size_t passed = group->passed[member];
    const struct vs_args *args = passed ? frames_of(group, member)->items[passed - 1].args : NULL;
    const struct vs_arg *arg = args && index < args->count ? &args->items[index] : NULL;
    return arg && arg->value && vs_same_text(arg->name, name) ? arg : NULL;
}

static int by_size(const void *left, const void *right)
{
    const vs_thread_refs *a = &((const struct holders *)left)->members, *b = &((const struct holders *)right)->members;
    return VS_COMPARE(b->count, a->count) ?: VS_COMPARE(a->items->thread->tid, b->items->thread->tid);
}

/* Equal texts at different addresses count as one value. Returns whether any value is more than an address. */
static bool distribute(const struct vs_group_args *group, size_t index, const char *name, distribution *values)
{
    VS_CLEANUP(vs_index_free) struct vs_index texts = {0};
    bool has_content = false;
    for (size_t member = 0; member < group->members->count; member++) {
        const struct vs_arg *arg = arg_of(group, member, index, name);
        const char *content = arg ? vs_arg_content(arg) : NULL;
        const char *value = !arg ? "?" : group->verbose && group->members->count == 1 ? arg->value : content ?: arg->value;
        size_t number = vs_index_text(&texts, value);
        if (number >= values->count)
            VS_PUSH(values, (struct holders){.value = value});
        VS_PUSH(&values->items[number].members, group->members->items[member]);
        has_content |= content != NULL;
    }
    VS_SORT(values, by_size);
    return has_content;
}

static void free_distribution(distribution *values)
{
    VS_EACH (holders, values)
        free(holders->members.items);
    free(values->items);
}

static void put_name(struct vs_out *out, const char *name)
{
    vs_out_safe(out, name);
    vs_out_char(out, '=');
}

static void put_holders(struct vs_out *out, const struct holders *holders, bool verbose)
{
    size_t count = holders->members.count;
    vs_out_safe(out, holders->value);
    if (count > TIDS_SHOWN && !verbose) {
        vs_out_printf(out, " (%zu threads)", count);
        return;
    }
    vs_out_printf(out, " (thread%s ", vs_plural(count));
    vs_out_tids(out, &holders->members, verbose ? SIZE_MAX : TIDS_SHOWN);
    vs_out_char(out, ')');
}

static bool has_long_value(const distribution *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(values->items[i].value) > LONG_VALUE)
            return true;
    return false;
}

/* `key="a" (198 threads), "b" (thread 4713), "c" (thread 4720)`, or a line for each if one is long. */
static void put_distribution(struct vs_out *out, const char *name, const distribution *values, bool verbose)
{
    size_t shown = verbose ? values->count : VS_MIN(values->count, (size_t)VALUES_SHOWN);
    bool apart = has_long_value(values, shown);
    for (size_t i = 0; i < shown; i++) {
        if (i && apart)
            vs_out_char(out, '\0');
        if (i && !apart)
            vs_out_text(out, ", ");
        else
            put_name(out, name);
        put_holders(out, &values->items[i], verbose);
    }
    if (shown < values->count)
        vs_out_printf(out, ", and %zu more, listed by -v", values->count - shown);
    vs_out_char(out, '\0');
}

/* An argument is often passed on from frame to frame. Returns the first that had these values, or NULL for this one. */
static const struct vs_listed_arg *list_once(struct vs_group_args *group, const distribution *values,
                                             struct vs_listed_arg arg)
{
    VS_CLEANUP(vs_out_discard) struct vs_out whole = VS_OUT_MEMORY;
    put_distribution(&whole, "", values, true);
    size_t number = vs_index_bytes(&group->listed, whole.bytes, whole.size);
    if (number < group->listed_as.count)
        return &group->listed_as.items[number];
    VS_PUSH(&group->listed_as, arg);
    return NULL;
}

/* The lines in `apart` end in a null byte. */
static void put_arg(struct vs_group_args *group, size_t index, struct vs_listed_arg arg, struct vs_out *shared,
                    struct vs_out *apart)
{
    VS_CLEANUP(free_distribution) distribution values = {0};
    bool worth_listing = (distribute(group, index, arg.name, &values) || group->verbose) && values.count > 1;
    const struct vs_listed_arg *same = worth_listing ? list_once(group, &values, arg) : NULL;
    if (worth_listing && !same) {
        put_distribution(apart, arg.name, &values, group->verbose);
        return;
    }
    if (values.count == 1 && has_long_value(&values, 1)) {
        put_name(apart, arg.name);
        vs_out_safe(apart, values.items->value);
        vs_out_char(apart, '\0');
        return;
    }
    vs_out_text(shared, shared->size ? ", " : "");
    put_name(shared, arg.name);
    if (same) {
        vs_out_text(shared, "<as ");
        vs_out_safe(shared, same->name);
        vs_out_printf(shared, " in #%zu>", same->frame);
    } else {
        vs_out_safe(shared, values.count == 1 ? values.items->value : "<varies>");
    }
}

void vs_group_args_lines(struct vs_group_args *group, size_t number, vs_line_writer *put_line, void *context)
{
    const struct vs_frame *frame = group->members ? &frames_of(group, 0)->items[number] : NULL;
    if (!frame || !frame->args || (frame->internal && group->members->count > 1))
        return;
    advance(group, number);
    VS_CLEANUP(vs_out_discard) struct vs_out shared = VS_OUT_MEMORY, apart = VS_OUT_MEMORY;
    for (size_t i = 0; i < frame->args->count; i++)
        put_arg(group, i, (struct vs_listed_arg){frame->args->items[i].name, number}, &shared, &apart);
    if (shared.size)
        put_line(context, vs_out_string(&shared));
    for (size_t at = 0; at < apart.size; at += strlen(apart.bytes + at) + 1)
        put_line(context, apart.bytes + at);
}
