/* The order in which the evidence for the verdict is gathered. */
#include "waits.h"

#include "vstack/analyze/verdict.h"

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
static void drop_uninvolved(struct vs_snapshot *snapshot, const vs_pids *tentative)
{
    vs_analyze(snapshot, 0);
    size_t kept = 0;
    VS_EACH (process, &snapshot->processes)
        if (!vs_find_pid(tentative, (*process)->pid) || is_involved(snapshot, (*process)->pid))
            snapshot->processes.items[kept++] = *process;
    snapshot->processes.count = kept;
    snapshot->findings.count = snapshot->caveats.count = 0;
}

void vs_engine_trace_waits(struct vs_engine *engine)
{
    struct vs_wait_decoder *decoder = vs_wait_decoder_new(engine->arena, engine->watchdog, engine->symbolizer, false);
    vs_wait_decoder_expect(decoder, engine->handles.count);
    VS_EACH (handle, &engine->handles)
        vs_decode_process_waits(decoder, *handle);
    vs_pids tentative = {0};
    vs_follow_owners(engine, decoder, &tentative);
    vs_wait_decoder_free(decoder);
    vs_prove_waits(engine, vs_wait_decode);
    if (tentative.count)
        drop_uninvolved(engine->snapshot, &tentative);
    free(tentative.items);
}
