/*
 * The unwinder, in this fuzzer's own address space. The input is machine code, as a runtime might have generated it,
 * and also the registers and the stack, whose words mostly point at that code, into libc, or at the stack itself.
 */
#include "vstack/unwind/unwind.h"
#include "unwind/cfi/expression.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CODE_SIZE = 4096,
    STACK_WORDS = 64,
    MOST_OPERATIONS = 40,
    DEPTH = 32
};

struct world {
    struct vs_address_space *space;
    struct vs_unwinder *unwinder;
    const struct vs_mapping *libc;
    uint8_t *code;
    uint64_t stack[STACK_WORDS];
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void create(struct world *world)
{
    world->code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct vs_error *error = vs_space_open(vs_modules_new(NULL), getpid(), 0, &world->space);
    assert(world->code != MAP_FAILED && !error);
    world->unwinder = vs_unwinder_new(NULL);
    world->libc = vs_space_mapping(world->space, (uintptr_t)getppid);
}

static uint64_t word_from(const struct world *world, struct vs_bytes input, size_t index)
{
    uint64_t choice = vs_bytes_word(input, 4 * index, 4), number = choice >> 2;
    switch (choice & 3) {
    case 0:
        return number;
    case 1:
        return (uintptr_t)&world->stack[number % STACK_WORDS];
    case 2:
        return (uintptr_t)&world->code[number % (input.size + 1)];
    default:
        return world->libc->start + number % (world->libc->end - world->libc->start);
    }
}

static size_t read_stack(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct world *world = context;
    struct vs_bytes whole = {(const uint8_t *)world->stack, sizeof world->stack};
    struct vs_bytes rest = vs_bytes_from(whole, address - (uintptr_t)world->stack);
    size = VS_MIN(size, rest.size);
    if (size)
        memcpy(buffer, rest.data, size);
    return size;
}

static void evaluate(struct vs_bytes input, const struct vs_regs *regs, const struct vs_memory *stack)
{
    Dwarf_Op operations[MOST_OPERATIONS];
    struct vs_expression expression = {operations, VS_MIN(input.size / 2, (size_t)MOST_OPERATIONS), regs->pc, 0};
    for (size_t i = 0; i < expression.count; i++)
        operations[i] = (Dwarf_Op){.atom = input.data[2 * i], .number = (uint64_t)(int8_t)input.data[2 * i + 1]};
    struct vs_unwind_step step = {.arch = vs_arch_native(), .stack = stack, .regs = regs};
    uint64_t value;
    assert(vs_expression_evaluate(&expression, &step, &value) != VS_OUTERMOST);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct world world;
    if (!world.space)
        create(&world);
    struct vs_bytes input = {data, VS_MIN(size, (size_t)CODE_SIZE)};
    memset(world.code, 0, CODE_SIZE);
    memcpy(world.code, data, input.size);

    const struct vs_arch *arch = vs_arch_native();
    struct vs_regs regs = {.pc = word_from(&world, input, 0)};
    uint64_t known = vs_bytes_word(input, 4, 4);
    for (int number = 0; number < arch->register_count; number++)
        if (known >> number & 1)
            vs_regs_set(&regs, number, word_from(&world, input, 2 + (size_t)number));
    vs_regs_set(&regs, arch->sp, (uintptr_t)world.stack);
    for (size_t i = 0; i < STACK_WORDS; i++)
        world.stack[i] = word_from(&world, input, 2 + i);

    struct vs_memory stack = {read_stack, &world};
    struct vs_walk walk = {0};
    vs_unwind(world.unwinder, world.space, &regs, &stack, DEPTH, &walk);
    assert(walk.frames.count >= 1 && walk.frames.count <= DEPTH && walk.frames.items[0].pc == regs.pc);
    free(walk.frames.items);
    evaluate(input, &regs, &stack);
    return 0;
}
