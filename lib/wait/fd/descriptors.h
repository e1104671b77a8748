/* Descriptors, known from the links and fdinfo in /proc alone: asking the file itself could block. */
#pragma once

#include "wait/decoder.h"

#include <sys/socket.h>

enum vs_descriptor_type {
    VS_DESCRIPTOR_UNKNOWN, /* closed, or in a core */
    VS_DESCRIPTOR_PATH,
    VS_DESCRIPTOR_PIPE, /* one without a path */
    VS_DESCRIPTOR_SOCKET,
    VS_DESCRIPTOR_OTHER,
};

struct vs_descriptor {
    int fd;
    enum vs_descriptor_type type;
    const char *link; /* as /proc has it; "fd N" if unknown */
    uint64_t inode;   /* of a pipe or socket */
};
const struct vs_descriptor *vs_descriptor(const struct vs_waiter *waiter, uint64_t fd);

/* A descriptor of any process. */
struct vs_holder {
    struct vs_id task;
    int fd;
};
typedef VS_VEC(struct vs_holder) vs_holders;
/* All that have this link, in the order of their processes; of a path, all that have its last part, since other mount
 * namespaces reach the same file by other paths. The first call reads every process's descriptors. */
const vs_holders *vs_holders_of(struct vs_wait_decoder *decoder, const char *link);
/* Those among the waiter's relatives. It looks for the first process that asks, and if they are few. */
const vs_holders *vs_near_holders_of(const struct vs_waiter *waiter, const char *link);

struct vs_fdinfo {
    bool found, readable, writable;
    int mount_id;             /* or -1 */
    uint64_t position, inode; /* old kernels give no inode */
};
struct vs_fdinfo vs_fdinfo_of(struct vs_holder holder);
/* All of the file on the heap, or NULL. */
char *vs_fdinfo_text(struct vs_holder holder);
/* The decimal value of one of its fields, or -1. */
int64_t vs_fdinfo_number(struct vs_holder holder, const char *key);
#define VS_OWN_FD(waiter, fd) ((struct vs_holder){vs_waiter_id(waiter), fd})

/* mounts.c */
const struct vs_mount *vs_mount_by_id(struct vs_wait_decoder *decoder, struct vs_id task, int id);
/* The mounts that this task sees. */
const vs_mounts *vs_mounts_of(struct vs_wait_decoder *decoder, struct vs_id task);
/* Says in the wait that it is on this mount, which may be NULL, and who serves that. */
void vs_wait_on_mount(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_mount *mount);

/* streams.c */
/* As S_IFMT has it; 0 if unknown, or if asking could block. */
mode_t vs_descriptor_file_type(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor);
struct vs_wait *vs_wait_on_pipe(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor, bool writes);
struct vs_wait *vs_wait_on_socket(const struct vs_waiter *waiter, const struct vs_call *call,
                                  const struct vs_descriptor *descriptor);

/* file_lock_holders.c: gives a wait for a lock on this descriptor its owners, and its doubt. */
struct vs_file_lock;
void vs_find_lock_holders(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_descriptor *descriptor,
                          const struct vs_file_lock *wanted);

/* files.c: a wait for the file behind a descriptor that has a path. */
struct vs_wait *vs_wait_on_file(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor);
