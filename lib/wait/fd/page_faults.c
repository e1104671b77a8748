/* A page fault that a userfaultfd has passed on to a program. It may come in a system call or outside any. */
#include "descriptors.h"

/* Nothing shows whose memory such a descriptor serves, only how many faults wait at it. */
static const vs_ids *find_pagers(struct vs_wait_decoder *decoder)
{
    bool fresh;
    vs_ids *pagers = VS_CACHED(decoder, VS_CACHE_PAGERS, vs_ids, &fresh, 0);
    if (!fresh)
        return pagers;
    const vs_holders *holders = vs_holders_of(decoder, "anon_inode:[userfaultfd]");
    VS_STEP(step, decoder->watchdog, "looking for the userfaultfd of a page fault");
    VS_EACH (holder, holders)
        if (!step.banned && vs_fdinfo_number(*holder, "total") > 0)
            vs_owners_add(decoder, pagers, (struct vs_id){holder->task.pid, 0});
    return pagers;
}

struct vs_wait *vs_page_fault_wait(const struct vs_waiter *waiter)
{
    if (!vs_same_text(waiter->thread->wchan, "handle_userfault"))
        return NULL;
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_PAGE_FAULT);
    wait->detail = "userfaultfd";
    vs_wait_share_owners(wait, find_pagers(waiter->decoder));
    wait->doubt = "Linux does not show which userfaultfd serves a page";
    return wait;
}
