/* The temporary file of a core. It is sparse, and it must fill neither the disk nor the memory of a server. */
#include "spool.h"

#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MAX_GIB = 256,
    HEADERS_SIZE = 4 << 20, /* room for the 65,535 segments that the ELF header can count */
    CHUNK = 256 << 10,
    BLOCK = 4096,
    TRAILER = 1 << 20, /* what is read beyond the core's end, in search of the checksum */
    FREE_SHARE = 4     /* of the free space, which is left alone */
};
#define MAX_BYTES ((uint64_t)MAX_GIB << 30)
#define FOLDER_HINT "set TMPDIR to a folder on a disk with room"

struct spool {
    int fd;
    const char *folder;
    struct vs_watchdog *watchdog;
    uint64_t size;
    int64_t room;   /* for further blocks */
    int64_t cached; /* bytes that were written since the last flush */
    int error;
};

/* The usual folder for large files comes first: /tmp is often in memory. */
static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

/* O_TMPFILE would not do: NFS lacks it, and so does a container's overlayfs before Linux 6.10. */
static struct vs_error *create_file(struct spool *spool)
{
    VS_AUTOFREE char *path = vs_format("%s/vstack-XXXXXX", spool->folder);
    spool->fd = mkostemp(path, O_CLOEXEC);
    if (spool->fd < 0)
        return vs_error_hint(vs_error_errno(errno, "its copy cannot be made in %s", spool->folder), FOLDER_HINT);
    unlink(path);
    return NULL;
}

static int64_t room_for(const struct spool *spool)
{
    struct statfs system;
    if (fstatfs(spool->fd, &system) != 0)
        return INT64_MAX;
    int64_t available = system.f_blocks ? (int64_t)system.f_bavail * system.f_bsize : INT64_MAX;
    int64_t room = available - available / FREE_SHARE, memory = vs_watchdog_memory_left(spool->watchdog) / 2;
    return system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC ? VS_MIN(room, memory) : room;
}

/* Pages that are not yet on disk count against a cgroup's limit. With memory to spare, they never need to get there. */
static void limit_cache(struct spool *spool)
{
    if (spool->cached < vs_watchdog_memory_left(spool->watchdog) / 4)
        return;
    sync_file_range(spool->fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
    posix_fadvise(spool->fd, 0, 0, POSIX_FADV_DONTNEED);
    spool->cached = 0;
}

static void write_data(struct spool *spool, struct vs_bytes data)
{
    while (data.size && !spool->error) {
        size_t allowed = VS_MIN(data.size, (size_t)VS_MAX(spool->room, 0));
        ssize_t length = allowed ? pwrite(spool->fd, data.data, allowed, (off_t)spool->size) : 0;
        if (length <= 0) {
            spool->error = length ? errno : ENOSPC;
            return;
        }
        spool->size += length;
        spool->room -= length;
        spool->cached += length;
        data = vs_bytes_from(data, length);
    }
}

/* The size of the first blocks of `data` that are all zeros, or of those that are not. */
static size_t span(struct vs_bytes data, bool of_zeros)
{
    static const uint8_t zeros[BLOCK];
    size_t size = 0;
    while (size < data.size &&
           (memcmp(data.data + size, zeros, VS_MIN(data.size - size, sizeof zeros)) == 0) == of_zeros)
        size += BLOCK;
    return VS_MIN(size, data.size);
}

static void append(struct spool *spool, struct vs_bytes data)
{
    while (data.size && !spool->error) {
        size_t hole = span(data, true);
        spool->size += hole;
        data = vs_bytes_from(data, hole);
        size_t filled = span(data, false);
        write_data(spool, (struct vs_bytes){data.data, filled});
        data = vs_bytes_from(data, filled);
    }
    limit_cache(spool);
}

static uint64_t end_of(uint64_t offset, uint64_t size)
{
    return !size ? 0 : size > UINT64_MAX - offset ? UINT64_MAX : offset + size;
}

/* The size that a core's headers announce, or 0 if `start` is not that of a core. */
static uint64_t announced_size(struct vs_bytes start)
{
    GElf_Ehdr header;
    vs_segments segments = {0};
    uint64_t size = 0;
    if (vs_image_headers(start, &header, &segments) && header.e_type == ET_CORE) {
        size = VS_MAX(end_of(header.e_shoff, header.e_shnum * sizeof(GElf_Shdr)), sizeof header);
        VS_EACH (segment, &segments)
            size = VS_MAX(size, end_of(segment->p_offset, segment->p_filesz));
    }
    free(segments.items);
    return size;
}

static struct vs_error *check_start(const struct vs_core_stream *stream, struct vs_bytes start, uint64_t announced)
{
    const char *unpacker = vs_core_stream_unpacker(stream);
    if (announced > MAX_BYTES)
        return vs_error_hint(vs_error_new("its headers announce more than the limit of %d GiB", MAX_GIB),
                             "save it unpacked to a file, which has no such limit");
    if (!unpacker || vs_core_format_of(start) == VS_CORE_PLAIN)
        return NULL;
    struct vs_error *error = start.size < SELFMAG ? vs_core_stream_error(stream) : NULL;
    return error
               ?: vs_error_hint(vs_error_new("it is compressed, and what it holds is no core"),
                                "unpack it first, with %s -d", unpacker);
}

static struct vs_error *explain_shortfall(const struct spool *spool, const struct vs_core_stream *stream,
                                          uint64_t announced)
{
    if (spool->error)
        return vs_error_hint(vs_error_errno(spool->error, "its copy cannot grow in %s", spool->folder), FOLDER_HINT);
    /* A writer that is slow to close its pipe has withheld nothing. */
    if (vs_core_stream_end(stream) == VS_STREAM_LATE && !vs_core_stream_unpacker(stream) && spool->size >= announced)
        return NULL;
    return vs_core_stream_error(stream);
}

/* What is not a core is copied only so far that the parser can say what it is. */
static struct vs_error *copy(struct spool *spool, struct vs_core_stream *stream, struct vs_error **shortfall)
{
    VS_AUTOFREE uint8_t *buffer = vs_calloc(HEADERS_SIZE, 1);
    struct vs_bytes start = {buffer, vs_core_stream_read(stream, buffer, HEADERS_SIZE)};
    uint64_t announced = announced_size(start);
    struct vs_error *error = check_start(stream, start, announced);
    if (error)
        return error;
    append(spool, start);
    while (!spool->error && !vs_core_stream_end(stream) && spool->size < announced + TRAILER)
        append(spool, (struct vs_bytes){buffer, vs_core_stream_read(stream, buffer, CHUNK)});
    if (vs_core_stream_end(stream) == VS_STREAM_DAMAGED)
        return vs_core_stream_error(stream);
    if (ftruncate(spool->fd, (off_t)spool->size) != 0)
        spool->error = spool->error ?: errno;
    *shortfall = explain_shortfall(spool, stream, announced);
    return NULL;
}

struct vs_error *vs_core_spool(const struct vs_core_input *input, struct vs_spooled *spooled)
{
    struct spool spool = {.folder = temporary_folder(), .watchdog = input->watchdog};
    struct vs_error *error = create_file(&spool);
    if (error)
        return error;
    spool.room = room_for(&spool);
    (void)signal(SIGXFSZ, SIG_IGN); /* ulimit -f is then an error like a full disk */
    *spooled = (struct vs_spooled){.fd = spool.fd};
    struct vs_core_stream *stream = vs_core_stream_new(input);
    error = copy(&spool, stream, &spooled->shortfall);
    vs_core_stream_free(stream);
    if (error)
        vs_close_at(&spooled->fd);
    return error;
}
