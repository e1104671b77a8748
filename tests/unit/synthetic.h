/* A made-up core for each architecture. Its process is asleep in inner < outer < _start, and the core holds the whole
 * program, unwind tables included, so no file is needed. Tests and fuzzers damage it. */
#pragma once

#include "vstack/capture/core.h"

#include <string.h>

enum {
    /* In the core. */
    NOTES_AT = 0x100,
    PROGRAM_AT = 0x800,
    STACK_AT = 0xc00,
    CORE_SIZE = 0x1000,
    /* In the program. */
    START = 0x100,
    OUTER = 0x120,
    INNER = 0x140,
    TABLE_HEAD = 0x200,
    TABLE = 0x230,
    PROGRAM_SIZE = 0x400,
    /* In memory. */
    BASE = 0x10000,
    STACK = 0x80000,
    STACK_SIZE = 0x400,
    SP = STACK + 0x100,
    FAULT_ADDRESS = STACK - 8,
    SYNTHETIC_PID = 4711
};

#define BYTES(...) \
    { \
        (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}) \
    }

struct machine {
    uint16_t number;
    struct vs_bytes code[3], common_rules, rules[3]; /* of _start, outer and inner */
    uint16_t pcs[3];                                 /* innermost first */
    uint8_t fp, saved_pcs[2];                        /* in bytes above SP; 0 for a pc in the link register */
};

static const struct machine machines[] = {
    {EM_X86_64,
     {BYTES(0xe8, 0x1b, 0, 0, 0, 0xf4),
      BYTES(0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x10, 0xe8, 0x13, 0, 0, 0, 0xc9, 0xc3),
      BYTES(0x53, 0x0f, 0x05, 0x5b, 0xc3)},
     BYTES(0x78, 16, 0x0c, 7, 8, 0x90, 1),
     {BYTES(0x07, 16), BYTES(0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6), BYTES(0x41, 0x0e, 16, 0x83, 2)},
     {INNER + 3, OUTER + 13, START + 5},
     32,
     {8, 40}},
    {EM_386,
     {BYTES(0xe8, 0x1b, 0, 0, 0, 0xf4), BYTES(0x55, 0x89, 0xe5, 0x83, 0xec, 0x10, 0xe8, 0x15, 0, 0, 0, 0xc9, 0xc3),
      BYTES(0x53, 0xcd, 0x80, 0x5b, 0xc3)},
     BYTES(0x7c, 8, 0x0c, 4, 4, 0x88, 1),
     {BYTES(0x07, 8), BYTES(0x41, 0x0e, 8, 0x85, 2, 0x42, 0x0d, 5), BYTES(0x41, 0x0e, 8, 0x83, 2)},
     {INNER + 3, OUTER + 11, START + 5},
     24,
     {4, 28}},
    {EM_AARCH64,
     {BYTES(0x08, 0, 0, 0x94, 0, 0, 0x20, 0xd4),
      BYTES(0xfd, 0x7b, 0xbe, 0xa9, 0xfd, 0x03, 0, 0x91, 0x06, 0, 0, 0x94, 0xfd, 0x7b, 0xc2, 0xa8, 0xc0, 0x03, 0x5f,
            0xd6),
      BYTES(0xff, 0x43, 0, 0xd1, 0x01, 0, 0, 0xd4, 0xff, 0x43, 0, 0x91, 0xc0, 0x03, 0x5f, 0xd6)},
     BYTES(0x78, 30, 0x0c, 31, 0),
     {BYTES(0x07, 30), BYTES(0x44, 0x0e, 32, 0x9d, 4, 0x9e, 3), BYTES(0x44, 0x0e, 16)},
     {INNER + 4, OUTER + 12, START + 4},
     16,
     {0, 24}},
};

static const struct {
    const struct machine *items;
    size_t count;
} all_machines = {machines, VS_COUNT(machines)};

struct synthetic {
    const struct machine *machine;
    const struct vs_arch *arch;
    uint8_t bytes[CORE_SIZE];
    size_t at;
};

static inline void put_bytes(struct synthetic *core, const void *bytes, size_t size)
{
    memcpy(core->bytes + core->at, bytes, size);
    core->at += size;
}

static inline void put(struct synthetic *core, uint64_t number, size_t size)
{
    put_bytes(core, &number, size);
}

static inline void put_word(struct synthetic *core, uint64_t word)
{
    put(core, word, core->arch->word_size);
}

static inline void put_word_at(struct synthetic *core, size_t at, uint64_t word)
{
    core->at = at;
    put_word(core, word);
}

static inline void put_elf_header(struct synthetic *core, uint16_t type, uint64_t entry, size_t segments)
{
    bool wide = core->arch->word_size == 8;
    uint8_t identity[EI_NIDENT] = {0x7f, 'E', 'L', 'F', wide ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB, EV_CURRENT};
    size_t size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    put_bytes(core, identity, sizeof identity);
    put(core, type, 2);
    put(core, core->machine->number, 2);
    put(core, EV_CURRENT, 4);
    put_word(core, entry);
    put_word(core, size);
    core->at += core->arch->word_size + 4;
    put(core, size, 2);
    put(core, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), 2);
    put(core, segments, 8);
}

static inline void put_segment(struct synthetic *core, uint32_t type, uint32_t flags, uint32_t offset, uint32_t address,
                               uint32_t size)
{
    if (core->arch->word_size == 8)
        put_bytes(core, &(Elf64_Phdr){type, flags, offset, address, 0, size, size, 4}, sizeof(Elf64_Phdr));
    else
        put_bytes(core, &(Elf32_Phdr){type, offset, address, 0, size, size, flags, 4}, sizeof(Elf32_Phdr));
}

