/* Only names and stacks are kept. The waits of a process end with it, and the episodes tell of those that mattered. */
#include "last_seen.h"

#include "dump/threads/listing.h"

#include <stdlib.h>

struct copier {
    struct vs_arena *arena;
    struct vs_index originals; /* of the locations, which frames share */
    VS_VEC(const struct vs_location *) locations;
};

static void free_copier(struct copier *copier)
{
    vs_index_free(&copier->originals);
    free(copier->locations.items);
}

static const vs_strings *copy_names(struct vs_arena *arena, const vs_strings *names)
{
    vs_strings *copy = VS_NEW(arena, vs_strings);
    VS_EACH (name, names)
        VS_APPEND(arena, copy, vs_arena_strdup(arena, *name));
    return copy;
}

static const struct vs_location *copy_location(struct copier *copier, const struct vs_location *original)
{
    size_t number = vs_index_pointer(&copier->originals, original);
    if (number < copier->locations.count)
        return copier->locations.items[number];
    struct vs_location *copy = vs_arena_copy(copier->arena, original, 1, sizeof *copy);
    VS_PUSH(&copier->locations, copy);
    copy->function = vs_arena_strdup(copier->arena, original->function);
    copy->module = vs_arena_strdup(copier->arena, original->module);
    copy->file = vs_arena_strdup(copier->arena, original->file);
    copy->plt_target = vs_arena_strdup(copier->arena, original->plt_target);
    copy->fingerprint_name = vs_arena_strdup(copier->arena, original->fingerprint_name);
    copy->folded_with = original->folded_with ? copy_names(copier->arena, original->folded_with) : NULL;
    copy->inner = original->inner ? copy_location(copier, original->inner) : NULL;
    return copy;
}

static struct vs_frames copy_frames(struct copier *copier, struct vs_frames frames)
{
    if (!frames.count)
        return (struct vs_frames){0};
    frames.items = vs_arena_copy(copier->arena, frames.items, frames.count, sizeof *frames.items);
    VS_EACH (frame, &frames) {
        frame->location = copy_location(copier, frame->location);
        frame->regs = NULL;
    }
    return frames;
}

static struct vs_thread copy_thread(struct copier *copier, const struct vs_thread *original)
{
    struct vs_thread copy = vs_thread_blank(original->tid);
    copy.name = vs_arena_strdup(copier->arena, original->name);
    copy.runtime_name = vs_arena_strdup(copier->arena, original->runtime_name);
    copy.internal = original->internal;
    copy.capture = original->capture;
    copy.syscall = original->syscall;
    copy.syscall.name = vs_arena_strdup(copier->arena, original->syscall.name);
    copy.frames = copy_frames(copier, original->frames);
    copy.kernel_frames = copy_frames(copier, original->kernel_frames);
    copy.end = original->end;
    copy.complete = original->complete;
    copy.stop_reason = vs_arena_strdup(copier->arena, original->stop_reason);
    copy.exited = true;
    copy.note = copy.frames.count ? "it exited during the watch; this is the last stack that was seen"
                                  : "it exited during the watch";
    return copy;
}

/* Without its threads. */
static struct vs_process *copy_process(struct vs_arena *arena, const struct vs_process *original)
{
    struct vs_process *copy = vs_process_new(arena, original->pid);
    copy->ppid = original->ppid;
    copy->name = vs_arena_strdup(arena, original->name);
    copy->thread_count = original->thread_count;
    copy->narrowed = original->narrowed;
    VS_EACH (word, &original->cmdline)
        VS_APPEND(arena, &copy->cmdline, vs_arena_strdup(arena, *word));
    VS_EACH (module, &original->modules)
        VS_APPEND(arena, &copy->modules,
                  (struct vs_module_info){vs_arena_strdup(arena, module->path),
                                          vs_arena_strdup(arena, module->build_id), module->deleted});
    return copy;
}

static int compare_tids(const void *left, const void *right)
{
    const struct vs_thread *a = left, *b = right;
    return VS_COMPARE(a->tid, b->tid);
}

static struct vs_thread *find_thread(const struct vs_process *process, pid_t tid)
{
    struct vs_thread key = {.tid = tid};
    size_t count = process->threads.count;
    return count ? bsearch(&key, process->threads.items, count, sizeof key, compare_tids) : NULL;
}

static struct vs_process *find(struct vs_last_seen *seen, pid_t pid)
{
    size_t number = vs_index_find(&seen->pids, &pid, sizeof pid);
    return number == SIZE_MAX ? NULL : &seen->processes.items[number].process;
}

static bool has_stacks(const struct vs_process *process)
{
    VS_EACH (thread, &process->threads)
        if (thread->frames.count)
            return true;
    return false;
}

/* A thread that now runs, or is on its way out, keeps the stack that it had. */
static void take(struct vs_process *kept, const struct vs_process *process)
{
    struct vs_process earlier = *kept;
    *kept = *process;
    kept->threads = (__typeof__(kept->threads)){0};
    VS_EACH (thread, &process->threads) {
        const struct vs_thread *had = thread->frames.count ? NULL : find_thread(&earlier, thread->tid);
        VS_PUSH(&kept->threads, *(had ?: thread));
    }
    free(earlier.threads.items);
}

