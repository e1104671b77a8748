/* The order of a fleet's analysis, and what became of each dump. */
#include "fleet.h"

static void list_programs(struct vs_fleet_analysis *analysis, struct vs_index *names, size_t dump)
{
    struct vs_arena *arena = analysis->arena;
    VS_EACH (process, &analysis->fleet->dumps.items[dump].snapshot->processes) {
        /* Nothing is known of a process that could not be read, often not even its name. */
        if ((*process)->error && !(*process)->threads.count && !(*process)->tasks.count)
            continue;
        const char *name = vs_program_name(*process);
        size_t number = vs_index_text(names, name);
        if (number >= analysis->programs.count)
            VS_APPEND(arena, &analysis->programs, (struct vs_fleet_program){.name = name});
        struct vs_fleet_program *program = &analysis->programs.items[number];
        program->processes += !(*process)->outsider;
        if (vs_dumps_add(arena, &program->dumps, dump))
            VS_APPEND(arena, &program->builds, vs_program_build(*process));
    }
}

static void classify(struct vs_fleet_analysis *analysis, size_t dump)
{
    const struct vs_snapshot *snapshot = analysis->fleet->dumps.items[dump].snapshot;
    bool crashed = false;
    VS_EACH (process, &snapshot->processes)
        crashed |= (*process)->fatal_signal != 0;
    if (crashed)
        VS_APPEND(analysis->arena, &analysis->crashed, dump);
    if (!vs_snapshot_has_verdict(snapshot)) {
        VS_APPEND(analysis->arena, &analysis->no_verdict, dump);
        return;
    }
    if (vs_snapshot_outcome(snapshot).partial)
        VS_APPEND(analysis->arena, &analysis->partial, dump);
    if (!snapshot->findings.count && !crashed)
        VS_APPEND(analysis->arena, &analysis->clear, dump);
}

struct vs_fleet_analysis *vs_fleet_analyze(const struct vs_fleet *fleet)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_fleet_analysis *analysis = VS_NEW(arena, struct vs_fleet_analysis);
    analysis->arena = arena;
    analysis->fleet = fleet;
    VS_CLEANUP(vs_index_free) struct vs_index programs = {0};
    for (size_t dump = 0; dump < fleet->dumps.count; dump++) {
        list_programs(analysis, &programs, dump);
        classify(analysis, dump);
    }
    vs_fleet_merge_episodes(analysis);
    vs_fleet_merge_caveats(analysis);
    vs_fleet_merge_stacks(analysis, &programs, vs_fleet_merge_findings(analysis));
    vs_fleet_find_oddities(analysis);
    return analysis;
}

void vs_fleet_analysis_free(struct vs_fleet_analysis *analysis)
{
    vs_arena_free(analysis->arena);
}
