/* What the files that implement perf events share. */
#pragma once

#include "vstack/base/hash.h"
#include "vstack/capture/perf.h"

#include <linux/perf_event.h>

/* The attributes that make an event's records look as vs_perf_parse expects for `source`. */
struct perf_event_attr vs_perf_attributes(const struct vs_perf_source *source);
/* Returns the descriptor, or -errno. */
int vs_perf_open(struct perf_event_attr *attributes, pid_t tid, int cpu);
/* Every record tells these two, whatever else it holds. False if it is too short. */
bool vs_perf_peek(const void *bytes, size_t size, uint64_t *id, int64_t *time);

enum {
    VS_PERF_MOST_RECORD = 1 << 16
};

/* The buffer of one event, which others may write to as well. */
struct vs_ring {
    int fd, cpu;
    struct perf_event_mmap_page *page;
    uint8_t *data;
    size_t size;
    uint64_t head, tail; /* as last read, and as consumed */
    uint64_t released;   /* the tail as the kernel knows it */
    uint64_t lost;       /* as told by its records */
};

/* Maps `size` bytes, a power of two, for the event `fd`. Returns 0 or -errno. */
int vs_ring_map(struct vs_ring *ring, int fd, size_t size);
/* Leaves the descriptor open. */
void vs_ring_unmap(struct vs_ring *ring);
/* Gives the room of what was consumed back to the kernel, and looks for new records. */
void vs_ring_sync(struct vs_ring *ring);
/* The oldest record, or NULL. One that wraps round is put together in `spare`, of VS_PERF_MOST_RECORD bytes. */
struct perf_event_header *vs_ring_peek(const struct vs_ring *ring, void *spare);

struct vs_perf_event {
    uint64_t id;
    int fd, cpu;
    enum vs_perf_role role;
    bool waits_for_exec;
};

struct vs_placed_probe {
    int fd;
    pid_t tid;
};

/* The one event, for each role and CPU, that a thread's records are taken from. */
struct vs_chosen_events {
    UT_hash_handle hh;
    pid_t tid;
    uint64_t ids[];
};

struct vs_perf {
    vs_cpus cpus;
    VS_VEC(struct vs_ring) rings;        /* one for each CPU, then those for stacks in the same order */
    VS_VEC(struct vs_perf_event) events; /* by rising ID */
    struct vs_perf_source sources[VS_PERF_ROLES];
    bool started, threads_only;
    bool counts_lost; /* the kernel keeps a count for each event */

    bool may_overlap; /* a thread may have two sets of events, of which `chosen_events` picks one */
    struct vs_chosen_events *chosen_events;

    uint64_t uprobe_type;
    bool links_work;
    int targets; /* a BPF map, or -1 */
    bool clocks_cpus;
    VS_VEC(struct vs_placed_probe) probes;
    int output_maps[VS_PERF_ROLES]; /* BPF maps from a CPU to the role's event there, or -1 */
    uint64_t spare[VS_PERF_MOST_RECORD / sizeof(uint64_t)];
};

/* Opens the events of one role on every CPU. Returns 0 or -errno. */
int vs_perf_open_role(struct vs_perf *perf, enum vs_perf_role role, pid_t tid, enum vs_perf_scope scope);
void vs_perf_drop_events(struct vs_perf *perf, size_t keep);
