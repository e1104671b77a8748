/* The order in which the evidence for the verdict is gathered. */
#include "waits.h"

#include "vstack/analyze/verdict.h"
#include "vstack/wait/queues.h"

#include <stdlib.h>

static bool lists_process(const vs_ids *ids, pid_t pid)
{
    VS_EACH (id, ids)
        if (id->pid == pid)
            return true;
    return false;
}

static bool is_involved(const struct vs_snapshot *snapshot, pid_t pid)
{
    VS_EACH (finding, &snapshot->findings)
        if (lists_process(&finding->threads, pid) || lists_process(&finding->victims, pid) ||
            (finding->suspects.count && finding->suspects.items->id.pid == pid))
            return true;
    return false;
}

/* The other end of an idle pipe is no part of the dump that was asked for. */
static void drop_uninvolved(struct vs_snapshot *snapshot, vs_tentatives *tentatives)
{
    vs_analyze(snapshot, 0);
    VS_EACH (process, &snapshot->processes)
        if (vs_find_tentative(tentatives, (*process)->pid) && is_involved(snapshot, (*process)->pid))
            vs_keep_outsider(tentatives, (*process)->pid);
    size_t kept = 0;
    VS_EACH (process, &snapshot->processes)
        if (!vs_find_tentative(tentatives, (*process)->pid))
            snapshot->processes.items[kept++] = *process;
    snapshot->processes.count = kept;
    snapshot->findings.count = snapshot->caveats.count = 0;
}

static void examine_queues(const struct vs_engine *engine, struct vs_wait_decoder *decoder)
{
    VS_VEC(struct vs_decoded_process) processes = {0};
    VS_EACH (handle, &engine->handles)
        VS_PUSH(&processes, (struct vs_decoded_process){(*handle)->process, (*handle)->space});
    vs_examine_queues(decoder, processes.items, processes.count);
    free(processes.items);
}

void vs_engine_trace_waits(struct vs_engine *engine)
{
    struct vs_wait_decoder *decoder = vs_wait_decoder_new(engine->arena, engine->watchdog, engine->symbolizer, false);
    vs_wait_decoder_expect(decoder, engine->handles.count);
    vs_wait_decoder_allow_near_owners(decoder, engine->handles.count == 1);
    VS_EACH (handle, &engine->handles)
        vs_decode_process_waits(decoder, *handle);
    vs_tentatives tentatives = {0};
    vs_follow_owners(engine, decoder, &tentatives);
    examine_queues(engine, decoder);
    vs_wait_report_refusals(decoder, &engine->snapshot->notices);
    vs_wait_decoder_free(decoder);
    vs_prove_waits(engine, vs_wait_decode);
    vs_age_timed_waits(engine);
    if (tentatives.count)
        drop_uninvolved(engine->snapshot, &tentatives);
    free(tentatives.items);
}
