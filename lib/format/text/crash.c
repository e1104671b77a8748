/* Why the process of a core died. */
#include "dump.h"
#include "format/stack_wording.h"
#include "vstack/model/signals.h"

#include <signal.h>

enum {
    INDENT = 2,
    HANG = 4
};

void vs_out_signal(struct vs_out *out, int signal)
{
    if (vs_signal_name(signal))
        vs_out_text(out, vs_signal_name(signal));
    else
        vs_out_printf(out, "signal %d", signal);
}

/* The frames that the thread had before its first signal; none if it is in no handler. */
static struct vs_frames interrupted_frames(const struct vs_thread *thread)
{
    struct vs_frame *frames = thread->frames.items;
    for (size_t i = thread->frames.count; i-- > 1;)
        if (vs_frame_was_interrupted(&frames[i]))
            return (struct vs_frames){frames + i, thread->frames.count - i};
    return (struct vs_frames){0};
}

/* In a static program, only their names tell that these are the C library's. gsignal is an alias of raise. */
static void put_site(struct vs_out *out, struct vs_thread thread)
{
    static const char *const senders[] = {"raise", "gsignal", "abort", NULL};
    const struct vs_frame *end = thread.frames.items + thread.frames.count, *frame;
    while ((frame = vs_first_app_frame(&thread)) && frame + 1 < end && frame->location->function &&
           vs_name_index(senders, frame->location->function) >= 0)
        thread.frames = (struct vs_frames){(struct vs_frame *)frame + 1, (size_t)(end - frame - 1)};
    vs_out_site(out, &thread);
}

static void put_handler(struct vs_out *out, struct vs_thread thread)
{
    thread.frames = interrupted_frames(&thread);
    vs_out_text(out, "a signal handler that interrupted ");
    put_site(out, thread);
}

static bool signalled_itself(const struct vs_process *process)
{
    return process->crash.info.sender && process->crash.info.sender == process->pid;
}

/* Many servers catch a crash to log it, and raise the signal again. The handler then says little. */
void vs_out_crash_site(struct vs_out *out, const struct vs_thread_ref *member)
{
    if (signalled_itself(member->process) && interrupted_frames(member->thread).count)
        put_handler(out, *member->thread);
    else
        put_site(out, *member->thread);
}

typedef const struct vs_signal_info *info_fn(const struct vs_process *process);

static const struct vs_signal_info *fatal_info(const struct vs_process *process)
{
    return &process->crash.info;
}

static const struct vs_signal_info *caught_info(const struct vs_process *process)
{
    return &process->crash.caught.info;
}

/* The cores of a group have the same signals, codes and message. Their addresses and senders may differ. */
static void put_particulars(struct vs_out *out, const vs_thread_refs *members, info_fn *info_of)
{
    const struct vs_signal_info *first = info_of(members->items->process);
    bool has_address = true, has_sender = true, by_itself = true;
    VS_EACH (member, members) {
        const struct vs_signal_info *info = info_of(member->process);
        has_address &= info->has_address && info->address == first->address;
        has_sender &= info->sender && info->sender == first->sender;
        by_itself &= info->sender && info->sender == member->process->pid;
    }
    if (has_address) {
        vs_out_text(out, " at address ");
        vs_out_hex(out, first->address);
    }
    if (by_itself)
        vs_out_text(out, " by the process itself");
    else if (has_sender)
        vs_out_printf(out, " by process %d", first->sender);
}

/* "nothing is mapped at address 0x18 (SEGV_MAPERR)" */
static void put_origin(struct vs_out *out, const vs_thread_refs *members, int signal, info_fn *info_of)
{
    const char *name = info_of(members->items->process)->code;
    const struct vs_signal_code *code = vs_signal_code_named(name);
    bool by_file_limit =
        signal == SIGXFSZ && code && code->number == SI_USER && !info_of(members->items->process)->sender;
    if (by_file_limit)
        vs_out_text(out, "most likely a file reached its size limit");
    else
        vs_out_text(out, code ? code->meaning : signal ? "raised" : "a page fault");
    put_particulars(out, members, info_of);
    if (code && code->number == SI_KERNEL && signal == SIGSEGV && !members->items->process->crash.message)
        vs_out_text(out, " without an address, most often for a garbled pointer");
    if (!name)
        return;
    vs_out_text(out, " (");
    vs_out_safe(out, name);
    vs_out_char(out, ')');
}

static void put_caught(struct vs_terminal *terminal, const vs_thread_refs *members)
{
    int signal = members->items->process->crash.caught.signal;
    vs_text_label(terminal, "Caught first:");
    if (signal) {
        vs_out_signal(&terminal->text, signal);
        vs_out_text(&terminal->text, ", ");
    }
    put_origin(&terminal->text, members, signal, caught_info);
    vs_terminal_paragraph(terminal, INDENT, HANG);
}

static bool is_crash_handler(const struct vs_process *process, const struct vs_thread *thread)
{
    return (!process->crash.caught.tid || thread->tid == process->crash.caught.tid) && interrupted_frames(thread).count;
}

/* A handler that passes its signal on with kill(getpid()) lets any thread take it. */
static void put_other_handler(struct vs_terminal *terminal, const struct vs_process *process)
{
    const struct vs_thread *thread = process->threads.items, *end = thread + process->threads.count;
    while (thread < end && !is_crash_handler(process, thread))
        thread++;
    if (thread == process->threads.items || thread == end)
        return;
    vs_text_label(terminal, "Note:");
    vs_out_printf(&terminal->text, "thread %d is in ", thread->tid);
    put_handler(&terminal->text, *thread);
    vs_terminal_paragraph(terminal, INDENT, HANG);
}

void vs_text_crash_details(struct vs_terminal *terminal, const struct vs_group *group)
{
    const struct vs_process *process = group->members.items->process;
    const struct vs_crash *crash = &process->crash;
    if (crash->message) {
        vs_text_label(terminal, "Cause:");
        vs_out_safe(&terminal->text, crash->message);
        vs_terminal_paragraph(terminal, INDENT, HANG);
    }
    if (crash->caught.tid)
        put_caught(terminal, &group->members);
    if (!crash->info.code)
        return;
    const struct vs_signal_code *code = vs_signal_code_named(crash->info.code);
    vs_text_label(terminal, "Signal:");
    put_origin(&terminal->text, &group->members, process->fatal_signal, fatal_info);
    vs_terminal_paragraph(terminal, INDENT, HANG);
    if (code && code->number == SI_USER && signalled_itself(process))
        put_other_handler(terminal, process);
}
