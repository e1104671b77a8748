/* Finds the calls of Lock and Unlock in a function's code. Their fast paths are inlined, but their slow ones are calls.
 */
#include "go.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NESTING = 6,
    BRIEF_LINES = 2
};

/* The line in the function itself, then those in what is inlined there. */
struct position {
    uint32_t lines[MOST_NESTING];
    size_t count;
};

struct operation {
    struct position position;
    struct vs_go_lock_call call;
    bool locks;
};
typedef VS_VEC(struct operation) operations;

static const struct {
    const char *ending;
    bool locks;
} callees[] = {
    {"sync.(*Mutex).lockSlow", true},       {"sync.(*Mutex).Lock", true},
    {"sync.(*RWMutex).Lock", true},         {"sync.(*RWMutex).RLock", true},
    {"sync.runtime_SemacquireMutex", true}, {"sync.runtime_SemacquireRWMutexR", true},
    {"sync.(*Mutex).unlockSlow", false},    {"sync.(*Mutex).Unlock", false},
    {"sync.(*RWMutex).Unlock", false},      {"sync.(*RWMutex).RUnlock", false},
    {"sync.(*RWMutex).rUnlockSlow", false},
};

static struct position position_of(const struct vs_go_program *program, uint64_t address)
{
    struct position position = {0};
    struct vs_go_calls calls;
    if (vs_go_names_at(program, address, &calls))
        for (; position.count < VS_MIN(calls.count, (size_t)MOST_NESTING); position.count++)
            position.lines[position.count] = calls.items[calls.count - 1 - position.count].line;
    return position;
}

static int compare_positions(const struct position *a, const struct position *b)
{
    int order = 0;
    for (size_t i = 0; !order && i < VS_MIN(a->count, b->count); i++)
        order = VS_COMPARE(a->lines[i], b->lines[i]);
    return order;
}

static int compare_operations(const void *left, const void *right)
{
    const struct operation *a = left, *b = right;
    return compare_positions(&a->position, &b->position) ?: VS_COMPARE(b->locks, a->locks);
}

static void add_call(const struct vs_go_program *program, uint64_t target, struct vs_go_lock_call call, operations *all)
{
    struct vs_go_calls calls;
    if (!vs_go_names_at(program, target, &calls))
        return;
    for (size_t i = 0; i < VS_COUNT(callees); i++)
        if (vs_ends_with(calls.items[calls.count - 1].function, callees[i].ending))
            VS_PUSH(all, (struct operation){position_of(program, call.pc - 1), call, callees[i].locks});
}

static void list_operations(const struct vs_go_program *program, const struct vs_go_frame *rule, operations *all)
{
    struct vs_bytes code = vs_go_code_of(program, rule);
    struct vs_instruction instruction;
    uint64_t data = 0;
    for (size_t at = 0;
         at < code.size && program->arch->decode(code.data + at, code.size - at, rule->entry + at, &instruction);) {
        at += instruction.length;
        if (instruction.flow == VS_FLOW_CALL && instruction.target)
            add_call(program, instruction.target, (struct vs_go_lock_call){rule->entry + at, .data = data}, all);
        data = instruction.flow != VS_FLOW_NEXT ? 0 : instruction.data ?: data;
    }
    VS_SORT(all, compare_operations);
}

static void release(struct vs_go_held *held, size_t index)
{
    held->count--;
    memmove(held->items + index, held->items + index + 1, (held->count - index) * sizeof *held->items);
}

static void apply(struct vs_go_held *held, const struct operation *operation)
{
    if (operation->locks) {
        if (held->count == VS_COUNT(held->items))
            release(held, 0);
        held->items[held->count++] = operation->call;
    } else if (held->count) {
        size_t index = 0;
        while (index + 1 < held->count && !(operation->call.data && held->items[index].data == operation->call.data))
            index++;
        release(held, index);
    }
}

struct vs_go_held vs_go_held_at(struct vs_go_program *program, uint64_t address)
{
    struct vs_go_held held = {0};
    struct vs_go_frame rule;
    operations all = {0};
    if (vs_go_rule_at(program, address, &rule))
        list_operations(program, &rule, &all);
    struct position here = position_of(program, address);
    const struct operation *last_lock = NULL;
    size_t next = 0;
    for (; next < all.count && compare_positions(&all.items[next].position, &here) < 0; next++) {
        apply(&held, &all.items[next]);
        last_lock = all.items[next].locks ? &all.items[next] : last_lock;
    }
    /* If an Unlock is yet to come, any before this line was on the way to an early return. */
    if (last_lock && next < all.count && !all.items[next].locks) {
        if (!held.count)
            apply(&held, last_lock);
        held.items[held.count - 1].is_brief = here.lines[0] - last_lock->position.lines[0] <= BRIEF_LINES &&
                                              all.items[next].position.lines[0] - here.lines[0] <= BRIEF_LINES;
    }
    free(all.items);
    return held;
}
