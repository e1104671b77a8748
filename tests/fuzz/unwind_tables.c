/* The unwinder on damaged code, unwind tables and stacks. */
#include "../unit/walked.h"
#include "patches.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct synthetic made;
    synthesize_patched(&made, data, size, PROGRAM_AT + START);
    struct vs_core *core;
    assert(!vs_core_parse((struct vs_bytes){made.bytes, CORE_SIZE}, &core));
    bool asleep = size && data[0] & 0x80;
    struct walked walked = walk_core(core, asleep ? 0 : UINT32_MAX);
    assert(walked.count && walked.frames[0].pc == (uint64_t)BASE + made.machine->pcs[0]);
    for (size_t i = 1; i < walked.count; i++)
        assert(walked.frames[i].method == VS_METHOD_SIGNAL || walked.frames[i].pc - BASE <= PROGRAM_SIZE);
    return 0;
}
