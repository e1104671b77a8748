/* Why the process of a core died. */
#include "dump.h"
#include "vstack/model/signals.h"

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

/* Many servers catch a crash to log it, and raise the signal again. The handler then says little. */
void vs_out_crash_site(struct vs_out *out, const struct vs_thread *thread)
{
    size_t interrupted = 0;
    while (interrupted < thread->frames.count && thread->frames.items[interrupted].method != VS_METHOD_SIGNAL)
        interrupted++;
    struct vs_thread part = *thread;
    if (interrupted < thread->frames.count) {
        vs_out_text(out, "a signal handler that interrupted ");
        part.frames = (struct vs_frames){thread->frames.items + interrupted, thread->frames.count - interrupted};
    }
    vs_out_site(out, &part);
}

/* The cores of a group have one signal, code and message. Their addresses and senders may differ. */
static void put_particulars(struct vs_out *out, const vs_thread_refs *members)
{
    const struct vs_crash *first = &members->items->process->crash;
    bool has_address = true, has_sender = true, by_itself = true;
    VS_EACH (member, members) {
        const struct vs_crash *crash = &member->process->crash;
        has_address &= crash->has_address && crash->address == first->address;
        has_sender &= crash->sender && crash->sender == first->sender;
        by_itself &= crash->sender && crash->sender == member->process->pid;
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

static void begin_line(struct vs_terminal *terminal, const char *label)
{
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_text(&terminal->text, label);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_char(&terminal->text, ' ');
}

void vs_text_crash_details(struct vs_terminal *terminal, const struct vs_group *group)
{
    const struct vs_crash *crash = &group->members.items->process->crash;
    if (crash->message) {
        begin_line(terminal, "Cause:");
        vs_out_safe(&terminal->text, crash->message);
        vs_terminal_paragraph(terminal, INDENT, HANG);
    }
    if (!crash->code)
        return;
    const struct vs_signal_code *code = vs_signal_code_named(crash->code);
    begin_line(terminal, "Signal:");
    vs_out_text(&terminal->text, code ? code->meaning : "raised");
    put_particulars(&terminal->text, &group->members);
    vs_out_text(&terminal->text, " (");
    vs_out_safe(&terminal->text, crash->code);
    vs_out_char(&terminal->text, ')');
    vs_terminal_paragraph(terminal, INDENT, HANG);
}
