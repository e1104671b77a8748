/* What a descriptor is, and which processes have the same one. */
#include "descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 200000, /* of one process, in the pass over all */
    MOST_RELATIVES = 32,
    LONGEST_FDINFO = 1 << 24,
};

#define LISTING "listing the descriptors of"

static void classify(struct vs_descriptor *descriptor)
{
    const char *link = descriptor->link, *number = strchr(link, '[');
    if (link[0] == '/')
        descriptor->type = VS_DESCRIPTOR_PATH;
    else if (vs_starts_with(link, "pipe:["))
        descriptor->type = VS_DESCRIPTOR_PIPE;
    else if (vs_starts_with(link, "socket:["))
        descriptor->type = VS_DESCRIPTOR_SOCKET;
    else
        descriptor->type = VS_DESCRIPTOR_OTHER;
    if (number && link[0] != '/' && number++)
        vs_scan_decimal(&number, &descriptor->inode);
}

const struct vs_descriptor *vs_descriptor(const struct vs_waiter *waiter, uint64_t fd)
{
    bool fresh;
    struct vs_descriptor *descriptor =
        VS_CACHED(waiter->decoder, VS_CACHE_DESCRIPTOR, struct vs_descriptor, &fresh, waiter->serial, (uint32_t)fd);
    if (!fresh)
        return descriptor;
    char link[PATH_MAX];
    descriptor->fd = (int)fd;
    if (waiter->live && *vs_read_task_link(vs_task_path(vs_waiter_id(waiter), "fd/%d", (int)fd), link, sizeof link)) {
        descriptor->link = vs_arena_strdup(waiter->decoder->arena, link);
        classify(descriptor);
    } else {
        descriptor->link = VS_TEXT(waiter, "fd %d", (int)fd);
    }
    return descriptor;
}

static vs_holders *holders_record(struct vs_wait_decoder *decoder, enum vs_cache_kind table, const char *link)
{
    const char *key = link[0] == '/' ? strrchr(link, '/') : link;
    return vs_cached(decoder, table, key, strlen(key), sizeof(vs_holders), NULL);
}

/* Returns the number of descriptors, or -errno. */
static int note_descriptors(struct vs_wait_decoder *decoder, enum vs_cache_kind table, struct vs_id task)
{
    VS_AUTOCLOSE int dir = open(vs_task_path(task, "fd").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    vs_pids fds = {0};
    int outcome = dir < 0 ? -errno : vs_proc_list(dir, ".", &fds) ?: fds.count > MOST_DESCRIPTORS ? -E2BIG : 0;
    for (size_t i = 0; !outcome && i < fds.count; i++) {
        char name[16], link[PATH_MAX];
        (void)snprintf(name, sizeof name, "%d", fds.items[i]);
        ssize_t length = vs_read_link(dir, name, link, sizeof link);
        if (length == -EACCES || length == -EPERM)
            outcome = (int)length;
        if (length <= 0)
            continue;
        vs_holders *holders = holders_record(decoder, table, link);
        VS_APPEND(decoder->scratch, holders, (struct vs_holder){task, fds.items[i]});
        if (decoder->for_proof && holders->count == 1 && vs_starts_with(link, "socket:["))
            VS_APPEND(decoder->scratch, &decoder->sockets, (struct vs_holder){task, fds.items[i]});
    }
    free(fds.items);
    return outcome ?: (int)fds.count;
}

static bool note_process(void *decoder, pid_t pid)
{
    int outcome = note_descriptors(decoder, VS_CACHE_HOLDERS, (struct vs_id){pid, 0});
    struct vs_stat stat;
    if (outcome > 0 || !vs_read_task_stat((struct vs_id){pid, 0}, &stat) || stat.kernel)
        return true;
    if (stat.state != 'Z')
        return outcome == 0;
    /* Once the main thread has ended, only the others show the descriptors. */
    vs_pids tids = {0};
    vs_proc_list(AT_FDCWD, vs_task_path((struct vs_id){pid, 0}, "task").text, &tids);
    outcome = 0;
    for (size_t i = 0; !outcome && i < tids.count; i++)
        if (tids.items[i] != pid)
            outcome = note_descriptors(decoder, VS_CACHE_HOLDERS, (struct vs_id){pid, tids.items[i]});
    free(tids.items);
    return outcome >= 0;
}

const vs_holders *vs_holders_of(struct vs_wait_decoder *decoder, const char *link)
{
    if (!decoder->descriptors.done)
        decoder->descriptors = vs_process_scan(decoder, LISTING, note_process, decoder);
    return holders_record(decoder, VS_CACHE_HOLDERS, link);
}

const vs_holders *vs_near_holders_of(const struct vs_waiter *waiter, const char *link)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    vs_pids relatives = {0};
    if (!decoder->near) {
        decoder->near = waiter->process->pid;
        vs_list_relatives(waiter, &relatives);
    }
    for (size_t i = 0; relatives.count <= MOST_RELATIVES && i < relatives.count; i++) {
        VS_STEP(step, decoder->watchdog, LISTING " %d", relatives.items[i]);
        if (!step.banned)
            note_descriptors(decoder, VS_CACHE_NEAR_HOLDERS, (struct vs_id){relatives.items[i], 0});
    }
    free(relatives.items);
    return holders_record(decoder, VS_CACHE_NEAR_HOLDERS, decoder->near == waiter->process->pid ? link : "");
}

char *vs_fdinfo_text(struct vs_holder holder)
{
    return vs_read_all(AT_FDCWD, vs_task_path(holder.task, "fdinfo/%d", holder.fd).text, LONGEST_FDINFO, NULL);
}

int64_t vs_fdinfo_number(struct vs_holder holder, const char *key)
{
    VS_AUTOFREE char *text = vs_fdinfo_text(holder);
    return text ? vs_field_number(text, key) : -1;
}

struct vs_fdinfo vs_fdinfo_of(struct vs_holder holder)
{
    VS_AUTOFREE char *text = vs_fdinfo_text(holder);
    const char *octal = text ? vs_field(text, "flags") : NULL;
    if (!octal)
        return (struct vs_fdinfo){.mount_id = -1};
    unsigned long flags = strtoul(octal, NULL, 8);
    return (struct vs_fdinfo){.found = true,
                              .readable = !(flags & O_PATH) && (flags & O_ACCMODE) != O_WRONLY,
                              .writable = !(flags & O_PATH) && (flags & O_ACCMODE) != O_RDONLY,
                              .mount_id = (int)vs_field_number(text, "mnt_id"),
                              .position = (uint64_t)vs_field_number(text, "pos"),
                              .inode = strtoull(vs_field(text, "ino") ?: "", NULL, 10)};
}
