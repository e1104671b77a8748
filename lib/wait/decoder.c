/* From a thread to the decoder of its system call. */
#include "decoder.h"

#include <stdlib.h>
#include <string.h>

struct vs_wait_decoder *vs_wait_decoder_new(struct vs_arena *arena, struct vs_watchdog *watchdog,
                                            struct vs_symbolizer *symbolizer, bool for_proof)
{
    struct vs_wait_decoder *decoder = vs_calloc(1, sizeof *decoder);
    *decoder = (struct vs_wait_decoder){arena, vs_arena_new(), watchdog, symbolizer, for_proof, .diag = -1};
    return decoder;
}

void vs_wait_decoder_free(struct vs_wait_decoder *decoder)
{
    for (size_t i = 0; i < VS_CACHE_KINDS; i++)
        vs_index_free(&decoder->caches[i].index);
    vs_close_at(&decoder->diag);
    vs_arena_free(decoder->scratch);
    free(decoder);
}

void vs_wait_decoder_expect(struct vs_wait_decoder *decoder, size_t processes)
{
    decoder->expected_processes = processes;
}

void vs_wait_decoder_allow_near_owners(struct vs_wait_decoder *decoder, bool allow)
{
    decoder->allows_near_owners = allow;
}

void vs_wait_report_refusals(const struct vs_wait_decoder *decoder, vs_notices *notices)
{
    if (decoder->refused.owners)
        vs_notice_add(decoder->arena, notices,
                      "cannot tell who is at the other end of a wait: other users' processes cannot be looked into",
                      "run vstack as root to follow it");
    if (decoder->refused.network)
        vs_notice_add(decoder->arena, notices,
                      "cannot read addresses and listen queues in another network namespace: that takes CAP_SYS_ADMIN",
                      "run vstack as root on the host");
}

static const struct vs_call *find_call(struct vs_wait_decoder *decoder, const char *name)
{
    bool fresh;
    const struct vs_call **call = vs_cached(decoder, VS_CACHE_CALL, name, strlen(name), sizeof(void *), &fresh);
    if (fresh)
        *call = vs_call_named(name);
    return *call;
}

static struct vs_wait *decode_call(const struct vs_waiter *waiter)
{
    const struct vs_syscall *syscall = &waiter->thread->syscall;
    if (waiter->live && waiter->thread->state == 'R')
        return NULL;
    const struct vs_call *call = find_call(waiter->decoder, syscall->name);
    if (!call)
        return waiter->thread->state == 'S' || waiter->thread->state == 'D' ? vs_wait_new(waiter, VS_WAIT_OTHER) : NULL;
    if (!call->decode || !waiter->arch)
        return vs_wait_in_call(waiter, call);
    VS_STEP(step, waiter->decoder->watchdog, "decoding the waits of %d in %s", waiter->process->pid, syscall->name);
    return step.banned ? vs_wait_in_call(waiter, call) : call->decode(waiter, call);
}

void vs_wait_decode(struct vs_wait_decoder *decoder, const struct vs_process *process, struct vs_address_space *space,
                    struct vs_thread *thread)
{
    struct vs_waiter waiter = vs_waiter_of(decoder, process, space, thread);
    if (thread->exited || process->kernel)
        return;
    decoder->scan_start = process->ppid > 1 ? process->ppid : process->pid;
    if (waiter.arch && vs_same_text(thread->syscall.name, "restart_syscall"))
        thread->syscall.name = vs_restarted_call(&waiter) ?: thread->syscall.name;
    struct vs_wait *wait = waiter.live ? vs_frozen_wait(&waiter) ?: vs_page_fault_wait(&waiter) : NULL;
    if (!wait && thread->syscall.name && (wait = decode_call(&waiter)))
        wait = vs_app_lock_wait(&waiter, wait) ?: wait;
    const char *doubt = wait && wait->owners.count && !wait->doubt ? vs_other_wakeup(&waiter, wait) : NULL;
    if (doubt) {
        wait = vs_arena_copy(decoder->arena, wait, 1, sizeof *wait);
        wait->doubt = doubt;
    }
    VS_PUBLISH();
    thread->wait = wait;
}
