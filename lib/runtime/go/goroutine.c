/* One goroutine's record and stack. Nothing stops it meanwhile, so callers check afterwards that it has not changed. */
#include "program.h"

#include <string.h>

enum {
    STATUS_MASK = 0xfff, /* the collector adds a bit while it scans */
    INJECTED_FRAME = 16  /* where a signal handler saves the link register as it makes up a call */
};

static bool read_fields(const struct vs_go_program *program, uint64_t address, uint64_t *fields)
{
    uint8_t bytes[VS_GO_LARGEST_G];
    if (!vs_memory_read(&program->memory, address, bytes, program->layout.g_size))
        return false;
    for (size_t i = 0; i < VS_G_FIELDS; i++)
        memcpy(&fields[i], bytes + program->layout.offsets[i], VS_GO_WORD);
    fields[VS_G_STATUS] &= STATUS_MASK;
    return true;
}

bool vs_goroutine_read(const struct vs_go_program *program, uint64_t address, struct vs_goroutine *goroutine)
{
    goroutine->address = address;
    goroutine->frames.count = goroutine->window_size = 0;
    goroutine->end = VS_END_NONE;
    return read_fields(program, address, goroutine->fields);
}

bool vs_goroutine_is_unchanged(const struct vs_go_program *program, const struct vs_goroutine *goroutine)
{
    uint64_t now[VS_G_FIELDS];
    return read_fields(program, goroutine->address, now) && memcmp(now, goroutine->fields, sizeof now) == 0;
}

bool vs_goroutine_exists(const struct vs_goroutine *goroutine)
{
    uint64_t status = goroutine->fields[VS_G_STATUS];
    return status != VS_GO_IDLE && status != VS_GO_DEAD && status != VS_GO_DEAD_EXTRA && goroutine->fields[VS_G_ID];
}

bool vs_goroutine_stack_holds(const struct vs_goroutine *goroutine, uint64_t address)
{
    uint64_t low = goroutine->fields[VS_G_STACK_LOW], high = goroutine->fields[VS_G_STACK_HIGH];
    return low <= address && address < high && high - address <= UINT32_MAX;
}

static bool read_word(const struct vs_go_program *program, struct vs_goroutine *goroutine, uint64_t address,
                      uint64_t *word)
{
    if (address % VS_GO_WORD || !vs_goroutine_stack_holds(goroutine, address))
        return false;
    if (address - goroutine->window_start >= goroutine->window_size) {
        size_t size = VS_MIN(goroutine->fields[VS_G_STACK_HIGH] - address, sizeof goroutine->window);
        size = program->memory.read(program->memory.context, address, goroutine->window, size);
        goroutine->window_start = address;
        goroutine->window_size = size - size % VS_GO_WORD;
    }
    return goroutine->window_size &&
           memcpy(word, goroutine->window + (address - goroutine->window_start), sizeof *word);
}

uint64_t vs_goroutine_word(const struct vs_go_program *program, struct vs_goroutine *goroutine, uint64_t address)
{
    uint64_t word;
    return read_word(program, goroutine, address, &word) ? word : 0;
}

/* Arguments come in registers, and are spilled to the bottom of the caller's frame, above any link register. */
uint64_t vs_goroutine_argument(const struct vs_go_program *program, struct vs_goroutine *goroutine, size_t frame)
{
    if (frame + 1 >= goroutine->frames.count)
        return 0;
    uint64_t caller_sp = goroutine->fields[VS_G_STACK_HIGH] - goroutine->frames.items[frame + 1].depth;
    return vs_goroutine_word(program, goroutine, caller_sp + (program->arch->link == VS_NO_REGISTER ? 0 : VS_GO_WORD));
}

struct cursor {
    uint64_t pc, sp;
    uint64_t link; /* 0 once it is of no use */
    bool is_return;
};

/* The runtime saves a function's entry for a goroutine that has yet to run, and for one that C calls back. */
static bool is_entry(struct vs_go_program *program, uint64_t pc)
{
    struct vs_go_frame rule;
    return vs_go_rule_at(program, pc, &rule) && rule.entry == pc;
}

static bool step(struct vs_go_program *program, struct vs_goroutine *goroutine, const struct vs_go_frame *rule,
                 struct cursor *at)
{
    struct cursor caller = {.pc = at->link, .sp = at->sp + (uint64_t)rule->size, .is_return = !rule->injected};
    bool found;
    if (program->arch->link == VS_NO_REGISTER) {
        found = read_word(program, goroutine, caller.sp, &caller.pc);
        caller.sp += VS_GO_WORD;
    } else {
        found = rule->size ? read_word(program, goroutine, at->sp, &caller.pc) : caller.pc != 0;
        caller.link = rule->injected ? vs_goroutine_word(program, goroutine, caller.sp) : 0;
        caller.sp += rule->injected ? INJECTED_FRAME : 0;
    }
    caller.is_return &= !(rule->switches_stack && is_entry(program, caller.pc));
    *at = caller;
    return found;
}

static struct cursor saved_position(struct vs_go_program *program, const uint64_t *fields)
{
    if (fields[VS_G_SYSCALL_SP])
        return (struct cursor){fields[VS_G_SYSCALL_PC], fields[VS_G_SYSCALL_SP], .is_return = true};
    uint64_t m = fields[VS_G_STATUS] == VS_GO_RUNNING ? fields[VS_G_M] : 0;
    uint64_t vdso_sp = vs_go_field(program, m, VS_M_VDSO_SP);
    if (vdso_sp)
        return (struct cursor){vs_go_field(program, m, VS_M_VDSO_PC), vdso_sp, .is_return = true};
    return (struct cursor){fields[VS_G_PC], fields[VS_G_SP], fields[VS_G_LINK], !is_entry(program, fields[VS_G_PC])};
}

static enum vs_walk_end walk(struct vs_go_program *program, struct vs_goroutine *goroutine, size_t depth)
{
    for (struct cursor at = saved_position(program, goroutine->fields);;) {
        struct vs_go_frame rule;
        if (!vs_goroutine_stack_holds(goroutine, at.sp))
            return VS_END_STACK_UNREADABLE;
        if (!vs_go_rule_at(program, at.pc - at.is_return, &rule))
            return VS_END_NOT_CODE;
        if (goroutine->frames.count == depth)
            return VS_END_DEPTH;
        uint32_t below_top = (uint32_t)(goroutine->fields[VS_G_STACK_HIGH] - at.sp);
        VS_PUSH(&goroutine->frames, (struct vs_goroutine_frame){at.pc, below_top, at.is_return});
        if (rule.outermost)
            return VS_END_OUTERMOST;
        if (!step(program, goroutine, &rule, &at))
            return VS_END_STACK_UNREADABLE;
    }
}

void vs_goroutine_walk(struct vs_go_program *program, struct vs_goroutine *goroutine, size_t depth)
{
    goroutine->frames.count = 0;
    goroutine->end = walk(program, goroutine, depth);
}
