/* What a target's instructions tell about its stack. */
#pragma once

#include "unwind/cfi/cfi.h"

/* The code of one address space. */
struct vs_code {
    struct vs_unwinder *unwinder; /* keeps what was worked out of it */
    struct vs_address_space *space;
    const struct vs_arch *arch;
    /* Code outside any module costs a system call to read, so a window of it is kept. */
    uint64_t window_start;
    size_t window_size;
    uint8_t window[512];
};

/* The code from `address` on; empty if it cannot be read. Good until the next call. */
struct vs_bytes vs_code_at(struct vs_code *code, uint64_t address);
bool vs_code_decode(struct vs_code *code, uint64_t address, struct vs_instruction *instruction);
/* Where a call or jump goes, a pointer at a fixed address followed; 0 if only the run knows. */
uint64_t vs_code_target(struct vs_code *code, const struct vs_instruction *instruction);
bool vs_code_call_before(struct vs_code *code, uint64_t return_address, struct vs_instruction *call);
/* Where the direct jump goes that the code runs straight to within `most` instructions, or 0. */
#define VS_LONGEST_STUB 8
uint64_t vs_code_jump_ahead(struct vs_code *code, uint64_t pc, int most);
/* The signal trampoline that starts at `pc`, or NULL. */
const struct vs_signal_return *vs_code_signal_return(struct vs_code *code, uint64_t pc);
/* Whether the code goes on to end its thread, as that which calls a new thread's function does. */
bool vs_code_exits_thread(struct vs_code *code, uint64_t pc);
/* If the code runs straight to a return, the preserved registers that it leaves alone on the way. None unless the frame
 * pointer is among them. */
uint32_t vs_code_restored_registers(struct vs_code *code, uint64_t pc);

/* The rest follow every branch from some address, keeping track of the stack pointer. */

enum vs_answer {
    VS_NO,
    VS_PERHAPS,
    VS_YES
};
/* Whether a call of `entry` can come to `pc` without a further call, and by how much the stack has then grown. */
struct vs_reachability {
    enum vs_answer answer;
    int64_t depth; /* negative unless the code tells */
};
struct vs_reachability vs_code_leads_to(struct vs_code *code, uint64_t entry, uint64_t pc);

/* The rule at `pc`, from what the code does on its way to return. VS_NO if it finds no such way, and VS_PERHAPS if that
 * may lead past a call that never returns, into the next function. */
enum vs_answer vs_code_rule_at(struct vs_code *code, uint64_t pc, bool is_return, struct vs_rule *rule);

/* What a prologue that lies shortly before `pc` has reserved by then, at least; zeros if none is found. */
struct vs_reserved {
    int64_t bytes, below_return; /* from sp to the caller's, and to the return address */
};
struct vs_reserved vs_code_reserved(struct vs_code *code, uint64_t pc);

/* How far above sp the frame pointer is at some instruction: exactly, or at least. */
struct vs_frame_size {
    int64_t bytes;
    bool exact;
};
struct vs_frame_size vs_code_frame_size(struct vs_code *code, struct vs_extent function, uint64_t pc);
