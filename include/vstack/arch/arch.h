/* One table per architecture: registers, system calls, signal frames and instructions. */
#pragma once

#include "vstack/base/base.h"

/* General registers by their DWARF numbers. A sleeping thread shows only some of them. */
enum {
    VS_MAX_REGISTERS = 32,
    VS_NO_REGISTER = -1
};
struct vs_regs {
    uint64_t pc;
    uint64_t value[VS_MAX_REGISTERS];
    uint32_t known;
};

static inline bool vs_regs_has(const struct vs_regs *regs, int number)
{
    return number >= 0 && number < VS_MAX_REGISTERS && (regs->known >> number & 1);
}

static inline void vs_regs_set(struct vs_regs *regs, int number, uint64_t value)
{
    regs->value[number] = value;
    regs->known |= UINT32_C(1) << number;
}

/* Where registers lie in an array of words that the kernel fills. */
struct vs_reg_layout {
    int8_t pc, slot[VS_MAX_REGISTERS];
};

/* The code that a signal handler returns to, and where that finds the interrupted registers. */
struct vs_signal_return {
    uint8_t code[12];
    uint8_t length;
    uint16_t context; /* from the stack pointer on entry to this code */
    const struct vs_reg_layout *layout;
};

/* What one instruction does to the flow of control and to the stack. */
enum vs_flow {
    VS_FLOW_NEXT,
    VS_FLOW_CALL,   /* to `target`, or 0 if indirect */
    VS_FLOW_JUMP,   /* likewise */
    VS_FLOW_BRANCH, /* to `target` or on */
    VS_FLOW_RETURN,
    VS_FLOW_TRAP,
};

enum vs_stack_effect {
    VS_STACK_ADD,       /* sp += amount, which is mostly 0 */
    VS_STACK_SET_FP,    /* fp = sp + amount */
    VS_STACK_FROM_FP,   /* sp = fp + amount */
    VS_STACK_GROW,      /* sp goes down by an amount that only the run knows */
    VS_STACK_UNTRACKED, /* sp is set in another way */
    /* An amount that no instruction has room for goes through a scratch register. */
    VS_STACK_PREPARE,      /* that register = amount; 0 if it gets any other value */
    VS_STACK_ADD_PREPARED, /* sp += that register * amount, which is 1 or -1 */
};

struct vs_instruction {
    uint8_t length;
    enum vs_flow flow;
    uint64_t target;
    uint64_t pointer;  /* where an indirect target is read from, if that address is fixed; or 0 */
    uint8_t stub_size; /* of a run of instructions that is decoded as one such jump; or 0 */
    enum vs_stack_effect effect;
    int64_t amount;
    /* Registers that it loads from consecutive words at sp + load_offset, before the effect;
     * with VS_STACK_FROM_FP, at fp + load_offset. */
    int8_t loads[2];
    int64_t load_offset;
};
enum {
    VS_MAX_INSTRUCTION = 15
};

struct vs_arch {
    const char *name; /* as uname gives it */
    uint16_t machine; /* EM_* */
    uint32_t audit;   /* AUDIT_ARCH_* */
    uint8_t word_size;
    uint8_t register_count;
    int8_t sp, fp;
    int8_t link;           /* holds the return address after a call; VS_NO_REGISTER if calls push it */
    uint32_t preserved;    /* the registers that a callee keeps for its caller */
    uint64_t address_mask; /* takes pointer authentication off a return address */
    uint8_t red_zone;      /* bytes below sp that a function may use */

    int8_t syscall_args[6]; /* the registers that hold them */

    /* NT_PRSTATUS, as ptrace and cores give it. Slots that it lacks are -1. */
    struct vs_reg_layout regset;
    uint8_t regset_words;
    int8_t regset_syscall, regset_result, regset_thread_pointer;
    /* The kernel decides whether to restart a call only after a stop, so a tracer can still undo an EINTR. */
    bool restarts_after_stop;

    const struct vs_signal_return *signal_returns; /* ended by one of length 0 */

    /* Decodes the instruction at `address`; false if the bytes are none. */
    bool (*decode)(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);
    uint8_t call_lengths[8]; /* the lengths that a call can have, likeliest first, ended by 0 */
};

const struct vs_arch *vs_arch_native(void);
/* NULL if vstack does not know the machine. */
const struct vs_arch *vs_arch_for_machine(unsigned machine);
/* The architecture of a process with this word size on this kernel, or NULL. */
const struct vs_arch *vs_arch_for_word_size(unsigned word_size);

/* Word `index` of an array of the architecture's words. */
uint64_t vs_arch_word(const struct vs_arch *arch, const void *words, size_t index);
/* That word as a signed number. */
int64_t vs_arch_signed(const struct vs_arch *arch, uint64_t word);
void vs_regs_load(const struct vs_arch *arch, const struct vs_reg_layout *layout, const void *words,
                  struct vs_regs *regs);

/* System call names, each looked up once and kept in `arena`. Not for several threads at once. */
struct vs_syscall_names;
struct vs_syscall_names *vs_syscall_names_new(struct vs_arena *arena);
/* NULL for a negative number; "syscall_N" for one that has no known name. */
const char *vs_syscall_name(struct vs_syscall_names *names, const struct vs_arch *arch, int64_t number);
/* Negative if the architecture has no such call. */
int vs_syscall_number(const struct vs_arch *arch, const char *name);

/* Which arguments of a system call name the file that it works on. */
enum {
    VS_NO_ARGUMENT = -1
};
struct vs_file_operands {
    int descriptor; /* the file, or with a path, the folder that this starts from */
    int path;
    bool in_file_system; /* a sleep in the call is a wait for that file's file system, and for nothing else */
};
/* `syscall` may be NULL, or have nothing to do with files. */
struct vs_file_operands vs_file_operands(const char *syscall);
void vs_each_file_syscall(void (*visit)(void *context, const char *syscall), void *context);
