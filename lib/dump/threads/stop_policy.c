/*
 * A stop that meets a thread inside a large transfer ends it with a short count, and nothing shows which call a running
 * thread is in. So it is sampled where that is possible, and else stopped only once it has been seen to do nothing but
 * compute. Every kind of transfer leaves one of three traces:
 *
 *   bytes in /proc/PID/io   read, write, sendfile
 *   sleeps                  send, sendmsg, MSG_WAITALL and splice on a socket, which are cut only where they would wait
 *   system time             getrandom, and any call that has not returned yet
 *
 * The more of these its past holds, the longer it must run without any.
 */
#include "stop_policy.h"

/* Stretches of the thread's own CPU time. */
#define AFTER_CLEAN_PAST (20 * VS_MS) /* system time shows in steps of 10 ms */
#define AFTER_PAST_TRANSFERS (100 * VS_MS)
#define AFTER_SEEN_TRANSFER VS_SECOND
#define LONGEST_WATCH (400 * VS_MS)
#define SYSTEM_TIME_STEP (10 * VS_MS)

/* The system time that loading a large program takes, which its page faults tell from a small one. */
#define START_TIME_PER_FAULT (8 * VS_US)
#define LONGEST_START (20 * VS_MS)

#define WAIT_FOR_SLEEP (100 * VS_MS) /* of a thread that will not be stopped */

enum {
    START_BYTES = 16 << 10, /* what loading a program takes */
    START_SLEEPS = 2,
    NS_PER_BYTE = 1000,    /* a megabyte for each second of computing is next to nothing, */
    NEGLIGIBLE_PART = 100, /* and so is one part in this many of system time */
    MISSED_STEPS = 3       /* of system time, at its past rate, which show that the rate has changed */
};

static bool has_past_transfers(const struct vs_run_history *history)
{
    const struct vs_run_stats *life = &history->last;
    return life->bytes == VS_UNKNOWN || life->bytes > START_BYTES + life->run_ns / NS_PER_BYTE ||
           (history->sleeps_matter && life->sleeps - life->stops > START_SLEEPS + life->run_ns / VS_SECOND);
}

static int64_t quiet_needed(const struct vs_run_history *history)
{
    int64_t needed = history->seen_transferring    ? AFTER_SEEN_TRANSFER
                     : has_past_transfers(history) ? AFTER_PAST_TRANSFERS
                                                   : AFTER_CLEAN_PAST;
    int64_t run = history->last.run_ns, in_calls = vs_time_in_calls(&(struct vs_run_stats){0}, &history->last);
    in_calls -= VS_MIN(history->last.faults * START_TIME_PER_FAULT, LONGEST_START);
    if (in_calls <= run / NEGLIGIBLE_PART)
        return needed;
    return VS_MAX(needed, MISSED_STEPS * SYSTEM_TIME_STEP * VS_MAX(run / in_calls, 1));
}

static enum vs_next_read without_sample(const struct vs_capture_facts *facts)
{
    const struct vs_run_history *history = facts->history;
    if (!history->looks)
        return VS_NEXT_NONE;
    int64_t run = history->last.run_ns, needed = quiet_needed(history);
    int64_t quiet = run - history->quiet_since.run_ns, watched = run - history->first.run_ns;
    if (quiet >= needed)
        return VS_NEXT_STOP;
    if (facts->waited < facts->patience) {
        bool in_reach = watched + needed - quiet <= LONGEST_WATCH;
        return in_reach || facts->waited < WAIT_FOR_SLEEP ? VS_NEXT_ASLEEP : VS_NEXT_NONE;
    }
    /* It got too little CPU meanwhile to show anything, so its whole life must speak for it. */
    bool always_computed = needed == AFTER_CLEAN_PAST && quiet == watched && run >= needed;
    return facts->patience && always_computed ? VS_NEXT_STOP : VS_NEXT_NONE;
}

enum vs_next_read vs_capture_policy(const struct vs_capture_facts *facts)
{
    if (facts->stop == VS_STOP_ALL) /* its stop comes later, with all the others */
        return VS_NEXT_NONE;
    if (facts->asleep && facts->can_iterate)
        return VS_NEXT_ITERATE;
    if (facts->asleep)
        return facts->stop == VS_STOP_IF_NEEDED && facts->call_restarts ? VS_NEXT_STOP : VS_NEXT_NONE;
    if (facts->can_sample)
        return VS_NEXT_SAMPLE;
    return facts->stop == VS_STOP_NEVER ? VS_NEXT_NONE : without_sample(facts);
}
