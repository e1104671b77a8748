/* Tells the user, once, why frames have no names and what would give them some. */
#include "symbolizer.h"

enum {
    MODULES_LISTED = 4
};

static bool lacks_symbols(struct vs_object *object)
{
    /* Nobody can install the vDSO's symbols, and a module that has its own only has gaps between them. */
    vs_queries_drop_named(&object->nameless);
    return object->nameless.count && !object->has_symbols && object->loaded->path[0] != '[';
}

static void report_stripped(struct vs_symbolizer *symbolizer, vs_notices *notices)
{
    const char *list = "";
    size_t count = 0;
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        if (lacks_symbols(object) && count++ < MODULES_LISTED)
            list = vs_arena_format(symbolizer->scratch, "%s%s%s", list, *list ? ", " : "", object->loaded->path);
    if (!count)
        return;
    if (count > MODULES_LISTED)
        list = vs_arena_format(symbolizer->scratch, "%s and %zu more", list, count - MODULES_LISTED);
    vs_notice_add(
        symbolizer->arena, notices,
        vs_arena_format(symbolizer->arena, "some frames have no name: no symbols for %s", list),
        symbolizer->options.debuginfod
            ? "install the debug package (-dbgsym, -dbg or -debuginfo), or use --debug-dir DIR"
            : "install the debug package (-dbgsym, -dbg or -debuginfo), or use --debug-dir DIR or --debuginfod");
}

static void report_debug_info(const struct vs_object *object, struct vs_arena *arena, vs_notices *notices)
{
    const char *path = object->loaded->path;
    if (object->wrong_debug_file && !object->debug_file)
        vs_notice_add(
            arena, notices,
            vs_arena_format(arena, "not using %s: it is of another build than %s", object->wrong_debug_file, path),
            NULL);
    if (object->missing_part)
        vs_notice_add(arena, notices,
                      vs_arena_format(arena, "inlined calls in %s are missing or have no name: no %s of this build",
                                      path, object->missing_part),
                      "put that file into a folder, and use --debug-dir DIR");
    if (object->too_large)
        vs_notice_add(arena, notices,
                      vs_arena_format(arena, "no lines for %s: there is not the memory to unpack its debug info", path),
                      "if vstack shares a memory cgroup with the target, run it outside");
    if (!object->decompressing && vs_dwarf_is_damaged(object->dwarf))
        vs_notice_add(
            arena, notices,
            vs_arena_format(arena, "lines may be missing: the debug info of %s is damaged or too large", path), NULL);
}

static void report_files(struct vs_symbolizer *symbolizer, vs_notices *notices)
{
    struct vs_arena *arena = symbolizer->arena;
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        report_debug_info(object, arena, notices);
    for (struct vs_binding *binding = symbolizer->bindings; binding; binding = binding->hh.next)
        if (binding->has_frames && !binding->object && binding->loaded->problem)
            vs_notice_add(arena, notices,
                          vs_arena_format(arena, "no names for %s: %s", binding->path, binding->loaded->problem), NULL);
    if (symbolizer->debuginfod_problem)
        vs_notice_add(arena, notices,
                      vs_arena_format(arena, "cannot use debuginfod: %s", symbolizer->debuginfod_problem), NULL);
}

static void report_jit_code(struct vs_symbolizer *symbolizer, vs_notices *notices)
{
    struct vs_arena *arena = symbolizer->arena;
    for (struct vs_jit_code *jit_code = symbolizer->jit_code; jit_code; jit_code = jit_code->hh.next) {
        if (jit_code->refusal)
            vs_notice_add(arena, notices, vs_arena_format(arena, "not using %s: %s", jit_code->map, jit_code->refusal),
                          NULL);
        else if (jit_code->nameless && jit_code->local_pid)
            vs_notice_add(arena, notices, "some frames have no name: their code was generated at run time",
                          "have the runtime write /tmp/perf-PID.map: node --perf-basic-prof, jcmd PID "
                          "Compiler.perfmap, DOTNET_PerfMapEnabled=1");
    }
}

void vs_symbolizer_report(struct vs_symbolizer *symbolizer, vs_notices *notices)
{
    report_files(symbolizer, notices);
    report_stripped(symbolizer, notices);
    report_jit_code(symbolizer, notices);
    if (symbolizer->kernel_nameless)
        vs_notice_add(symbolizer->arena, notices, "kernel frames have no name: /proc/kallsyms does not show addresses",
                      "run vstack as root, with kernel.kptr_restrict below 2");
}
