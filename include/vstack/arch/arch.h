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

/* The struct pt_regs that the kernel saves as a thread enters it, in words of 64 bits also for a 32-bit program. */
struct vs_entry_layout {
    struct vs_reg_layout regs;
    int8_t syscall, first_argument; /* as they came, for the result may take their registers */
};

/* Machine code: the bits of `bytes` that are not set in `ignored`. A length of 0 matches nothing. */
struct vs_code_pattern {
    uint8_t length, bytes[8], ignored[8];
};

/* The code that a signal handler returns to, and where that finds the interrupted registers. */
struct vs_signal_return {
    uint8_t code[12];
    uint8_t length;
    uint16_t context; /* from the stack pointer on entry to this code */
    const struct vs_reg_layout *layout;
};

/* What a signal's frame holds besides registers. Places count from its context: in words, but `siginfo` in bytes. */
struct vs_signal_frame_layout {
    int16_t siginfo;
    int8_t fault_address; /* of the thread's last fault */
    /* Where `resume_flag` is not 0: it is set in `flags` if a fault was interrupted, whose number is then in `trap`. */
    int8_t flags, trap;
    uint8_t page_fault;
    uint32_t resume_flag;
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
    uint64_t table;    /* the absolute address that it is read from, before any index is added; or 0 */
    uint64_t data;     /* the fixed address that it reads, writes or computes; or 0 */
    uint8_t stub_size; /* of a run of instructions that is decoded as one such jump; or 0 */
    enum vs_stack_effect effect;
    int64_t amount;
    /* Registers that it loads from consecutive words at sp + load_offset, before the effect;
     * with VS_STACK_FROM_FP, at fp + load_offset. */
    int8_t loads[2];
    int64_t load_offset;
    bool saves_link; /* it stores the link register at sp + load_offset, before the effect */
};
enum {
    VS_MAX_INSTRUCTION = 15,
    VS_SYSCALL_SITE_SIZE = 8
};

/* What HotSpot's own tables do not tell of its port. */
struct vs_hotspot_layout {
    /* Words from an interpreted frame's pointer to the address of its bytecode, and the register for that address. */
    int8_t bytecode_slot, bytecode_slot_in_8, bytecode_register;
    uint8_t zgc_shift; /* from a reference of generational ZGC to an address; 0 if its color says */
};

struct vs_arch {
    const char *name; /* as uname gives it */
    uint16_t machine; /* EM_* */
    uint32_t audit;   /* AUDIT_ARCH_* */
    uint8_t word_size;
    const struct vs_arch *compat; /* of the 32-bit programs that its kernel runs too; or NULL */
    uint8_t register_count;
    int8_t sp, fp;
    int8_t link;           /* holds the return address after a call; VS_NO_REGISTER if calls push it */
    int8_t goroutine;      /* holds the running goroutine in Go code, or is VS_NO_REGISTER */
    uint32_t preserved;    /* the registers that a callee keeps for its caller */
    uint64_t address_mask; /* takes pointer authentication off a return address */
    uint8_t red_zone;      /* bytes below sp that a function may use */

    int8_t syscall_args[6];                 /* the registers that hold them */
    const char *syscall_entry_prefix;       /* of the kernel's functions that calls enter by */
    struct vs_code_pattern thread_exits[2]; /* the ways in which C libraries call exit(2) */
    /* Behind vs_syscall_site. NULL if a sample cannot tell. */
    bool (*syscall_before)(const uint8_t *code, const struct vs_regs *regs, int64_t *number);

    /* A perf sample holds the registers of the native architecture's mask, in the order of their bits. */
    uint64_t perf_register_mask;
    struct vs_reg_layout perf_layout;

    struct vs_entry_layout entry;

    /* NT_PRSTATUS, as ptrace and cores give it. Slots that it lacks are -1. */
    struct vs_reg_layout regset;
    uint8_t regset_words;
    int8_t regset_syscall, regset_result, regset_thread_pointer;
    /* The kernel decides whether to restart a call only after a stop, so a tracer can still undo an EINTR. */
    bool restarts_after_stop;
    /* Where it decides before: the pc at which a thread of a core slept in a call, or 0. */
    uint64_t (*core_sleep_pc)(const struct vs_regs *regs, int64_t result, const struct vs_memory *code);
    /* Where the regset lacks the thread pointer: the type of the core's note that has it, and its word there. */
    uint16_t tls_note, tls_note_word;

    const struct vs_signal_return *signal_returns; /* ended by one of length 0 */
    struct vs_signal_frame_layout signal_frame;

    /* Decodes the instruction at `address`; false if the bytes are none. */
    bool (*decode)(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction);
    uint8_t call_lengths[8]; /* the lengths that a call can have, likeliest first, ended by 0 */
    /* Where the code at `address` last seems to use the variable at `variable`, or NULL. May itself be NULL. */
    const uint8_t *(*find_last_use)(const uint8_t *code, size_t size, uint64_t address, uint64_t variable);

    struct vs_code_pattern spin_hint; /* the instruction that Rust puts into a loop that spins for a lock */
    const struct vs_glibc_layout *glibc;
    const struct vs_hotspot_layout *hotspot; /* NULL where Java is not read */
};

/* All of them, as a phrase for people. */
extern const char vs_arch_names[];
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

/* A sample in the kernel holds the user's registers, but not the number of the system call. Given the
 * VS_SYSCALL_SITE_SIZE bytes that end at their pc, this tells whether the thread is in one, and its number or -1. */
bool vs_syscall_site(const struct vs_arch *arch, const uint8_t *code, const struct vs_regs *regs, int64_t *number);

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
