/* Finds the file that each system call works on. */
#include "file_calls.h"

#include "descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    CLOSE_RANGE_ON_EXEC = 4
};

static const char *const calls_with_effect[] = {
    [VS_FILE_OPENS] = " open creat openat openat2 dup ",
    [VS_FILE_REPLACES] = " dup2 dup3 ",
    [VS_FILE_CONTROLS] = " fcntl fcntl64 ",
    [VS_FILE_ENTERS] = " chdir fchdir ",
    [VS_FILE_CLOSES] = " close ",
    [VS_FILE_CLOSES_RANGE] = " close_range ",
};

struct vs_file_use vs_file_use(const char *syscall)
{
    struct vs_file_use use = {.operands = vs_file_operands(syscall)};
    for (size_t effect = VS_FILE_OPENS; effect < VS_COUNT(calls_with_effect); effect++)
        if (vs_has_word(calls_with_effect[effect], syscall))
            use.effect = effect;
    return use;
}

bool vs_is_on_descriptor(const char *syscall)
{
    struct vs_file_operands operands = vs_file_operands(syscall);
    return operands.descriptor == 0 && operands.path == VS_NO_ARGUMENT;
}

/* A path stays relative if its folder is unknown. Links and ".." are left as they are. */
static char *resolve(struct vs_profiler *profiler, const struct vs_profiled_thread *thread, int folder,
                     const char *path)
{
    if (*path == '/')
        return vs_strdup(path);
    struct vs_profiled_descriptor *descriptor = vs_descriptor_hold(profiler, thread, folder, NULL);
    const char *base = vs_descriptor_known_path(descriptor);
    while (base && path[0] == '.' && (path[1] == '/' || !path[1]))
        path += 1 + strspn(path + 1, "/");
    char *whole =
        base ? vs_format("%s%s%s", base, *path && !vs_ends_with(base, "/") ? "/" : "", path) : vs_strdup(path);
    vs_descriptor_release(profiler, descriptor, NULL);
    return whole;
}

static void note_closing(struct vs_profiler *profiler, struct vs_profiled_process *process, enum vs_file_effect effect,
                         const uint64_t *args, int64_t time)
{
    if (effect == VS_FILE_CLOSES)
        vs_descriptors_close(profiler, process, (int)args[0], (int)args[0], time);
    else if (effect == VS_FILE_REPLACES)
        vs_descriptors_close(profiler, process, (int)args[1], (int)args[1], time);
    else if (effect == VS_FILE_ENTERS)
        vs_descriptors_close(profiler, process, AT_FDCWD, AT_FDCWD, time);
    else if (effect == VS_FILE_CLOSES_RANGE && !(args[2] & CLOSE_RANGE_ON_EXEC))
        vs_descriptors_close(profiler, process, (int)args[0], (int)VS_MIN((uint32_t)args[1], INT32_MAX), time);
}

void vs_file_call_begin(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const struct vs_file_use *use,
                        const uint64_t *args, int64_t time)
{
    VS_AUTOFREE char *told = thread->told_path;
    thread->told_path = NULL;
    bool has_descriptor = use->operands.descriptor != VS_NO_ARGUMENT;
    bool has_path = use->operands.path != VS_NO_ARGUMENT && args[use->operands.path];
    int fd = has_descriptor ? (int)args[use->operands.descriptor] : AT_FDCWD;
    if (has_path && told && *told)
        thread->path = resolve(profiler, thread, fd, told);
    else if (has_path && !told)
        thread->path_missed = true;
    else if (has_descriptor)
        thread->descriptor = vs_descriptor_hold(profiler, thread, fd, NULL);

    bool duplicates = use->effect == VS_FILE_CONTROLS && ((int)args[1] == F_DUPFD || (int)args[1] == F_DUPFD_CLOEXEC);
    thread->opens = duplicates || use->effect == VS_FILE_OPENS || use->effect == VS_FILE_REPLACES;
    thread->enters = use->effect == VS_FILE_ENTERS;
    note_closing(profiler, thread->process, use->effect, args, time);
}

void vs_file_call_end(struct vs_profiler *profiler, struct vs_profiled_thread *thread, struct vs_event *call,
                      const int64_t *result)
{
    VS_AUTOFREE char *path = thread->path;
    struct vs_profiled_descriptor *descriptor = thread->descriptor;
    if (result && *result >= 0 && (thread->opens || thread->enters)) {
        int fd = thread->opens ? (int)*result : AT_FDCWD;
        vs_descriptors_close(profiler, thread->process, fd, fd, 0);
        struct vs_profiled_descriptor *opened =
            vs_descriptor_hold(profiler, thread, fd, descriptor ? vs_descriptor_known_path(descriptor) : path);
        /* The call that opens a file is in one row with those that use it. */
        if (descriptor)
            vs_descriptor_release(profiler, opened, NULL);
        else
            descriptor = opened;
    }

    bool by_descriptor = descriptor && !(result && *result == -EBADF);
    if (descriptor)
        vs_descriptor_release(profiler, descriptor, by_descriptor ? call : NULL);
    if (call && !by_descriptor) {
        call->file = thread->path_missed ? VS_FILE_UNKNOWN : vs_aggregator_file(&profiler->aggregator, path);
        vs_aggregator_add(&profiler->aggregator, call);
    }
    thread->path = NULL;
    thread->descriptor = NULL;
    thread->opens = thread->enters = thread->path_missed = false;
}
