/* Tells the user, once, why frames have no names and what would give them some. */
#include "symbolizer.h"

enum {
    MODULES_LISTED = 4
};

VS_PRINTF(4)
static void say(struct vs_symbolizer *symbolizer, vs_notices *notices, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VS_AUTOFREE char *message = vs_vformat(format, arguments);
    va_end(arguments);
    vs_notice_add(symbolizer->arena, notices, message, hint);
}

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
    say(symbolizer, notices,
        symbolizer->options.debuginfod
            ? "install the debug package (-dbgsym, -dbg or -debuginfo), or use --debug-dir DIR"
            : "install the debug package (-dbgsym, -dbg or -debuginfo), or use --debug-dir DIR or --debuginfod",
        "some frames have no name: no symbols for %s", list);
}

static void report_debug_info(struct vs_symbolizer *symbolizer, const struct vs_object *object, vs_notices *notices)
{
    const char *path = object->loaded->path;
    if (object->wrong_debug_file && !object->debug_file)
        say(symbolizer, notices, NULL, "not using %s: it is of another build than %s", object->wrong_debug_file, path);
    if (object->missing_part)
        say(symbolizer, notices, "put that file into a folder, and use --debug-dir DIR",
            "inlined calls in %s are missing or have no name: no %s of this build", path, object->missing_part);
    if (object->too_large)
        say(symbolizer, notices, "if vstack shares a memory cgroup with the target, run it outside",
            "no lines for %s: there is not the memory to unpack its debug info", path);
    if (!object->decompressing && vs_dwarf_is_damaged(object->dwarf))
        say(symbolizer, notices, NULL, "lines may be missing: the debug info of %s is damaged or too large", path);
}

static void report_files(struct vs_symbolizer *symbolizer, vs_notices *notices)
{
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        report_debug_info(symbolizer, object, notices);
    for (struct vs_binding *binding = symbolizer->bindings; binding; binding = binding->hh.next)
        if (binding->has_frames && !binding->object && binding->loaded->problem)
            say(symbolizer, notices, NULL, "no names for %s: %s", binding->path, binding->loaded->problem);
    if (symbolizer->debuginfod_problem)
        say(symbolizer, notices, NULL, "cannot use debuginfod: %s", symbolizer->debuginfod_problem);
}

static void report_jit_code(struct vs_symbolizer *symbolizer, vs_notices *notices)
{
    for (struct vs_jit_code *jit_code = symbolizer->jit_code; jit_code; jit_code = jit_code->hh.next) {
        if (jit_code->refusal)
            say(symbolizer, notices, NULL, "not using %s: %s", jit_code->map, jit_code->refusal);
        else if (jit_code->nameless && jit_code->local_pid)
            say(symbolizer, notices,
                "have the runtime write /tmp/perf-PID.map: node --perf-basic-prof, jcmd PID "
                "Compiler.perfmap, DOTNET_PerfMapEnabled=1",
                "some frames have no name: their code was generated at run time");
    }
}

void vs_symbolizer_report(struct vs_symbolizer *symbolizer, vs_notices *notices)
{
    report_files(symbolizer, notices);
    report_stripped(symbolizer, notices);
    report_jit_code(symbolizer, notices);
    if (symbolizer->kernel_nameless)
        say(symbolizer, notices, "run vstack as root, with kernel.kptr_restrict below 2",
            "kernel frames have no name: /proc/kallsyms does not show addresses");
}
