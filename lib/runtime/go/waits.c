/* What a parked goroutine waits for. The runtime's reasons are renumbered with each release, so this goes by frames. */
#include "go.h"
#include "vstack/wait/wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum source {
    NO_OBJECT,
    SEMAPHORE, /* each of these three is the first argument of a function */
    NOTIFY_LIST,
    POLL_DESCRIPTOR,
    CHANNELS, /* in the list at g.waiting */
};
static const char *const argument_of[] = {
    [SEMAPHORE] = "runtime.semacquire1",
    [NOTIFY_LIST] = "sync.runtime_notifyListWait",
    [POLL_DESCRIPTOR] = "internal/poll.runtime_pollWait",
    [CHANNELS] = NULL,
};

struct vs_go_park {
    const char *functions[2]; /* both are among the library's frames at the top of the stack */
    enum vs_wait_kind kind;
    enum source source;
    uint8_t offset; /* of what that leads to, in the object that a program knows */
    bool for_work;
    const char *detail;
};

/* The first that fits is taken. */
static const struct vs_go_park parks[] = {
    {{"runtime.chanrecv"}, VS_WAIT_CHANNEL, CHANNELS, .for_work = true, .detail = "to receive"},
    {{"runtime.chansend"}, VS_WAIT_CHANNEL, CHANNELS, .detail = "to send"},
    {{"runtime.selectgo"}, VS_WAIT_SELECT, CHANNELS, .for_work = true},
    {{"runtime.block"}, VS_WAIT_SELECT, .detail = "without cases"},
    {{"time.Sleep"}, .kind = VS_WAIT_SLEEP},
    {{"sync.(*Mutex).Lock", "sync.(*RWMutex).Lock"}, VS_WAIT_RWLOCK, SEMAPHORE, 4, .detail = "to write"},
    {{"sync.(*Mutex).Lock", "sync.(*Once).doSlow"}, VS_WAIT_ONCE, SEMAPHORE, .offset = 8},
    {{"sync.(*Mutex).Lock"}, VS_WAIT_MUTEX, SEMAPHORE, .offset = 4},
    {{"sync.(*RWMutex).Lock"}, VS_WAIT_RWLOCK, SEMAPHORE, 8, .detail = "to write"},
    {{"sync.(*RWMutex).RLock"}, VS_WAIT_RWLOCK, SEMAPHORE, 12, .detail = "to read"},
    {{"sync.(*WaitGroup).Wait"}, VS_WAIT_WAIT_GROUP, SEMAPHORE, .offset = 8},
    {{"sync.runtime_notifyListWait"}, VS_WAIT_CONDVAR, NOTIFY_LIST, .offset = 16},
    {{"internal/poll.(*pollDesc).waitWrite"}, VS_WAIT_POLL, POLL_DESCRIPTOR, .detail = VS_WAIT_TO_WRITE},
    {{"internal/poll.runtime_pollWait"}, VS_WAIT_POLL, POLL_DESCRIPTOR, .for_work = true},
    {{"runtime.semacquire1"}, VS_WAIT_SEMAPHORE, .source = SEMAPHORE},
};

static bool is_library(const char *function)
{
    return vs_go_is_runtime_function(function) || vs_starts_with(function, "sync.") ||
           vs_starts_with(function, "internal/") || strcmp(function, "time.Sleep") == 0;
}

/* Its place among the first `count` frames, or `count`. */
static size_t find_frame(const struct vs_frame *frames, size_t count, const char *function)
{
    size_t at = 0;
    while (at < count && !vs_same_text(frames[at].location->function, function))
        at++;
    return at;
}

void vs_go_find_park(struct vs_go_stack *stack, const size_t *physical_of_frame)
{
    const struct vs_frame *frames = stack->frames.items;
    size_t count = 0;
    while (count < stack->frames.count && is_library(frames[count].location->function))
        count++;
    if (count < stack->frames.count) {
        stack->caller = frames[count].location->function;
        stack->caller_frame = physical_of_frame[count];
    }
    /* Any of them can also be held up by the collector on its way, and is then parked by another function. */
    if (find_frame(frames, count, "runtime.mallocgc") < count)
        return;
    for (const struct vs_go_park *park = parks; park < parks + VS_COUNT(parks) && !stack->park; park++) {
        size_t argument = argument_of[park->source] ? find_frame(frames, count, argument_of[park->source]) : 0;
        if (argument < count && find_frame(frames, count, park->functions[0]) < count &&
            (!park->functions[1] || find_frame(frames, count, park->functions[1]) < count)) {
            stack->park = park;
            stack->object_frame = physical_of_frame[argument];
        }
    }
}

bool vs_go_waits_for_work(const struct vs_go_stack *stack)
{
    return stack->park && stack->park->for_work;
}

