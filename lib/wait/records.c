/* The records that decoders make: cached facts, waits and lists of owners. */
#include "decoder.h"

#include <inttypes.h>

struct vs_waiter vs_waiter_of(struct vs_wait_decoder *decoder, const struct vs_process *process,
                              struct vs_address_space *space, struct vs_thread *thread)
{
    return (struct vs_waiter){
        .decoder = decoder,
        .process = process,
        .serial = vs_index_pointer(&decoder->caches[VS_CACHE_PROCESS].index, process),
        .space = space,
        .arch = space ? vs_space_arch(space) : NULL,
        .memory = vs_space_memory(space),
        .live = !space || vs_space_is_live(space),
        .thread = thread,
        .args = thread->syscall.args,
    };
}

void *vs_cached(struct vs_wait_decoder *decoder, enum vs_cache_kind kind, const void *key, size_t key_size, size_t size,
                bool *fresh)
{
    struct vs_cache *cache = &decoder->caches[kind];
    size_t number = vs_index_bytes(&cache->index, key, key_size);
    if (fresh)
        *fresh = number == cache->records.count;
    if (number == cache->records.count)
        VS_APPEND(decoder->scratch, &cache->records, vs_arena_alloc(decoder->scratch, 1, size));
    return cache->records.items[number];
}

void vs_note_owners_sought(struct vs_wait_decoder *decoder, const vs_ids *found)
{
    decoder->refused.owners |= !found->count && decoder->descriptors.needs_root;
}

struct vs_wait *vs_wait_new(const struct vs_waiter *waiter, enum vs_wait_kind kind)
{
    struct vs_wait *wait = VS_NEW(waiter->decoder->arena, struct vs_wait);
    wait->kind = kind;
    return wait;
}

void vs_wait_name_address(const struct vs_waiter *waiter, struct vs_wait *wait, uint64_t address)
{
    const char *name = vs_symbolizer_variable(waiter->decoder->symbolizer, waiter->space, address);
    wait->address = address;
    wait->unnamed = !name;
    wait->object = name ?: VS_TEXT(waiter, "0x%" PRIx64, address);
}

void vs_wait_key_address(const struct vs_waiter *waiter, struct vs_wait *wait, uint64_t address, bool may_be_shared)
{
    const struct vs_mapping *mapping = vs_space_mapping(waiter->space, address);
    wait->address = address;
    if (mapping && mapping->shared && may_be_shared)
        wait->key = VS_TEXT(waiter, "%jx:%" PRIu64 "+%" PRIx64, (uintmax_t)mapping->device, mapping->inode,
                            address - mapping->start + mapping->offset);
    else
        wait->key = VS_TEXT(waiter, "%" PRIu64 "@%" PRIx64, waiter->serial, address);
}

void vs_owners_add(struct vs_wait_decoder *decoder, vs_ids *owners, struct vs_id owner)
{
    /* Owners arrive process by process. */
    const struct vs_id *last = owners->count ? &owners->items[owners->count - 1] : NULL;
    if (!last || last->pid != owner.pid || last->tid != owner.tid)
        VS_APPEND(decoder->arena, owners, owner);
}

void vs_wait_add_owner(const struct vs_waiter *waiter, struct vs_wait *wait, struct vs_id owner)
{
    vs_owners_add(waiter->decoder, &wait->owners, owner);
    wait->ownership = VS_OWNERSHIP_KNOWN;
}

void vs_wait_share_owners(struct vs_wait *wait, const vs_ids *owners)
{
    if (!owners->count)
        return;
    /* With no room to spare, a wait that gains another owner gets a copy. */
    wait->owners = (vs_ids){owners->items, owners->count, owners->count};
    wait->ownership = VS_OWNERSHIP_KNOWN;
}

struct vs_wait *vs_wait_in_call(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_new(waiter, call->kind);
    uint64_t timeout = waiter->args[call->timeout_arg];
    wait->timed = call->timeout == VS_TIMEOUT_ALWAYS || (call->timeout == VS_TIMEOUT_POINTER && timeout) ||
                  (call->timeout == VS_TIMEOUT_MS && (int32_t)timeout >= 0);
    return wait;
}
