/* The name, file and line of a function. */
#include "v8.h"

enum {
    SCRIPT_NAME = 16,
    DEBUG_INFO_SCRIPT = 24
};

/* A ScopeInfo is a row of slots, and its flags say which of them are there. */
enum {
    FLAGS_SLOT = 0,
    VARIABLE_COUNT_SLOT = 2,
    FIXED_SLOTS = 3,
    MOST_LISTED_NAMES = 74, /* more go into a hash table, which takes one slot */
    HAS_CLASS_VARIABLE = 1 << 10,
    HAS_NAME = 3 << 12,
    HAS_INFERRED_NAME = 1 << 14
};

struct scope {
    uint64_t name, inferred_name; /* V8 infers the latter from what the function is assigned to */
    int32_t start, end;           /* characters of the script */
};

static uint64_t slot_of(struct vs_v8 *v8, uint64_t scope_info, int64_t slot)
{
    return vs_v8_field(v8, scope_info, (1 + slot) * VS_V8_WORD);
}

static struct scope read_scope(struct vs_v8 *v8, uint64_t info)
{
    struct scope scope = {0};
    /* Older versions keep the flags as a small integer. */
    uint64_t word = slot_of(v8, info, FLAGS_SLOT);
    uint32_t flags = (uint32_t)word ?: (uint32_t)vs_v8_smi(word);
    int64_t variables = vs_v8_smi(slot_of(v8, info, VARIABLE_COUNT_SLOT));
    int64_t slot = v8->layout.scope_first_variable + (variables > MOST_LISTED_NAMES ? 1 : variables) + variables;
    slot += (flags & HAS_CLASS_VARIABLE) != 0;
    if (flags & HAS_NAME) {
        scope.name = slot_of(v8, info, slot);
        slot += 2;
    }
    if (flags & HAS_INFERRED_NAME)
        scope.inferred_name = slot_of(v8, info, slot++);
    /* Newer versions have the range before the variables. */
    if (v8->layout.scope_first_variable > FIXED_SLOTS)
        slot = FIXED_SLOTS;
    scope.start = vs_v8_smi(slot_of(v8, info, slot));
    scope.end = vs_v8_smi(slot_of(v8, info, slot + 1));
    return scope;
}

static uint64_t script_of(struct vs_v8 *v8, uint64_t shared)
{
    uint64_t script = vs_v8_field(v8, shared, v8->layout.shared_script);
    if (vs_v8_type(v8, script) != v8->layout.type.script)
        script = vs_v8_field(v8, script, DEBUG_INFO_SCRIPT);
    return vs_v8_type(v8, script) == v8->layout.type.script ? script : 0;
}

/* Functions without a name are told apart by the line on which they begin. */
static char *name_of(struct vs_v8 *v8, const struct scope *scope, uint32_t first_line)
{
    char *name = vs_v8_text(v8, scope->name) ?: vs_v8_text(v8, scope->inferred_name);
    return name ?: first_line ? vs_format("<anonymous:%u>", first_line) : vs_strdup("<anonymous>");
}

const struct vs_location *vs_v8_function_location(struct vs_v8 *v8, uint64_t shared, int32_t character,
                                                  struct vs_location links)
{
    uint64_t info = vs_v8_field(v8, shared, v8->layout.shared_name), script = script_of(v8, shared);
    if (vs_v8_type(v8, shared) != v8->layout.type.shared || vs_v8_type(v8, info) != v8->layout.type.scope_info ||
        !script)
        return NULL;
    struct scope scope = read_scope(v8, info);
    uint32_t first_line = vs_v8_line(v8, script, scope.start);
    VS_AUTOFREE char *name = name_of(v8, &scope, first_line);
    VS_AUTOFREE char *file = vs_v8_text(v8, vs_v8_field(v8, script, SCRIPT_NAME));
    if (!v8->reads_left)
        return NULL;

    struct vs_location location = links;
    location.language = VS_LANGUAGE_JAVASCRIPT;
    location.function = name;
    location.file = file;
    if (file && character != VS_V8_UNKNOWN)
        location.line = vs_v8_line(v8, script, character);
    else if (file && scope.end > scope.start && vs_v8_line(v8, script, scope.end - 1) == first_line)
        location.line = first_line; /* it has no other */
    return vs_runtime_location(v8->context, location);
}
