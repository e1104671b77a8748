/* Waiting to see whether listen queues move. The first looks come soon, so that a busy server's dump is not delayed. */
#include "waits.h"

#define FIRST_PAUSE (2 * VS_MS)
#define LONGEST_PAUSE (64 * VS_MS)

void vs_settle_queues(struct vs_engine *engine, struct vs_wait_decoder *decoder)
{
    for (int64_t pause = FIRST_PAUSE; vs_wait_has_undecided_queues(decoder); pause = VS_MIN(2 * pause, LONGEST_PAUSE)) {
        int64_t next = vs_now() + pause;
        if (next > engine->capture_until || !vs_engine_sleep_until(engine, next)) {
            vs_watchdog_omit(engine->watchdog);
            return;
        }
        vs_wait_look_at_queues(decoder);
    }
}
