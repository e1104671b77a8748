/* A saved dump, back into a snapshot. Only IDs are required; whatever else is missing is unknown. */
#include "frame_reader.h"
#include "network.h"
#include "vstack/model/owner_sets.h"
#include "vstack/model/signals.h"

#include <stdlib.h>

/* Linux has no more IDs than this. The limit also bounds the memory that a small file can ask for. */
enum {
    MAX_TASKS = 4 << 20
};

/* A wait that lists only some of its owners. The whole list may come later in the file. */
struct cut_wait {
    struct vs_wait *wait;
    size_t owner_set;
};

struct state {
    struct vs_snapshot *snapshot; /* of the document itself */
    struct vs_fleet *fleet;       /* its dumps come into being as they are first spoken of */
    size_t dumps_listed;
    struct vs_process *process;
    struct vs_frame_reader user, kernel;
    VS_VEC(vs_ids) owner_sets;
    VS_VEC(struct cut_wait) cut_waits;
    size_t processes, threads, tasks;
};

static pid_t get_id(struct vs_json_reader *reader, json_t *object, const char *key)
{
    return (pid_t)vs_get_int(reader, object, key, INT32_MAX, 0);
}

static pid_t require_id(struct vs_json_reader *reader, json_t *object, const char *key)
{
    int64_t id = vs_get_int(reader, object, key, INT32_MAX, VS_UNKNOWN);
    if (id == VS_UNKNOWN)
        vs_read_fail(reader, "\"%s\" is missing", key);
    return (pid_t)id;
}

static int64_t get_known(struct vs_json_reader *reader, json_t *object, const char *key)
{
    return vs_get_int(reader, object, key, INT64_MAX, VS_UNKNOWN);
}

static void count_task(struct vs_json_reader *reader, size_t *count, const char *what)
{
    if (++*count > MAX_TASKS)
        vs_read_fail(reader, "it lists more than %d %s", MAX_TASKS, what);
}

static struct vs_fleet_dump *dump_number(struct vs_json_reader *reader, struct state *state, size_t number)
{
    struct vs_fleet *fleet = state->fleet;
    while (fleet->dumps.count <= number)
        VS_APPEND(reader->arena, &fleet->dumps, (struct vs_fleet_dump){.snapshot = vs_snapshot_new(reader->arena)});
    return &fleet->dumps.items[number];
}

/* Where a process, a finding or an episode belongs. */
static struct vs_snapshot *snapshot_of(struct vs_json_reader *reader, struct state *state, json_t *tree)
{
    int64_t number = vs_get_int(reader, tree, "dump", VS_MAX_DUMPS - 1, VS_UNKNOWN);
    return number == VS_UNKNOWN ? state->snapshot : dump_number(reader, state, (size_t)number)->snapshot;
}

static struct vs_id get_thread_id(struct vs_json_reader *reader, json_t *object)
{
    return (struct vs_id){require_id(reader, object, "pid"), get_id(reader, object, "tid")};
}

static int64_t get_task_id(struct vs_json_reader *reader, json_t *object)
{
    return vs_get_int(reader, object, "task", INT64_MAX, 0);
}

static vs_suspects get_suspects(struct vs_json_reader *reader, json_t *tree)
{
    vs_suspects suspects = {0};
    json_t *list = vs_get(reader, tree, "suspects", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(list) && i < VS_MAX_SUSPECTS; i++) {
        json_t *item = json_array_get(list, i);
        struct vs_suspect suspect = {.id = get_thread_id(reader, item), .task = get_task_id(reader, item)};
        suspect.why = vs_get_text(reader, item, "why") ?: "";
        VS_APPEND(reader->arena, &suspects, suspect);
    }
    return suspects;
}

static struct vs_syscall get_syscall(struct vs_json_reader *reader, json_t *tree)
{
    struct vs_syscall syscall = {.name = vs_get_text(reader, tree, "name")};
    json_t *args = vs_get(reader, tree, "args", JSON_ARRAY);
    for (size_t i = 0; i < VS_COUNT(syscall.args); i++)
        syscall.args[i] = vs_get_hex(reader, json_array_get(args, i), NULL);
    return syscall;
}

