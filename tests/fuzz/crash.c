/* The search for the cause of a crash, in a made-up core that has an exception in flight and is then damaged. */
#include "dump/crash/causes.h"
#include "patches.h"
#include "vstack/arch/libc_layout.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { /* in the stack's mapping */
    THREAD_POINTER = 0x200,
    THREAD_VECTOR = 0x220,
    VARIABLES = 0x260,
    EXCEPTION = 0x280,
    TYPE = 0x300,
    TYPE_NAME = 0x320
};

enum {
    FRAMES = 4,
    FRAME_SIZE = 0x40
};

static void put_pointer(struct synthetic *made, size_t at, size_t target)
{
    put_word_at(made, STACK_AT + at, STACK + target);
}

static void add_exception(struct synthetic *made)
{
    size_t word = made->arch->word_size;
    made->at = PROGRAM_AT;
    put_elf_header(made, ET_DYN, START, 3);
    made->at += 2 * (word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    put_segment(made, PT_TLS, PF_R, 0, 0, 2 * word);
    put_pointer(made, THREAD_POINTER + (made->arch->glibc->below_thread_pointer ? 0 : word), THREAD_VECTOR);
    put_word_at(made, STACK_AT + THREAD_VECTOR - 2 * word, 1);
    put_pointer(made, THREAD_VECTOR + 2 * word, VARIABLES);
    put_pointer(made, VARIABLES, EXCEPTION);
    put_pointer(made, EXCEPTION, TYPE);
    put_word_at(made, STACK_AT + EXCEPTION + 5 * word, 1);
    memcpy(made->bytes + STACK_AT + EXCEPTION + (word == 8 ? 80 : 48), "\0++CCUNG", 8);
    put_pointer(made, TYPE + word, TYPE_NAME);
    memcpy(made->bytes + STACK_AT + TYPE_NAME, "N5depot5EmptyIiEE", 18);
}

/* Without a choice it is the stack of an uncaught exception. */
static struct vs_frame pick_frame(size_t index, uint8_t choice)
{
    static const struct vs_location locations[] = {{.function = "abort"},
                                                   {.function = "std::terminate()"},
                                                   {.function = "__cxa_throw"},
                                                   {.function = "main"},
                                                   {.function = "_Unwind_RaiseException"},
                                                   {.function = "__assert_fail"},
                                                   {.function = "__libc_message"},
                                                   {.function = NULL}};
    static const enum vs_method methods[] = {VS_METHOD_CFI, VS_METHOD_SIGNAL};
    return (struct vs_frame){.pc = BASE + OUTER + 13 + (choice >> 4 & 3),
                             .sp = (choice & 0x40 ? STACK : SP) + index * FRAME_SIZE,
                             .location = &locations[(index + choice) % VS_COUNT(locations)],
                             .method = methods[choice >> 3 & 1],
                             .is_return = index > 0};
}

static void find_causes(struct vs_core *core, const uint8_t *choices, bool is_intact)
{
    VS_EACH (mapping, &core->mappings) /* no file of this machine is opened */
        mapping->path = mapping->inode ? "/no/such/program" : "";
    core->threads.items->thread_pointer = STACK + THREAD_POINTER;
    core->main_stack = SP;
    struct vs_frame frames[FRAMES];
    for (size_t i = 0; i < FRAMES; i++)
        frames[i] = pick_frame(i, choices[i]);
    struct vs_arena *arena = vs_arena_new();
    struct vs_modules *modules = vs_modules_new(NULL);
    struct vs_dying_thread dying = {arena,
                                    vs_symbolizer_new(arena, NULL, modules, &(struct vs_symbol_options){0}),
                                    vs_core_space(core, modules, NULL, NULL),
                                    core,
                                    core->threads.items,
                                    {frames, FRAMES}};
    const char *exception = vs_uncaught_exception(&dying), *message = vs_abort_message(&dying);
    bool overflowed = vs_overflowed_stack(&dying);
    struct vs_caught_signal caught;
    if (vs_find_caught_signal(&dying, &caught) || vs_find_returned_signal(&dying, &caught))
        assert(caught.info.code || caught.info.has_address);
    if (is_intact)
        assert(vs_same_text(exception, "uncaught exception of type depot::Empty<int>") && !message && overflowed);
    vs_symbolizer_free(dying.symbolizer);
    vs_space_free(dying.space);
    vs_modules_free(modules);
    vs_arena_free(arena);
}

/* The input is a byte for each frame, and then patches. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t choices[FRAMES] = {0};
    size_t chosen = VS_MIN(size, sizeof choices);
    memcpy(choices, data, chosen);
    struct synthetic made;
    synthesize(&made, picked_machine(data + chosen, size - chosen));
    add_exception(&made);
    apply_patches(&made, data + chosen, size - chosen, 0);
    VS_AUTOFREE uint8_t *exact = memcpy(vs_calloc(CORE_SIZE, 1), made.bytes, CORE_SIZE);
    struct vs_core *core;
    struct vs_error *error = vs_core_parse((struct vs_bytes){exact, CORE_SIZE}, &core);
    if (!error)
        find_causes(core, choices, size <= FRAMES + 1 && memcmp(choices, (uint8_t[FRAMES]){0}, FRAMES) == 0);
    vs_error_free(error);
    return 0;
}
