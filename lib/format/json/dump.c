/* A dump as JSON; man/vstack-json.5 describes it, and dump_reader.c is its inverse. */
#include "dump.h"
#include "format/frame_cache.h"
#include "network.h"
#include "vstack/model/owner_sets.h"
#include "vstack/model/signals.h"

#include <stdlib.h>

struct writer {
    struct vs_json json;
    struct vs_frame_cache *frames;
    struct vs_owner_sets owner_sets;
    size_t earlier_sets; /* of the dumps before this one */
};

/* For IDs and the like, where 0 means none. */
static void put_nonzero(struct vs_json *json, const char *key, int64_t value)
{
    vs_json_known(json, key, value ? value : VS_UNKNOWN);
}

static void put_hex_if(struct vs_json *json, const char *key, uint64_t value, bool known)
{
    if (known)
        vs_json_hex(json, key, value);
    else
        vs_json_null(json, key);
}

static void put_strings(struct vs_json *json, const char *key, const vs_strings *strings, enum vs_json_layout layout)
{
    vs_json_array(json, key, layout);
    VS_EACH (text, strings)
        vs_json_string(json, NULL, *text);
    vs_json_end(json);
}

static void put_origin(struct vs_json *json, const struct vs_json_origin *origin)
{
    if (!origin)
        return;
    vs_json_string(json, "host", origin->host);
    vs_json_uint(json, "dump", origin->dump);
}

static void open_id(struct vs_json *json, struct vs_id id, int64_t task, const struct vs_json_origin *origin)
{
    vs_json_object(json, NULL, VS_JSON_FLAT);
    put_origin(json, origin);
    vs_json_int(json, "pid", id.pid);
    put_nonzero(json, "tid", id.tid);
    if (task)
        vs_json_int(json, "task", task);
}

static void put_ids_and_tasks(struct vs_json *json, const char *key, const vs_ids *ids, const vs_task_ids *tasks,
                              const struct vs_json_origin *origin)
{
    vs_json_array(json, key, VS_JSON_FLAT);
    VS_EACH (id, ids) {
        open_id(json, *id, 0, origin);
        vs_json_end(json);
    }
    VS_EACH (id, tasks) {
        open_id(json, (struct vs_id){.pid = id->pid}, id->task, origin);
        vs_json_end(json);
    }
    vs_json_end(json);
}

static void put_ids(struct vs_json *json, const char *key, const vs_ids *ids)
{
    put_ids_and_tasks(json, key, ids, &(vs_task_ids){0}, NULL);
}

static void put_suspects(struct vs_json *json, const vs_suspects *suspects, const struct vs_json_origin *origin)
{
    vs_json_array(json, "suspects", VS_JSON_FLAT);
    VS_EACH (suspect, suspects) {
        open_id(json, suspect->id, suspect->task, origin);
        vs_json_string(json, "why", suspect->why);
        vs_json_end(json);
    }
    vs_json_end(json);
}

static void put_args(struct vs_json *json, const struct vs_args *args)
{
    vs_json_array(json, "args", VS_JSON_FLAT);
    VS_EACH (arg, args) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_string(json, "name", arg->name);
        vs_json_string(json, "type", arg->type);
        vs_json_string(json, "value", arg->value);
        vs_json_end(json);
    }
    vs_json_end(json);
}

enum {
    FOLDED_LISTED = 8
};

static void render_frame(struct vs_out *out, const struct vs_frame *frame, bool kernel)
{
    const struct vs_location *location = frame->location;
    struct vs_json json = {.out = out};
    vs_json_object(&json, NULL, VS_JSON_FLAT);
    if (!kernel)
        put_hex_if(&json, "pc", frame->pc, frame->pc || !location->language);
    vs_json_string(&json, "function", location->function);
    vs_json_string(&json, "module", location->module);
    put_hex_if(&json, "offset", location->offset, kernel || location->module);
    if (!kernel) {
        vs_json_string(&json, "file", location->file);
        put_nonzero(&json, "line", location->line);
        /* Scripts take the frames that are not inlined for the machine's stack, where Python's have no place. */
        vs_json_bool(&json, "inlined", !vs_location_is_physical(location) || location->language == VS_LANGUAGE_PYTHON);
        if (location->tail_call)
            vs_json_bool(&json, "tail_call", true);
        if (location->folded_with) {
            vs_strings first = *location->folded_with;
            first.count = VS_MIN(first.count, (size_t)FOLDED_LISTED);
            put_strings(&json, "folded_with", &first, VS_JSON_FLAT);
        }
        vs_json_string(&json, "method", vs_method_names[frame->method]);
        vs_json_string(&json, "language", location->language ? vs_language_names[location->language] : NULL);
        if (frame->internal)
            vs_json_bool(&json, "internal", true);
        if (frame->args)
            put_args(&json, frame->args);
    }
    vs_json_end(&json);
    out->size--; /* the newline that ends a document */
}

