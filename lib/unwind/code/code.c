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
    const struct vs_loaded_module *loaded = vs_space_module(code->space, address);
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

uint64_t vs_code_jump_ahead(struct vs_code *code, uint64_t pc, int most)
{
    struct vs_instruction next;
    for (int i = 0; i < most && vs_code_decode(code, pc, &next); i++, pc += next.length)
        if (next.flow != VS_FLOW_NEXT && next.flow != VS_FLOW_CALL)
            return next.flow == VS_FLOW_JUMP ? next.target : 0;
    return 0;
}

static bool starts_with(struct vs_code *code, uint64_t address, const uint8_t *wanted, size_t length)
{
    struct vs_bytes bytes = vs_code_at(code, address);
    return bytes.size >= length && memcmp(bytes.data, wanted, length) == 0;
}

const struct vs_signal_return *vs_code_signal_return(struct vs_code *code, uint64_t pc)
{
    for (const struct vs_signal_return *known = code->arch->signal_returns; known->length; known++)
        if (starts_with(code, pc, known->code, known->length))
            return known;
    return NULL;
}

bool vs_code_exits_thread(struct vs_code *code, uint64_t pc)
{
    enum {
        MOST_BEFORE = 3
    };
    const struct vs_code_pattern *exits = code->arch->thread_exits;
    struct vs_instruction next;
    for (int i = 0; i <= MOST_BEFORE && vs_code_decode(code, pc, &next) && next.flow == VS_FLOW_NEXT; i++) {
        for (size_t j = 0; j < VS_COUNT(code->arch->thread_exits); j++)
            if (exits[j].length && starts_with(code, pc, exits[j].bytes, exits[j].length))
                return true;
        pc += next.length;
    }
    return false;
}

uint32_t vs_code_restored_registers(struct vs_code *code, uint64_t pc)
{
    enum {
        LONGEST_EPILOGUE = 8
    };
    struct vs_instruction next;
    uint32_t restored = code->arch->preserved;
    for (int i = 0; i < LONGEST_EPILOGUE && vs_code_decode(code, pc, &next); i++, pc += next.length) {
        for (size_t j = 0; j < VS_COUNT(next.loads); j++)
            if (next.loads[j] != VS_NO_REGISTER)
                restored &= ~(UINT32_C(1) << next.loads[j]);
        if (next.flow != VS_FLOW_NEXT)
            return next.flow == VS_FLOW_RETURN && restored >> code->arch->fp & 1 ? restored : 0;
    }
    return 0;
}
