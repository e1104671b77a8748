/* The processes of a dump: a line before the verdict, and the rest after the stacks. */
#include "dump.h"
#include "vstack/base/index.h"

#include <stdlib.h>
#include <string.h>

enum {
    PROGRAMS_NAMED = 4,
    DELETED_NAMED = 3,
    COMMAND_ROOM = 200,
};

/* These are sizes of mappings, not parts of the RSS. */
static void put_mapped(struct vs_terminal *terminal, const struct vs_memory_use *memory, size_t indent)
{
    const struct {
        const char *name;
        int64_t bytes;
    } parts[] = {{"data", memory->data}, {"code", memory->exe}, {"libraries", memory->lib}, {"stack", memory->stack}};
    for (size_t i = 0; i < VS_COUNT(parts); i++)
        if (parts[i].bytes != VS_UNKNOWN)
            vs_out_printf(&terminal->text, "%s%s %s", terminal->text.size ? ", " : "Mapped: ", parts[i].name,
                          vs_phrase_bytes(parts[i].bytes).text);
    vs_terminal_paragraph(terminal, indent, indent + 4);
}

/* Adds to the paragraph. */
static void put_process(struct vs_terminal *terminal, const struct vs_process *process)
{
    struct vs_out *out = &terminal->text;
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_printf(out, "PID %d%s", process->pid, process->name ? " " : "");
    vs_out_safe(out, process->name ?: "");
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_text(out, ": ");
    if (process->error) {
        vs_out_text(out, "not read: ");
        vs_out_safe(out, process->error);
        return;
    }
    size_t listed = process->threads.count, total = VS_MAX(listed, (size_t)process->thread_count);
    if (listed < total)
        vs_out_printf(out, "%zu of ", listed);
    vs_out_printf(out, "%zu %sthread%s", total, process->kernel ? "kernel " : "", vs_plural(total));
    if (process->tasks.count)
        vs_out_printf(out, ", %zu %s%s", process->tasks.count, vs_task_nouns[process->tasks.items->kind],
                      vs_plural(process->tasks.count));
    if (process->memory.rss != VS_UNKNOWN)
        vs_out_printf(out, ", RSS %s", vs_phrase_bytes(process->memory.rss).text);
    if (process->memory.swap > 0)
        vs_out_printf(out, ", swapped out %s", vs_phrase_bytes(process->memory.swap).text);
}

struct program {
    const char *name;
    size_t processes, order;
};

static int compare_programs(const void *left, const void *right)
{
    const struct program *a = left, *b = right;
    return VS_COMPARE(b->processes, a->processes) ?: VS_COMPARE(a->order, b->order);
}

/* "5 processes, 40 threads: 4 x nginx, sh" */
static void put_totals(struct vs_dump_terminal *dump)
{
    struct vs_terminal *terminal = &dump->terminal;
    VS_CLEANUP(vs_index_free) struct vs_index names = {0};
    VS_VEC(struct program) programs = {0};
    size_t processes = 0, threads = 0, unread = 0;
    VS_EACH (item, &dump->snapshot->processes) {
        if ((*item)->outsider)
            continue;
        const char *name = (*item)->kernel ? VS_KERNEL_MODULE : (*item)->name ?: "unnamed";
        size_t number = vs_index_text(&names, name);
        if (number >= programs.count)
            VS_PUSH(&programs, (struct program){name, 0, number});
        programs.items[number].processes++;
        threads += (*item)->threads.count;
        unread += (*item)->error != NULL;
        processes++;
    }
    VS_SORT(&programs, compare_programs);
    struct vs_out *out = &terminal->text;
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_printf(out, "%zu processes", processes);
    if (unread)
        vs_out_printf(out, " (%zu not read)", unread);
    vs_out_printf(out, ", %zu thread%s", threads, vs_plural(threads));
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    for (size_t i = 0; i < programs.count && i < PROGRAMS_NAMED; i++) {
        vs_out_text(out, i ? ", " : ": ");
        if (programs.items[i].processes > 1)
            vs_out_printf(out, "%zu x ", programs.items[i].processes);
        vs_out_safe(out, programs.items[i].name);
    }
    vs_out_text(out, programs.count > PROGRAMS_NAMED ? ", ..." : "");
    free(programs.items);
}

/* The process that was asked for, if there is just one. */
static const struct vs_process *sole_target(const struct vs_snapshot *snapshot)
{
    const struct vs_process *sole = NULL;
    VS_EACH (process, &snapshot->processes) {
        if ((*process)->outsider)
            continue;
        if (sole)
            return NULL;
        sole = *process;
    }
    return sole;
}

/* So that the threads of the findings and the groups add up to those of the first line. */
static void put_outsider_count(struct vs_dump_terminal *dump)
{
    size_t processes = 0, threads = 0;
    VS_EACH (process, &dump->snapshot->processes)
        if ((*process)->outsider && !vs_text_is_brief(dump, *process)) {
            processes++;
            threads += (*process)->threads.count;
        }
    if (threads)
        vs_out_printf(&dump->terminal.text, "; and %zu thread%s of %zu other process%s", threads, vs_plural(threads),
                      processes, processes == 1 ? "" : "es");
}