/* Values seldom repeat, so the text of such a frame is not kept. */
static void put_unique_frame(struct vs_json *json, const struct vs_frame *frame)
{
    VS_CLEANUP(vs_out_discard) struct vs_out text = VS_OUT_MEMORY;
    render_frame(&text, frame, false);
    vs_json_raw(json, NULL, text.bytes, text.size);
}

static void put_frames(struct writer *writer, const char *key, const struct vs_frames *frames, bool kernel)
{
    vs_json_array(&writer->json, key, VS_JSON_LINES);
    VS_EACH (frame, frames) {
        if (frame->args) {
            put_unique_frame(&writer->json, frame);
            continue;
        }
        struct vs_out *text = vs_frame_cache_at(&writer->frames, frame, kernel);
        if (!text->size)
            render_frame(text, frame, kernel);
        vs_json_raw(&writer->json, NULL, text->bytes, text->size);
    }
    vs_json_end(&writer->json);
}

/* Opens an object on one line and returns true, or writes null. */
static bool open_if(struct vs_json *json, const char *key, bool present)
{
    if (present)
        vs_json_object(json, key, VS_JSON_FLAT);
    else
        vs_json_null(json, key);
    return present;
}

static void put_syscall(struct vs_json *json, const struct vs_syscall *syscall)
{
    if (!open_if(json, "syscall", syscall->name))
        return;
    vs_json_string(json, "name", syscall->name);
    vs_json_array(json, "args", VS_JSON_FLAT);
    for (size_t i = 0; i < VS_COUNT(syscall->args); i++)
        vs_json_hex(json, NULL, syscall->args[i]);
    vs_json_end(json);
    vs_json_end(json);
}

static void put_mount(struct vs_json *json, const struct vs_wait_mount *mount)
{
    if (!open_if(json, "mount", mount))
        return;
    vs_json_string(json, "point", mount->point);
    vs_json_string(json, "type", mount->type);
    vs_json_string(json, "source", mount->source);
    put_nonzero(json, "server", mount->server);
    vs_json_end(json);
}

static void put_owners(struct writer *writer, const struct vs_wait *wait)
{
    vs_ids listed = vs_wait_listed_owners(wait);
    put_ids(&writer->json, "owners", &listed);
    vs_json_int(&writer->json, "owner_count", (int64_t)vs_wait_owner_count(wait));
    if (vs_wait_has_many_owners(wait))
        vs_json_int(&writer->json, "owner_set",
                    (int64_t)(writer->earlier_sets + vs_owner_set_number(&writer->owner_sets, &wait->owners)));
    else
        vs_json_null(&writer->json, "owner_set");
}

void vs_json_finish_owner_sets(struct vs_json *json, vs_json_owner_sets *sets)
{
    vs_json_array(json, "owner_sets", VS_JSON_LINES);
    VS_EACH (set, sets) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        put_origin(json, set->origin);
        put_ids(json, "owners", &set->owners);
        vs_json_end(json);
    }
    vs_json_end(json);
    free(sets->items);
}

static void put_wait(struct writer *writer, const struct vs_wait *wait)
{
    struct vs_json *json = &writer->json;
    if (!open_if(json, "wait", wait))
        return;
    vs_json_string(json, "kind", vs_wait_kinds[wait->kind].name);
    vs_json_string(json, "object", wait->object);
    vs_json_string(json, "detail", wait->detail);
    vs_json_string(json, "key", wait->key);
    vs_json_bool(json, "timed", wait->timed);
    vs_json_bool(json, "retries", wait->retries);
    vs_json_bool(json, "of_runtime", wait->of_runtime);
    vs_json_string(json, "ownership", vs_ownership_names[wait->ownership]);
    put_owners(writer, wait);
    vs_json_string(json, "owners_needed", wait->needs_all ? "all" : "any");
    vs_json_bool(json, "siblings_only", wait->siblings_only);
    vs_json_string(json, "abandoned", wait->abandoned);
    put_suspects(json, &wait->suspects, NULL);
    vs_json_bool(json, "idle", wait->idle);
    put_nonzero(json, "gone_tid", wait->gone_tid);
    vs_json_string(json, "doubt", wait->doubt);
    vs_json_string(json, "advice", wait->advice);
    put_mount(json, wait->mount);
    vs_json_array(json, "polled", VS_JSON_FLAT);
    VS_EACH (polled, &wait->polled) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_int(json, "fd", polled->fd);
        vs_json_string(json, "object", polled->object);
        vs_json_end(json);
    }
    vs_json_end(json);
    vs_json_int(json, "polled_total", wait->polled_total);
    vs_json_upstreams(json, wait);
    vs_json_end(json);
}

