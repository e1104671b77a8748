/* Threads that no lock holds up: they are stopped, frozen, stuck in the kernel or spinning. */
#include "verdict.h"

#include <signal.h>
#include <string.h>

/* Stored fingerprints were made from these keys. They are never shown, and must stay when the wording changes. */
#define KEY_SIGNAL "stopped by a signal"
#define KEY_DEBUGGER "stopped by a debugger"
#define KEY_FROZEN "frozen"
#define KEY_NO_FUNCTION "code without a name"

static bool is_frozen(const struct vs_thread *thread)
{
    return thread->wait && thread->wait->kind == VS_WAIT_FROZEN;
}

/* Each kind has a key that is equal for the threads of one finding, and NULL for those that it does not concern. */
static const char *stopped_key(struct vs_verdict *verdict, const struct vs_node *node)
{
    if (is_frozen(node->thread))
        return vs_arena_format(verdict->scratch, "%d frozen", node->process->pid);
    if (node->thread->state == 'T' || node->thread->state == 't')
        return vs_arena_format(verdict->scratch, "%d %c", node->process->pid, node->thread->state);
    return NULL;
}

static void describe_stopped(struct vs_verdict *verdict, const struct vs_finding_threads *involved,
                             struct vs_finding *finding)
{
    const struct vs_node *node = &verdict->nodes.items[involved->culprits.items[0]];
    const struct vs_thread *thread = node->thread;
    const char *how = "stopped by a signal", *key = KEY_SIGNAL;
    finding->evidence = "it is in state T, as after SIGSTOP or Ctrl-Z";
    finding->advice = VS_SENTENCE(verdict, "let it go on: kill -CONT %d", node->process->pid);
    if (is_frozen(thread)) {
        how = "frozen";
        key = KEY_FROZEN;
        finding->evidence = VS_SENTENCE(verdict, "its cgroup %s is frozen", thread->wait->object ?: "(unknown)");
        finding->advice = "thaw it: docker unpause, systemctl thaw, or 0 into cgroup.freeze";
    } else if (thread->state == 't') {
        how = "stopped by a debugger";
        key = KEY_DEBUGGER;
        finding->evidence = "it is in state t, where only its tracer can let it go on";
        finding->advice = thread->tracer
                              ? VS_SENTENCE(verdict, "continue or detach in its tracer, PID %d", thread->tracer)
                              : "continue or detach in its tracer";
    } else if (node->process->terminal_signal) {
        bool reads = node->process->terminal_signal == SIGTTIN;
        how = reads ? "stopped by SIGTTIN" : "stopped by SIGTTOU";
        finding->evidence = VS_SENTENCE(verdict, "its job is in the background, and tried to %s its terminal",
                                        reads ? "read from" : "write to or set up");
        finding->advice = "type fg in the shell that started it; resumed in the background, it would stop again";
    }
    size_t waiting = involved->victims.count;
    finding->summary =
        VS_SENTENCE(verdict, "%s is %s%s%s", vs_describe_process(verdict, involved->culprits.items[0]), how,
                    waiting ? ", and holds up " : "", waiting ? vs_describe_threads(verdict, waiting) : "");
    finding->fingerprint =
        vs_fingerprint(verdict, finding->kind, vs_hash_text(vs_hash_text(0, key), node->process->name));
}

/* Fingerprints are made from this key too, so its form must stay. */
static const char *uninterruptible_key(struct vs_verdict *verdict, const struct vs_node *node)
{
    const struct vs_thread *thread = node->thread;
    if (thread->state != 'D' || is_frozen(thread))
        return NULL;
    const struct vs_wait_mount *mount = thread->wait ? thread->wait->mount : NULL;
    return vs_arena_format(verdict->scratch, "%s %s %s", thread->syscall.name ?: "", thread->wchan ?: "",
                           mount && mount->point ? mount->point : "");
}