static void sample_running(struct vs_engine *engine, struct vs_process_handle *handle, struct vs_process *kept)
{
    VS_VEC(struct vs_thread) samples = {0};
    VS_EACH (thread, &kept->threads)
        if (thread->state == 'R' && !thread->frames.count)
            VS_PUSH(&samples, vs_thread_blank(thread->tid));
    if (samples.count)
        vs_engine_look_in_series(engine, handle, samples.items, samples.count,
                                 &(struct vs_look_series){.stop = VS_STOP_NEVER}, engine->arena);
    VS_EACH (sample, &samples) {
        struct vs_thread *thread = find_thread(kept, sample->tid);
        if (thread && sample->frames.count)
            *thread = *sample;
    }
    free(samples.items);
}

void vs_last_seen_begin(struct vs_last_seen *seen, struct vs_engine *engine)
{
    VS_EACH (handle, &engine->handles) {
        const struct vs_process *process = (*handle)->process;
        if (process->outsider || !(*handle)->space || find(seen, process->pid))
            continue;
        struct vs_seen_process it = {.start_ticks = (*handle)->start_ticks};
        take(&it.process, process);
        sample_running(engine, *handle, &it.process);
        vs_index_bytes(&seen->pids, &process->pid, sizeof(pid_t));
        VS_PUSH(&seen->processes, it);
    }
    vs_symbolizer_name(engine->symbolizer);
}

void vs_last_seen_update(struct vs_last_seen *seen, const struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes) {
        struct vs_process *kept = find(seen, (*process)->pid);
        if (kept && !(*process)->outsider && has_stacks(*process))
            take(kept, *process);
    }
}

struct vs_thread *vs_last_seen_lacking(struct vs_last_seen *seen, struct vs_id id)
{
    const struct vs_process *kept = find(seen, id.pid);
    struct vs_thread *thread = kept ? find_thread(kept, id.tid) : NULL;
    return thread && !thread->frames.count ? thread : NULL;
}

void vs_last_seen_detach(struct vs_last_seen *seen)
{
    VS_CLEANUP(free_copier) struct copier copier = {.arena = vs_arena_new()};
    VS_EACH (it, &seen->processes) {
        __typeof__(it->process.threads) threads = it->process.threads;
        VS_EACH (thread, &threads)
            *thread = copy_thread(&copier, thread);
        it->process = *copy_process(copier.arena, &it->process);
        it->process.threads = threads;
    }
    if (seen->arena)
        vs_arena_free(seen->arena);
    seen->arena = copier.arena;
}

/* A zombie has, unless other threads outlive its main one. */
static bool has_exited(struct vs_watchdog *watchdog, struct vs_seen_process *it)
{
    VS_STEP(step, watchdog, "opening process %d", it->process.pid);
    if (step.banned)
        return false;
    struct vs_process_handle handle = {&it->process, .start_ticks = it->start_ticks};
    VS_AUTOCLOSE int tasks = vs_process_handle_open_tasks(&handle);
    if (tasks < 0)
        return vs_means_gone(-tasks);
    struct vs_stat leader;
    return vs_stat_read(tasks, it->process.pid, &leader) && leader.exiting && leader.threads <= 1;
}

static void add_to_snapshot(struct copier *copier, struct vs_snapshot *snapshot, const struct vs_process *original)
{
    struct vs_process *copy = copy_process(copier->arena, original);
    VS_EACH (thread, &original->threads)
        VS_APPEND(copier->arena, &copy->threads, copy_thread(copier, thread));
    VS_PUBLISH();
    VS_APPEND(copier->arena, &snapshot->processes, copy);
}

static void deselect(struct vs_selection *selection, const struct vs_index *pids)
{
    size_t kept = 0;
    VS_EACH (selected, &selection->processes)
        if (vs_index_has(pids, &selected->pid, sizeof(pid_t)))
            free(selected->tids.items);
        else
            selection->processes.items[kept++] = *selected;
    selection->processes.count = kept;
}

bool vs_last_seen_add_exited(struct vs_last_seen *seen, struct vs_engine *engine, struct vs_selection *selection)
{
    VS_CLEANUP(free_copier) struct copier copier = {.arena = engine->arena};
    VS_CLEANUP(vs_index_free) struct vs_index exited = {0};
    pid_t pid = 0;
    VS_EACH (it, &seen->processes) {
        if (!has_exited(engine->watchdog, it))
            continue;
        pid = it->process.pid;
        vs_index_bytes(&exited, &pid, sizeof pid);
        add_to_snapshot(&copier, engine->snapshot, &it->process);
    }
    if (!exited.count)
        return false;
    deselect(selection, &exited);
    VS_AUTOFREE char *who = exited.count == 1 ? vs_format("process %d", pid) : vs_format("%zu processes", exited.count);
    VS_AUTOFREE char *message = vs_format("%s exited during the watch; the stacks are the last that were seen", who);
    vs_notice_add(engine->arena, &engine->snapshot->notices, message, NULL);
    return true;
}
