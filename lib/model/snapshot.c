/* Making snapshots and their parts, and simple questions about them. */
#include "vstack/model/snapshot.h"

#include <string.h>
#include <sys/utsname.h>

#define TIME_FORMAT "%Y-%m-%dT%H:%M:%SZ"

const char *const vs_method_names[] = {"registers", "cfi", "frame-pointer", "scan", "signal", NULL};
const char *const vs_capture_names[] = {"none", "no-stop", "ptrace", "core", NULL};
const char *const vs_activity_names[] = {"unknown", "still", "waking", "busy", NULL};
const char *const vs_ownership_names[] = {"unknown", "unrecorded", "known", "exited", "inherited", NULL};
const char *const vs_language_names[] = {"native", "python", "go", "java", "javascript", NULL};
const char *const vs_task_kind_names[] = {"goroutine", "asyncio", NULL};
const char *const vs_acceptor_sign_names[] = {"none",         "main-thread", "serves", "calls-epoll",
                                              "calls-accept", "waits",       NULL};
const char *const vs_task_nouns[] = {"goroutine", "asyncio task", NULL};

int vs_name_index(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (vs_same_text(names[i], name))
            return i;
    return -1;
}

struct vs_snapshot *vs_snapshot_new(struct vs_arena *arena)
{
    struct vs_snapshot *snapshot = VS_NEW(arena, struct vs_snapshot);
    snapshot->arena = arena;
    return snapshot;
}

const char *vs_time_text(struct vs_arena *arena, time_t instant)
{
    struct tm parts;
    char text[40];
    if (!gmtime_r(&instant, &parts) || !strftime(text, sizeof text, TIME_FORMAT, &parts))
        return NULL;
    return vs_arena_strdup(arena, text);
}

bool vs_time_parse(const char *text, int64_t *seconds)
{
    struct tm parts = {0};
    if (!text || !strptime(text, TIME_FORMAT, &parts))
        return false;
    *seconds = timegm(&parts);
    return true;
}

void vs_stamp(struct vs_arena *arena, const char **time_text, struct vs_host *host)
{
    *time_text = vs_time_text(arena, time(NULL));
    struct utsname system;
    if (uname(&system) != 0)
        return;
    host->name = vs_arena_strdup(arena, system.nodename);
    host->kernel = vs_arena_strdup(arena, system.release);
    host->arch = vs_arena_strdup(arena, system.machine);
}

struct vs_process *vs_process_new(struct vs_arena *arena, pid_t pid)
{
    struct vs_process *process = VS_NEW(arena, struct vs_process);
    process->pid = pid;
    process->ppid = VS_UNKNOWN;
    process->memory = (struct vs_memory_use){VS_UNKNOWN, VS_UNKNOWN, VS_UNKNOWN, VS_UNKNOWN, VS_UNKNOWN, VS_UNKNOWN};
    return process;
}

struct vs_thread vs_thread_blank(pid_t tid)
{
    return (struct vs_thread){.tid = tid, .pause_us = VS_UNKNOWN, .last_ran_ms = VS_UNKNOWN};
}

void vs_notice_append(struct vs_arena *arena, vs_notices *notices, const char *message, const char *hint)
{
    struct vs_notice notice = {vs_arena_strdup(arena, message), .hint = vs_arena_strdup(arena, hint)};
    VS_APPEND(arena, notices, notice);
}

void vs_notice_add(struct vs_arena *arena, vs_notices *notices, const char *message, const char *hint)
{
    VS_EACH (notice, notices)
        if (strcmp(notice->message, message) == 0)
            return;
    vs_notice_append(arena, notices, message, hint);
}

void vs_notice_add_error(struct vs_arena *arena, vs_notices *notices, struct vs_error *error)
{
    vs_notice_add(arena, notices, error->message, error->hint);
    vs_error_free(error);
}

void vs_notice_add_unreadable(struct vs_arena *arena, vs_notices *notices, const char *file, struct vs_error *error)
{
    VS_AUTOFREE char *message = vs_format("cannot read %s: %s", file, error->message);
    size_t known = notices->count;
    vs_notice_add(arena, notices, message, error->hint);
    if (notices->count > known)
        notices->items[known].reason = vs_arena_strdup(arena, error->message);
    vs_error_free(error);
}

bool vs_location_is_native(const struct vs_location *location)
{
    return location->language == VS_LANGUAGE_NATIVE || location->language == VS_LANGUAGE_GO;
}

bool vs_thread_is_dead(const struct vs_thread *thread)
{
    return thread->exited || thread->state == 'Z' || thread->state == 'X';
}

bool vs_thread_is_stopped(const struct vs_thread *thread)
{
    return thread->state == 'T' || thread->state == 't';
}

bool vs_thread_lacks_stack(const struct vs_process *process, const struct vs_thread *thread)
{
    return !thread->frames.count && !process->kernel && !thread->kernel_only && !vs_thread_is_dead(thread);
}

void vs_suspects_add(struct vs_arena *arena, vs_suspects *suspects, struct vs_id id, const char *why)
{
    VS_EACH (suspect, suspects)
        if (memcmp(&suspect->id, &id, sizeof id) == 0)
            return;
    if (suspects->count < VS_MAX_SUSPECTS)
        VS_APPEND(arena, suspects, (struct vs_suspect){.id = id, .why = why});
}

bool vs_wait_is_for_input(const struct vs_wait *wait)
{
    return vs_wait_kinds[wait->kind].is_stream && !wait->writes;
}

bool vs_wait_object_says_kind(const struct vs_wait *wait)
{
    const char *kind = vs_wait_kinds[wait->kind].name;
    return wait->object && vs_starts_with(wait->object, kind) && vs_starts_with(wait->object + strlen(kind), ":[");
}

bool vs_wait_is_ownerless_lock(const struct vs_wait *wait)
{
    return wait->key && !wait->owners.count && wait->kind != VS_WAIT_CONDVAR;
}

bool vs_wait_can_pile_up(const struct vs_wait *wait)
{
    return vs_wait_kinds[wait->kind].can_pile_up || (wait->kind == VS_WAIT_SEMAPHORE && wait->owners.count);
}

bool vs_wait_owner_is_gone(const struct vs_wait *wait)
{
    return wait->ownership == VS_OWNERSHIP_EXITED || wait->ownership == VS_OWNERSHIP_INHERITED;
}

bool vs_wait_mount_has_host(const struct vs_wait_mount *mount)
{
    return mount->source && strchr(mount->source, ':');
}

const char *vs_wait_mount_name(const struct vs_wait_mount *mount)
{
    return vs_wait_mount_has_host(mount) ? mount->source : mount->point;
}

const char *vs_finding_certainty(const struct vs_finding *finding)
{
    return finding->proven ? "proven" : "suspected";
}

const char *vs_arg_content(const struct vs_arg *arg)
{
    const char *rest = arg->value;
    while (rest && vs_starts_with(rest + (*rest == '@'), "0x")) {
        rest = strchr(rest, ' ');
        rest = rest ? rest + 1 : NULL;
    }
    return rest;
}

static bool drop_args(const struct vs_frames *frames)
{
    bool had = false;
    VS_EACH (frame, frames) {
        had |= frame->args != NULL;
        frame->args = NULL;
    }
    return had;
}

bool vs_snapshot_drop_args(struct vs_snapshot *snapshot)
{
    bool had = false;
    VS_EACH (process, &snapshot->processes) {
        VS_EACH (thread, &(*process)->threads)
            had |= drop_args(&thread->frames);
        VS_EACH (task, &(*process)->tasks)
            had |= drop_args(&task->frames);
    }
    return had;
}