/* Kernel functions that tell how a thread sleeps. The innermost that is listed decides. */
static const struct sleep_site {
    const char *part_of_name;
    const char *sigkill; /* NULL if it depends on more than the frames show */
    const char *advice;
} sleep_sites[] = {
    {"killable", "will probably", NULL},
    {"wait_for_vfork_done", "will probably", NULL},
    {"kernel_clone", "will probably", NULL},
    {"request_wait_answer", NULL, NULL},
    {"percpu_rwsem_wait", NULL, "see whether the file system was left frozen: fsfreeze --unfreeze"},
    {"jbd2_log_wait_commit", "will probably not", "look at the disk under it: dmesg, iostat -x 1"},
    {"wait_transaction_locked", "will probably not", "look at the disk under it: dmesg, iostat -x 1"},
    {"__wait_on_buffer", "will probably not", "look at the disk under it: dmesg, iostat -x 1"},
    {"submit_bio_wait", "will probably not", "look at the disk under it: dmesg, iostat -x 1"},
    {"rq_qos_wait", "will probably not", "look at the disk under it: dmesg, iostat -x 1"},
    {"blk_mq_get_tag", "will probably not", "look at the disk under it: dmesg, iostat -x 1"},
    {"wb_wait_for_completion", "will probably not", NULL},
};

static struct sleep_site site_of(const char *function)
{
    for (size_t i = 0; function && i < VS_COUNT(sleep_sites); i++)
        if (strstr(function, sleep_sites[i].part_of_name))
            return sleep_sites[i];
    return (struct sleep_site){0};
}

/* Only the innermost frames count: further out, a function may have called one that sleeps in another way. */
static struct sleep_site find_sleep_site(const struct vs_thread *thread)
{
    enum {
        REACH = 2
    };
    struct sleep_site site = site_of(thread->wchan);
    for (size_t i = 0; !site.part_of_name && i < VS_MIN(thread->kernel_frames.count, (size_t)REACH); i++) {
        site = site_of(thread->kernel_frames.items[i].location->function);
        if (i && vs_same_text(site.part_of_name, "kernel_clone"))
            return (struct sleep_site){0};
    }
    return site;
}

static const char *describe_call(struct vs_verdict *verdict, const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    const char *call = thread->syscall.name ?: thread->wchan ?: "the kernel";
    if (thread->syscall.name && wait && wait->kind == VS_WAIT_FILE && wait->object)
        call = vs_arena_format(verdict->scratch, "%s(\"%s\")", call, wait->object);
    if (wait && wait->mount && wait->mount->type)
        call = vs_arena_format(verdict->scratch, "%s, on %s mount %s", call, wait->mount->type,
                               vs_wait_mount_name(wait->mount) ?: "");
    return call;
}

static const char *uninterruptible_advice(struct vs_verdict *verdict, const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    if (wait && wait->mount && wait->mount->server)
        return VS_SENTENCE(verdict, "look at the FUSE server, PID %d; ending it fails the call", wait->mount->server);
    if (wait && wait->mount && vs_wait_mount_has_host(wait->mount))
        return VS_SENTENCE(verdict, "see whether the server of %s answers", wait->mount->source);
    if (wait && wait->owners.count)
        return VS_SENTENCE(verdict, "look at PID %d, which it waits for", wait->owners.items[0].pid);
    return find_sleep_site(thread).advice ?: "see who else is stuck (vstack --all --state D), and read dmesg";
}

static const char *describe_longest_sleep(struct vs_verdict *verdict, const struct vs_thread *oldest, size_t count)
{
    if (oldest->last_ran_ms < 0)
        return "";
    bool is_lower_bound = oldest->last_ran_is_lower_bound;
    struct vs_phrase age = vs_phrase_bounded_age(oldest->last_ran_ms, is_lower_bound);
    if (count > 1 && is_lower_bound)
        return VS_SENTENCE(verdict, " (one for %s)", age.text);
    return VS_SENTENCE(verdict, " for %s%s", count > 1 ? "up to " : "", age.text);
}

