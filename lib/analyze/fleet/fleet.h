/* The steps of a fleet's analysis. */
#pragma once

#include "vstack/analyze/fleet.h"
#include "vstack/base/index.h"

/* dumps.c. Adds a dump that is not below the last. Returns whether it was new. */
bool vs_dumps_add(struct vs_arena *arena, vs_dump_numbers *dumps, size_t dump);
/* What a process is known by in the fleet. */
const char *vs_program_name(const struct vs_process *process);
/* The build ID of its program, or NULL. */
const char *vs_program_build(const struct vs_process *process);

/* findings.c. Returns, for each dump and each of its findings, the position among the fleet's. */
size_t **vs_fleet_merge_findings(struct vs_fleet_analysis *analysis);
void vs_fleet_merge_episodes(struct vs_fleet_analysis *analysis);
void vs_fleet_merge_caveats(struct vs_fleet_analysis *analysis);

/* stacks.c. `programs` numbers the names as the analysis lists them. */
void vs_fleet_merge_stacks(struct vs_fleet_analysis *analysis, struct vs_index *programs, size_t *const *positions);

/* oddities.c. It puts the stacks in their order. */
void vs_fleet_find_oddities(struct vs_fleet_analysis *analysis);