static struct vs_wait_mount *get_mount(struct vs_json_reader *reader, json_t *tree)
{
    if (!tree)
        return NULL;
    struct vs_wait_mount *mount = VS_NEW(reader->arena, struct vs_wait_mount);
    mount->point = vs_get_text(reader, tree, "point");
    mount->type = vs_get_text(reader, tree, "type");
    mount->source = vs_get_text(reader, tree, "source");
    mount->server = get_id(reader, tree, "server");
    return mount;
}

static void get_owners(struct vs_json_reader *reader, struct state *state, json_t *tree, struct vs_wait *wait)
{
    json_t *owners = vs_get(reader, tree, "owners", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(owners); i++)
        VS_APPEND(reader->arena, &wait->owners, get_thread_id(reader, json_array_get(owners, i)));
    size_t count = (size_t)get_id(reader, tree, "owner_count");
    wait->owners_missing = count - VS_MIN(count, wait->owners.count);
    int64_t set = get_known(reader, tree, "owner_set");
    if (wait->owners_missing && set != VS_UNKNOWN)
        VS_APPEND(reader->arena, &state->cut_waits, (struct cut_wait){wait, (size_t)set});
    int implied = wait->owners.count ? VS_OWNERSHIP_KNOWN : VS_OWNERSHIP_UNKNOWN;
    wait->ownership = vs_get_name(reader, tree, "ownership", vs_ownership_names, implied);
    if (wait->ownership == VS_OWNERSHIP_KNOWN || wait->owners_missing)
        wait->ownership = implied;
}

/* A set that is absent or of another size, as in a file that was edited, leaves the owners missing. */
static void restore_owners(const struct state *state)
{
    VS_EACH (cut, &state->cut_waits) {
        struct vs_wait *wait = cut->wait;
        if (cut->owner_set >= state->owner_sets.count ||
            state->owner_sets.items[cut->owner_set].count != vs_wait_owner_count(wait))
            continue;
        wait->owners = state->owner_sets.items[cut->owner_set];
        wait->owners_missing = 0;
        wait->ownership = VS_OWNERSHIP_KNOWN;
    }
}

static struct vs_wait *get_wait(struct vs_json_reader *reader, struct state *state, json_t *tree)
{
    if (!tree)
        return NULL;
    struct vs_wait *wait = VS_NEW(reader->arena, struct vs_wait);
    wait->kind = vs_get_name(reader, tree, "kind", vs_wait_kind_names().items, VS_WAIT_OTHER);
    wait->object = vs_get_text(reader, tree, "object");
    wait->detail = vs_get_text(reader, tree, "detail");
    /* Version 1 has no fields for these three. */
    wait->unnamed = vs_wait_kinds[wait->kind].in_memory && wait->object && vs_starts_with(wait->object, "0x");
    wait->writes = vs_same_text(wait->detail, VS_WAIT_TO_WRITE);
    wait->refused = vs_same_text(wait->detail, VS_WAIT_REFUSED);
    wait->key = vs_get_text(reader, tree, "key");
    wait->timed = vs_get_bool(reader, tree, "timed");
    wait->retries = vs_get_bool(reader, tree, "retries");
    wait->of_runtime = vs_get_bool(reader, tree, "of_runtime");
    get_owners(reader, state, tree, wait);
    wait->needs_all = vs_same_text(vs_get_text(reader, tree, "owners_needed"), "all");
    wait->siblings_only = vs_get_bool(reader, tree, "siblings_only");
    wait->abandoned = vs_get_text(reader, tree, "abandoned");
    wait->suspects = get_suspects(reader, tree);
    wait->idle = vs_get_bool(reader, tree, "idle");
    wait->gone_tid = get_id(reader, tree, "gone_tid");
    wait->doubt = vs_get_text(reader, tree, "doubt");
    wait->advice = vs_get_text(reader, tree, "advice");
    wait->mount = get_mount(reader, vs_get(reader, tree, "mount", JSON_OBJECT));
    json_t *polled = vs_get(reader, tree, "polled", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(polled); i++) {
        json_t *item = json_array_get(polled, i);
        struct vs_polled one = {get_id(reader, item, "fd"), vs_get_text(reader, item, "object")};
        VS_APPEND(reader->arena, &wait->polled, one);
    }
    wait->polled_total = get_id(reader, tree, "polled_total");
    vs_get_upstreams(reader, tree, wait);
    return wait;
}