/* .eh_frame_hdr, then one CIE and three FDEs of 32 bytes each. */
static inline void put_tables(struct synthetic *core)
{
    enum {
        RECORD = 32
    };
    core->at = PROGRAM_AT + TABLE_HEAD;
    put(core, 0x3b031b01, 4);
    put(core, TABLE - TABLE_HEAD - 4, 4);
    put(core, 3, 4);
    for (int i = 0; i < 3; i++) {
        put(core, START + i * (OUTER - START) - TABLE_HEAD, 4);
        put(core, TABLE + (i + 1) * RECORD - TABLE_HEAD, 4);
    }
    struct vs_bytes common = core->machine->common_rules;
    core->at = PROGRAM_AT + TABLE;
    put(core, RECORD - 4, 8);
    put_bytes(core, "\1zR\0\1", 5);
    put_bytes(core, common.data, 2);
    put(core, 0x1b01, 2);
    put_bytes(core, common.data + 2, common.size - 2);
    for (int i = 0; i < 3; i++) {
        int record = TABLE + (i + 1) * RECORD;
        core->at = PROGRAM_AT + record;
        put(core, RECORD - 4, 4);
        put(core, record + 4 - TABLE, 4);
        put(core, START + i * (OUTER - START) - (record + 8), 4);
        put(core, core->machine->code[i].size, 5);
        put_bytes(core, core->machine->rules[i].data, core->machine->rules[i].size);
    }
}

static inline void put_program(struct synthetic *core)
{
    core->at = PROGRAM_AT;
    put_elf_header(core, ET_DYN, START, 2);
    put_segment(core, PT_LOAD, PF_R | PF_X, 0, 0, PROGRAM_SIZE);
    put_segment(core, PT_GNU_EH_FRAME, PF_R, TABLE_HEAD, TABLE_HEAD, 36);
    for (int i = 0; i < 3; i++) {
        core->at = PROGRAM_AT + START + i * (OUTER - START);
        put_bytes(core, core->machine->code[i].data, core->machine->code[i].size);
    }
    put_tables(core);
}

/* Returns where the content starts; the note ends at `core->at`. */
static inline size_t put_note(struct synthetic *core, uint32_t type, size_t size)
{
    put_bytes(core, &(Elf32_Nhdr){5, size, type}, sizeof(Elf32_Nhdr));
    put_bytes(core, "CORE\0\0\0", 8);
    core->at += size;
    return core->at - size;
}

static inline void put_registers(struct synthetic *core, size_t at)
{
    const struct vs_arch *arch = core->arch;
    size_t word = arch->word_size;
    put_word_at(core, at + word * arch->regset.pc, BASE + core->machine->pcs[0]);
    put_word_at(core, at + word * arch->regset.slot[arch->sp], SP);
    put_word_at(core, at + word * arch->regset.slot[arch->fp], SP + core->machine->fp);
    put_word_at(core, at + word * arch->regset_syscall, vs_syscall_number(arch, "futex"));
    if (arch->link == VS_NO_REGISTER)
        put_word_at(core, at + word * arch->regset_result, -512);
    else
        put_word_at(core, at + word * arch->regset.slot[arch->link], BASE + core->machine->pcs[1]);
}

/* Returns where the notes end. The sizes are those of the kernel's structs. */
static inline size_t put_notes(struct synthetic *core)
{
    static const char path[] = "/no/such/program";
    bool wide = core->arch->word_size == 8;
    size_t word = core->arch->word_size, registers = wide ? 112 : 72;
    core->at = NOTES_AT;
    size_t status = put_note(core, NT_PRSTATUS, registers + (core->arch->regset_words + 1) * word);
    size_t process = put_note(core, NT_PRPSINFO, wide ? 136 : 124);
    size_t signal = put_note(core, NT_SIGINFO, 128);
    size_t auxv = put_note(core, NT_AUXV, 4 * word), files = put_note(core, NT_FILE, 5 * word + 20), end = core->at;

    put_word_at(core, status + 12, 11);
    put_word_at(core, status + (wide ? 32 : 24), SYNTHETIC_PID);
    put_registers(core, status + registers);
    put_word_at(core, process + (wide ? 24 : 12), SYNTHETIC_PID);
    memcpy(core->bytes + process + (wide ? 40 : 28), "made-up", 8);
    memcpy(core->bytes + process + (wide ? 56 : 44), "made-up -x ", 12);
    put_word_at(core, signal, 11);
    put_word_at(core, signal + 8, 1); /* SEGV_MAPERR */
    put_word(core, FAULT_ADDRESS);
    put_word_at(core, auxv, AT_ENTRY);
    put_word(core, BASE + START);
    core->at = files;
    const uint64_t list[] = {1, 4096, BASE, BASE + PROGRAM_SIZE, 0};
    for (size_t i = 0; i < VS_COUNT(list); i++)
        put_word(core, list[i]);
    put_bytes(core, path, sizeof path);
    return end;
}

static inline void synthesize(struct synthetic *core, const struct machine *machine)
{
    *core = (struct synthetic){.machine = machine, .arch = vs_arch_for_machine(machine->number)};
    size_t notes_end = put_notes(core);
    core->at = 0;
    put_elf_header(core, ET_CORE, 0, 3);
    put_segment(core, PT_NOTE, 0, NOTES_AT, 0, notes_end - NOTES_AT);
    put_segment(core, PT_LOAD, PF_R | PF_X, PROGRAM_AT, BASE, PROGRAM_SIZE);
    put_segment(core, PT_LOAD, PF_R | PF_W, STACK_AT, STACK, STACK_SIZE);
    put_program(core);
    for (int i = 0; i < 2; i++)
        if (machine->saved_pcs[i])
            put_word_at(core, STACK_AT + SP - STACK + machine->saved_pcs[i], BASE + machine->pcs[i + 1]);
}