/* A pollDesc starts with a link and the descriptor. It is believed if it names the goroutine as its reader or writer.
 */
static int64_t read_descriptor(const struct vs_go *go, uint64_t address)
{
    uint64_t words[8];
    if (!vs_memory_read(&go->program.memory, address, words, sizeof words) || words[1] > INT32_MAX)
        return VS_UNKNOWN;
    for (size_t i = 2; i < VS_COUNT(words); i++)
        if (words[i] == go->goroutine.address)
            return (int64_t)words[1];
    return VS_UNKNOWN;
}

struct vs_go_awaited vs_go_read_awaited(struct vs_go *go, const struct vs_go_stack *stack)
{
    struct vs_go_awaited awaited = {.fd = VS_UNKNOWN};
    const struct vs_go_park *park = stack->park;
    if (park && park->source == CHANNELS) {
        uint64_t sudog = go->goroutine.fields[VS_G_WAITING];
        for (size_t i = 0; sudog && i < VS_COUNT(awaited.objects); i++) {
            awaited.objects[i] = vs_go_field(&go->program, sudog, VS_SUDOG_CHANNEL);
            sudog = park->kind == VS_WAIT_SELECT ? vs_go_field(&go->program, sudog, VS_SUDOG_NEXT) : 0;
        }
        awaited.is_nil = !go->goroutine.fields[VS_G_WAITING];
    } else if (park && park->source != NO_OBJECT) {
        uint64_t argument = vs_goroutine_argument(&go->program, &go->goroutine, stack->object_frame);
        if (park->source == POLL_DESCRIPTOR)
            awaited.fd = read_descriptor(go, argument);
        else if (argument > park->offset)
            awaited.objects[0] = argument - park->offset;
    }
    return awaited;
}

static void name_objects(const struct vs_runtime_context *context, const struct vs_go_awaited *awaited,
                         struct vs_wait *wait)
{
    const uint64_t *objects = awaited->objects;
    wait->object = objects[1] ? NULL : vs_symbolizer_variable(context->symbolizer, context->space, objects[0]);
    wait->unnamed = !wait->object;
    if (wait->object)
        return;
    char text[sizeof ", 0x0123456789abcdef" * VS_COUNT(awaited->objects)];
    size_t length = 0, named = VS_COUNT(awaited->objects) - 1;
    for (size_t i = 0; i < named && objects[i]; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s0x%" PRIx64, i ? ", " : "", objects[i]);
    wait->object = vs_arena_format(context->arena, "%s%s", text, objects[named] ? ", ..." : "");
}

static struct vs_wait wait_for_descriptor(struct vs_go_listing *listing, int fd)
{
    const struct vs_runtime_context *context = listing->go->context;
    if (!listing->decoder)
        listing->decoder = vs_wait_decoder_new(context->arena, context->watchdog, context->symbolizer, false);
    return vs_wait_for_descriptor(listing->decoder, listing->process, context->space, fd);
}

static struct vs_wait describe(struct vs_go_listing *listing, const struct vs_go_park *park,
                               const struct vs_go_awaited *awaited)
{
    const struct vs_runtime_context *context = listing->go->context;
    struct vs_wait wait = {.kind = park->kind, .object = awaited->is_nil ? "nil" : NULL};
    if (awaited->fd != VS_UNKNOWN)
        wait = wait_for_descriptor(listing, (int)awaited->fd);
    else if (awaited->objects[0])
        name_objects(context, awaited, &wait);
    wait.detail = park->detail ?: wait.detail;
    wait.writes = park->source == POLL_DESCRIPTOR && !park->for_work;
    wait.timed = park->kind == VS_WAIT_SLEEP;
    wait.of_runtime = true;
    if (vs_wait_kinds[wait.kind].can_pile_up && awaited->objects[0]) {
        wait.key = vs_arena_format(context->arena, "go:%d:0x%" PRIx64, listing->process->pid, awaited->objects[0]);
        wait.ownership = VS_OWNERSHIP_UNRECORDED;
    }
    return wait;
}

struct vs_wait *vs_go_wait(struct vs_go_listing *listing, const struct vs_go_stack *stack,
                           const struct vs_go_awaited *awaited)
{
    if (!stack->park)
        return NULL;
    const uint64_t *objects = awaited->objects;
    uint64_t key[] = {
        (uintptr_t)stack->park, (uint64_t)awaited->fd, awaited->is_nil, objects[0], objects[1], objects[2], objects[3]};
    size_t number = vs_index_bytes(&listing->wait_numbers, key, sizeof key);
    if (number >= listing->waits.count) {
        struct vs_wait wait = describe(listing, stack->park, awaited);
        VS_APPEND(listing->scratch, &listing->waits, vs_arena_copy(listing->go->context->arena, &wait, 1, sizeof wait));
    }
    return listing->waits.items[number];
}
