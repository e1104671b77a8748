/* The C++ exception that ended a program. The runtime marks it as caught before it calls std::terminate, so it is the
 * thread's current one. The layouts are those of the Itanium C++ ABI, in libstdc++ and libc++abi. */
#include "causes.h"

#include "vstack/arch/libc_layout.h"

#include <string.h>

/* An exception's class, whose last byte is 1 if it was thrown again from an exception_ptr. */
#define GNU_CLASS UINT64_C(0x474e5543432b2b00)  /* GNUCC++ */
#define LLVM_CLASS UINT64_C(0x434c4e47432b2b00) /* CLNGC++ */

enum {
    LONGEST_TYPE = 2048,
    MOST_TLS_MODULES = 1024,
    MOST_TLS_WORDS = 1 << 20, /* that are looked at */
    END_OF_KEYS = 0x510,      /* in struct pthread, on x86-64; it is less elsewhere */
    UNWIND_HEADER_SIZE = 32,
    LONGEST_HANDLER = 512,
    /* Words of struct __cxa_exception, counted from its type. Two ints follow the last. */
    TERMINATE_HANDLER = 3,
    HANDLER_COUNT = 5,
    MOST_LEADING_WORDS = 2 /* that libc++abi has before the type */
};

struct exception {
    uint64_t address; /* of its type; 0 if there is none */
    uint64_t class;
};

/* From the type to the _Unwind_Exception, which starts with the class. */
static uint64_t header_offset(const struct vs_dying_thread *dying)
{
    return dying->core->arch->word_size == 8 ? 80 : 48;
}

static struct exception caught_at(const struct vs_dying_thread *dying, uint64_t pointer)
{
    const struct vs_memory *memory = &dying->core->memory;
    uint64_t word_size = dying->core->arch->word_size, class, handlers;
    for (uint64_t at = pointer; pointer && at - pointer <= MOST_LEADING_WORDS * word_size; at += word_size)
        if (vs_memory_word(memory, at + header_offset(dying), sizeof class, &class) &&
            ((class >> 1 == GNU_CLASS >> 1 && at == pointer) || class >> 1 == LLVM_CLASS >> 1) &&
            vs_memory_word(memory, at + HANDLER_COUNT * word_size, sizeof(int), &handlers) && handlers)
            return (struct exception){at, class};
    return (struct exception){0};
}

/* The runtime has it in a thread-local variable without a symbol. glibc's dynamic thread vector leads to each module's
 * variables, but does not say which module's they are. */
static struct exception find_in_tls(const struct vs_dying_thread *dying, const struct vs_loaded_module *runtime)
{
    const struct vs_arch *arch = dying->core->arch;
    const GElf_Phdr *tls = runtime && runtime->module ? vs_module_segment(runtime->module, PT_TLS) : NULL;
    uint64_t word_size = arch->word_size, entry_size = 2 * word_size, words_left = MOST_TLS_WORDS;
    uint64_t vector =
        vs_dying_word(dying, dying->thread->thread_pointer + (arch->glibc->below_thread_pointer ? 0 : word_size));
    uint64_t count = tls && vector ? vs_dying_word(dying, vector - entry_size) : 0;
    for (uint64_t module = 1; count <= MOST_TLS_MODULES && module <= count; module++) {
        uint64_t block = vs_dying_word(dying, vector + module * entry_size);
        for (uint64_t at = 0; block && at < tls->p_memsz && words_left; at += word_size, words_left--) {
            struct exception found = caught_at(dying, vs_dying_word(dying, block + at));
            if (found.address)
                return found;
        }
    }
    return (struct exception){0};
}

/* Older builds of libc++abi use pthread_setspecific. glibc has the values of the first keys in the thread's struct. */
static struct exception find_by_key(const struct vs_dying_thread *dying)
{
    uint64_t pthread = vs_core_pthread(dying->core, dying->thread);
    for (uint64_t at = 0; pthread && at < END_OF_KEYS; at += dying->core->arch->word_size) {
        struct exception found = caught_at(dying, vs_dying_word(dying, vs_dying_word(dying, pthread + at)));
        if (found.class >> 1 == LLVM_CLASS >> 1)
            return found;
    }
    return (struct exception){0};
}

static struct exception current_exception(const struct vs_dying_thread *dying, const struct vs_loaded_module *runtime)
{
    struct exception found = find_in_tls(dying, runtime);
    return found.address ? found : find_by_key(dying);
}