static char get_state(struct vs_json_reader *reader, json_t *tree)
{
    const char *state = json_string_value(vs_get(reader, tree, "state", JSON_STRING));
    if (state && (state[0] <= ' ' || state[0] > 'z' || state[1]))
        vs_read_fail(reader, "\"state\" is not one letter");
    return state ? state[0] : '\0';
}

static void get_activity(struct vs_json_reader *reader, json_t *tree, struct vs_thread *thread)
{
    thread->activity = vs_get_name(reader, tree, "activity", vs_activity_names, VS_ACTIVITY_UNKNOWN);
    json_t *cpu = vs_get(reader, tree, "cpu", JSON_OBJECT);
    thread->user_cpu = vs_get_real(reader, cpu, "user");
    thread->system_cpu = vs_get_real(reader, cpu, "system");
    thread->hottest = vs_get_text(reader, tree, "hottest");
    thread->spinning = vs_get_bool(reader, tree, "spinning");
}

static void read_thread(struct vs_json_reader *reader, void *context)
{
    static const struct vs_json_list lists[] = {{"frames", vs_read_frame, offsetof(struct state, user)},
                                                {"kernel_frames", vs_read_frame, offsetof(struct state, kernel)},
                                                {0}};
    struct state *state = context;
    count_task(reader, &state->threads, "threads");
    json_auto_t *tree = vs_read_object(reader, lists, state);
    struct vs_thread thread = vs_thread_blank(require_id(reader, tree, "tid"));
    thread.name = vs_get_text(reader, tree, "name");
    thread.runtime_name = vs_get_text(reader, tree, "runtime_name");
    thread.internal = vs_get_bool(reader, tree, "internal");
    thread.state = get_state(reader, tree);
    thread.capture = vs_get_name(reader, tree, "capture", vs_capture_names, VS_CAPTURE_NONE);
    thread.pause_us = get_known(reader, tree, "pause_us");
    thread.stops = vs_get_int(reader, tree, "stops", INT32_MAX, VS_UNKNOWN);
    thread.note = vs_get_text(reader, tree, "note");
    thread.last_ran_ms = get_known(reader, tree, "last_ran_ms");
    thread.last_ran_is_lower_bound = vs_get_bool(reader, tree, "last_ran_is_lower_bound");
    thread.waited_ms = vs_get_int(reader, tree, "waited_ms", INT64_MAX, 0);
    thread.unmoved = vs_get_bool(reader, tree, "unmoved");
    thread.exited = vs_get_bool(reader, tree, "exited");
    thread.kernel_only = vs_get_bool(reader, tree, "kernel_only");
    thread.pthread = vs_get_hex(reader, tree, "pthread");
    thread.tracer = get_id(reader, tree, "tracer");
    get_activity(reader, tree, &thread);
    thread.syscall = get_syscall(reader, vs_get(reader, tree, "syscall", JSON_OBJECT));
    thread.wchan = vs_get_text(reader, tree, "wchan");
    thread.wait = get_wait(reader, state, vs_get(reader, tree, "wait", JSON_OBJECT));
    thread.frames = vs_take_frames(reader->arena, &state->user);
    thread.complete = vs_get_bool(reader, tree, "complete");
    thread.stop_reason = vs_get_text(reader, tree, "stop_reason");
    thread.end = vs_walk_end_parse(thread.stop_reason, thread.complete);
    thread.kernel_frames = vs_take_frames(reader->arena, &state->kernel);
    VS_APPEND(reader->arena, &state->process->threads, thread);
}

static void read_task(struct vs_json_reader *reader, void *context)
{
    static const struct vs_json_list lists[] = {{"frames", vs_read_frame, offsetof(struct state, user)}, {0}};
    struct state *state = context;
    count_task(reader, &state->tasks, "tasks");
    json_auto_t *tree = vs_read_object(reader, lists, state);
    json_t *creator = vs_get(reader, tree, "created_by", JSON_OBJECT);
    int kind = vs_get_name(reader, tree, "kind", vs_task_kind_names, VS_UNKNOWN);
    struct vs_task task = {.kind = kind, .frames = vs_take_frames(reader->arena, &state->user)};
    task.id = get_known(reader, tree, "id");
    task.name = vs_get_text(reader, tree, "name");
    task.tid = get_id(reader, tree, "tid");
    task.state = vs_get_text(reader, tree, "state");
    task.internal = vs_get_bool(reader, tree, "internal");
    task.wait = get_wait(reader, state, vs_get(reader, tree, "wait", JSON_OBJECT));
    task.waited_ms = vs_get_int(reader, tree, "waited_ms", INT64_MAX, 0);
    task.stop_reason = vs_get_text(reader, tree, "stop_reason");
    task.created_by = creator ? vs_get_location(reader, creator) : NULL;
    if (kind != VS_UNKNOWN)
        VS_APPEND(reader->arena, &state->process->tasks, task);
}