void vs_text_opening(struct vs_dump_terminal *dump)
{
    const struct vs_process *sole = sole_target(dump->snapshot);
    bool has_targets = false;
    VS_EACH (process, &dump->snapshot->processes)
        has_targets |= !(*process)->outsider;
    if (sole)
        put_process(&dump->terminal, sole);
    else if (has_targets)
        put_totals(dump);
    else
        vs_out_text(&dump->terminal.text,
                    dump->snapshot->processes.count ? "No thread of a target matches" : "No thread matches.");
    put_outsider_count(dump);
    vs_terminal_paragraph(&dump->terminal, 0, 4);
}

static void put_command(struct vs_out *out, const struct vs_process *process, size_t room)
{
    size_t start = out->size;
    VS_EACH (word, &process->cmdline) {
        if (!**word || out->size - start > room)
            continue;
        vs_out_text(out, out->size > start ? " " : "");
        vs_out_safe(out, *word);
    }
    if (out->size == start)
        vs_out_safe(out, process->name ?: "");
    /* Servers that rewrite their command line pad it with blanks. */
    while (out->size > start && out->bytes[out->size - 1] == ' ')
        out->size--;
}

static void put_known(struct vs_terminal *terminal, int64_t number)
{
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_PLAIN);
    if (number == VS_UNKNOWN)
        vs_out_char(out, '-');
    else
        vs_out_decimal(out, (uint64_t)number);
}

static void put_table(struct vs_dump_terminal *dump)
{
    struct vs_terminal *terminal = &dump->terminal;
    static const char *const headings[] = {"PID", "PPID", "THREADS", "RSS", "COMMAND"};
    for (size_t i = 0; i < VS_COUNT(headings); i++)
        vs_out_text(vs_terminal_cell(terminal, VS_STYLE_FAINT), headings[i]);
    VS_EACH (item, &dump->snapshot->processes) {
        const struct vs_process *process = *item;
        if (process->kernel || vs_text_is_brief(dump, process))
            continue;
        put_known(terminal, process->pid);
        put_known(terminal, process->ppid);
        put_known(terminal,
                  process->error ? VS_UNKNOWN : VS_MAX((int64_t)process->threads.count, process->thread_count));
        vs_out_text(vs_terminal_cell(terminal, VS_STYLE_PLAIN),
                    process->memory.rss == VS_UNKNOWN ? "-" : vs_phrase_bytes(process->memory.rss).text);
        struct vs_out *out = vs_terminal_cell(terminal, process->error ? VS_STYLE_WARNING : VS_STYLE_PLAIN);
        vs_out_text(out, process->error ? "not read: " : process->outsider ? "(not a target) " : "");
        if (process->error)
            vs_out_safe(out, process->error);
        else
            put_command(out, process, COMMAND_ROOM);
    }
    vs_terminal_table(terminal, 0, "rrrre");
}

static void put_in_full(struct vs_terminal *terminal, const struct vs_process *process)
{
    put_process(terminal, process);
    vs_terminal_paragraph(terminal, 0, 4);
    vs_out_text(&terminal->text, "Command: ");
    put_command(&terminal->text, process, SIZE_MAX);
    vs_terminal_paragraph(terminal, 2, 6);
    put_mapped(terminal, &process->memory, 2);
    VS_EACH (listener, &process->listeners) {
        vs_out_text(&terminal->text, "Listens on ");
        vs_out_safe(&terminal->text, listener->address ?: "a socket");
        vs_out_printf(&terminal->text, ": %jd of %jd waiting", (intmax_t)listener->waiting, (intmax_t)listener->limit);
        vs_terminal_paragraph(terminal, 2, 6);
    }
    VS_EACH (module, &process->modules) {
        vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_FAINT), module->build_id ?: "no build ID");
        struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_PLAIN);
        vs_out_safe(out, module->path);
        vs_out_text(out, module->deleted ? " (deleted)" : "");
    }
    vs_terminal_table(terminal, 2, "ll");
}

/* After an upgrade, the files on disk no longer explain what runs. */
static void put_deleted(struct vs_terminal *terminal, const struct vs_snapshot *snapshot)
{
    VS_CLEANUP(vs_index_free) struct vs_index paths = {0};
    VS_EACH (process, &snapshot->processes)
        VS_EACH (module, &(*process)->modules) {
            size_t known = paths.count;
            if (!module->deleted || vs_index_text(&paths, module->path) < known || known >= DELETED_NAMED)
                continue;
            vs_out_text(&terminal->text, known ? ", " : "Deleted or replaced on disk since it was loaded: ");
            vs_out_safe(&terminal->text, module->path);
        }
    if (paths.count > DELETED_NAMED)
        vs_out_printf(&terminal->text, " and %zu more", paths.count - DELETED_NAMED);
    vs_terminal_paragraph(terminal, 0, 4);
}

void vs_text_processes(struct vs_dump_terminal *dump, bool briefly)
{
    const struct vs_snapshot *snapshot = dump->snapshot;
    struct vs_terminal *terminal = &dump->terminal;
    size_t listed = snapshot->processes.count - dump->brief_outsiders.count;
    if (terminal->verbose && !briefly) {
        VS_EACH (process, &snapshot->processes) {
            if ((*process)->kernel)
                continue;
            vs_terminal_blank(terminal);
            put_in_full(terminal, *process);
        }
    } else if (listed > 1 && !briefly) {
        vs_terminal_blank(terminal);
        put_table(dump);
    }
    vs_terminal_blank(terminal);
    if (listed == 1 && !terminal->verbose && !briefly)
        put_mapped(terminal, &snapshot->processes.items[0]->memory, 0);
    put_deleted(terminal, snapshot);
}
