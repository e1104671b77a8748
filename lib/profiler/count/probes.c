/* Places uprobes on the entries and returns of the functions that are counted. */
#include "probes.h"

#include "vstack/unwind/return_sites.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The kernel takes probes out one at a time, and slowly. */
enum {
    MOST_RETURNS = 24,
    MOST_PROBES = 256
};

struct placing {
    struct vs_probes *probes;
    struct vs_profiler *profiler;
    struct vs_profiled_process *process;
    struct vs_address_space *space;
    pid_t tid; /* a live thread of it */
    bool has_new_module;
};

/* A single colon ends the module; those of a C++ name come in pairs. */
static const char *module_end(const char *text)
{
    const char *colon = strchr(text, ':');
    return colon && colon > text && colon[1] != ':' ? colon : NULL;
}

static bool is_listed(const struct vs_probes *probes, const char *text)
{
    VS_EACH (function, &probes->functions)
        if (strcmp(function->text, text) == 0)
            return true;
    return false;
}

static void add_function(struct vs_probes *probes, struct vs_aggregator *aggregator, const char *text)
{
    const char *colon = module_end(text);
    struct vs_probed_function function = {
        .text = text,
        .name = vs_aggregator_text(aggregator, colon ? colon + 1 : text),
        .module = colon ? vs_format("%.*s", (int)(colon - text), text) : NULL,
    };
    /* Two of one name would share a row, where a call of both would count twice. One of them has a module. */
    VS_EACH (other, &probes->functions) {
        if (other->name != function.name)
            continue;
        struct vs_probed_function *qualified = function.module ? &function : other;
        qualified->name = vs_aggregator_text(aggregator, qualified->text);
    }
    VS_PUSH(&probes->functions, function);
}

void vs_probes_init(struct vs_probes *probes, struct vs_profiler *profiler)
{
    VS_EACH (text, &profiler->asked->functions)
        if (!is_listed(probes, *text))
            add_function(probes, &profiler->aggregator, *text);
}

void vs_probes_destroy(struct vs_probes *probes)
{
    VS_EACH (function, &probes->functions)
        free(function->module);
    free(probes->functions.items);
    vs_index_free(&probes->placed);
    vs_index_free(&probes->modules);
    vs_error_free(probes->error);
}

static bool runs_program(pid_t pid, const char *path)
{
    char link[32], program[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return vs_read_link(AT_FDCWD, link, program, sizeof program) > 0 && strcmp(program, path) == 0;
}

/* A probe on the file itself is in every child from its first instruction on, but slows all who share that file. */
static bool may_probe_file(const struct placing *placing, const struct vs_mapping *mapping)
{
    const struct vs_thread_table *table = &placing->profiler->table;
    if (table->everyone || !table->descendants || !runs_program(placing->tid, mapping->path))
        return table->everyone;
    vs_pids pids = {0};
    bool shared = vs_proc_list(AT_FDCWD, "/proc", &pids) < 0;
    VS_EACH (pid, &pids)
        shared = shared || (runs_program(*pid, mapping->path) && !vs_thread_table_descends(table, *pid));
    free(pids.items);
    return !shared;
}

static struct vs_error *place_probe(struct placing *placing, uint64_t address, enum vs_perf_role role, uint32_t label)
{
    struct vs_probes *probes = placing->probes;
    const struct vs_mapping *mapping = vs_space_mapping(placing->space, address);
    if (!mapping || !mapping->inode)
        return vs_error_new("its code is not mapped from a file");
    char path[80];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, placing->tid, mapping->start, mapping->end);
    struct vs_perf_probe probe = {path, address - mapping->start + mapping->offset, -1, role, label};

    uint64_t key[] = {0, mapping->device, mapping->inode, probe.offset, role, label};
    if (vs_index_has(&probes->placed, key, sizeof key))
        return NULL;
    key[0] = (uint64_t)placing->tid;
    if (vs_index_has(&probes->placed, key, sizeof key))
        return NULL;
    if (probes->count >= MOST_PROBES)
        return vs_error_new("the limit of %d probes is reached", MOST_PROBES);
    if (!placing->process->probed_through && may_probe_file(placing, mapping))
        key[0] = 0;
    else
        probe.tid = placing->tid;

    VS_STEP(step, placing->profiler->watchdog, "placing probes in %s", mapping->path);
    struct vs_error *error =
        step.banned ? vs_error_new("%s", step.banned) : vs_perf_probe(placing->profiler->perf, &probe);
    if (error)
        return error;
    vs_index_bytes(&probes->placed, key, sizeof key);
    probes->count++;
    if (key[0])
        placing->process->probed_through = placing->tid;
    return NULL;
}

