/* Threads, and sets of them, in a few words. */
#include "dump.h"
#include "format/short_name.h"
#include "vstack/base/index.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    CALLERS_ROOM = 100,
    CALLER_ROOM = 24, /* for one name among them, at least */
    RECURSION_REACH = 8,
};
#define MORE " ..."

void vs_out_tids(struct vs_out *out, const vs_thread_refs *members, size_t most)
{
    const struct vs_thread_ref *items = members->items;
    for (size_t first = 0, runs = 0; first < members->count; runs++) {
        /* A long list has blanks, at which it can be wrapped. */
        vs_out_text(out, !runs ? "" : most == SIZE_MAX ? ", " : ",");
        if (runs == most) {
            vs_out_text(out, "...");
            return;
        }
        size_t last = first;
        while (last + 1 < members->count && items[last + 1].thread->tid - 1 == items[last].thread->tid)
            last++;
        vs_out_decimal(out, (uint64_t)items[first].thread->tid);
        if (last > first)
            vs_out_printf(out, "-%d", items[last].thread->tid);
        first = last + 1;
    }
}

const char *vs_title_of(const struct vs_thread_ref *member)
{
    const struct vs_process *process = member->process;
    if (member->thread->tid != process->pid || !process->name || !process->cmdline.count)
        return NULL;
    const char *title = process->cmdline.items[0];
    if (!vs_starts_with(title, process->name) || !vs_starts_with(title + strlen(process->name), ": "))
        return NULL;
    return title + strlen(process->name) + strlen(": ");
}

struct family {
    const char *name; /* of its first thread */
    size_t stem;
    bool varies;
};

/* Up to the first number that is followed by no word: worker-7, kworker/3:1H. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name), stem = length;
    for (size_t i = length; i-- > 0 && !(isalpha((unsigned char)name[i]) && isalpha((unsigned char)name[i + 1]));)
        if (isdigit((unsigned char)name[i]))
            stem = i;
    return stem;
}

void vs_out_names(struct vs_out *out, const vs_thread_refs *members, size_t most)
{
    VS_CLEANUP(vs_index_free) struct vs_index stems = {0};
    VS_VEC(struct family) families = {0};
    VS_EACH (member, members) {
        const char *name = vs_title_of(member) ?: member->thread->runtime_name ?: member->thread->name;
        if (!name)
            continue;
        size_t stem = stem_length(name), number = members->count > 1 ? vs_index_bytes(&stems, name, stem) : 0;
        if (number >= families.count)
            VS_PUSH(&families, (struct family){name, stem, false});
        families.items[number].varies |= strcmp(name, families.items[number].name) != 0;
    }
    for (size_t i = 0; i < families.count && i < most; i++) {
        const struct family *family = &families.items[i];
        size_t length = family->varies ? family->stem : strlen(family->name);
        while (!family->varies && length && family->name[length - 1] == ' ')
            length--;
        VS_AUTOFREE char *shown = vs_format("%.*s%s", (int)length, family->name, family->varies ? "*" : "");
        vs_out_text(out, i ? ", \"" : "\"");
        vs_out_safe(out, shown);
        vs_out_char(out, '"');
    }
    if (families.count > most)
        vs_out_text(out, ",...");
    free(families.items);
}

bool vs_out_ages(struct vs_out *out, const vs_thread_refs *members)
{
    int64_t least = INT64_MAX, most = 0;
    bool is_lower_bound = false;
    VS_EACH (member, members) {
        is_lower_bound |= member->thread->last_ran_is_lower_bound;
        least = VS_MIN(least, member->thread->last_ran_ms);
        most = VS_MAX(most, member->thread->last_ran_ms);
    }
    if (least == VS_UNKNOWN || members->items->thread->state == 'R')
        return false;
    vs_out_text(out, vs_phrase_bounded_age(least, is_lower_bound).text);
    if (most - least > least / 10 + 100)
        vs_out_printf(out, " to %s", vs_phrase_age(most).text);
    return true;
}

/* A busy lock changes hands while its waiters are read, so several parts may wait for the same one. */
static size_t count_awaited(const struct vs_group *group)
{
    VS_CLEANUP(vs_index_free) struct vs_index locks = {0};
    size_t others = 0;
    VS_EACH (part, &group->parts) {
        const char *key = part->items->thread->wait->key;
        if (key)
            vs_index_text(&locks, key);
        else
            others++;
    }
    return locks.count + others;
}

void vs_out_doing(struct vs_out *out, const struct vs_group *group)
{
    const struct vs_thread *thread = group->members.items->thread;
    const char *things = group->parts.count > 1 ? vs_wait_kinds[thread->wait->kind].plural : NULL;
    size_t count = things ? count_awaited(group) : 0;
    if (count > 1) {
        vs_out_printf(out, "wait for %zu different %s", count, things);
    } else if (count == 1) {
        vs_out_text(out, "wait for ");
        vs_out_wait_object(out, thread->wait, VS_ESCAPE_TERMINAL);
    } else if (group->parts.count > 1) {
        vs_out_text(out, "in ");
        vs_out_safe(out, thread->syscall.name ?: vs_wait_kinds[thread->wait->kind].name);
    } else {
        vs_out_wait(out, thread, group->members.count > 1, VS_ESCAPE_TERMINAL);
    }
}