static void put_activity(struct vs_json *json, const struct vs_thread *thread)
{
    bool watched = thread->activity != VS_ACTIVITY_UNKNOWN;
    vs_json_string(json, "activity", watched ? vs_activity_names[thread->activity] : NULL);
    if (open_if(json, "cpu", watched)) {
        vs_json_real(json, "user", thread->user_cpu);
        vs_json_real(json, "system", thread->system_cpu);
        vs_json_end(json);
    }
    vs_json_string(json, "hottest", thread->hottest);
    vs_json_bool(json, "spinning", thread->spinning);
}

static void put_thread(struct writer *writer, const struct vs_thread *thread)
{
    struct vs_json *json = &writer->json;
    vs_json_object(json, NULL, VS_JSON_LINES);
    vs_json_int(json, "tid", thread->tid);
    vs_json_string(json, "name", thread->name);
    vs_json_string(json, "runtime_name", thread->runtime_name);
    vs_json_bool(json, "internal", thread->internal);
    vs_json_string(json, "state", thread->state ? (char[]){thread->state, '\0'} : NULL);
    vs_json_string(json, "capture", vs_capture_names[thread->capture]);
    vs_json_known(json, "pause_us", thread->pause_us);
    vs_json_known(json, "stops", thread->stops);
    vs_json_string(json, "note", thread->note);
    vs_json_known(json, "last_ran_ms", thread->last_ran_ms);
    vs_json_bool(json, "last_ran_is_lower_bound", thread->last_ran_is_lower_bound);
    put_nonzero(json, "waited_ms", thread->waited_ms);
    vs_json_bool(json, "unmoved", thread->unmoved);
    vs_json_bool(json, "exited", thread->exited);
    vs_json_bool(json, "kernel_only", thread->kernel_only);
    put_hex_if(json, "pthread", thread->pthread, thread->pthread);
    put_nonzero(json, "tracer", thread->tracer);
    put_activity(json, thread);
    put_syscall(json, &thread->syscall);
    vs_json_string(json, "wchan", thread->wchan);
    put_wait(writer, thread->wait);
    put_frames(writer, "frames", &thread->frames, false);
    vs_json_bool(json, "complete", thread->complete);
    vs_json_string(json, "stop_reason", thread->stop_reason);
    put_frames(writer, "kernel_frames", &thread->kernel_frames, true);
    vs_json_end(json);
}

static void free_writer(struct writer *writer)
{
    vs_owner_sets_free(&writer->owner_sets);
    vs_frame_cache_free(writer->frames);
}

struct thread_list {
    struct vs_json json; /* as it is before the first */
    const struct vs_thread *threads;
};

static void put_some_threads(struct vs_out *out, void *context, size_t first, size_t past)
{
    const struct thread_list *list = context;
    VS_CLEANUP(free_writer) struct writer writer = {.json = list->json};
    writer.json.out = out;
    writer.json.has_items = first > 0;
    for (size_t i = first; i < past; i++)
        put_thread(&writer, &list->threads[i]);
}

/* Sets of owners are numbered in the order in which they are written. */
static bool has_owner_sets(const struct vs_process *process)
{
    VS_EACH (thread, &process->threads)
        if (thread->wait && vs_wait_has_many_owners(thread->wait))
            return true;
    return false;
}

static void put_threads(struct writer *writer, const struct vs_process *process)
{
    struct vs_json *json = &writer->json;
    vs_json_array(json, "threads", VS_JSON_LINES);
    if (process->threads.count >= VS_WORTH_PARALLEL && !has_owner_sets(process)) {
        vs_out_in_parallel(json->out, process->threads.count, put_some_threads,
                           &(struct thread_list){*json, process->threads.items});
        json->has_items = true;
    } else {
        VS_EACH (thread, &process->threads)
            put_thread(writer, thread);
    }
    vs_json_end(json);
}