static uint64_t find(const struct placing *placing, const char *module, const char *name)
{
    const struct vs_loaded_module *loaded;
    uint64_t address;
    bool found = vs_symbolizer_find_function(placing->profiler->engine.symbolizer, placing->space, module, name,
                                             &loaded, &address);
    return found ? address + loaded->bias : 0;
}

static uint64_t bind_stub(void *context, uint64_t address)
{
    const struct placing *placing = context;
    struct vs_symbolizer *symbolizer = placing->profiler->engine.symbolizer;
    const struct vs_location *location = vs_symbolizer_location(symbolizer, placing->space, address, false);
    vs_symbolizer_name(symbolizer);
    return location->plt_target ? find(placing, NULL, location->plt_target) : 0;
}

static struct vs_error *place_function(struct placing *placing, struct vs_probed_function *function, uint64_t address)
{
    struct vs_return_sites sites = {0};
    {
        VS_STEP(step, placing->profiler->watchdog, "reading the code of %s", function->text);
        if (step.banned)
            return vs_error_new("%s", step.banned);
        vs_find_return_sites(placing->profiler->engine.unwinder, placing->space, address, MOST_RETURNS, bind_stub,
                             placing, &sites);
    }
    function->is_go = sites.is_go;
    function->loops = sites.loops;
    function->is_empty = sites.returns.count && sites.returns.items[0] == sites.entry;
    placing->probes->unbound |= sites.unbound;
    /* A return without a probe only leaves its calls untimed. */
    if (!function->is_empty)
        VS_EACH (site, &sites.returns)
            vs_error_free(place_probe(placing, *site, VS_PERF_RETURN, sites.is_go ? VS_RETURN_OF_GO : 0));
    free(sites.returns.items);
    return place_probe(placing, sites.entry, VS_PERF_CALL, (uint32_t)(function - placing->probes->functions.items));
}

static void note_module(void *context, const struct vs_loaded_module *loaded)
{
    struct placing *placing = context;
    size_t known = placing->probes->modules.count;
    placing->has_new_module |= vs_index_pointer(&placing->probes->modules, loaded->module) == known;
}

static pid_t live_thread(const struct vs_profiled_process *process)
{
    char link[32], first;
    VS_EACH (thread, &process->threads) {
        snprintf(link, sizeof link, "/proc/%d/exe", (*thread)->tid);
        if (!(*thread)->exited && readlink(link, &first, 1) == 1)
            return (*thread)->tid;
    }
    return 0;
}

static void keep_error(struct vs_probes *probes, const struct vs_probed_function *function, struct vs_error *cause)
{
    if (!probes->error) {
        probes->error = vs_error_new("cannot count %s: %s", function->text, cause->message);
        if (cause->hint)
            vs_error_hint(probes->error, "%s", cause->hint);
    }
    vs_error_free(cause);
}

void vs_probes_place(struct vs_probes *probes, struct vs_profiler *profiler, struct vs_profiled_process *process)
{
    process->probed = true;
    struct placing placing = {probes, profiler, process, .tid = process->probed_through ?: live_thread(process)};
    if (!placing.tid || !(placing.space = vs_thread_table_space(profiler, process)))
        return;
    vs_space_refresh(placing.space);
    vs_space_each_module(placing.space, note_module, &placing);
    if (profiler->table.everyone && !placing.has_new_module)
        return;

    probes->unbound = false;
    VS_EACH (function, &probes->functions) {
        uint64_t address =
            find(&placing, function->module, function->text + (function->module ? strlen(function->module) + 1 : 0));
        struct vs_error *error = address ? place_function(&placing, function, address) : NULL;
        function->found |= address != 0;
        if (error && live_thread(process))
            keep_error(probes, function, error);
        else
            vs_error_free(error);
    }
}

void vs_probes_leave(struct vs_probes *probes, struct vs_profiler *profiler, const struct vs_profiled_thread *thread)
{
    struct vs_profiled_process *process = thread->process;
    if (process->probed_through != thread->tid)
        return;
    probes->count -= vs_perf_forget_probes(profiler->perf, thread->tid);
    process->probed_through = 0;
    process->probed = false;
}

struct vs_error *vs_probes_missing(const struct vs_probes *probes)
{
    VS_EACH (function, &probes->functions)
        if (!function->found)
            return vs_error_hint(
                vs_error_new("cannot count %s: no target has such a function", function->text),
                "it needs a symbol of its own, which a function lacks if it was inlined, stripped or "
                "is chosen at run time, as memcpy is; `vstack profile` shows the names that there are");
    return NULL;
}