static const char *type_of(const struct vs_dying_thread *dying, struct exception exception)
{
    uint64_t type = vs_dying_word(dying, exception.address);
    if (exception.class == GNU_CLASS + 1) /* then that is the object which was first thrown */
        type = vs_dying_word(dying, type - UNWIND_HEADER_SIZE - header_offset(dying));
    uint64_t name = type ? vs_dying_word(dying, type + dying->core->arch->word_size) : 0;
    struct vs_memory memory = vs_space_memory(dying->space);
    char text[LONGEST_TYPE];
    size_t size = name ? memory.read(memory.context, name, text, sizeof text) : 0;
    if (!size || !*text || !memchr(text, 0, size))
        return NULL;
    return vs_demangle_type(dying->arena, text + (*text == '*')); /* gcc marks a type that is local to its file */
}

/* Whether the runtime is here only with an exception that is on its way. */
static bool is_throwing(const struct vs_frame *frame)
{
    static const char *const functions[] = {"__cxa_throw",          "__cxa_rethrow",          "__gxx_personality_v0",
                                            "__cxa_call_terminate", "__clang_call_terminate", NULL};
    const char *name = frame->location->function;
    return name && (vs_name_index(functions, name) >= 0 || vs_starts_with(name, "std::rethrow_exception("));
}

/* The frame in which the runtime gave up, or NULL. libc++abi does so without calling std::terminate by that name. */
static const struct vs_frame *find_terminate(const struct vs_frames *frames)
{
    bool aborts = false;
    VS_EACH (frame, frames) {
        if (vs_frame_is_in(frame, "std::terminate()") || (aborts && is_throwing(frame)))
            return frame;
        bool in_unwinder = frame->location->function && vs_starts_with(frame->location->function, "_Unwind_");
        aborts = vs_frame_is_in(frame, "abort") || (aborts && !in_unwinder && frame->method != VS_METHOD_SIGNAL);
    }
    return NULL;
}

/* A program can also call std::terminate itself, from a catch block. */
static bool was_uncaught(const struct vs_frames *frames, const struct vs_frame *terminate)
{
    for (const struct vs_frame *frame = terminate; frame < frames->items + frames->count; frame++) {
        if (is_throwing(frame))
            return true;
        if (frame->location->module != terminate->location->module || (frame > terminate && frame->location->function))
            break;
    }
    return false;
}

/* Whether `address` is in the function that begins at `start`, or in a part of it that the compiler moved away. */
static bool is_in_function(const struct vs_dying_thread *dying, uint64_t start, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(dying->space, start);
    if (!loaded || !loaded->module)
        return false;
    uint64_t at = start - loaded->bias, function = vs_module_function_start(loaded->module, at);
    uint64_t part = vs_module_function_start(loaded->module, address - loaded->bias);
    struct vs_bytes code = vs_module_at(loaded->module, at);
    code.size = VS_MIN(code.size, (size_t)LONGEST_HANDLER);
    struct vs_instruction next;
    while (part && part != function && vs_module_function_start(loaded->module, at) == function && code.size &&
           dying->core->arch->decode(code.data, code.size, at, &next)) {
        if (next.flow == VS_FLOW_BRANCH && vs_module_function_start(loaded->module, next.target) == part)
            return true;
        at += next.length;
        code = vs_bytes_from(code, next.length);
    }
    return part && part == function;
}

/* For want of names: libstdc++'s terminate handler throws the exception once more and catches it, to print what().
 * The exception then records a landing pad inside that handler. */
static bool was_caught_by_terminate(const struct vs_dying_thread *dying, struct exception exception)
{
    uint64_t word_size = dying->core->arch->word_size;
    uint64_t handler = vs_dying_word(dying, exception.address + TERMINATE_HANDLER * word_size);
    uint64_t landing_pad = vs_dying_word(dying, exception.address + (HANDLER_COUNT + 2) * word_size + 2 * sizeof(int));
    return is_in_function(dying, handler, landing_pad);
}

const char *vs_uncaught_exception(const struct vs_dying_thread *dying)
{
    const struct vs_frame *terminate = find_terminate(&dying->frames);
    const struct vs_loaded_module *runtime =
        vs_space_module(dying->space, terminate ? terminate->pc - terminate->is_return : dying->core->entry);
    struct exception exception = current_exception(dying, runtime);
    if (!exception.address || !(terminate || was_caught_by_terminate(dying, exception)))
        return NULL;
    const char *type = type_of(dying, exception);
    if (!type)
        return NULL;
    bool uncaught = terminate && was_uncaught(&dying->frames, terminate);
    return vs_arena_format(dying->arena, "%s of type %s",
                           uncaught ? "uncaught exception" : "std::terminate was called after an exception", type);
}