static void put_task(struct writer *writer, const struct vs_task *task)
{
    struct vs_json *json = &writer->json;
    vs_json_object(json, NULL, VS_JSON_LINES);
    vs_json_string(json, "kind", vs_task_kind_names[task->kind]);
    vs_json_known(json, "id", task->id);
    vs_json_string(json, "name", task->name);
    put_nonzero(json, "tid", task->tid);
    vs_json_string(json, "state", task->state);
    vs_json_bool(json, "internal", task->internal);
    put_wait(writer, task->wait);
    put_nonzero(json, "waited_ms", task->waited_ms);
    put_frames(writer, "frames", &task->frames, false);
    vs_json_string(json, "stop_reason", task->stop_reason);
    if (open_if(json, "created_by", task->created_by)) {
        vs_json_string(json, "function", task->created_by->function);
        vs_json_string(json, "file", task->created_by->file);
        put_nonzero(json, "line", task->created_by->line);
        vs_json_end(json);
    }
    vs_json_end(json);
}

static void put_runtime(struct writer *writer, const struct vs_process *process)
{
    struct vs_json *json = &writer->json;
    if (open_if(json, "runtime", process->runtime.name)) {
        vs_json_string(json, "name", process->runtime.name);
        vs_json_string(json, "version", process->runtime.version);
        vs_json_end(json);
    }
    put_strings(json, "runtime_notes", &process->runtime.notes, VS_JSON_LINES);
    vs_json_array(json, "tasks", VS_JSON_LINES);
    VS_EACH (task, &process->tasks)
        put_task(writer, task);
    vs_json_end(json);
}

static void put_memory(struct vs_json *json, const struct vs_memory_use *memory)
{
    vs_json_object(json, "memory", VS_JSON_FLAT);
    vs_json_known(json, "rss_bytes", memory->rss);
    vs_json_known(json, "data_bytes", memory->data);
    vs_json_known(json, "exe_bytes", memory->exe);
    vs_json_known(json, "lib_bytes", memory->lib);
    vs_json_known(json, "stack_bytes", memory->stack);
    vs_json_known(json, "swap_bytes", memory->swap);
    vs_json_end(json);
}

static void put_signal(struct vs_json *json, int signal, const struct vs_signal_info *info)
{
    vs_json_string(json, "signal", vs_signal_name(signal));
    vs_json_string(json, "code", info->code);
    if (info->has_address)
        vs_json_hex(json, "address", info->address);
    else
        vs_json_null(json, "address");
    put_nonzero(json, "sender", info->sender);
}

static void put_caught(struct vs_json *json, const struct vs_caught_signal *caught)
{
    if (!caught->tid) {
        vs_json_null(json, "caught");
        return;
    }
    vs_json_object(json, "caught", VS_JSON_FLAT);
    put_signal(json, caught->signal, &caught->info);
    put_nonzero(json, "tid", caught->tid);
    vs_json_end(json);
}

static void put_crash(struct vs_json *json, const struct vs_process *process)
{
    if (!process->fatal_signal) {
        vs_json_null(json, "crash");
        return;
    }
    vs_json_object(json, "crash", VS_JSON_FLAT);
    put_signal(json, process->fatal_signal, &process->crash.info);
    vs_json_string(json, "message", process->crash.message);
    put_caught(json, &process->crash.caught);
    vs_json_end(json);
}

static void put_process(struct writer *writer, const struct vs_process *process, const struct vs_json_origin *origin)
{
    struct vs_json *json = &writer->json;
    vs_json_object(json, NULL, VS_JSON_LINES);
    put_origin(json, origin);
    vs_json_int(json, "pid", process->pid);
    vs_json_known(json, "ppid", process->ppid);
    vs_json_string(json, "name", process->name);
    put_strings(json, "cmdline", &process->cmdline, VS_JSON_FLAT);
    vs_json_string(json, "error", process->error);
    vs_json_bool(json, "kernel", process->kernel);
    vs_json_bool(json, "outsider", process->outsider);
    put_nonzero(json, "thread_count", process->thread_count);
    put_nonzero(json, "fatal_signal", process->fatal_signal);
    put_crash(json, process);
    put_nonzero(json, "word_size", process->word_size);
    put_nonzero(json, "terminal_signal", process->terminal_signal);
    put_memory(json, &process->memory);
    vs_json_listeners(json, process);
    vs_json_array(json, "modules", VS_JSON_LINES);
    VS_EACH (module, &process->modules) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_string(json, "path", module->path);
        vs_json_string(json, "build_id", module->build_id);
        vs_json_bool(json, "deleted", module->deleted);
        vs_json_end(json);
    }
    vs_json_end(json);
    put_threads(writer, process);
    put_runtime(writer, process);
    vs_json_end(json);
}

