/* Reading many saved dumps at once. A file that fails costs only itself: a new worker keeps what the last has read. */
#include "saved.h"
#include "vstack/capture/core.h"
#include "vstack/dump/dump.h"
#include "vstack/run/supervise.h"
#include "vstack/target/target.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIME_TO_FINISH (100 * VS_MS)
#define LEAST_TIME_FOR_REST (500 * VS_MS)

enum {
    STREAMS_AT_ONCE = 8 /* however few the CPUs, so that one silent pipe does not hold up the others */
};

enum progress {
    UNSEEN,
    STREAM, /* a pipe or the like, which is still to be read */
    STREAM_BEGUN,
    READ,
    FAILED,
    CORE,
    LIVE
};

struct input {
    const char *path;
    enum progress progress;
    struct vs_saved saved;
    const char *reason, *hint; /* why it failed */
    VS_VEC(pid_t) ids;         /* of a core's threads */
    bool ids_unknown;          /* since it would have to be unpacked */
};

/* The inputs are in shared memory. */
struct reading {
    const struct vs_run_options *options;
    struct vs_arena *arena;
    struct input *inputs; /* one for each target */
    struct vs_watchdog *watchdog;
};

static void finish(const struct reading *reading, struct input *input, struct vs_error *error)
{
    if (error) {
        input->reason = vs_arena_strdup(reading->arena, error->message);
        input->hint = vs_arena_strdup(reading->arena, error->hint);
    }
    VS_PUBLISH();
    input->progress = error ? FAILED : READ;
    vs_error_free(error);
}

/* A core is opened once more, by another worker. A named pipe would lose its writer in between. */
static enum vs_core_format core_format(const char *path, int fd)
{
    uint8_t magic[VS_CORE_MAGIC_SIZE];
    if (vs_input_descriptor(path) < 0 && lseek(fd, 0, SEEK_CUR) < 0)
        return VS_CORE_NONE;
    return vs_core_format_of((struct vs_bytes){magic, vs_input_peek(fd, magic, sizeof magic)});
}

static void list_ids(const struct reading *reading, struct input *input, int fd)
{
    struct vs_core *core;
    vs_error_free(vs_core_open(&(struct vs_core_input){fd, .format = VS_CORE_PLAIN}, &core));
    if (!core)
        return;
    VS_EACH (thread, &core->threads)
        VS_APPEND(reading->arena, &input->ids, thread->tid);
    vs_core_free(core);
}

static void read_input(const struct reading *reading, struct input *input)
{
    VS_AUTOCLOSE int fd = vs_input_open(input->path);
    enum vs_core_format format = fd < 0 ? VS_CORE_NONE : core_format(input->path, fd);
    if (fd < 0) {
        finish(reading, input, vs_saved_open_failure(input->path, -fd));
    } else if (format != VS_CORE_NONE) {
        input->ids_unknown = format != VS_CORE_PLAIN || input->progress != UNSEEN;
        if (!input->ids_unknown)
            list_ids(reading, input, fd);
        input->progress = CORE;
    } else {
        vs_saved_allow_time(reading->options, reading->watchdog, fd);
        struct vs_error *error = vs_saved_read(fd, reading->arena, &input->saved);
        if (!error && input->saved.profile)
            error = vs_error_hint(vs_error_new("it is a profile or count, not a dump"),
                                  "show it by itself, or compare two with vstack diff");
        finish(reading, input, error);
    }
}

static bool must_stop(const struct reading *reading)
{
    return vs_watchdog_interrupted(reading->watchdog) || vs_watchdog_low_on_memory(reading->watchdog);
}

static bool is_stream(const char *path)
{
    struct stat status;
    int given = vs_input_descriptor(path);
    return (given >= 0 ? fstat(given, &status) : stat(path, &status)) == 0 && !S_ISREG(status.st_mode);
}

static void read_file(void *context, size_t index)
{
    const struct reading *reading = context;
    struct input *input = &reading->inputs[index];
    if (input->progress != UNSEEN || must_stop(reading))
        return;
    VS_STEP(step, reading->watchdog, "reading %s", input->path);
    if (step.banned)
        finish(reading, input, vs_error_new("%s", step.banned));
    else if (is_stream(input->path))
        input->progress = STREAM;
    else
        read_input(reading, input);
}

static void read_stream(void *context, size_t index)
{
    const struct reading *reading = context;
    struct input *input = &reading->inputs[index];
    if (input->progress != STREAM || must_stop(reading))
        return;
    input->progress = STREAM_BEGUN;
    VS_STEP(step, reading->watchdog, "reading %s", input->path);
    vs_step_may_wait(&step);
    read_input(reading, input);
}

