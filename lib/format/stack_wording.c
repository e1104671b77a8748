/* What text and HTML say between the frames of a stack, and after them. */
#include "stack_wording.h"

enum {
    LONGEST_ROUND = 32, /* frames in one round of a recursion */
    LEAST_ROUNDS = 3,
    LEAST_FOLDED = 3, /* frames worth a line that says so */
};

struct recursion {
    size_t period, rounds;
};

/* A recursion may call itself from several lines, so a name is enough where there is one. */
static bool same_function(const struct vs_frame *a, const struct vs_frame *b)
{
    if (a->method == VS_METHOD_SIGNAL || b->method == VS_METHOD_SIGNAL)
        return false;
    return a->location->function ? vs_same_text(a->location->function, b->location->function)
                                 : a->pc == b->pc && !b->location->function;
}

/* The repetition from `frames` on that covers the most. */
static struct recursion find_recursion(const struct vs_frame *frames, size_t count)
{
    struct recursion best = {1, 1};
    for (size_t period = 1; period <= LONGEST_ROUND && LEAST_ROUNDS * period <= count; period++) {
        if (best.rounds > 1 && period % best.period == 0 && 2 * period <= best.period * best.rounds)
            continue;
        size_t end = period;
        while (end < count && same_function(&frames[end], &frames[end - period]))
            end++;
        size_t rounds = end < LEAST_ROUNDS * period ? 0 : end / period;
        if (rounds * period > best.rounds * best.period)
            best = (struct recursion){period, rounds};
    }
    return best;
}

/* The innermost round often leaves by another line than the rest; then the second is shown too. */
static size_t rounds_to_show(const struct vs_frame *frames, struct recursion recursion)
{
    size_t shown = 1;
    for (size_t i = 0; recursion.rounds > 1 && i < recursion.period; i++)
        if (frames[i].pc != frames[i + recursion.period].pc ||
            frames[i].location->line != frames[i + recursion.period].location->line)
            shown = 2;
    return (recursion.rounds - shown) * recursion.period < LEAST_FOLDED ? recursion.rounds : shown;
}

struct vs_frame_run vs_frame_run_at(const struct vs_frame *frames, size_t count)
{
    struct recursion found = find_recursion(frames, count);
    size_t shown = rounds_to_show(frames, found);
    return (struct vs_frame_run){found.period, shown * found.period, (found.rounds - shown) * found.period};
}

struct vs_frames vs_frames_without_machinery(const struct vs_frames *all, bool keep_internal, size_t *numbers)
{
    struct vs_frames shown = {vs_calloc(all->count + 1, sizeof *all->items), 0};
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].internal && !keep_internal)
            continue;
        numbers[shown.count] = i;
        shown.items[shown.count++] = all->items[i];
    }
    return shown;
}

void vs_out_recursion(struct vs_out *out, struct vs_frame_run run, size_t first, size_t last)
{
    size_t rounds = run.folded / run.period;
    vs_out_text(out, "... #");
    vs_out_decimal(out, first);
    vs_out_text(out, " to #");
    vs_out_decimal(out, last);
    vs_out_text(out, ": the ");
    if (run.period > 1)
        vs_out_decimal(out, run.period);
    vs_out_text(out, run.period > 1 ? " functions above, " : "function above, ");
    vs_out_decimal(out, rounds);
    vs_out_text(out, rounds == 1 ? " more time" : " more times");
}

void vs_out_args(struct vs_out *out, const struct vs_args *args)
{
    for (size_t i = 0; args && i < args->count; i++) {
        vs_out_text(out, i ? ", " : "");
        vs_out_escaped(out, args->items[i].name, VS_ESCAPE_TERMINAL);
        vs_out_char(out, '=');
        vs_out_escaped(out, args->items[i].value ?: "<optimized out>", VS_ESCAPE_TERMINAL);
    }
}

/* Inlined and interpreted frames have the method of the one that holds them. Only the innermost of them counts. */
bool vs_frame_was_interrupted(const struct vs_frame *frame)
{
    const struct vs_frame *callee = frame - 1;
    bool is_part = callee->location->inlined || (!vs_location_is_native(callee->location) && callee->pc == frame->pc);
    return frame->method == VS_METHOD_SIGNAL && !is_part;
}

static const char *ending_reason(const struct vs_thread *thread)
{
    return thread->frames.count ? thread->stop_reason : thread->note ?: thread->stop_reason;
}

bool vs_stack_has_ending(const struct vs_thread *thread)
{
    return !thread->complete && (thread->frames.count || ending_reason(thread));
}

void vs_out_stack_ending(struct vs_out *out, const struct vs_thread *thread)
{
    const char *reason = ending_reason(thread);
    vs_out_text(out, thread->frames.count ? "... incomplete" : "no user stack");
    if (reason) {
        vs_out_text(out, ": ");
        vs_out_escaped(out, reason, VS_ESCAPE_TERMINAL);
    }
    if (thread->frames.count && thread->note && thread->end != VS_END_DEPTH) {
        vs_out_text(out, "; ");
        vs_out_escaped(out, thread->note, VS_ESCAPE_TERMINAL);
    }
}
