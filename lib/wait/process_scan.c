/* A pass over all processes, within a limit of time. */
#include "decoder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SCAN_ROUNDS = 4,
    KTHREADD = 2,
    TIME_SHARE = 4, /* of what is left until the deadline, for one pass */
};
#define FIRST_LOOK_CPU (250 * VS_MS)
#define CPU_PER_TARGET (250 * VS_US)

struct pass {
    struct vs_wait_decoder *decoder;
    const char *doing;
    bool (*visit)(void *context, pid_t pid);
    void *context;
    struct vs_index seen;
    int64_t last_instant, last_cpu;
    bool was_refused;
};

static int64_t cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * VS_SECOND + time.tv_nsec;
}

/* Visits those that are new, and returns why it may have missed something. Should time run out, the waiter's parent
 * and those that began after it have had their turn. */
static const char *visit_all(struct pass *pass, const vs_pids *pids)
{
    const char *gap = pids->count && pids->items[0] == 1 ? NULL : "some processes are hidden";
    pass->was_refused |= gap != NULL;
    size_t first = 0;
    while (first < pids->count && pids->items[first] < pass->decoder->scan_start)
        first++;
    for (size_t i = 0; i < pids->count; i++) {
        pid_t pid = pids->items[(first + i) % pids->count];
        size_t next = pass->seen.count;
        if (vs_index_bytes(&pass->seen, &pid, sizeof pid) != next)
            continue;
        bool late = vs_now() > pass->last_instant;
        if (late)
            vs_watchdog_omit(pass->decoder->watchdog);
        if (late || cpu_time() > pass->last_cpu)
            return "there was no time to look at every process";
        VS_STEP(step, pass->decoder->watchdog, "%s %d", pass->doing, pid);
        /* The host's init is often closed even to root. It may keep others' descriptors, but never uses them. */
        if ((step.banned || !pass->visit(pass->context, pid)) && !(pid == 1 && vs_sees_whole_host())) {
            gap = "some processes could not be looked into";
            pass->was_refused |= !step.banned;
        }
    }
    return gap;
}

/* Most processes of a host are kernel threads. A proof looks at them all the same, for the few programs that the
 * kernel starts have the same parent. */
static void pass_over_kernel_threads(struct pass *pass)
{
    struct vs_id parent = {KTHREADD, KTHREADD};
    struct vs_stat stat;
    vs_pids children = {0};
    if (!pass->decoder->for_proof && vs_read_task_stat(parent, &stat) && stat.kernel)
        vs_task_children(parent, &children);
    VS_EACH (pid, &children)
        vs_index_bytes(&pass->seen, pid, sizeof *pid);
    free(children.items);
}

struct vs_process_scan vs_process_scan(struct vs_wait_decoder *decoder, const char *doing,
                                       bool (*visit)(void *context, pid_t pid), void *context)
{
    int64_t now = vs_now(), time_left = vs_watchdog_deadline(decoder->watchdog) - now;
    int64_t cpu = FIRST_LOOK_CPU + (int64_t)decoder->expected_processes * CPU_PER_TARGET;
    struct pass pass = {decoder,
                        doing,
                        visit,
                        context,
                        .last_instant = now + time_left / TIME_SHARE,
                        .last_cpu = decoder->for_proof ? INT64_MAX : cpu_time() + cpu};
    struct vs_process_scan scan = {.done = true};
    vs_pids pids = {0};
    pass_over_kernel_threads(&pass);
    /* A process may fork and end before its turn, so a proof lists them again for the newcomers. */
    for (int round = 0; !scan.gap && round < (decoder->for_proof ? SCAN_ROUNDS : 1); round++) {
        size_t before = pass.seen.count;
        pids.count = 0;
        vs_proc_list(AT_FDCWD, "/proc", &pids);
        scan.gap = visit_all(&pass, &pids);
        if (pass.seen.count == before)
            break;
    }
    scan.needs_root = pass.was_refused && geteuid() != 0;
    if (scan.needs_root)
        scan.gap = "some processes could not be looked into without root";
    free(pids.items);
    vs_index_free(&pass.seen);
    return scan;
}
