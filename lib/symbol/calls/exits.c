/* Reads from a module's code where its calls and jumps lead. */
#include "calls.h"

enum {
    MOST_DECODED = 2 << 20, /* bytes of code, in a whole run */
    STUB_LEAD = 3           /* instructions of a PLT stub, up to its jump */
};

bool vs_is_in_section(const struct vs_module *module, const char *name, uint64_t address)
{
    GElf_Shdr header;
    vs_module_section(module, name, &header);
    return address - header.sh_addr < header.sh_size;
}

/* Spares most targets the search for the PLT's sections. */
static bool may_be_stub(const struct vs_module *module, uint64_t address)
{
    struct vs_instruction next;
    for (int i = 0; i < STUB_LEAD && vs_module_decode(module, address, &next); i++, address += next.length)
        if (next.flow != VS_FLOW_NEXT)
            return next.pointer;
    return false;
}

/* Unlike other pointers, a GOT slot still holds what it held at the time of the call. */
static uint64_t slot_of(const struct vs_module *module, const struct vs_instruction *transfer)
{
    if (transfer->target)
        return may_be_stub(module, transfer->target) ? vs_plt_slot(module, transfer->target) : 0;
    uint64_t slot = transfer->pointer;
    return slot && (vs_is_in_section(module, ".got", slot) || vs_is_in_section(module, ".got.plt", slot)) ? slot : 0;
}

static struct vs_exit exit_of(const struct vs_module *module, const struct vs_instruction *transfer, uint64_t end)
{
    uint64_t slot = slot_of(module, transfer);
    return (struct vs_exit){end, slot ? 0 : transfer->target, slot, transfer->length};
}

struct vs_exit vs_call_before(const struct vs_module *module, uint64_t end)
{
    struct vs_instruction call;
    for (const uint8_t *length = module->arch->call_lengths; *length; length++)
        if (vs_module_decode(module, end - *length, &call) && call.flow == VS_FLOW_CALL && call.length == *length)
            return exit_of(module, &call, end);
    return (struct vs_exit){0};
}

/* Whether the function may leave here in a way that neither a jump's target nor a call site would give away. */
static bool may_leave_unseen(const struct vs_module *module, struct vs_code_range function,
                             const struct vs_instruction *transfer)
{
    /* A retpoline jumps through a pointer by calling into its own code, and replacing the return address. */
    if (transfer->flow == VS_FLOW_CALL)
        return transfer->target != function.start && transfer->target - function.start < function.size;
    if (!transfer->table || slot_of(module, transfer))
        return false;
    /* clang gives a tail call through an absolute address no call site, so it would pass for a switch. */
    uint64_t first = vs_bytes_word(vs_module_at(module, transfer->table), 0, module->arch->word_size);
    return first - function.start >= function.size;
}

static vs_exits *read_exits(const struct vs_module *module, struct vs_code_range function, struct vs_arena *arena)
{
    vs_exits *exits = VS_NEW(arena, vs_exits);
    for (uint64_t at = function.start; at - function.start < function.size;) {
        struct vs_instruction next;
        if (!vs_module_decode(module, at, &next) || may_leave_unseen(module, function, &next))
            return NULL;
        at += next.length;
        if ((next.flow == VS_FLOW_JUMP || next.flow == VS_FLOW_BRANCH) && next.target - function.start >= function.size)
            VS_APPEND(arena, exits, exit_of(module, &next, at));
    }
    return exits;
}

const vs_exits *vs_exits_of(struct vs_symbolizer *symbolizer, const struct vs_module *module,
                            struct vs_code_range function)
{
    uint64_t key[] = {(uintptr_t)module, function.start};
    void **exits = vs_memo_at(symbolizer, &symbolizer->exits, key, sizeof key);
    if (!*exits && function.size <= MOST_DECODED - symbolizer->decoded) {
        symbolizer->decoded += function.size;
        *exits = read_exits(module, function, symbolizer->scratch);
    }
    return *exits;
}
