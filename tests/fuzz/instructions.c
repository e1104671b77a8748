/* The instruction decoders, from every offset of the input. */
#include "vstack/arch/arch.h"

#include <assert.h>
#include <elf.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void decode(const struct vs_arch *arch, const uint8_t *code, size_t size)
{
    struct vs_instruction instruction, again;
    if (!arch->decode(code, size, UINT64_MAX - 8, &instruction))
        return;
    assert(instruction.length > 0 && instruction.length <= VS_MIN(size, (size_t)VS_MAX_INSTRUCTION));
    for (size_t i = 0; i < VS_COUNT(instruction.loads); i++)
        assert(instruction.loads[i] >= VS_NO_REGISTER && instruction.loads[i] < VS_MAX_REGISTERS);
    assert(!arch->decode(code, instruction.length - 1, 0, &again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned machines[] = {EM_X86_64, EM_386, EM_AARCH64};
    for (size_t i = 0; i < VS_COUNT(machines); i++)
        for (size_t offset = 0; offset < size; offset++)
            decode(vs_arch_for_machine(machines[i]), data + offset, size - offset);
    return 0;
}