/* "net/http.(*conn).serve" becomes "http.(*conn).serve". A package keeps its name before a version, as in "etcd/v3". */
static const char *without_import_path(const char *function)
{
    const char *start = function;
    for (const char *at = function; *at && *at != '(' && *at != '['; at++)
        if (*at == '/' && !(at[1] == 'v' && isdigit((unsigned char)at[2])))
            start = at + 1;
    return start;
}

/* "Class.method". On one line, Java's packages would leave no room for more. */
static const char *without_package(const char *function)
{
    const char *method = strrchr(function, '.');
    const char *dot = method ? memrchr(function, '.', (size_t)(method - function)) : NULL;
    return dot ? dot + 1 : function;
}

void vs_out_name(struct vs_out *out, const char *name, size_t room)
{
    size_t length = strlen(name);
    if (length <= room && !strpbrk(name, "(<")) {
        vs_out_safe(out, name);
        return;
    }
    VS_AUTOFREE char *bare = vs_bare_function(name);
    VS_AUTOFREE char *plain = strlen(bare) > VS_LONG_NAME ? vs_plain_name(name) : NULL;
    VS_AUTOFREE char *shortened = strlen(plain ?: bare) > room ? vs_short_name(plain ?: name, room) : NULL;
    vs_out_safe(out, shortened ?: plain ?: bare);
}

void vs_out_fitted_location(struct vs_out *out, const struct vs_frame *frame, size_t room)
{
    const struct vs_location *location = frame->location;
    if (location->function)
        vs_out_name(out,
                    location->language == VS_LANGUAGE_GO ? without_import_path(location->function) : location->function,
                    room);
    else if (location->module)
        vs_out_location(out, location, VS_ESCAPE_TERMINAL);
    else
        vs_out_hex(out, frame->pc);
}

void vs_out_short_location(struct vs_out *out, const struct vs_frame *frame)
{
    vs_out_fitted_location(out, frame, SIZE_MAX);
}

void vs_out_source(struct vs_out *out, const struct vs_location *location, bool whole_path)
{
    if (!location->file)
        return;
    vs_out_safe(out, whole_path ? location->file : vs_basename(location->file));
    if (location->line) {
        vs_out_char(out, ':');
        vs_out_decimal(out, location->line);
    }
}

/* A name on a line with others. In Java a method's name says little without its class, which may take `most`. */
static void put_frame(struct vs_out *out, const struct vs_frame *frame, size_t room, size_t most)
{
    const char *function = frame->location->function;
    if (function && frame->location->language == VS_LANGUAGE_JAVA) {
        vs_out_name(out, without_package(function), most);
    } else if (function && frame->location->language != VS_LANGUAGE_GO && strlen(function) > room) {
        VS_AUTOFREE char *shortened = vs_short_name_uncut(function, room);
        vs_out_safe(out, shortened);
    } else {
        vs_out_fitted_location(out, frame, most);
    }
    vs_out_text(out, frame->method == VS_METHOD_SCAN || frame->location->folded_with ? "?" : "");
}

static void put_kernel_site(struct vs_out *out, const struct vs_thread *thread)
{
    const char *function = thread->kernel_frames.count ? thread->kernel_frames.items->location->function : NULL;
    function = thread->wchan ?: function;
    vs_out_safe(out, function ?: "(no stack)");
    vs_out_text(out, function ? " " VS_KERNEL_MODULE : "");
}

void vs_out_site(struct vs_out *out, const struct vs_thread *thread)
{
    const struct vs_frame *frame = vs_first_app_frame(thread);
    if (!frame) {
        put_kernel_site(out, thread);
        return;
    }
    put_frame(out, frame, VS_LONG_NAME, VS_LONG_NAME);
    vs_out_text(out, frame->location->file ? " at " : "");
    vs_out_source(out, frame->location, false);
}

static bool recurs(const struct vs_frame *first, const struct vs_frame *frame)
{
    for (const struct vs_frame *inner = frame - VS_MIN(frame - first, RECURSION_REACH); inner < frame; inner++)
        if (vs_same_text(inner->location->function, frame->location->function))
            return true;
    return false;
}

void vs_out_callers(struct vs_out *out, const struct vs_thread *thread, size_t room)
{
    const struct vs_frame *first = vs_first_app_frame(thread);
    if (!first) {
        put_kernel_site(out, thread);
        return;
    }
    size_t start = out->size, name_room = VS_MIN(room, VS_MAX(room / 2, (size_t)CALLER_ROOM));
    put_frame(out, first, name_room, room);
    size_t last_fitting = out->size; /* where there is still room to say that more follows */
    bool skipped = false;
    for (const struct vs_frame *frame = first + 1; frame < thread->frames.items + thread->frames.count; frame++) {
        if (!frame->location->function || recurs(first, frame) || vs_is_library_frame(frame)) {
            skipped = true;
            continue;
        }
        vs_out_text(out, skipped ? " << " : " < ");
        put_frame(out, frame, name_room, room);
        skipped = false;
        if (out->size - start > room) {
            out->size = last_fitting;
            vs_out_text(out, out->size - start + strlen(MORE) <= room ? MORE : "");
            return;
        }
        if (out->size - start + strlen(MORE) <= room)
            last_fitting = out->size;
    }
}

void vs_fit_callers(struct vs_out *out, const void *thread, size_t room)
{
    vs_out_callers(out, thread, VS_MIN(room, (size_t)CALLERS_ROOM));
}
