/* How to get from one frame to its caller, in a form that is quick to apply. */
#pragma once

#include "vstack/arch/arch.h"

enum vs_outcome {
    VS_STEPPED,
    VS_OUTERMOST,
    VS_NO_RULE,
    VS_LACKS_REGISTER,
    VS_NO_MEMORY
};

/* One step, from `regs` to `caller`. */
struct vs_unwind_step {
    const struct vs_arch *arch;
    const struct vs_memory *stack;
    const struct vs_regs *regs;
    struct vs_regs *caller;
    uint64_t missing; /* the register or address that a failed step lacked */
};

/* The caller's sp is a register plus an offset, and saved registers lie at offsets from that. */
enum {
    VS_MOST_SAVED = 12
};
struct vs_rule {
    int8_t cfa_register;
    int8_t return_register; /* VS_NO_REGISTER if the return address is at `return_offset` */
    uint8_t saved_count;
    bool least_sp; /* the frame may reach higher than the rule says, as it may above a frame record */
    int32_t cfa_offset, return_offset;
    uint32_t kept; /* the registers that still hold the caller's values */
    struct {
        int8_t number;
        int32_t offset;
    } saved[VS_MOST_SAVED];
};

/* The rule at a function's first instruction. */
struct vs_rule vs_rule_at_entry(const struct vs_arch *arch);
/* The rule where the frame pointer points at the caller's frame pointer and the return address. */
struct vs_rule vs_rule_of_frame_pointer(const struct vs_arch *arch);
void vs_rule_save(struct vs_rule *rule, int number, int32_t offset);
/* Whether the caller's frame pointer is saved just below the return address, so that the two make a frame record. */
bool vs_rule_has_frame_record(const struct vs_arch *arch, const struct vs_rule *rule);
enum vs_outcome vs_rule_apply(const struct vs_rule *rule, struct vs_unwind_step *step);

/* Watches `step` work on made-up registers and memory, and writes down what it does. `*simple` is false if a rule
 * cannot express that, as with most DWARF expressions. */
enum vs_outcome vs_rule_extract(const struct vs_arch *arch,
                                enum vs_outcome (*take_step)(void *context, struct vs_unwind_step *), void *context,
                                struct vs_rule *rule, bool *simple);

/* Reads a word of the stack, and notes the address if that fails. */
bool vs_step_read_word(struct vs_unwind_step *step, uint64_t address, uint64_t *word);
