/* Reading a saved report from a file or a pipe. */
#include "saved.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_GIB = 2,
    CHUNK = 64 << 10,
    NS_PER_BYTE = 50 /* some ten times what parsing takes */
};
#define MAX_BYTES ((uint64_t)MAX_GIB << 30)
#define TIME_PER_FILE (10 * VS_MS)

void vs_saved_allow_time(const struct vs_run_options *options, struct vs_watchdog *watchdog, int fd)
{
    struct stat status;
    if (options->timeout_is_default && fstat(fd, &status) == 0 && (uint64_t)status.st_size <= MAX_BYTES)
        vs_watchdog_postpone(watchdog, TIME_PER_FILE + status.st_size * NS_PER_BYTE);
}

struct vs_error *vs_saved_open_failure(const char *path, int code)
{
    struct vs_error *error = vs_error_of_errno(code);
    if (code == ENOENT && !strpbrk(path, "/."))
        vs_error_hint(error, "a target is a PID, a core or a saved report; for a process's name, use --name");
    return error;
}

static struct vs_error *read_failure(int code)
{
    return vs_error_errno(code, "reading failed");
}

static struct vs_error *parse_file(int fd, size_t size, struct vs_arena *arena, struct vs_saved *saved)
{
    const char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return read_failure(errno);
    struct vs_error *error = vs_saved_parse_mapping(bytes, size, arena, saved);
    munmap((void *)bytes, size);
    return error;
}

static struct vs_error *parse_stream(int fd, uint64_t known_size, struct vs_arena *arena, struct vs_saved *saved)
{
    VS_CLEANUP(vs_out_discard) struct vs_out all = VS_OUT_MEMORY;
    VS_AUTOFREE char *chunk = vs_calloc(CHUNK, 1);
    for (ssize_t size; (size = read(fd, chunk, CHUNK)) != 0;) {
        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return read_failure(errno);
        vs_out_bytes(&all, chunk, (size_t)size);
        /* What is no JSON is refused as soon as that shows, however much more would come. */
        bool first_look = all.size >= CHUNK && all.size - (size_t)size < CHUNK;
        struct vs_error *error = first_look ? vs_saved_sniff(all.bytes, all.size) : NULL;
        if (error)
            return error;
        if (VS_MAX(all.size, known_size) > MAX_BYTES)
            return vs_error_new("it is larger than the limit of %d GiB", MAX_GIB);
    }
    return vs_saved_parse(vs_out_string(&all), all.size, arena, saved);
}

struct vs_error *vs_saved_read(int fd, struct vs_arena *arena, struct vs_saved *saved)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return read_failure(errno);
    if (S_ISDIR(status.st_mode))
        return vs_error_hint(vs_error_new("it is a directory"), "to show the dumps in it as one, give FOLDER/*.json");
    uint64_t size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    if (size > CHUNK && size <= MAX_BYTES)
        return parse_file(fd, (size_t)size, arena, saved);
    return parse_stream(fd, size, arena, saved);
}

bool vs_run_read_saved(const struct vs_run_options *options, struct vs_watchdog *watchdog, int fd, const char *path,
                       struct vs_result *result)
{
    struct vs_saved saved = {0};
    vs_saved_allow_time(options, watchdog, fd);
    struct vs_error *error = vs_saved_read(fd, result->arena, &saved);
    if (error) {
        vs_notice_add_unreadable(result->arena, &result->notices, path, error);
        return false;
    }
    result->has_key = saved.profile != NULL;
    result->key = saved.key;
    VS_PUBLISH();
    result->snapshot = saved.snapshot;
    result->fleet = saved.fleet;
    result->profile = saved.profile;
    return true;
}