static void describe_uninterruptible(struct vs_verdict *verdict, const struct vs_finding_threads *involved,
                                     struct vs_finding *finding)
{
    uint32_t oldest = involved->culprits.items[0];
    VS_EACH (node, &involved->culprits)
        if (verdict->nodes.items[*node].thread->last_ran_ms > verdict->nodes.items[oldest].thread->last_ran_ms)
            oldest = *node;
    const struct vs_thread *thread = verdict->nodes.items[oldest].thread;
    finding->age_ms = VS_MAX(thread->last_ran_ms, VS_UNKNOWN);
    const char *sigkill = find_sleep_site(thread).sigkill;
    size_t count = involved->culprits.count;
    finding->summary = VS_SENTENCE(verdict, "%s uninterruptible%s in %s%s%s%s%s",
                                   count == 1 ? vs_describe_who(verdict, oldest) : vs_describe_threads(verdict, count),
                                   describe_longest_sleep(verdict, thread, count), describe_call(verdict, thread),
                                   vs_describe_behind(verdict, involved), sigkill ? "; SIGKILL " : "", sigkill ?: "",
                                   sigkill ? " end it" : "");
    finding->evidence =
        VS_SENTENCE(verdict, "state D, asleep in %s; the wait may yet end", thread->wchan ?: "the kernel");
    finding->advice = uninterruptible_advice(verdict, thread);
    finding->fingerprint = vs_fingerprint(verdict, finding->kind,
                                          vs_hash_text(0, uninterruptible_key(verdict, &verdict->nodes.items[oldest])));
}

static const char *spin_key(struct vs_verdict *verdict, const struct vs_node *node)
{
    if (!node->thread->spinning)
        return NULL;
    return vs_arena_format(verdict->scratch, "%d %s", node->process->pid, node->thread->hottest ?: "");
}

static void describe_spin(struct vs_verdict *verdict, const struct vs_finding_threads *involved,
                          struct vs_finding *finding)
{
    uint32_t first = involved->culprits.items[0];
    const struct vs_node *node = &verdict->nodes.items[first];
    const char *function = node->thread->hottest;
    size_t count = involved->culprits.count;
    finding->summary = VS_SENTENCE(verdict, "%s spinning in %s%s",
                                   count == 1 ? vs_describe_who(verdict, first) : vs_describe_threads(verdict, count),
                                   function ?: "code without a name", vs_describe_behind(verdict, involved));
    finding->evidence = "busy, and in the same loop at every look; a long computation looks alike";
    finding->advice =
        VS_SENTENCE(verdict, "watch for longer; if it stays there, restart %s", vs_describe_process(verdict, first));
    finding->age_ms = VS_UNKNOWN;
    finding->fingerprint = vs_fingerprint(
        verdict, finding->kind,
        vs_hash_text(vs_hash_text(0, node->thread->hottest_key ?: KEY_NO_FUNCTION), node->process->name));
}

static const struct stall {
    enum vs_finding_kind kind;
    const char *(*key)(struct vs_verdict *verdict, const struct vs_node *node);
    void (*describe)(struct vs_verdict *verdict, const struct vs_finding_threads *involved, struct vs_finding *finding);
} stalls[] = {
    {VS_FINDING_STOPPED, stopped_key, describe_stopped},
    {VS_FINDING_UNINTERRUPTIBLE, uninterruptible_key, describe_uninterruptible},
    {VS_FINDING_SPIN, spin_key, describe_spin},
};

static void find(struct vs_verdict *verdict, const struct stall *stall)
{
    vs_finding_groups groups = {0};
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0};
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const char *key = verdict->nodes.items[node].thread ? stall->key(verdict, &verdict->nodes.items[node]) : NULL;
        if (key)
            vs_finding_groups_join(verdict, &groups, &keys, key, node);
    }
    vs_finding_groups_add_victims(verdict, &groups);
    VS_EACH (involved, &groups) {
        struct vs_finding finding = {.kind = stall->kind, .age_ms = vs_verdict_age(verdict, &involved->culprits)};
        stall->describe(verdict, involved, &finding);
        vs_verdict_report(verdict, involved, finding);
    }
}

void vs_find_stalls(struct vs_verdict *verdict)
{
    for (size_t i = 0; i < VS_COUNT(stalls); i++)
        find(verdict, &stalls[i]);
}
