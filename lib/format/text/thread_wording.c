/* Threads, and sets of them, in a few words. */
#include "dump.h"
#include "vstack/base/index.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONG_NAME = 48,
    RECURSION_REACH = 8,
};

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
        vs_out_printf(out, " +%zu", families.count - most);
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

/* "A<B<int>, C>::f" becomes "A<...>::f". Rust's "<T as Trait>::f" stays, as do operators, whose brackets never pair. */
static void drop_template_arguments(char *name)
{
    if (strstr(name, "operator<") || strstr(name, "operator>") || strstr(name, "->"))
        return;
    char *to = name;
    for (const char *from = name; *from;) {
        const char *end = from + 1;
        for (int depth = *from == '<' && from > name; depth && *end; end++)
            depth += (*end == '<') - (*end == '>');
        bool shortens = end - from > (ptrdiff_t)strlen("<...>") && end[-1] == '>';
        size_t length = shortens ? strlen("<...>") : (size_t)(end - from);
        memmove(to, shortens ? "<...>" : from, length);
        to += length;
        from = end;
    }
    *to = '\0';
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

void vs_out_short_location(struct vs_out *out, const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    if (location->function && location->language == VS_LANGUAGE_GO) {
        vs_out_safe(out, without_import_path(location->function));
    } else if (location->function && strpbrk(location->function, "(<")) {
        VS_AUTOFREE char *bare = vs_bare_function(location->function);
        if (strlen(bare) > LONG_NAME)
            drop_template_arguments(bare);
        vs_out_safe(out, bare);
    } else if (location->function || location->module) {
        vs_out_location(out, location, VS_ESCAPE_TERMINAL);
    } else {
        vs_out_hex(out, frame->pc);
    }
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

/* "Class.method". On one line, Java's packages would leave no room for more. */
static const char *without_package(const char *function)
{
    const char *method = strrchr(function, '.');
    const char *dot = method ? memrchr(function, '.', (size_t)(method - function)) : NULL;
    return dot ? dot + 1 : function;
}

static void put_frame(struct vs_out *out, const struct vs_frame *frame)
{
    if (frame->location->language == VS_LANGUAGE_JAVA && frame->location->function)
        vs_out_safe(out, without_package(frame->location->function));
    else
        vs_out_short_location(out, frame);
    vs_out_text(out, frame->method == VS_METHOD_SCAN ? "?" : "");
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
    put_frame(out, frame);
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
    size_t start = out->size;
    put_frame(out, first);
    bool skipped = false;
    for (const struct vs_frame *frame = first + 1;
         frame < thread->frames.items + thread->frames.count && out->size - start < room; frame++) {
        if (!frame->location->function || recurs(first, frame) || vs_is_library_frame(frame)) {
            skipped = true;
            continue;
        }
        vs_out_text(out, skipped ? " << " : " < ");
        put_frame(out, frame);
        skipped = false;
    }
}
