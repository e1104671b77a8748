/* What the wait decoder reads from a target: the memory around a futex, rows of locks and socket addresses. */
#include "../unit/lock_bench.h"
#include "wait/fd/file_locks.h"
#include "wait/net/sockets.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct call {
    uint8_t machine, libc, version, named, reads_own_id, operation;
    uint16_t offset;
    uint32_t value;
};

static void recognise_lock(const uint8_t *data, size_t size)
{
    static const unsigned machines[] = {EM_X86_64, EM_386, EM_AARCH64};
    struct call call;
    if (size < sizeof call)
        return;
    memcpy(&call, data, sizeof call);
    struct bench bench = {
        .machine = machines[call.machine % VS_COUNT(machines)],
        .site = {call.libc % (VS_LIBC_MUSL + 1), call.version, NULL, call.named % (VS_WAIT_FUTEX + 1),
                 call.reads_own_id & 1},
    };
    memcpy(bench.page, data + sizeof call, VS_MIN(size - sizeof call, sizeof bench.page));
    struct recognition lock =
        bench_recognise(&bench, call.offset % (2 * sizeof bench.page), call.operation, call.value);
    assert(lock.kind <= VS_WAIT_FUTEX && (lock.ownership == VS_OWNERSHIP_KNOWN) == (lock.owner != 0));
    assert(!lock.owner || (lock.owner >= BENCH_PID && lock.owner <= BENCH_WAITER && lock.kind != VS_WAIT_FUTEX));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    recognise_lock(data, size);

    struct vs_arena *arena = vs_arena_new();
    const char *text = vs_arena_strndup(arena, (const char *)data, size);
    struct vs_file_lock lock;
    assert(!vs_file_lock_parse(text, &lock) || lock.pid >= 0);

    struct sockaddr_storage address = {0};
    memcpy(&address, data, VS_MIN(size, sizeof address));
    const char *name = vs_socket_address_text(arena, &address, VS_MIN(size, sizeof address));
    assert(!name || strlen(name) <= sizeof address);
    vs_arena_free(arena);
    return 0;
}
