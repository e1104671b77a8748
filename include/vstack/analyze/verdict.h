/* The verdict. It is worked out from the snapshot alone, so a saved dump gives the same one anywhere. */
#pragma once

#include "vstack/model/snapshot.h"

/* Replaces the findings, worst first, and the caveats. A finding of a kind that `needs_min_age` is left out
 * unless it is known to have stood for `min_age_ms`. Takes time in proportion to the threads and the distinct
 * lists of owners. */
void vs_analyze(struct vs_snapshot *snapshot, int64_t min_age_ms);

/* The caveats without those that only say again what a finding says. They live as long as both arguments. */
vs_strings vs_caveats_beyond_findings(struct vs_arena *arena, const struct vs_snapshot *snapshot);

/* The worse it is, the lower. */
int vs_finding_rank(const struct vs_finding *finding);
/* How many threads and tasks it names. */
size_t vs_finding_size(const struct vs_finding *finding);

#define VS_FINDING_BIT(kind) (1U << (kind))
/* Whether the findings mean exit status 4: one is proven, or of a kind whose VS_FINDING_BIT is in `fail_on`. */
bool vs_findings_fail(const struct vs_snapshot *snapshot, unsigned fail_on);

/* Appends to a heap vector the threads that a deadlock or dead-owner finding would rest on, were they `unmoved`. */
typedef VS_VEC(struct vs_thread *) vs_thread_list;
void vs_threads_to_recheck(const struct vs_snapshot *snapshot, vs_thread_list *threads);
/* The same for those of them whose finding would then be proven, or rests on a suspect: both need an age. */
void vs_list_provable(const struct vs_snapshot *snapshot, vs_thread_list *threads);
