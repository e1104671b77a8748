/* Reading single instructions of a target. */
#include "code.h"

#include <string.h>

static struct vs_bytes from_window(struct vs_code *code, uint64_t address)
{
    uint64_t skipped = address - code->window_start;
    if (skipped > code->window_size || code->window_size - skipped < VS_MAX_INSTRUCTION) {
        const struct vs_mapping *mapping = vs_space_mapping(code->space, address);
        struct vs_memory memory = vs_space_memory(code->space);
        size_t wanted = mapping && mapping->executable ? VS_MIN(sizeof code->window, mapping->end - address) : 0;
        code->window_start = address;
        code->window_size = wanted ? memory.read(memory.context, address, code->window, wanted) : 0;
        skipped = 0;
    }
    return (struct vs_bytes){code->window + skipped, code->window_size - skipped};
}

struct vs_bytes vs_code_at(struct vs_code *code, uint64_t address)
{
    const struct vs_loaded *loaded = vs_space_module(code->space, address);
    if (loaded && loaded->module)
        return vs_module_at(loaded->module, address - loaded->bias);
    return from_window(code, address);
}

bool vs_code_decode(struct vs_code *code, uint64_t address, struct vs_instruction *instruction)
{
    struct vs_bytes bytes = vs_code_at(code, address);
    return bytes.size && code->arch->decode(bytes.data, bytes.size, address, instruction);
}

uint64_t vs_code_target(struct vs_code *code, const struct vs_instruction *instruction)
{
    uint64_t target = instruction->target;
    struct vs_memory memory = vs_space_memory(code->space);
    if (instruction->pointer && !vs_memory_word(&memory, instruction->pointer, code->arch->word_size, &target))
        return 0;
    return target;
}

bool vs_code_call_before(struct vs_code *code, uint64_t return_address, struct vs_instruction *call)
{
    for (const uint8_t *length = code->arch->call_lengths; *length; length++)
        if (vs_code_decode(code, return_address - *length, call) && call->flow == VS_FLOW_CALL &&
            call->length == *length)
            return true;
    return false;
}

const struct vs_signal_return *vs_code_signal_return(struct vs_code *code, uint64_t pc)
{
    struct vs_bytes bytes = vs_code_at(code, pc);
    for (const struct vs_signal_return *known = code->arch->signal_returns; known->length; known++)
        if (bytes.size >= known->length && memcmp(bytes.data, known->code, known->length) == 0)
            return known;
    return NULL;
}
