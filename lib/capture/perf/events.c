/* Opening, starting and closing a set of events. */
#include "perf.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, of Linux 6.0 */
    LEAST_RING = 128 << 10,
    MOST_CPUS = 1 << 14,
    PROBE_CLOSERS = 8, /* threads */
};
#define ALL_RINGS ((size_t)256 << 20) /* of each kind */

static void list_online_cpus(vs_cpus *cpus)
{
    char text[4096] = "";
    vs_read_small(AT_FDCWD, "/sys/devices/system/cpu/online", text, sizeof text);
    uint64_t first, last;
    for (const char *cursor = text; vs_scan_decimal(&cursor, &first); cursor += *cursor == ',') {
        last = first;
        if (*cursor == '-') {
            cursor++;
            vs_scan_decimal(&cursor, &last);
        }
        for (uint64_t cpu = first; cpu <= last && cpu < MOST_CPUS; cpu++)
            VS_PUSH(cpus, (int)cpu);
    }
    for (long cpu = 0, count = cpus->count ? 0 : sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
        VS_PUSH(cpus, (int)cpu);
}

static bool can_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    VS_AUTOCLOSE int fd = vs_perf_open(attributes, tid, cpu);
    return fd >= 0;
}

static struct perf_event_attr idle_attributes(void)
{
    return vs_perf_attributes(&(struct vs_perf_source){.trigger = VS_PERF_NEVER});
}

bool vs_perf_may_see_kernel(void)
{
    struct perf_event_attr attributes = idle_attributes();
    attributes.exclude_kernel = false;
    return can_open(&attributes, 0, -1);
}

bool vs_perf_may_see_host(void)
{
    struct perf_event_attr attributes = idle_attributes();
    return can_open(&attributes, -1, sched_getcpu());
}

static void drop_rings(struct vs_perf *perf, size_t keep)
{
    while (perf->rings.count > keep) {
        struct vs_ring *ring = &perf->rings.items[--perf->rings.count];
        vs_ring_unmap(ring);
        close(ring->fd);
    }
}

/* A ring belongs to an idle event on vstack itself, so that it outlives any thread that writes to it. */
static int add_ring(struct vs_perf *perf, int cpu, size_t size)
{
    struct perf_event_attr attributes = idle_attributes();
    attributes.watermark = true;
    attributes.wakeup_watermark = (uint32_t)(size / 8);
    struct vs_ring ring;
    int fd = vs_perf_open(&attributes, 0, cpu);
    if (fd < 0)
        return fd;
    int status = vs_ring_map(&ring, fd, size);
    if (status < 0) {
        close(fd);
        return status == -EPERM ? -ENOMEM : status; /* past the limit on locked memory */
    }
    ring.cpu = cpu;
    VS_PUSH(&perf->rings, ring);
    return 0;
}

static int add_rings(struct vs_perf *perf, size_t wanted)
{
    size_t before = perf->rings.count, size = LEAST_RING;
    while (size < wanted && 2 * size * perf->cpus.count <= ALL_RINGS)
        size *= 2;
    for (;; size /= 2) {
        int status = 0;
        for (size_t i = 0; i < perf->cpus.count && status == 0; i++)
            status = add_ring(perf, perf->cpus.items[i], size);
        if (status != -ENOMEM || size == LEAST_RING)
            return status;
        drop_rings(perf, before);
    }
}

int vs_perf_new(size_t ring_size, size_t stack_ring_size, struct vs_perf **result)
{
    struct vs_perf *perf = vs_calloc(1, sizeof *perf);
    for (int role = 0; role < VS_PERF_ROLES; role++)
        perf->output_maps[role] = -1;
    perf->targets = -1;
    list_online_cpus(&perf->cpus);
    int status = add_rings(perf, ring_size);
    if (status == 0 && stack_ring_size)
        status = add_rings(perf, stack_ring_size);
    if (status < 0) {
        vs_perf_free(perf);
        return status;
    }
    struct perf_event_attr attributes = idle_attributes();
    attributes.read_format = FORMAT_LOST;
    perf->counts_lost = can_open(&attributes, 0, -1);
    *result = perf;
    return 0;
}

static const struct vs_ring *rings_of(const struct vs_perf *perf, enum vs_perf_role role)
{
    return perf->rings.items + (role == VS_PERF_STACK ? perf->rings.count - perf->cpus.count : 0);
}

size_t vs_perf_ring_size(const struct vs_perf *perf, enum vs_perf_role role)
{
    return rings_of(perf, role)->size;
}

void vs_perf_define(struct vs_perf *perf, enum vs_perf_role role, const struct vs_perf_source *source)
{
    perf->sources[role] = *source;
}

void vs_perf_follow_forks(struct vs_perf *perf, bool follow)
{
    struct perf_event_attr attributes = idle_attributes();
    attributes.inherit = attributes.inherit_thread = true;
    perf->threads_only = !follow && can_open(&attributes, 0, -1);
}

static bool follows_threads(const struct vs_perf *perf, enum vs_perf_role role)
{
    enum vs_perf_trigger trigger = perf->sources[role].trigger;
    return trigger != VS_PERF_UNUSED && trigger != VS_PERF_PROBE && !(trigger == VS_PERF_CLOCK && perf->clocks_cpus);
}

