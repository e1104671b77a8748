/* What glibc printed before it aborted. It keeps a copy for debuggers at __abort_msg, and never takes that back, though
 * a program can jump out of its handler for SIGABRT and live on. */
#include "causes.h"

#include <string.h>

enum {
    LONGEST_MESSAGE = 4096,
    SMALLEST_PAGE = 4096,
    LARGEST_BUFFER = 16 << 20,
    /* For a program without symbols. */
    LIBC_VARIABLES = 1 << 20, /* glibc is linked last, so its variables end the .bss */
    FRAMES_OF_ABORT = 8,
    LONGEST_WRITER = 1024
};

/* struct abort_msg_s has a mapping of its own: the size of that, then the text. */
static const char *read_message(const struct vs_dying_thread *dying, uint64_t buffer)
{
    const struct vs_memory *memory = &dying->core->memory;
    uint64_t size;
    if (buffer % SMALLEST_PAGE || !vs_memory_word(memory, buffer, sizeof(uint32_t), &size) || !size ||
        size % SMALLEST_PAGE || size > LARGEST_BUFFER)
        return NULL;
    char text[LONGEST_MESSAGE];
    size_t length = strnlen(text, memory->read(memory->context, buffer + sizeof(uint32_t), text,
                                               VS_MIN(sizeof text, size - sizeof(uint32_t))));
    if (length == sizeof text)
        memset(text + length - 3, '.', 3);
    while (length && text[length - 1] == '\n')
        length--;
    return length ? vs_arena_strndup(dying->arena, text, length) : NULL;
}

/* Those that store a message are internal, so a shared libc without its debug file has no names for them. */
static bool stores_message(const struct vs_dying_thread *dying, const struct vs_frame *caller,
                           const struct vs_loaded_module *libc)
{
    const char *name = caller->location->function;
    if (!name)
        return vs_space_module(dying->space, caller->pc) == libc &&
               libc != vs_space_module(dying->space, dying->core->entry);
    return vs_starts_with(name, "__assert_fail") || vs_starts_with(name, "__libc_message");
}

static const char *find_by_names(const struct vs_dying_thread *dying)
{
    for (size_t i = 0; i + 1 < dying->frames.count; i++) {
        const struct vs_frame *frame = &dying->frames.items[i];
        const struct vs_loaded_module *libc = vs_space_module(dying->space, frame->pc - frame->is_return);
        if (!libc || !vs_frame_is_in(frame, "abort") || !stores_message(dying, frame + 1, libc))
            continue;
        uint64_t variable = vs_symbolizer_find_variable(dying->symbolizer, dying->space, libc, "__abort_msg");
        return variable ? read_message(dying, vs_dying_word(dying, variable)) : NULL;
    }
    return NULL;
}

/* The function that `frame` called directly, or 0. */
static uint64_t callee_of(const struct vs_dying_thread *dying, const struct vs_frame *frame)
{
    const struct vs_arch *arch = dying->core->arch;
    size_t length = arch->call_lengths[0];
    const uint8_t *code = frame->is_return ? vs_space_code_before(dying->space, frame->pc, length) : NULL;
    struct vs_instruction call;
    bool is_call = code && arch->decode(code, length, frame->pc - length, &call) && call.flow == VS_FLOW_CALL;
    return is_call ? call.target : 0;
}

/* Whether a function that has not yet returned uses this variable. It is found by the call to it, because the part of
 * it that calls abort lies elsewhere. */
static bool is_in_use(const struct vs_dying_thread *dying, const struct vs_loaded_module *program, uint64_t variable)
{
    size_t since_signal = 0;
    VS_EACH (frame, &dying->frames) {
        since_signal = frame->method == VS_METHOD_SIGNAL ? 0 : since_signal + 1;
        uint64_t callee = since_signal <= FRAMES_OF_ABORT ? callee_of(dying, frame) : 0;
        struct vs_bytes code = callee ? vs_module_at(program->module, callee - program->bias) : VS_NO_BYTES;
        if (dying->core->arch->find_last_use(code.data, VS_MIN(code.size, (size_t)LONGEST_WRITER), callee, variable))
            return true;
    }
    return false;
}

/* A static program that was stripped names neither the variable nor the functions. */
static const char *find_by_code(const struct vs_dying_thread *dying)
{
    const struct vs_loaded_module *program = vs_space_module(dying->space, dying->core->entry);
    if (!dying->core->arch->find_last_use || !program || !program->module || !dying->frames.count ||
        vs_module_segment(program->module, PT_INTERP) || dying->frames.items->location->function)
        return NULL;
    uint64_t word_size = dying->core->arch->word_size, end = program->end & -word_size;
    for (uint64_t below = word_size; below <= VS_MIN(end - program->start, (uint64_t)LIBC_VARIABLES);
         below += word_size) {
        uint64_t buffer = vs_dying_word(dying, end - below);
        const char *message = buffer && buffer % SMALLEST_PAGE == 0 && is_in_use(dying, program, end - below)
                                  ? read_message(dying, buffer)
                                  : NULL;
        if (message)
            return message;
    }
    return NULL;
}

const char *vs_abort_message(const struct vs_dying_thread *dying)
{
    return find_by_names(dying) ?: find_by_code(dying);
}
