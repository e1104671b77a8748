/* The comparison of two dumps, as JSON. */
#include "vstack/analyze/tasks.h"
#include "vstack/format/format.h"

static void put_function(struct vs_json *json, const char *key, const struct vs_thread *thread)
{
    const struct vs_frame *frame = thread ? vs_first_app_frame(thread) : NULL;
    vs_json_string(json, key, frame ? frame->location->function : NULL);
}

static void put_task_change(struct vs_json *json, const struct vs_task_change *change)
{
    const struct vs_task *task = change->example.task;
    vs_json_object(json, NULL, VS_JSON_FLAT);
    vs_json_string(json, "kind", vs_task_kind_names[task->kind]);
    vs_json_string(json, "process", change->example.process->name);
    vs_json_uint(json, "before", change->before);
    vs_json_uint(json, "after", change->after);
    vs_json_array(json, "functions", VS_JSON_FLAT);
    VS_EACH (frame, &task->frames)
        if (!frame->internal)
            vs_json_string(json, NULL, frame->location->function);
    vs_json_end(json);
    vs_json_string(json, "created_by", task->created_by ? task->created_by->function : NULL);
    vs_json_end(json);
}

void vs_dump_diff_json(struct vs_out *out, const struct vs_snapshot *before, const struct vs_snapshot *after,
                       const struct vs_view *view)
{
    (void)view;
    struct vs_arena *arena = vs_arena_new();
    struct vs_snapshot_diff diff = vs_compare_snapshots(arena, before, after);
    struct vs_json json = {.out = out};
    vs_json_document(&json, "vstack-diff");
    vs_json_string(&json, "of", "dump");
    if (diff.has_elapsed)
        vs_json_int(&json, "elapsed_s", diff.elapsed_s);
    else
        vs_json_null(&json, "elapsed_s");
    vs_json_array(&json, "threads", VS_JSON_LINES);
    VS_EACH (change, &diff.threads) {
        const struct vs_thread *thread = change->after ?: change->before;
        vs_json_object(&json, NULL, VS_JSON_FLAT);
        vs_json_int(&json, "pid", change->process->pid);
        vs_json_int(&json, "tid", thread->tid);
        vs_json_string(&json, "name", thread->name);
        vs_json_string(&json, "change", vs_move_names[change->move]);
        if (change->ran == VS_RAN_UNKNOWN)
            vs_json_null(&json, "ran");
        else
            vs_json_bool(&json, "ran", change->ran == VS_RAN_YES);
        vs_json_bool(&json, "stacks_compared", change->before && change->after && !change->blind);
        put_function(&json, "function_before", change->before);
        put_function(&json, "function_after", change->after);
        vs_json_end(&json);
    }
    vs_json_end(&json);
    vs_task_changes changes = vs_compare_tasks(arena, before, after);
    if (changes.count) {
        vs_json_array(&json, "tasks", VS_JSON_LINES);
        VS_EACH (change, &changes)
            put_task_change(&json, change);
        vs_json_end(&json);
    }
    vs_json_end(&json);
    vs_arena_free(arena);
}
