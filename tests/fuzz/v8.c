/*
 * V8's heap and frames. Chance would never make objects that point at each other, so the heap starts as a well-formed
 * one, with a frame for each compiler. The input changes words of it: two bytes say which, and eight give the value.
 */
#include "runtime/node/v8.h"
#include "runtime/instance.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define SMI(number) ((uint64_t)(number) << 32)
#define PUT(...) put((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define OBJECT(type, ...) PUT(PUT(0, SMI(type)), __VA_ARGS__)

enum {
    BASE = 4096,
    PATCH_SIZE = 10,
    ONE_BYTE_STRING = 8,
    SHARED = 200,
    SCRIPT,
    SCOPE_INFO,
    BYTECODE,
    CODE,
    INSTRUCTIONS,
    BYTES,
    OTHER,
    MAGLEV = 11,
    TURBOFAN
};

static const struct vs_v8_layout layout = {
    .type = {SHARED, SCRIPT, SCOPE_INFO, BYTECODE, CODE, INSTRUCTIONS, BYTES, BYTES},
    .frame_type = {27, 28},
    .function_shared = 8,
    .shared_name = 16,
    .shared_script = 24,
    .scope_first_variable = 5,
    .bytecode_start = 64,
    .bytecode_positions = 16,
    .code_data = 8,
    .code_flags = 48,
    .code_size = 56,
    .baseline_kind = 10,
    .deopt_shared = 1,
    .deopt_inlinings = 2,
};

static uint64_t heap[512];
static size_t used;

static uint64_t put(const uint64_t *words, size_t size)
{
    uint64_t object = BASE + used * sizeof *heap + 1;
    memcpy(&heap[used], words, size);
    used += (size + 15) / 16 * 2;
    return object;
}

static uint64_t *words_of(uint64_t object)
{
    return &heap[(object - BASE) / sizeof *heap];
}

static uint64_t string(const char text[8])
{
    return OBJECT(ONE_BYTE_STRING, SMI(strlen(text)), vs_bytes_word((struct vs_bytes){(const uint8_t *)text, 8}, 0, 8));
}

/* Returns where a call in it returns to. That call is at character 4 of the inlined function. */
static uint64_t compile(uint64_t shared, int kind)
{
    uint64_t inlinings = OBJECT(BYTES, SMI(16), 2, 0), literals = OBJECT(OTHER, SMI(1), shared);
    uint64_t data = OBJECT(OTHER, SMI(4), literals, shared, inlinings, SMI(8));
    uint64_t positions = OBJECT(BYTES, SMI(6), 0x108080809400);
    uint64_t relocations = OBJECT(BYTES, SMI(21), 0x00000f0000000000, 0x000700000000000b, 0x0300040000);
    uint64_t code = OBJECT(CODE, data, positions, 0, 0, 0, (uint64_t)kind, 8);
    uint64_t instructions = OBJECT(INSTRUCTIONS, code, relocations, 0, SMI(0x91) | 1, 0, 0x070104);
    words_of(code)[4] = instructions;
    words_of(code)[5] = instructions - 1 + 24;
    return words_of(code)[5] + 4;
}

static void push_frame(struct vs_walk *walk, uint64_t pc, uint64_t sp)
{
    VS_PUSH(&walk->frames, (struct vs_frame){pc, sp, .method = VS_METHOD_FRAME_POINTER, .is_return = true});
}

static void build(struct vs_walk *walk)
{
    memset(heap, 0, sizeof heap);
    used = 0;
    uint64_t source = string("a\nb\nc\nd"), file = string("file.js"), name = string("handler");
    uint64_t script = OBJECT(SCRIPT, source, file, 0, 0, 0, 0, 0, 0);
    uint64_t scope = OBJECT(SCOPE_INFO, 3 << 12, 0, 0, 0, SMI(7), name, 0);
    uint64_t positions = OBJECT(BYTES, SMI(2), 0x1400), bytecode = OBJECT(BYTECODE, SMI(9), positions);
    uint64_t shared = OBJECT(SHARED, bytecode, scope, script), function = OBJECT(OTHER, shared);
    uint64_t maglev = compile(shared, MAGLEV), turbofan = compile(shared, TURBOFAN);
    uint64_t sp = PUT(0, SMI(64), bytecode, 0, function, scope, 0, turbofan) - 1;
    push_frame(walk, maglev, sp);
    push_frame(walk, 0, sp);
    push_frame(walk, turbofan, sp + 64);
}

static size_t read_heap(void *context, uint64_t address, void *buffer, size_t size)
{
    struct vs_bytes rest = vs_bytes_from((struct vs_bytes){context, sizeof heap}, address - BASE);
    size = VS_MIN(size, rest.size);
    if (size)
        memcpy(buffer, rest.data, size);
    return size;
}

static enum vs_v8_memory kind_of(__attribute__((unused)) const struct vs_v8 *v8, uint64_t address)
{
    return address >= BASE ? VS_V8_GENERATED : VS_V8_MODULE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vs_walk walk = {0};
    build(&walk);
    for (struct vs_bytes rest = {data, size}; rest.size >= PATCH_SIZE; rest = vs_bytes_from(rest, PATCH_SIZE))
        heap[vs_bytes_word(rest, 0, 2) % used] = vs_bytes_word(rest, 2, 8);

    struct vs_arena *arena = vs_arena_new();
    struct vs_runtime_instance *runtime = vs_calloc(1, sizeof *runtime);
    runtime->context.arena = arena;
    struct vs_v8 v8 = {&runtime->context, layout, {read_heap, heap}, .kind_of = kind_of};
    vs_v8_add_frames(&v8, &(struct vs_runtime_thread){.regs = &(struct vs_regs){0}, .stack = v8.memory}, &walk);

    size_t exact = 0;
    VS_EACH (frame, &walk.frames) {
        for (const struct vs_location *it = frame->location; it; it = it->inner) {
            assert(it->language == VS_LANGUAGE_JAVASCRIPT && *it->function && (it->file || !it->line));
            exact += it->line == 3 && vs_same_text(it->function, "handler") && vs_same_text(it->file, "file.js");
        }
    }
    assert(size >= PATCH_SIZE || exact == 3);

    free(walk.frames.items);
    vs_v8_destroy(&v8);
    vs_runtime_free(runtime);
    vs_arena_free(arena);
    return 0;
}
