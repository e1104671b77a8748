/* flock, fcntl and OFD locks: what a waiter asks for. */
#include "file_locks.h"

#include "descriptors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    SETLKW = 7,
    SETLKW64 = 14,
};

/* An old kernel's fdinfo has no inode, which a local file can safely be asked for. */
static bool identify_file(struct vs_holder own, const struct vs_mount *mount, const struct vs_fdinfo *info,
                          struct vs_file_lock *wanted)
{
    struct statx file;
    if (!mount)
        return false;
    wanted->device = mount->device;
    wanted->inode = info->inode;
    if (!wanted->inode && !vs_mount_type_is_remote(mount->type) &&
        statx(AT_FDCWD, vs_task_path(own.task, "fd/%d", own.fd).text, AT_STATX_DONT_SYNC, STATX_INO, &file) == 0)
        wanted->inode = file.stx_ino;
    return wanted->inode;
}

/* `whence` says where the range counts from. */
static struct vs_wait *wait_for_lock(const struct vs_waiter *waiter, struct vs_file_lock wanted, int whence)
{
    static const char *const details[] = {[VS_LOCK_FLOCK] = "flock", [VS_LOCK_POSIX] = "fcntl", [VS_LOCK_OFD] = "OFD"};
    const struct vs_descriptor *descriptor = vs_descriptor(waiter, waiter->args[0]);
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_FILE_LOCK);
    wait->object = descriptor->link;
    wait->detail = details[wanted.family];
    wait->key = VS_TEXT(waiter, "%" PRIu64 " %s", waiter->serial, descriptor->link);
    if (descriptor->type == VS_DESCRIPTOR_UNKNOWN)
        return wait;
    struct vs_holder own = {vs_waiter_id(waiter), descriptor->fd};
    struct vs_fdinfo info = vs_fdinfo_of(own);
    const struct vs_mount *mount = vs_mount_by_id(waiter->decoder, own.task, info.mount_id);
    wanted.pid = waiter->process->pid;
    if (!identify_file(own, mount, &info, &wanted) || whence == SEEK_END)
        return wait;
    if (whence == SEEK_CUR) {
        wanted.first += info.position;
        wanted.last += wanted.last == UINT64_MAX ? 0 : info.position;
    }
    wait->key =
        VS_TEXT(waiter, "%s %jx:%" PRIu64 " %" PRIu64 "-%" PRIu64, wanted.family == VS_LOCK_FLOCK ? "file" : "range",
                (uintmax_t)wanted.device, wanted.inode, wanted.first, wanted.last);
    vs_find_lock_holders(waiter, wait, descriptor, &wanted);
    if (vs_mount_type_is_remote(mount->type))
        wait->doubt = "the file's server has the last word on its locks";
    return wait;
}

struct vs_wait *vs_decode_flock(const struct vs_waiter *waiter, const struct vs_call *call)
{
    (void)call;
    return wait_for_lock(
        waiter, (struct vs_file_lock){VS_LOCK_FLOCK, .exclusive = waiter->args[1] & LOCK_EX, .last = UINT64_MAX},
        SEEK_SET);
}

struct vs_wait *vs_decode_fcntl(const struct vs_waiter *waiter, const struct vs_call *call)
{
    int command = (int)waiter->args[1];
    if (command != SETLKW && command != SETLKW64 && command != F_OFD_SETLKW)
        return vs_decode_file_call(waiter, call);
    /* struct flock: two 16-bit fields, then start and length, aligned to a word. */
    size_t word = waiter->arch->word_size, size = command == SETLKW ? word : 8;
    uint64_t address = waiter->args[2], head = 0, start = 0, length = 0;
    bool read = vs_memory_word(&waiter->memory, address, 4, &head) &&
                vs_memory_word(&waiter->memory, address + word, size, &start) &&
                vs_memory_word(&waiter->memory, address + word + size, size, &length);
    if (size == 4) {
        start = (uint64_t)(int32_t)start;
        length = (uint64_t)(int32_t)length;
    }
    bool backward = (int64_t)length < 0;
    struct vs_file_lock wanted = {
        .family = command == F_OFD_SETLKW ? VS_LOCK_OFD : VS_LOCK_POSIX,
        .exclusive = (uint16_t)head == F_WRLCK,
        .first = backward ? start + length : start,
        .last = !length ? UINT64_MAX : start + (backward ? 0 : length) - 1,
    };
    return wait_for_lock(waiter, wanted, read ? (int)(head >> 16) : SEEK_END);
}
