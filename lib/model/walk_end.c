/* The sentence for each reason why a walk ends. Saved dumps hold the sentences, so none may be reworded. */
#include "vstack/model/snapshot.h"

static const char *const sentences[VS_END_OTHER + 1] = {
    [VS_END_DEPTH] = "cut at the depth limit",
    [VS_END_STACK_UNREADABLE] = "the rest of the stack could not be read",
    [VS_END_CORE_CUT_OFF] = "the core is cut off before the rest of this stack",
    [VS_END_ZERO_RETURN] = "the return address is zero",
    [VS_END_BAD_TABLE] = "the unwind tables make no sense here",
    [VS_END_NOT_CODE] = "the return address is not in any code: the stack may be corrupt",
    [VS_END_NO_CALL] = "the return address follows no call: the stack is corrupt, or a coroutine began here",
    [VS_END_INNER_FRAME] = "the next frame does not lie outside this one: the stack may be corrupt",
    [VS_END_STACK_SWITCH] = "Go's runtime switched stacks here",
    [VS_END_UNKNOWN_REGISTER] = "the next frame is found through a register whose value is not known",
    [VS_END_UNKNOWN_LINK] = "the return address is in the link register, whose value is not known",
    [VS_END_UNKNOWN_SP] = "a frame pointer led here, but no caller of this frame passed the checks",
    [VS_END_CODE_UNREADABLE] = "the code of this frame is not at hand, and no caller passed the checks",
    [VS_END_NO_TABLE] = "no unwind table covers this frame, and no caller passed the checks",
};

const char *vs_walk_end_sentence(enum vs_walk_end end)
{
    return sentences[end];
}

void vs_thread_set_end(struct vs_thread *thread, enum vs_walk_end end)
{
    thread->end = end;
    thread->complete = end == VS_END_OUTERMOST;
    thread->stop_reason = sentences[end];
}

enum vs_walk_end vs_walk_end_parse(const char *stop_reason, bool complete)
{
    if (!stop_reason)
        return complete ? VS_END_OUTERMOST : VS_END_NONE;
    enum vs_walk_end end = VS_END_NONE;
    while (end < VS_END_OTHER && !vs_same_text(sentences[end], stop_reason))
        end++;
    return end;
}
