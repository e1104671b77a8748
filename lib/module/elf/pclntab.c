/* Reads Go's table. Its layout is that of the Go runtime's symtab.go; every offset in it is checked. */
#include "pclntab.h"

#include <string.h>

/* The 32-bit fields of a function's record that follow its entry. */
enum field {
    FIELD_NAME = 0,
    FIELD_SP = 3,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_RUN_COUNT,
    FIELD_UNIT,
};

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    RUN_OF_INLINED_CALL = 2,
    EXTRA_TREE_OF_INLINED_CALLS = 3
};

struct function {
    const struct vs_go_table *table;
    uint64_t entry, end;
    struct vs_bytes record; /* from the first field on */
};

static size_t entry_size(const struct vs_go_table *table)
{
    return table->version == VS_GO_1_16 ? table->word : 4;
}

static uint64_t entry_at(const struct vs_go_table *table, uint64_t index)
{
    return table->text + vs_bytes_word(table->functions, 2 * index * entry_size(table), entry_size(table));
}

static struct function function_at(const struct vs_go_table *table, uint64_t index)
{
    size_t size = entry_size(table);
    uint64_t offset = vs_bytes_word(table->functions, (2 * index + 1) * size, size);
    return (struct function){table, entry_at(table, index), entry_at(table, index + 1),
                             vs_bytes_from(table->functions, offset + size)};
}

static uint32_t field(const struct function *function, size_t index)
{
    return (uint32_t)vs_bytes_word(function->record, 4 * index, 4);
}

/* The last fixed field: a byte each of kind, flags, nothing, and the number of extras. */
static size_t last_field(const struct function *function)
{
    return FIELD_UNIT + (function->table->version == VS_GO_1_20 ? 2 : 1);
}

static const char *string_at(struct vs_bytes strings, uint64_t offset)
{
    struct vs_bytes rest = vs_bytes_from(strings, offset);
    return rest.size && rest.data[0] && memchr(rest.data, 0, rest.size) ? (const char *)rest.data : NULL;
}

static const char *name_of(const struct function *function)
{
    return function->record.size ? string_at(function->table->names, field(function, FIELD_NAME)) : NULL;
}

static bool take_varint(struct vs_bytes *bytes, uint32_t *value)
{
    *value = 0;
    for (size_t i = 0; i < 5 && i < bytes->size; i++) {
        *value |= (uint32_t)(bytes->data[i] & 0x7f) << (7 * i);
        if (bytes->data[i] < 0x80) {
            *bytes = vs_bytes_from(*bytes, i + 1);
            return true;
        }
    }
    return false;
}

/* A value that changes along a function is stored as runs: its change, then for how many instructions it holds.
 * Gives -1 where there is none. */
