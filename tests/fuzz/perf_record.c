/* The parser of perf records, for each kind of event. The first byte picks the kind. */
#include "vstack/capture/perf.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void assert_inside(const void *part, size_t part_size, const uint8_t *whole, size_t size)
{
    size_t offset = (size_t)((const uint8_t *)part - whole);
    assert(!part_size || (offset <= size && part_size <= size - offset));
}

static void check_sample(const struct vs_perf_record *record, const uint8_t *bytes, size_t size)
{
    assert_inside(record->sample.chain, record->sample.chain_length * sizeof(uint64_t), bytes, size);
    assert_inside(record->sample.user_chain, record->sample.user_chain_length * sizeof(uint64_t), bytes, size);
    assert_inside(record->sample.raw, record->sample.raw_size, bytes, size);
    assert_inside(record->sample.stack, record->sample.stack_size, bytes, size);
    uint64_t word;
    for (size_t offset = 0; offset < 80; offset++)
        assert(vs_perf_raw_word(record, offset, &word) == (offset + sizeof word <= record->sample.raw_size));
    struct vs_regs regs;
    int64_t number;
    if (vs_perf_registers(record, &regs) &&
        vs_syscall_site(record->sample.arch, bytes + size - VS_SYSCALL_SITE_SIZE, &regs, &number))
        assert(number >= -1 && number <= UINT16_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct vs_perf_source source = {
        .trigger = VS_PERF_NEVER + (data[0] & 3),
        .kernel = data[0] & 4,
        .stack_size = data[0] & 8,
        .registers = (data[0] >> 4) % 3,
    };
    VS_AUTOFREE uint8_t *bytes = vs_realloc(NULL, --size, 1);
    memcpy(bytes, data + 1, size);
    struct vs_perf_record record;
    if (!vs_perf_parse(&source, bytes, size, &record))
        return 0;
    if (record.type == VS_PERF_SAMPLE) {
        check_sample(&record, bytes, size);
    } else if (record.type == VS_PERF_NAME || record.type == VS_PERF_EXEC) {
        assert_inside(record.name, strlen(record.name), bytes, size);
    } else if (record.type == VS_PERF_MAPPING) {
        assert_inside(record.mapping.path, strlen(record.mapping.path), bytes, size);
        assert(record.mapping.start < record.mapping.end);
    }
    return 0;
}