static void read_string_into(struct vs_json_reader *reader, vs_strings *strings)
{
    json_auto_t *value = vs_read_value(reader);
    const char *text = vs_get_text(reader, value, NULL);
    if (text)
        VS_APPEND(reader->arena, strings, text);
}

static void read_argument(struct vs_json_reader *reader, void *state)
{
    read_string_into(reader, &((struct state *)state)->process->cmdline);
}

static void read_runtime_note(struct vs_json_reader *reader, void *state)
{
    read_string_into(reader, &((struct state *)state)->process->runtime.notes);
}

static void read_caveat(struct vs_json_reader *reader, void *state)
{
    read_string_into(reader, &((struct state *)state)->snapshot->caveats);
}

static void read_module(struct vs_json_reader *reader, void *state)
{
    json_auto_t *tree = vs_read_object(reader, NULL, NULL);
    struct vs_module_info module = {vs_get_text(reader, tree, "path"), vs_get_text(reader, tree, "build_id"),
                                    vs_get_bool(reader, tree, "deleted")};
    if (module.path)
        VS_APPEND(reader->arena, &((struct state *)state)->process->modules, module);
}

static struct vs_memory_use get_memory(struct vs_json_reader *reader, json_t *tree)
{
    return (struct vs_memory_use){
        .rss = get_known(reader, tree, "rss_bytes"),
        .data = get_known(reader, tree, "data_bytes"),
        .exe = get_known(reader, tree, "exe_bytes"),
        .lib = get_known(reader, tree, "lib_bytes"),
        .stack = get_known(reader, tree, "stack_bytes"),
        .swap = get_known(reader, tree, "swap_bytes"),
    };
}

static struct vs_signal_info get_signal_info(struct vs_json_reader *reader, json_t *tree)
{
    return (struct vs_signal_info){
        .code = vs_get_text(reader, tree, "code"),
        .has_address = vs_get(reader, tree, "address", JSON_STRING),
        .address = vs_get_hex(reader, tree, "address"),
        .sender = get_id(reader, tree, "sender"),
    };
}

static struct vs_crash get_crash(struct vs_json_reader *reader, json_t *tree)
{
    json_t *caught = vs_get(reader, tree, "caught", JSON_OBJECT);
    return (struct vs_crash){
        .info = get_signal_info(reader, tree),
        .message = vs_get_text(reader, tree, "message"),
        .caught = {get_id(reader, caught, "tid"), vs_signal_named(vs_get_text(reader, caught, "signal")),
                   get_signal_info(reader, caught)},
    };
}

static void read_process(struct vs_json_reader *reader, void *context)
{
    static const struct vs_json_list lists[] = {{"threads", read_thread, 0},   {"tasks", read_task, 0},
                                                {"cmdline", read_argument, 0}, {"runtime_notes", read_runtime_note, 0},
                                                {"modules", read_module, 0},   {0}};
    struct state *state = context;
    count_task(reader, &state->processes, "processes");
    struct vs_process *process = state->process = vs_process_new(reader->arena, 0);
    json_auto_t *tree = vs_read_object(reader, lists, state);
    process->pid = require_id(reader, tree, "pid");
    process->ppid = (pid_t)vs_get_int(reader, tree, "ppid", INT32_MAX, VS_UNKNOWN);
    process->name = vs_get_text(reader, tree, "name");
    process->error = vs_get_text(reader, tree, "error");
    process->kernel = vs_get_bool(reader, tree, "kernel");
    process->outsider = vs_get_bool(reader, tree, "outsider");
    process->thread_count = get_id(reader, tree, "thread_count");
    process->fatal_signal = get_id(reader, tree, "fatal_signal");
    process->crash = get_crash(reader, vs_get(reader, tree, "crash", JSON_OBJECT));
    process->word_size = (uint8_t)vs_get_int(reader, tree, "word_size", sizeof(uint64_t), 0);
    json_t *runtime = vs_get(reader, tree, "runtime", JSON_OBJECT);
    process->runtime.name = vs_get_text(reader, runtime, "name");
    process->runtime.version = vs_get_text(reader, runtime, "version");
    process->terminal_signal = get_id(reader, tree, "terminal_signal");
    vs_get_listeners(reader, tree, process);
    process->memory = get_memory(reader, vs_get(reader, tree, "memory", JSON_OBJECT));
    struct vs_snapshot *snapshot = snapshot_of(reader, state, tree);
    VS_APPEND(reader->arena, &snapshot->processes, process);
}

