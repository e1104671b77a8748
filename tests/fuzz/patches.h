/* Makes a fuzzer's input the damage to a made-up core, so that most runs get past the headers. */
#pragma once

#include "../unit/synthetic.h"

/* The first byte picks the machine. Each patch is two bytes of offset, one of length, and the new bytes. */
static inline const struct machine *picked_machine(const uint8_t *data, size_t size)
{
    return &all_machines.items[size ? data[0] % all_machines.count : 0];
}

static inline void apply_patches(struct synthetic *made, const uint8_t *data, size_t size, size_t from)
{
    for (size_t next = 1; next + 3 < size;) {
        size_t at = from + (data[next] | data[next + 1] << 8) % (CORE_SIZE - from), length = data[next + 2] % 16 + 1;
        next += 3;
        length = VS_MIN(length, VS_MIN(size - next, CORE_SIZE - at));
        memcpy(made->bytes + at, data + next, length);
        next += length;
    }
}

static inline void synthesize_patched(struct synthetic *made, const uint8_t *data, size_t size, size_t from)
{
    synthesize(made, picked_machine(data, size));
    apply_patches(made, data, size, from);
}

/* libdw makes room for whatever register number a table names, and copes with a refusal. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}
