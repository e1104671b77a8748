/* Whether a function on a stack calls accept or epoll_wait elsewhere in its code. It needs none of the program's names.
 */
#include "sockets.h"

enum {
    LONGEST_FUNCTION = 32 << 10,
    STUB_INSTRUCTIONS = 4, /* from the start of a PLT stub to its jump */
    OUTERMOST_FRAMES = 32  /* a server's loop is near the start of its thread */
};

static const struct {
    const char *name;
    enum vs_acceptor_sign sign;
} callees[] = {
    {"accept", VS_ACCEPTOR_CALLS_ACCEPT},
    {"accept4", VS_ACCEPTOR_CALLS_ACCEPT},
    {"epoll_wait", VS_ACCEPTOR_CALLS_EPOLL},
    {"epoll_pwait", VS_ACCEPTOR_CALLS_EPOLL},
};

struct callee_addresses {
    uint64_t items[VS_COUNT(callees)];
};

static const struct callee_addresses *callee_addresses(const struct vs_waiter *waiter)
{
    bool fresh;
    struct callee_addresses *found =
        VS_CACHED(waiter->decoder, VS_CACHE_ACCEPT_CALLS, struct callee_addresses, &fresh, waiter->serial);
    for (size_t i = 0; fresh && i < VS_COUNT(callees); i++) {
        const struct vs_loaded_module *loaded;
        uint64_t address;
        if (vs_symbolizer_find_function(waiter->decoder->symbolizer, waiter->space, NULL, callees[i].name, &loaded,
                                        &address))
            found->items[i] = address + loaded->bias;
    }
    return found;
}

static bool decode(const struct vs_waiter *waiter, const struct vs_loaded_module *loaded, uint64_t address,
                   struct vs_instruction *instruction)
{
    struct vs_bytes code = vs_module_at(loaded->module, address - loaded->bias);
    return code.size && waiter->arch->decode(code.data, code.size, address, instruction);
}

/* Where a call or a jump leads, or 0. */
static uint64_t destination(const struct vs_waiter *waiter, const struct vs_instruction *instruction)
{
    uint64_t address = instruction->target;
    if (instruction->pointer)
        vs_memory_word(&waiter->memory, instruction->pointer, waiter->arch->word_size, &address);
    return address;
}

static uint64_t past_stub(const struct vs_waiter *waiter, const struct vs_loaded_module *loaded, uint64_t address)
{
    struct vs_instruction instruction;
    for (int i = 0; i < STUB_INSTRUCTIONS && decode(waiter, loaded, address, &instruction); i++) {
        if (instruction.flow != VS_FLOW_NEXT)
            return instruction.flow == VS_FLOW_JUMP ? destination(waiter, &instruction) : 0;
        address += instruction.length;
    }
    return 0;
}

static enum vs_acceptor_sign sign_of_call(const struct vs_waiter *waiter, const struct vs_loaded_module *loaded,
                                          const struct vs_instruction *call)
{
    const struct callee_addresses *addresses = callee_addresses(waiter);
    uint64_t direct = destination(waiter, call), indirect = past_stub(waiter, loaded, direct);
    for (size_t i = 0; i < VS_COUNT(callees); i++)
        if (addresses->items[i] && (addresses->items[i] == direct || addresses->items[i] == indirect))
            return callees[i].sign;
    return VS_ACCEPTOR_NONE;
}

static enum vs_acceptor_sign sign_of_function(const struct vs_waiter *waiter, uint64_t pc)
{
    const struct vs_loaded_module *loaded = vs_space_module(waiter->space, pc);
    uint64_t start = loaded && loaded->module ? vs_module_function_start(loaded->module, pc - loaded->bias) : 0;
    enum vs_acceptor_sign best = VS_ACCEPTOR_NONE;
    struct vs_instruction instruction;
    for (uint64_t at = start; start && at - start < LONGEST_FUNCTION; at += instruction.length) {
        if (!decode(waiter, loaded, at + loaded->bias, &instruction))
            break;
        if (instruction.flow != VS_FLOW_CALL)
            continue;
        if (vs_module_function_start(loaded->module, at) != start)
            break;
        enum vs_acceptor_sign sign = sign_of_call(waiter, loaded, &instruction);
        best = VS_MAX(best, sign);
    }
    return best;
}

enum vs_acceptor_sign vs_sign_in_code(const struct vs_waiter *waiter)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    enum vs_acceptor_sign best = VS_ACCEPTOR_NONE;
    for (size_t i = frames->count - VS_MIN(frames->count, OUTERMOST_FRAMES); waiter->arch && i < frames->count; i++) {
        uint64_t pc = frames->items[i].pc - frames->items[i].is_return;
        bool fresh;
        enum vs_acceptor_sign *sign =
            VS_CACHED(waiter->decoder, VS_CACHE_ACCEPT_CALLS, enum vs_acceptor_sign, &fresh, waiter->serial, pc);
        if (fresh)
            *sign = sign_of_function(waiter, pc);
        best = VS_MAX(best, *sign);
    }
    return best;
}
