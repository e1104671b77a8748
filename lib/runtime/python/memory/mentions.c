/* The Locks that a frame tells of. */
#include "cpython.h"

enum {
    MOST_SLOTS = 256,
    MOST_NAMES = 256,
    MOST_ITEMS = 1024
};

static void add_if_lock(struct vs_py *py, uint64_t object, enum vs_py_evidence evidence, vs_py_mentions *mentions)
{
    if (vs_py_is(py, object, "_thread.lock"))
        VS_PUSH(mentions, (struct vs_py_mention){object, evidence});
}

static bool is_exit(struct vs_py *py, uint64_t method, int32_t definition_offset)
{
    return vs_py_string_is(py, vs_py_word(py, vs_py_word(py, method, definition_offset), 0), "__exit__");
}

/* For as long as a `with` lasts, the value stack holds the method __exit__: bound, or from 3.14 followed by self. */
static void find_withs(struct vs_py *py, const struct vs_py_frame *frame, uint64_t stack, vs_py_mentions *mentions)
{
    int64_t count = vs_py_guarded_depth(py, frame);
    for (int64_t i = 0; i < count && i < MOST_SLOTS; i++) {
        uint64_t method = vs_py_reference(py, stack, i * VS_PY_WORD);
        if (vs_py_is(py, method, "builtin_function_or_method") && is_exit(py, method, py->at.function_definition))
            add_if_lock(py, vs_py_word(py, method, py->at.function_self), VS_PY_IN_WITH, mentions);
        else if (py->minor >= 14 && vs_py_is(py, method, "method_descriptor") &&
                 is_exit(py, method, py->at.descriptor_definition))
            add_if_lock(py, vs_py_reference(py, stack, (i + 1) * VS_PY_WORD), VS_PY_IN_WITH, mentions);
    }
}

/* Names are interned, so their addresses are enough. */
static void find_named(struct vs_py *py, uint64_t code, struct vs_py_items items, vs_py_mentions *mentions)
{
    uint64_t tuple = vs_py_word(py, code, py->at.code_names), names[MOST_NAMES], count = vs_py_size(py, tuple);
    count = VS_MIN(count, VS_COUNT(names));
    if (!vs_py_read(py, tuple + py->at.tuple_items, names, count * sizeof *names))
        return;
    while (items.next < MOST_ITEMS && vs_py_next_item(py, &items))
        for (size_t i = 0; i < count; i++)
            if (names[i] == items.key)
                add_if_lock(py, items.value, VS_PY_IN_VARIABLE, mentions);
}

void vs_py_find_mentions(struct vs_py *py, const struct vs_py_frame *frame, vs_py_mentions *mentions)
{
    uint64_t variables = frame->address + py->at.frame_locals, stack = vs_py_value_stack(py, frame);
    find_withs(py, frame, stack, mentions);
    for (int64_t i = 0; i < MOST_SLOTS && variables + i * VS_PY_WORD < stack; i++) {
        uint64_t value = vs_py_reference(py, variables, i * VS_PY_WORD);
        value = vs_py_is(py, value, "cell") ? vs_py_member(py, value, 0) : value;
        add_if_lock(py, value, VS_PY_IN_VARIABLE, mentions);
        if (i == 0)
            find_named(py, frame->code, vs_py_attributes(py, value), mentions);
    }
    find_named(py, frame->code, vs_py_dict_items(py, vs_py_word(py, frame->address, py->at.frame_globals)), mentions);
}
