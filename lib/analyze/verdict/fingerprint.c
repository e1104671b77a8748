/* Fingerprints, by which a repeat of an incident is known. */
#include "verdict.h"
#include "vstack/analyze/groups.h"

#include <inttypes.h>

enum {
    SITE_DEPTH = 3
};

/* FNV-1a. Stored fingerprints must keep matching, so this must never change. */
static uint64_t hash_byte(uint64_t hash, uint8_t byte)
{
    return ((hash ?: UINT64_C(0xcbf29ce484222325)) ^ byte) * UINT64_C(0x100000001b3);
}

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
    for (int shift = 0; shift < 64; shift += 8)
        hash = hash_byte(hash, (uint8_t)(number >> shift));
    return hash;
}

uint64_t vs_hash_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = hash_byte(hash, (uint8_t)*text);
    return hash_byte(hash, 0);
}

/* The C library's frames have names only where its debug info is installed. Inlined and tail calls need source. */
static bool is_own(const struct vs_location *location)
{
    static const char *const libraries[] = {"libc.so", "libc-2.", "libpthread", "ld-linux", "ld-musl", "["};
    for (size_t i = 0; location->module && i < VS_COUNT(libraries); i++)
        if (vs_starts_with(vs_basename(location->module), libraries[i]))
            return false;
    return vs_location_is_physical(location);
}

/* What a JIT compiler inlines changes as the program runs, so Java's inlined frames count like the others. */
static bool is_named_alike(const struct vs_location *location)
{
    return location->language == VS_LANGUAGE_JAVA || is_own(location);
}

/* Of the kind of wait and the program's own innermost frames. Those of a runtime count only for its own locks. */
static uint64_t hash_site(const struct vs_thread *thread)
{
    bool by_runtime = thread->wait && thread->wait->of_runtime;
    uint64_t hash = vs_hash_text(0, thread->wait ? vs_wait_kinds[thread->wait->kind].name : NULL);
    size_t taken = 0, depth = vs_native_depth(&thread->frames);
    for (size_t i = 0; i < depth && taken < SITE_DEPTH; i++) {
        const struct vs_location *location = thread->frames.items[i].location;
        /* Without its runtime, a frame of Java's code has no name, but it is there. */
        taken += !by_runtime && location->language == VS_LANGUAGE_JAVA && !location->inlined;
        if (by_runtime ? vs_is_library_frame(&thread->frames.items[i]) || !is_named_alike(location)
                       : !is_own(location) || !vs_location_is_native(location))
            continue;
        taken++;
        struct vs_location named = {.function = vs_location_fingerprint_name(location), .language = location->language};
        VS_AUTOFREE char *function = vs_stable_function(&named);
        if (function)
            hash = vs_hash_text(hash, function);
        else if (location->module)
            hash = hash_number(vs_hash_text(hash, vs_basename(location->module)), location->offset);
    }
    return hash;
}

uint64_t vs_hash_sites(const struct vs_verdict *verdict, const vs_nodes *nodes)
{
    VS_CLEANUP(vs_index_free) struct vs_index seen = {0};
    uint64_t sum = 0;
    VS_EACH (node, nodes) {
        uint64_t hash = hash_site(verdict->nodes.items[*node].thread);
        size_t before = seen.count;
        if (vs_index_bytes(&seen, &hash, sizeof hash) == before)
            sum += hash;
    }
    return sum;
}

uint64_t vs_hash_lock(const struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_node *waiter = &verdict->nodes.items[node];
    const struct vs_wait *wait = waiter->thread->wait;
    bool named = wait->object && !wait->unnamed && !vs_wait_kinds[wait->kind].object_varies;
    uint64_t hash = named ? vs_hash_text(0, wait->object) : hash_site(waiter->thread);
    return vs_hash_text(hash, waiter->process->name);
}

const char *vs_fingerprint(struct vs_verdict *verdict, enum vs_finding_kind kind, uint64_t hash)
{
    hash = hash_number(vs_hash_text(0, vs_finding_kinds[kind].name), hash);
    return VS_SENTENCE(verdict, "%08" PRIx32, (uint32_t)(hash ^ hash >> 32));
}
