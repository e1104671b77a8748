/* The notes of a core: its threads and its process. Offsets follow from the word size, so any machine reads any core.
 */
#include "core.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static int32_t number_at(struct vs_bytes content, size_t offset, size_t size)
{
    int32_t number = 0;
    memcpy(&number, content.data + offset, size);
    return number;
}

/* A debugger also records the signal that merely stopped the process. */
static bool is_fatal(const struct vs_core_file *file, int signal)
{
    return vs_signal_name(signal) && !(signal == SIGTRAP && file->by_debugger);
}

/* struct elf_prstatus: the signal, two signal masks, four IDs, four times, the registers. */
static bool read_thread(struct vs_core_file *file, struct vs_bytes content)
{
    struct vs_core *core = &file->core;
    const struct vs_arch *arch = core->arch;
    size_t signal = 12, blocked = 16 + arch->word_size, ids = blocked + arch->word_size;
    size_t registers = ids + 16 + 8 * arch->word_size;
    if (content.size < registers + (size_t)arch->regset_words * arch->word_size)
        return false;
    const void *words = content.data + registers;
    struct vs_core_thread thread = {.tid = number_at(content, ids, sizeof(pid_t))};
    if (thread.tid <= 0)
        return false;
    thread.blocked = (uint32_t)number_at(content, blocked, sizeof thread.blocked);
    vs_regs_load(arch, &arch->regset, words, &thread.regs);
    thread.call = vs_arch_signed(arch, vs_arch_word(arch, words, arch->regset_syscall));
    thread.result = vs_arch_signed(arch, vs_arch_word(arch, words, arch->regset_result));
    if (arch->regset_thread_pointer >= 0)
        thread.thread_pointer = vs_arch_word(arch, words, arch->regset_thread_pointer);
    /* Every writer puts the thread that took the signal first. */
    if (!core->threads.count)
        core->fatal_signal = number_at(content, signal, sizeof(short));
    VS_APPEND(file->arena, &core->threads, thread);
    return true;
}

/* struct elf_prpsinfo, whose start differs between machines, ends in four IDs, the name and the command. */
static void read_process(struct vs_core_file *file, struct vs_bytes content)
{
    enum {
        IDS = 16,
        NAME = 16,
        COMMAND = 80
    };
    if (content.size < IDS + NAME + COMMAND)
        return;
    size_t command = content.size - COMMAND, name = command - NAME, ids = name - IDS;
    const char *text = (const char *)content.data;
    pid_t parent = number_at(content, ids + sizeof(pid_t), sizeof(pid_t));
    file->core.pid = number_at(content, ids, sizeof(pid_t));
    file->core.ppid = parent >= 0 ? parent : VS_UNKNOWN;
    file->core.name = vs_arena_strndup(file->arena, text + name, strnlen(text + name, NAME - 1));
    size_t length = strnlen(text + command, COMMAND);
    while (length && text[command + length - 1] == ' ')
        length--;
    file->command = vs_arena_strndup(file->arena, text + command, length);
}

/* siginfo_t: the signal, an error number and the code, then a union that is aligned like a pointer. */
struct vs_core_signal vs_core_siginfo(const struct vs_arch *arch, struct vs_bytes siginfo)
{
    size_t word_size = arch->word_size, code = 8, fields = code + word_size;
    int number = siginfo.size < fields + word_size + 2 * sizeof(int) ? 0 : number_at(siginfo, 0, sizeof(int));
    if (!vs_signal_name(number))
        return (struct vs_core_signal){0};
    return (struct vs_core_signal){
        .number = number,
        .code = vs_signal_code(number, number_at(siginfo, code, sizeof(int))),
        .address = vs_bytes_word(siginfo, fields, word_size),
        .sender = number_at(siginfo, fields, sizeof(pid_t)),
        .syscall = number_at(siginfo, fields + word_size, sizeof(int)),
        .syscall_arch = (uint32_t)number_at(siginfo, fields + word_size + sizeof(int), sizeof(int)),
    };
}

static void read_signal(struct vs_core *core, struct vs_bytes content)
{
    struct vs_core_signal signal = vs_core_siginfo(core->arch, content);
    if (signal.number == core->fatal_signal)
        core->signal = signal;
}

static void read_thread_pointer(const struct vs_arch *arch, struct vs_core_thread *thread, const struct vs_note *note)
{
    if (arch->tls_note && note->type == arch->tls_note && note->content.size / arch->word_size > arch->tls_note_word)
        thread->thread_pointer = vs_arch_word(arch, note->content.data, arch->tls_note_word);
}

void vs_core_read_notes(struct vs_core_file *file, struct vs_bytes notes)
{
    struct vs_core *core = &file->core;
    bool in_thread = false; /* the notes after a thread's status are that thread's too */
    for (struct vs_note note; vs_note_next(&notes, 4, &note);) {
        file->by_debugger |= strcmp(note.owner, "GDB") == 0;
        if (in_thread && strcmp(note.owner, "LINUX") == 0)
            read_thread_pointer(core->arch, &core->threads.items[core->threads.count - 1], &note);
        if (strcmp(note.owner, "CORE") != 0)
            continue;
        if (note.type == NT_PRSTATUS)
            in_thread = read_thread(file, note.content);
        else if (note.type == NT_PRPSINFO)
            read_process(file, note.content);
        else if (note.type == NT_SIGINFO && in_thread && core->threads.count == 1)
            read_signal(core, note.content);
        else if (note.type == NT_AUXV)
            file->auxv = note.content;
        else if (note.type == NT_FILE)
            file->file_list = note.content;
    }
    if (!is_fatal(file, core->fatal_signal))
        core->fatal_signal = 0;
}

uint64_t vs_core_auxv(const struct vs_core_file *file, uint64_t type)
{
    const struct vs_arch *arch = file->core.arch;
    for (size_t i = 0; i + 1 < file->auxv.size / arch->word_size; i += 2)
        if (vs_arch_word(arch, file->auxv.data, i) == type)
            return vs_arch_word(arch, file->auxv.data, i + 1);
    return 0;
}

/* Dumping wakes each sleeper, whose call is then about to be restarted or to fail with EINTR. */
uint64_t vs_core_sleep_pc(const struct vs_core *core, const struct vs_core_thread *thread, const struct vs_memory *code)
{
    enum {
        FIRST_RESTART_CODE = 512,
        LAST_RESTART_CODE = 516
    };
    bool restarts = thread->result <= -FIRST_RESTART_CODE && thread->result >= -LAST_RESTART_CODE;
    if (thread->call < 0)
        return 0;
    if (core->arch->core_sleep_pc)
        return core->arch->core_sleep_pc(&thread->regs, thread->result, code);
    return thread->result == -EINTR || restarts ? thread->regs.pc : 0;
}
