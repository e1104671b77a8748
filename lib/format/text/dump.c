/* A dump for a person: the verdict, the threads that it names, then the rest. */
#include "dump.h"

#include <stdatomic.h>

enum {
    OVERVIEW_FROM = 7, /* groups; fewer are taken in at a glance */
    OVERVIEW_ROWS = 16,
    SCREEN_LINES = 24,
    SERVICES_NAMED = 4,
};

static bool is_service(const struct vs_group *group)
{
    /* In a process that is stopped, all threads are named. Those that were idle say no more for that. */
    const struct vs_thread *thread = group->members.items->thread;
    bool stopped_idle = group->role != VS_ROLE_FATAL && vs_thread_is_stopped(thread) && thread->wait;
    return thread->internal && (group->role == VS_ROLE_OTHER || stopped_idle);
}

/* Takes the idle threads of a runtime's own out of the groups. */
static vs_thread_refs take_services(struct vs_arena *arena, vs_groups *groups)
{
    vs_thread_refs services = {0};
    size_t kept = 0;
    VS_EACH (group, groups) {
        if (!is_service(group)) {
            groups->items[kept++] = *group;
            continue;
        }
        VS_EACH (member, &group->members)
            VS_APPEND(arena, &services, *member);
    }
    groups->count = kept;
    return services;
}

static void put_services(struct vs_terminal *terminal, const vs_thread_refs *services)
{
    if (!services->count)
        return;
    vs_terminal_blank(terminal);
    vs_out_printf(&terminal->text, "%zu idle thread%s of the runtime (shown by -v)", services->count,
                  vs_plural(services->count));
    const struct vs_thread *first = services->items->thread;
    if (first->name || first->runtime_name) { /* a core records no names */
        vs_out_text(&terminal->text, ": ");
        vs_out_names(&terminal->text, services, SERVICES_NAMED);
    }
    vs_terminal_paragraph(terminal, 0, 4);
}

struct group_printer {
    struct vs_dump_terminal *dump;
    const struct vs_view *view;
    atomic_size_t lines;
    atomic_bool folded_frames;
};

static void put_some_groups(struct vs_out *out, void *context, size_t first, size_t past)
{
    struct group_printer *printer = context;
    struct vs_dump_terminal dump = *printer->dump;
    dump.terminal = vs_terminal_on(out, printer->view);
    for (size_t i = first; i < past && !out->error; i++) {
        vs_terminal_blank(&dump.terminal);
        vs_text_group(&dump, &dump.groups.items[i]);
    }
    printer->lines += dump.terminal.lines;
    if (dump.terminal.folded_frames)
        printer->folded_frames = true;
    vs_terminal_free(&dump.terminal);
}

static void put_groups(struct vs_dump_terminal *dump, const struct vs_view *view)
{
    if (!dump->groups.count)
        return;
    if (view->summary || (dump->groups.count >= OVERVIEW_FROM && !view->no_group && !view->verbose)) {
        vs_terminal_blank(&dump->terminal);
        vs_text_overview(dump, view->summary ? SIZE_MAX : OVERVIEW_ROWS);
    }
    struct group_printer printer = {.dump = dump, .view = view};
    vs_out_in_parallel(dump->terminal.out, view->summary ? 0 : dump->groups.count, put_some_groups, &printer);
    dump->terminal.lines += printer.lines;
    dump->terminal.folded_frames |= printer.folded_frames;
}

static void put_pauses(struct vs_out *out, const struct vs_thread_index *thread_index)
{
    size_t live = 0, stopped = 0;
    int64_t stops = 0, longest = VS_UNKNOWN;
    VS_EACH (member, &thread_index->members) {
        if (!member->thread)
            continue;
        live += member->thread->capture == VS_CAPTURE_NO_STOP;
        int64_t own_stops = VS_MAX(member->thread->stops, member->thread->capture == VS_CAPTURE_PTRACE);
        stopped += own_stops > 0;
        stops += own_stops;
        longest = VS_MAX(longest, member->thread->pause_us);
    }
    if (stopped)
        vs_out_printf(out, " Paused %zu thread%s", stopped, vs_plural(stopped));
    if (stops > (int64_t)stopped)
        vs_out_printf(out, " %lld times%s", (long long)stops, stopped > 1 ? " in all" : "");
    if (stopped && longest != VS_UNKNOWN)
        vs_out_printf(out, " for %s%lld us", stops > 1 ? "at most " : "", (long long)longest);
    vs_out_text(out, stopped ? "." : live ? " Paused no thread." : "");
}

/* A pasted report must say when and where it was taken. */
static void put_stamp(struct vs_dump_terminal *dump)
{
    const struct vs_snapshot *snapshot = dump->snapshot;
    const char *const parts[][2] = {{" at ", snapshot->time},
                                    {" on ", snapshot->host.name},
                                    {", Linux ", snapshot->host.kernel},
                                    {", ", snapshot->host.arch}};
    struct vs_terminal *terminal = &dump->terminal;
    vs_terminal_style(terminal, VS_STYLE_FAINT);
    vs_out_text(&terminal->text, snapshot->time ? "Dumped" : "Dumped at an unknown time");
    for (size_t i = 0; i < VS_COUNT(parts); i++) {
        vs_out_text(&terminal->text, parts[i][1] ? parts[i][0] : "");
        vs_out_safe(&terminal->text, parts[i][1] ?: "");
    }
    vs_out_char(&terminal->text, '.');
    put_pauses(&terminal->text, &dump->thread_index);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, 0, 4);
}

/* Without a pager, the end of a long report is all that is left on the screen. */
static void repeat_verdict(struct vs_dump_terminal *dump)
{
    size_t count = dump->snapshot->findings.count;
    if (!count || dump->terminal.lines < SCREEN_LINES)
        return;
    vs_out_text(&dump->terminal.text, "See the top: ");
    vs_text_finding(&dump->terminal, dump->snapshot->findings.items);
    if (count > 1)
        vs_out_printf(&dump->terminal.text, "; and %zu more finding%s", count - 1, vs_plural(count - 1));
    vs_terminal_paragraph(&dump->terminal, 0, 4);
}

void vs_dump_text(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_dump_terminal dump = {vs_terminal_on(out, view), snapshot, vs_thread_index_of(snapshot),
                                    vs_group_threads(arena, snapshot, true), .shows_notices = false};
    dump.task_groups = vs_group_tasks(arena, snapshot, true);
    if (!view->verbose)
        vs_text_choose_brief_outsiders(&dump);
    vs_text_drop_brief_groups(&dump);
    vs_text_opening(&dump);
    vs_text_verdict(&dump);
    vs_text_episodes(&dump);
    vs_text_outsiders(&dump);
    if (view->no_group) {
        dump.groups = vs_group_threads(arena, snapshot, false);
        vs_text_drop_brief_groups(&dump);
        dump.task_groups = vs_group_tasks(arena, snapshot, false);
    }
    vs_thread_refs services =
        view->verbose || view->no_group ? (vs_thread_refs){0} : take_services(arena, &dump.groups);
    put_groups(&dump, view);
    put_services(&dump.terminal, &services);
    vs_text_tasks(&dump, view);
    vs_text_processes(&dump, view->summary);
    vs_text_folding_hint(&dump.terminal);
    put_stamp(&dump);
    repeat_verdict(&dump);
    vs_thread_index_free(&dump.thread_index);
    vs_index_free(&dump.brief_outsiders);
    vs_terminal_free(&dump.terminal);
    vs_arena_free(arena);
}