static int32_t value_at(const struct function *function, uint32_t offset, uint64_t address)
{
    struct vs_bytes runs = offset ? vs_bytes_from(function->table->runs, offset) : VS_NO_BYTES;
    uint32_t value = UINT32_MAX, change, length;
    uint64_t end = function->entry;
    while (take_varint(&runs, &change) && (change || end == function->entry) && take_varint(&runs, &length)) {
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += length * function->table->quantum;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

/* C code and padding may lie between two entries; there is no stack depth for those. */
static bool find(const struct vs_go_table *table, uint64_t address, struct function *function)
{
    if (!table)
        return false;
    uint64_t low = 0, high = table->function_count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(entry_at(table, middle) <= address ? &low : &high) = middle;
    }
    *function = function_at(table, low);
    return function->entry <= address && address < function->end && name_of(function) &&
           value_at(function, field(function, FIELD_SP), address) >= 0;
}

static bool is_among(const char *name, const char *const *names)
{
    return vs_name_index(names, name) >= 0;
}

bool vs_go_frame_at(const struct vs_module *module, uint64_t address, struct vs_go_frame *frame)
{
    /* Go 1.16 has no flags. */
    static const char *const tops[] = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go", NULL};
    static const char *const switches[] = {"runtime.systemstack", "runtime.mcall", "runtime.morestack",
                                           "runtime.asmcgocall",  "runtime.clone", NULL};
    static const char *const injected[] = {"runtime.asyncPreempt", "runtime.sigpanic", "runtime.debugCallV2", NULL};
    struct function function;
    if (!find(module->go, address, &function))
        return false;
    const char *name = name_of(&function);
    uint32_t flags = field(&function, last_field(&function)) >> 8;
    *frame = (struct vs_go_frame){
        .entry = function.entry,
        .end = function.end,
        .size = value_at(&function, field(&function, FIELD_SP), address),
        /* The runtime ends its own walks at the signal handler, but the interrupted frames lie beyond it. */
        .outermost = ((flags & FLAG_TOP_FRAME) && strcmp(name, "runtime.sigtramp") != 0) || is_among(name, tops),
        .switches_stack = (flags & FLAG_WRITES_SP) || is_among(name, switches),
        .injected = is_among(name, injected),
    };
    return true;
}

static struct vs_go_call call_at(const struct function *function, const char *name, uint64_t address)
{
    const struct vs_go_table *table = function->table;
    int32_t file = value_at(function, field(function, FIELD_FILE), address);
    int32_t line = value_at(function, field(function, FIELD_LINE), address);
    struct vs_bytes slot = vs_bytes_from(table->units, 4 * ((uint64_t)field(function, FIELD_UNIT) + (uint32_t)file));
    const char *path = file >= 0 && slot.size >= 4 ? string_at(table->files, vs_bytes_word(slot, 0, 4)) : NULL;
    return (struct vs_go_call){name, path, path && line > 0 ? (uint32_t)line : 0};
}

/* After the fixed fields come more runs, and then the addresses of the extras. */
static struct vs_bytes tree_of_inlined_calls(const struct vs_module *module, const struct function *function)
{
    const struct vs_go_table *table = function->table;
    size_t extras = last_field(function) + 1 + field(function, FIELD_RUN_COUNT);
    if (field(function, last_field(function)) >> 24 <= EXTRA_TREE_OF_INLINED_CALLS)
        return VS_NO_BYTES;
    if (table->version != VS_GO_1_16) {
        uint32_t offset = field(function, extras + EXTRA_TREE_OF_INLINED_CALLS);
        return offset == UINT32_MAX ? VS_NO_BYTES : vs_module_at(module, table->extras + offset);
    }
    size_t aligned = (4 * extras + table->word - 1) / table->word + EXTRA_TREE_OF_INLINED_CALLS;
    uint64_t address = vs_bytes_word(function->record, aligned * table->word, table->word);
    return address ? vs_module_at(module, address) : VS_NO_BYTES;
}

/* Each node names the inlined function, and an instruction that stands for its call. Parents come before children. */
static bool add_inlined_calls(const struct vs_module *module, const struct function *function, uint64_t *address,
                              struct vs_go_calls *calls)
{
    if (field(function, FIELD_RUN_COUNT) <= RUN_OF_INLINED_CALL)
        return true;
    uint32_t runs = field(function, last_field(function) + 1 + RUN_OF_INLINED_CALL);
    struct vs_bytes tree = tree_of_inlined_calls(module, function);
    size_t size = function->table->version == VS_GO_1_20 ? 16 : 20, name_at = size == 16 ? 4 : 12;
    for (int32_t index, child = INT32_MAX; (index = value_at(function, runs, *address)) >= 0; child = index) {
        struct vs_bytes node = vs_bytes_from(tree, (uint64_t)index * size);
        const char *name = string_at(function->table->names, vs_bytes_word(node, name_at, 4));
        uint64_t caller = function->entry + vs_bytes_word(node, name_at + 4, 4);
        if (index >= child || node.size < size || !name || caller >= function->end ||
            calls->count == VS_COUNT(calls->items) - 1)
            return false;
        calls->items[calls->count++] = call_at(function, name, *address);
        *address = caller;
    }
    return true;
}

bool vs_go_calls_at(const struct vs_module *module, uint64_t address, struct vs_go_calls *calls)
{
    struct function function;
    if (!find(module->go, address, &function))
        return false;
    calls->count = 0;
    if (add_inlined_calls(module, &function, &address, calls)) {
        calls->items[calls->count++] = call_at(&function, name_of(&function), address);
    } else { /* the line would be another function's */
        calls->items[0] = (struct vs_go_call){.function = name_of(&function)};
        calls->count = 1;
    }
    return true;
}

bool vs_go_find(const struct vs_module *module, const char *name, uint64_t *address)
{
    for (uint64_t i = 0; module->go && i < module->go->function_count; i++) {
        struct function function = function_at(module->go, i);
        if (vs_same_text(name_of(&function), name)) {
            *address = function.entry;
            return true;
        }
    }
    return false;
}