static void read_id(struct vs_json_reader *reader, void *ids)
{
    json_auto_t *tree = vs_read_object(reader, NULL, NULL);
    VS_APPEND(reader->arena, (vs_ids *)ids, get_thread_id(reader, tree));
}

static void read_owner_set(struct vs_json_reader *reader, void *state)
{
    static const struct vs_json_list lists[] = {{"owners", read_id, 0}, {0}};
    vs_ids owners = {0};
    json_decref(vs_read_object(reader, lists, &owners));
    VS_APPEND(reader->arena, &((struct state *)state)->owner_sets, owners);
}

static void read_involved(struct vs_json_reader *reader, vs_ids *threads, vs_task_ids *tasks)
{
    json_auto_t *tree = vs_read_object(reader, NULL, NULL);
    struct vs_id id = get_thread_id(reader, tree);
    int64_t task = get_task_id(reader, tree);
    if (task)
        VS_APPEND(reader->arena, tasks, (struct vs_task_id){id.pid, task});
    else
        VS_APPEND(reader->arena, threads, id);
}

static void read_culprit(struct vs_json_reader *reader, void *context)
{
    struct vs_finding *finding = context;
    read_involved(reader, &finding->threads, &finding->tasks);
}

static void read_victim(struct vs_json_reader *reader, void *context)
{
    struct vs_finding *finding = context;
    read_involved(reader, &finding->victims, &finding->task_victims);
}

static void read_finding(struct vs_json_reader *reader, void *context)
{
    static const struct vs_json_list lists[] = {{"threads", read_culprit, 0}, {"victims", read_victim, 0}, {0}};
    struct vs_finding *finding = &(struct vs_finding){0};
    json_auto_t *tree = vs_read_object(reader, lists, finding);
    int kind = vs_get_name(reader, tree, "kind", vs_finding_kind_names().items, VS_UNKNOWN);
    finding->proven = vs_same_text(vs_get_text(reader, tree, "certainty"), "proven");
    finding->summary = vs_get_text(reader, tree, "summary") ?: "";
    finding->age_ms = get_known(reader, tree, "age_ms");
    finding->fingerprint = vs_get_text(reader, tree, "fingerprint");
    finding->evidence = vs_get_text(reader, tree, "evidence");
    finding->advice = vs_get_text(reader, tree, "advice");
    finding->suspects = get_suspects(reader, tree);
    if (kind == VS_UNKNOWN)
        return;
    finding->kind = kind;
    struct vs_snapshot *snapshot = snapshot_of(reader, context, tree);
    VS_APPEND(reader->arena, &snapshot->findings, *finding);
}

static void read_episode(struct vs_json_reader *reader, void *context)
{
    static const struct vs_json_list lists[] = {{"threads", read_culprit, 0}, {"victims", read_victim, 0}, {0}};
    struct vs_finding who = {0};
    json_auto_t *tree = vs_read_object(reader, lists, &who);
    struct vs_episode episode = {
        .threads = who.threads, .victims = who.victims, .tasks = who.tasks, .task_victims = who.task_victims};
    int kind = vs_get_name(reader, tree, "kind", vs_finding_kind_names().items, VS_UNKNOWN);
    episode.start_ms = vs_get_int(reader, tree, "start_ms", INT64_MAX, 0);
    episode.duration_ms = vs_get_int(reader, tree, "duration_ms", INT64_MAX, 0);
    episode.summary = vs_get_text(reader, tree, "summary") ?: "";
    episode.fingerprint = vs_get_text(reader, tree, "fingerprint");
    episode.function = vs_get_text(reader, tree, "function");
    if (kind == VS_UNKNOWN)
        return;
    episode.kind = kind;
    struct vs_snapshot *snapshot = snapshot_of(reader, context, tree);
    VS_APPEND(reader->arena, &snapshot->episodes, episode);
}