size_t vs_perf_attach_cost(const struct vs_perf *perf)
{
    size_t cost = 0;
    for (int role = 0; role < VS_PERF_ROLES; role++)
        cost += follows_threads(perf, role) ? perf->cpus.count : 0;
    return cost;
}

static bool is_wanted_on(const struct vs_perf_source *source, int cpu)
{
    if (!source->cpus || !source->cpus->count)
        return true;
    VS_EACH (wanted, source->cpus)
        if (*wanted == cpu)
            return true;
    return false;
}

static int open_event(struct vs_perf *perf, enum vs_perf_role role, pid_t tid, enum vs_perf_scope scope,
                      const struct vs_ring *ring)
{
    struct vs_perf_source source = perf->sources[role];
    if (!is_wanted_on(&source, ring->cpu))
        source =
            (struct vs_perf_source){.trigger = VS_PERF_NEVER, .sideband = source.sideband, .mappings = source.mappings};
    struct perf_event_attr attributes = vs_perf_attributes(&source);
    attributes.inherit = scope != VS_PERF_HOST;
    attributes.inherit_thread = attributes.inherit && perf->threads_only;
    attributes.enable_on_exec = scope == VS_PERF_AFTER_EXEC;
    attributes.read_format = perf->counts_lost ? FORMAT_LOST : 0;

    struct vs_perf_event event = {.cpu = ring->cpu, .role = role, .waits_for_exec = scope == VS_PERF_AFTER_EXEC};
    event.fd = vs_perf_open(&attributes, scope == VS_PERF_HOST ? -1 : tid, ring->cpu);
    if (event.fd < 0)
        return event.fd;
    if (ioctl(event.fd, PERF_EVENT_IOC_ID, &event.id) < 0 || ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ||
        (source.filter && ioctl(event.fd, PERF_EVENT_IOC_SET_FILTER, source.filter) < 0)) {
        int code = errno;
        close(event.fd);
        return -code;
    }
    VS_PUSH(&perf->events, event);
    return 0;
}

int vs_perf_open_role(struct vs_perf *perf, enum vs_perf_role role, pid_t tid, enum vs_perf_scope scope)
{
    int status = 0;
    for (size_t i = 0; i < perf->cpus.count && status == 0; i++)
        status = open_event(perf, role, tid, scope, rings_of(perf, role) + i);
    return status;
}

void vs_perf_drop_events(struct vs_perf *perf, size_t keep)
{
    while (perf->events.count > keep)
        close(perf->events.items[--perf->events.count].fd);
}

int vs_perf_attach(struct vs_perf *perf, pid_t tid, enum vs_perf_scope scope)
{
    size_t before = perf->events.count;
    perf->may_overlap |= scope == VS_PERF_LATE_THREAD;
    int status = 0;
    for (int role = 0; role < VS_PERF_ROLES && status == 0; role++)
        if (follows_threads(perf, role))
            status = vs_perf_open_role(perf, role, tid, scope);
    if (status < 0)
        vs_perf_drop_events(perf, before);
    return status;
}

void vs_perf_start(struct vs_perf *perf)
{
    for (enum vs_perf_role role = 0; role < VS_PERF_ROLES; role++)
        VS_EACH (event, &perf->events)
            if (event->role == role && !event->waits_for_exec)
                ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
    perf->started = true;
}

void vs_perf_stop(struct vs_perf *perf)
{
    for (enum vs_perf_role role = VS_PERF_ROLES; role-- > 0;)
        VS_EACH (event, &perf->events)
            if (event->role == role)
                ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

enum read_field {
    READ_VALUE,
    READ_LOST
};

static uint64_t add_up(const struct vs_perf *perf, enum vs_perf_role role, enum read_field which)
{
    uint64_t sum = 0;
    VS_EACH (event, &perf->events) {
        uint64_t fields[2] = {0};
        if (event->role == role && read(event->fd, fields, sizeof fields) > 0)
            sum += fields[which];
    }
    return sum;
}

uint64_t vs_perf_sum(const struct vs_perf *perf, enum vs_perf_role role)
{
    return add_up(perf, role, READ_VALUE);
}

uint64_t vs_perf_lost(const struct vs_perf *perf, enum vs_perf_role role)
{
    if (perf->counts_lost)
        return add_up(perf, role, READ_LOST);
    uint64_t lost = 0;
    for (size_t i = 0; i < perf->cpus.count; i++)
        lost += rings_of(perf, role)[i].lost;
    return lost;
}

static void close_probe(void *probes, size_t index)
{
    close(((struct vs_placed_probe *)probes)[index].fd);
}

void vs_perf_free(struct vs_perf *perf)
{
    if (!perf)
        return;
    vs_parallel_for(perf->probes.count, PROBE_CLOSERS, close_probe, perf->probes.items);
    vs_close_at(&perf->targets);
    for (int role = 0; role < VS_PERF_ROLES; role++)
        vs_close_at(&perf->output_maps[role]);
    vs_perf_drop_events(perf, 0);
    drop_rings(perf, 0);
    VS_HASH_FREE(perf->chosen_events);
    free(perf->probes.items);
    free(perf->events.items);
    free(perf->rings.items);
    free(perf->cpus.items);
    free(perf);
}