static void work(const struct vs_job *job, struct vs_watchdog *watchdog, struct vs_result *result)
{
    (void)result;
    struct reading *reading = job->context;
    size_t count = reading->options->targets.count;
    reading->watchdog = watchdog;
    vs_parallel_for(count, vs_watchdog_threads(watchdog), read_file, reading);
    vs_parallel_for(count, STREAMS_AT_ONCE, read_stream, reading);
}

static const char *why_unread(enum vs_job_end end)
{
    return end == VS_JOB_LATE            ? "the deadline came first"
           : end == VS_JOB_INTERRUPTED   ? "vstack was interrupted first"
           : end == VS_JOB_LOW_ON_MEMORY ? "memory ran short first"
                                         : "the reading was given up";
}

static void add_input(struct vs_fleet *fleet, const struct input *input, const struct vs_index *files,
                      enum vs_job_end end)
{
    if (input->progress == READ && input->saved.fleet) {
        vs_fleet_absorb(fleet, input->saved.fleet, files);
    } else if (input->progress == READ) {
        VS_APPEND(fleet->arena, &fleet->dumps, (struct vs_fleet_dump){input->saved.snapshot, .file = input->path});
    } else {
        const char *reason = input->progress == FAILED ? input->reason : why_unread(end);
        VS_APPEND(fleet->arena, &fleet->skipped, (struct vs_skipped_file){input->path, reason, input->hint});
    }
}

static enum vs_job_end supervise_reading(struct reading *reading, struct vs_result *result)
{
    const struct vs_run_options *options = reading->options;
    struct vs_job job = {.work = work,
                         .context = reading,
                         .deadline = vs_now() + options->timeout,
                         .postponement = VS_SAVED_POSTPONEMENT,
                         .time_to_finish = TIME_TO_FINISH,
                         .debug = options->debug,
                         .result = result};
    VS_EACH (target, &options->targets)
        if (target->kind == VS_TARGET_FILE && vs_input_descriptor(target->text) >= 0)
            VS_PUSH(&job.kept, vs_input_descriptor(target->text));
    enum vs_job_end end;
    vs_supervise(&job, &end);
    free(job.kept.items);
    return end;
}

/* Returns whether it was new. */
static bool add_id(struct vs_index *ids, pid_t id)
{
    size_t known = ids->count;
    return vs_index_bytes(ids, &id, sizeof id) == known;
}

static bool may_share_ids(const struct reading *reading)
{
    const struct vs_run_options *options = reading->options;
    VS_CLEANUP(vs_index_free) struct vs_index ids = {0};
    bool distinct = true;
    size_t cores = 0, live = 0;
    for (size_t i = 0; i < options->targets.count; i++) {
        const struct input *input = &reading->inputs[i];
        const struct vs_target *target = &options->targets.items[i];
        cores += input->progress == CORE && (input->ids.count || input->ids_unknown);
        live += input->progress == LIVE;
        distinct &= !input->ids_unknown;
        VS_EACH (id, &input->ids)
            distinct &= add_id(&ids, *id);
        if (input->progress == LIVE)
            distinct &= target->kind == VS_TARGET_PID && !options->tree && add_id(&ids, target->pid);
    }
    return cores && cores + live > 1 && !distinct;
}

struct vs_result *vs_run_read_fleet(const struct vs_run_options *options, struct vs_run_options *rest,
                                    bool *ids_may_repeat)
{
    int64_t began = vs_now();
    struct vs_result *result = vs_result_new();
    const struct vs_target *targets = options->targets.items;
    size_t count = options->targets.count;
    struct reading reading = {options, result->arena,
                              .inputs = vs_arena_alloc(result->arena, count, sizeof *reading.inputs)};
    VS_CLEANUP(vs_index_free) struct vs_index files = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_file = targets[i].kind == VS_TARGET_FILE;
        reading.inputs[i] = (struct input){targets[i].text, .progress = is_file ? UNSEEN : LIVE};
        if (is_file)
            vs_index_text(&files, targets[i].text);
    }
    enum vs_job_end end = supervise_reading(&reading, result);

    result->fleet = vs_fleet_new(result->arena);
    *rest = *options;
    memset(&rest->targets, 0, sizeof rest->targets);
    for (size_t i = 0; i < count; i++)
        if (reading.inputs[i].progress == CORE || reading.inputs[i].progress == LIVE)
            VS_APPEND(result->arena, &rest->targets, targets[i]);
        else
            add_input(result->fleet, &reading.inputs[i], &files, end);
    *ids_may_repeat = may_share_ids(&reading);
    if (!options->timeout_is_default || end == VS_JOB_LATE || end == VS_JOB_INTERRUPTED)
        rest->timeout = VS_MAX(options->timeout - (vs_now() - began), VS_MIN(options->timeout, LEAST_TIME_FOR_REST));
    return result;
}