static void get_head(struct vs_json_reader *reader, json_t *tree, struct vs_snapshot *snapshot)
{
    vs_get_stamp(reader, tree, &snapshot->time, &snapshot->host);
    vs_get_notices(reader, tree, &snapshot->notices);
    snapshot->partial = vs_get_bool(reader, tree, "partial");
    snapshot->inconclusive = vs_get_bool(reader, tree, "inconclusive");
    snapshot->min_age_ms = vs_get_int(reader, tree, "min_age_ms", INT64_MAX, 0);
    snapshot->episode_count = (size_t)vs_get_int(reader, tree, "episode_count", INT32_MAX, 0);
    snapshot->watched_ms = vs_get_int(reader, tree, "watched_ms", INT64_MAX, 0);
}

static void count_episodes(struct vs_snapshot *snapshot)
{
    snapshot->episode_count = VS_MAX(snapshot->episode_count, snapshot->episodes.count);
    snapshot->watched_ms = snapshot->watched_ms ?: snapshot->episodes.count > 0;
}

static void read_listed_dump(struct vs_json_reader *reader, void *context)
{
    static const struct vs_json_list lists[] = {{"caveats", read_caveat, 0}, {0}};
    struct state *state = context;
    if (state->dumps_listed == VS_MAX_DUMPS)
        vs_read_fail(reader, "it lists more than %d dumps", VS_MAX_DUMPS);
    struct vs_fleet_dump *dump = dump_number(reader, state, state->dumps_listed++);
    json_auto_t *tree = vs_read_object(reader, lists, &(struct state){.snapshot = dump->snapshot});
    dump->file = vs_get_text(reader, tree, "file");
    get_head(reader, tree, dump->snapshot);
}

static void read_skipped(struct vs_json_reader *reader, void *state)
{
    json_auto_t *tree = vs_read_object(reader, NULL, NULL);
    struct vs_skipped_file skipped = {vs_get_text(reader, tree, "file") ?: "a file",
                                      vs_get_text(reader, tree, "reason") ?: "it was skipped",
                                      vs_get_text(reader, tree, "hint")};
    VS_APPEND(reader->arena, &((struct state *)state)->fleet->skipped, skipped);
}

/* What the document says of the fleet as a whole follows from its dumps, so it is not read. */
static void finish_fleet(struct vs_json_reader *reader, const struct state *state)
{
    const struct vs_snapshot *strays = state->snapshot;
    if (state->fleet->dumps.count > state->dumps_listed)
        vs_read_fail(reader, "a \"dump\" is not among its \"dumps\"");
    if (strays->processes.count || strays->findings.count || strays->episodes.count)
        vs_read_fail(reader, "it has \"dumps\", but a process, finding or episode lacks its \"dump\"");
    VS_EACH (dump, &state->fleet->dumps)
        count_episodes(dump->snapshot);
}

void vs_read_dump(struct vs_json_reader *reader, struct vs_saved *saved)
{
    static const struct vs_json_list lists[] = {{"processes", read_process, 0},    {"findings", read_finding, 0},
                                                {"episodes", read_episode, 0},     {"caveats", read_caveat, 0},
                                                {"owner_sets", read_owner_set, 0}, {"dumps", read_listed_dump, 0},
                                                {"skipped", read_skipped, 0},      {0}};
    struct state state = {vs_snapshot_new(reader->arena), vs_fleet_new(reader->arena), .kernel.kernel = true};
    json_auto_t *tree = vs_read_object(reader, lists, &state);
    if (!json_object_get(tree, "processes"))
        vs_read_fail(reader, "\"processes\" is missing");
    restore_owners(&state);
    if (state.fleet->dumps.count) {
        finish_fleet(reader, &state);
        saved->fleet = state.fleet;
    } else {
        get_head(reader, tree, state.snapshot);
        count_episodes(state.snapshot);
        saved->snapshot = state.snapshot;
    }
    if (reader->unknown_key)
        vs_notice_add_error(
            reader->arena, saved->fleet ? &saved->fleet->notices : &saved->snapshot->notices,
            vs_error_hint(vs_error_new("a \"%s\" in the file is new to this vstack, and is not shown as it was saved",
                                       reader->unknown_key),
                          "open the file with the vstack that saved it"));
    vs_frame_reader_free(&state.user);
    vs_frame_reader_free(&state.kernel);
}
