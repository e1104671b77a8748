/*
 * The signal that a crash handler caught, from the frame that the kernel built for the handler.
 *
 * Parts of that frame may be left over from earlier. The kernel writes the siginfo_t only for a handler with
 * SA_SIGINFO, and the context describes the thread's last fault, whatever the signal. So no part is believed alone.
 */
#include "causes.h"

#include <signal.h>
#include <string.h>

enum {
    SIGINFO_SIZE = 128,
    SIGINFO_USED = 32,       /* the kernel clears the rest */
    LARGEST_FRAME = 16 << 10 /* with all the registers that a processor may have */
};

static uint64_t slot(const struct vs_dying_thread *dying, uint64_t context, int index)
{
    return vs_dying_word(dying, context + (int64_t)index * dying->core->arch->word_size);
}

/* The address of the registers that were saved for a handler which returns to this frame, or 0. */
static uint64_t context_of(const struct vs_dying_thread *dying, const struct vs_frame *trampoline)
{
    struct vs_memory memory = vs_space_memory(dying->space);
    for (const struct vs_signal_return *known = dying->core->arch->signal_returns; known->length; known++) {
        uint8_t code[sizeof known->code];
        if (vs_memory_read(&memory, trampoline->pc, code, known->length) && !memcmp(code, known->code, known->length))
            return trampoline->sp + known->context;
    }
    return 0;
}

uint64_t vs_last_fault_address(const struct vs_dying_thread *dying, const struct vs_frame *trampoline)
{
    uint64_t context = context_of(dying, trampoline);
    return context ? slot(dying, context, dying->core->arch->signal_frame.fault_address) : 0;
}

/* A handler has its signal blocked, unless it is about to die of it. */
static bool may_be_handling(const struct vs_dying_thread *dying, int signal)
{
    return signal == dying->core->fatal_signal || dying->thread->blocked >> (signal - 1) & 1;
}

/* What the context says of the instruction that was interrupted. */
enum interruption {
    NOT_RECORDED,
    NO_FAULT,
    PAGE_FAULT,
    OTHER_FAULT
};

static enum interruption interruption_of(const struct vs_dying_thread *dying, uint64_t context)
{
    const struct vs_signal_frame_layout *layout = &dying->core->arch->signal_frame;
    if (!layout->resume_flag)
        return NOT_RECORDED;
    if (!(slot(dying, context, layout->flags) & layout->resume_flag))
        return NO_FAULT;
    return slot(dying, context, layout->trap) == layout->page_fault ? PAGE_FAULT : OTHER_FAULT;
}

static bool fits_context(const struct vs_dying_thread *dying, const struct vs_core_signal *signal, uint64_t context)
{
    const struct vs_arch *arch = dying->core->arch;
    enum interruption by = interruption_of(dying, context);
    bool is_access = signal->number == SIGSEGV || signal->number == SIGBUS;
    if (signal->code->has_sender)
        return signal->sender > 0 && signal->sender != dying->core->pid && may_be_handling(dying, signal->number);
    if (!signal->code->has_address)
        return is_access && by == OTHER_FAULT;
    if (by != NOT_RECORDED && by != (is_access ? PAGE_FAULT : OTHER_FAULT))
        return false;
    return signal->address ==
           slot(dying, context, is_access ? arch->signal_frame.fault_address : arch->signal_returns->layout->pc);
}

/* Its code is NULL if the bytes are not what the kernel writes. */
static struct vs_core_signal read_siginfo(const struct vs_dying_thread *dying, uint64_t context)
{
    static const uint8_t zeros[SIGINFO_SIZE - SIGINFO_USED];
    const struct vs_arch *arch = dying->core->arch;
    uint8_t bytes[SIGINFO_SIZE];
    if (!vs_memory_read(&dying->core->memory, context + arch->signal_frame.siginfo, bytes, sizeof bytes) ||
        memcmp(bytes + SIGINFO_USED, zeros, sizeof zeros) != 0)
        return (struct vs_core_signal){0};
    return vs_core_siginfo(arch, (struct vs_bytes){bytes, sizeof bytes});
}

static bool read_frame(const struct vs_dying_thread *dying, uint64_t context, struct vs_caught_signal *caught)
{
    struct vs_core_signal signal = read_siginfo(dying, context);
    if (signal.code && fits_context(dying, &signal, context)) {
        *caught = (struct vs_caught_signal){dying->thread->tid, signal.number, vs_describe_signal(&signal)};
        return true;
    }
    /* Which of the two signals it became is then unknown. */
    if (interruption_of(dying, context) != PAGE_FAULT ||
        !(may_be_handling(dying, SIGSEGV) || may_be_handling(dying, SIGBUS)))
        return false;
    uint64_t address = slot(dying, context, dying->core->arch->signal_frame.fault_address);
    *caught = (struct vs_caught_signal){dying->thread->tid, .info = {.has_address = true, .address = address}};
    return true;
}

bool vs_find_caught_signal(const struct vs_dying_thread *dying, struct vs_caught_signal *caught)
{
    /* The outermost comes first: a handler may crash in its turn. */
    for (size_t i = dying->frames.count; i > 1; i--) {
        const struct vs_frame *frame = &dying->frames.items[i - 1];
        uint64_t context = frame->method == VS_METHOD_SIGNAL ? context_of(dying, frame - 1) : 0;
        if (context && read_frame(dying, context, caught))
            return true;
    }
    return false;
}

bool vs_find_returned_signal(const struct vs_dying_thread *dying, struct vs_caught_signal *caught)
{
    const struct vs_arch *arch = dying->core->arch;
    const struct vs_reg_layout *layout = arch->signal_returns->layout;
    const struct vs_regs *regs = &dying->thread->regs;
    uint64_t sp = regs->value[arch->sp];
    for (uint64_t below = 0; below < LARGEST_FRAME; below += arch->word_size) {
        uint64_t context = (sp & -(uint64_t)arch->word_size) - below;
        if (slot(dying, context, layout->slot[arch->sp]) == sp && slot(dying, context, layout->pc) == regs->pc)
            return read_frame(dying, context, caught);
    }
    return false;
}