void vs_json_finding(struct vs_json *json, const struct vs_finding *finding, const struct vs_json_origin *origin)
{
    vs_json_object(json, NULL, VS_JSON_LINES);
    put_origin(json, origin);
    vs_json_string(json, "kind", vs_finding_kinds[finding->kind].name);
    vs_json_string(json, "certainty", vs_finding_certainty(finding));
    vs_json_string(json, "summary", finding->summary);
    vs_json_known(json, "age_ms", finding->age_ms);
    vs_json_string(json, "fingerprint", finding->fingerprint);
    vs_json_string(json, "evidence", finding->evidence);
    vs_json_string(json, "advice", finding->advice);
    put_ids_and_tasks(json, "threads", &finding->threads, &finding->tasks, origin);
    put_ids_and_tasks(json, "victims", &finding->victims, &finding->task_victims, origin);
    put_suspects(json, &finding->suspects, origin);
    vs_json_end(json);
}

void vs_json_episodes(struct vs_json *json, const struct vs_snapshot *snapshot, const struct vs_json_origin *origin)
{
    VS_EACH (episode, &snapshot->episodes) {
        vs_json_object(json, NULL, VS_JSON_LINES);
        put_origin(json, origin);
        vs_json_string(json, "kind", vs_finding_kinds[episode->kind].name);
        vs_json_int(json, "start_ms", episode->start_ms);
        vs_json_int(json, "duration_ms", episode->duration_ms);
        vs_json_string(json, "summary", episode->summary);
        vs_json_string(json, "fingerprint", episode->fingerprint);
        vs_json_string(json, "function", episode->function);
        put_ids_and_tasks(json, "threads", &episode->threads, &episode->tasks, origin);
        put_ids_and_tasks(json, "victims", &episode->victims, &episode->task_victims, origin);
        vs_json_end(json);
    }
}

void vs_json_processes(struct vs_json *json, const struct vs_snapshot *snapshot, const struct vs_json_origin *origin,
                       vs_json_owner_sets *sets)
{
    struct writer writer = {.json = *json, .earlier_sets = sets->count};
    VS_EACH (process, &snapshot->processes)
        put_process(&writer, *process, origin);
    VS_EACH (owners, &writer.owner_sets.lists)
        VS_PUSH(sets, (struct vs_json_owner_set){*owners, origin});
    *json = writer.json;
    free_writer(&writer);
}

void vs_json_dump_head(struct vs_json *json, const struct vs_snapshot *snapshot)
{
    vs_json_stamp(json, snapshot->time, &snapshot->host);
    vs_json_bool(json, "partial", snapshot->partial);
    vs_json_bool(json, "inconclusive", snapshot->inconclusive);
    vs_json_notices(json, &snapshot->notices);
    vs_json_int(json, "min_age_ms", snapshot->min_age_ms);
    put_strings(json, "caveats", &snapshot->caveats, VS_JSON_LINES);
    if (snapshot->watched_ms) {
        vs_json_int(json, "watched_ms", snapshot->watched_ms);
        vs_json_int(json, "episode_count", (int64_t)snapshot->episode_count);
    }
}

void vs_dump_json(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    (void)view;
    struct vs_json *json = &(struct vs_json){.out = out};
    vs_json_document(json, "vstack-dump");
    vs_json_dump_head(json, snapshot);
    vs_json_array(json, "findings", VS_JSON_LINES);
    VS_EACH (finding, &snapshot->findings)
        vs_json_finding(json, finding, NULL);
    vs_json_end(json);
    if (snapshot->watched_ms) {
        vs_json_array(json, "episodes", VS_JSON_LINES);
        vs_json_episodes(json, snapshot, NULL);
        vs_json_end(json);
    }
    vs_json_owner_sets sets = {0};
    vs_json_array(json, "processes", VS_JSON_LINES);
    vs_json_processes(json, snapshot, NULL, &sets);
    vs_json_end(json);
    vs_json_finish_owner_sets(json, &sets);
    vs_json_end(json);
}
