/* Dictionaries, the attributes of instances, and sets. Keys are searched in order, which needs no hash seed. */
#include "cpython.h"

/* The table of keys is in no header before 3.11, and has not changed since. */
enum {
    OLD_KEYS_SIZE = 8,
    OLD_KEYS_COUNT = 32,
    OLD_KEYS_INDICES = 40,
    KEYS_LOG2_INDEX_BYTES = 9,
    KEYS_KIND = 10,
    KEYS_COUNT = 24,
    KEYS_INDICES = 32,
    KIND_GENERAL = 0, /* its entries begin with a hash */
    VALUES_VALID = 3, /* from 3.13: the values inside an object are still those of its dictionary */
    MOST_ENTRIES = 1 << 20,
    SET_ENTRY_SIZE = 16,
    MOST_SET_ENTRIES = 1 << 22
};

/* `values` is 0 unless the keys are shared. */
static struct vs_py_items items_of(struct vs_py *py, uint64_t keys, uint64_t values)
{
    struct vs_py_items items = {.values = values ? values + py->at.values_items : 0};
    bool has_hashes = py->minor < 11 || vs_py_byte(py, keys, KEYS_KIND) == KIND_GENERAL;
    if (py->minor < 11) {
        uint64_t size = vs_py_word(py, keys, OLD_KEYS_SIZE);
        items.entries = keys + OLD_KEYS_INDICES + size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
    } else {
        items.entries = keys + KEYS_INDICES + (UINT64_C(1) << (vs_py_byte(py, keys, KEYS_LOG2_INDEX_BYTES) & 63));
    }
    items.entries += has_hashes ? VS_PY_WORD : 0;
    items.stride = has_hashes ? 3 * VS_PY_WORD : 2 * VS_PY_WORD;
    items.count = vs_py_word(py, keys, py->minor < 11 ? OLD_KEYS_COUNT : KEYS_COUNT);
    items.count = items.count > MOST_ENTRIES ? 0 : items.count;
    return items;
}

struct vs_py_items vs_py_dict_items(struct vs_py *py, uint64_t dict)
{
    if (!vs_py_has_flag(py, dict, VS_PY_DICT))
        return (struct vs_py_items){0};
    return items_of(py, vs_py_word(py, dict, py->at.dict_keys), vs_py_word(py, dict, py->at.dict_values));
}

/* From 3.11 an instance has bare values, with the keys in its class, until something asks for its __dict__. */
static uint64_t bare_values(struct vs_py *py, uint64_t object)
{
    if (py->minor == 11)
        return vs_py_word(py, object, py->at.object_dict - VS_PY_WORD);
    if (py->minor == 12) {
        uint64_t tagged = vs_py_word(py, object, py->at.object_dict);
        return tagged & 1 ? tagged + 1 : 0;
    }
    uint64_t size =
        py->minor == 13 ? (uint64_t)py->at.object_size : vs_py_word(py, vs_py_type(py, object), py->at.type_size);
    bool valid = vs_py_has_flag(py, object, VS_PY_INLINE_VALUES) && vs_py_byte(py, object + size, VALUES_VALID);
    return valid ? object + size : 0;
}

struct vs_py_items vs_py_attributes(struct vs_py *py, uint64_t object)
{
    uint64_t type = vs_py_type(py, object);
    if (py->minor < 11 || !vs_py_has_flag(py, object, VS_PY_MANAGED_DICT)) {
        int64_t offset = (int64_t)vs_py_word(py, type, py->at.type_dict_offset);
        return vs_py_dict_items(py, offset > 0 ? vs_py_word(py, object, offset) : 0);
    }
    uint64_t values = bare_values(py, object);
    if (values)
        return items_of(py, vs_py_word(py, type, py->at.type_keys), values);
    return vs_py_dict_items(py, vs_py_word(py, object, py->at.object_dict));
}

bool vs_py_next_item(struct vs_py *py, struct vs_py_items *items)
{
    while (items->next < items->count && py->effort_left > 0) {
        uint64_t index = items->next++, entry = items->entries + index * items->stride;
        items->key = vs_py_word(py, entry, 0);
        items->value = vs_py_word(py, items->values ? items->values + index * VS_PY_WORD : entry + VS_PY_WORD, 0);
        if (items->key && items->value)
            return true;
    }
    return false;
}

static uint64_t find(struct vs_py *py, struct vs_py_items items, const char *name)
{
    while (vs_py_next_item(py, &items))
        if (vs_py_text_is(py, items.key, name))
            return items.value;
    return 0;
}

uint64_t vs_py_attribute(struct vs_py *py, uint64_t object, const char *name)
{
    return find(py, vs_py_attributes(py, object), name);
}

uint64_t vs_py_module(struct vs_py *py, uint64_t interpreter, const char *name)
{
    return find(py, vs_py_dict_items(py, vs_py_word(py, interpreter, py->at.interpreter_modules)), name);
}

void vs_py_set_members(struct vs_py *py, uint64_t set, vs_py_objects *members)
{
    bool is_weak = vs_py_is(py, set, "WeakSet");
    set = is_weak ? vs_py_attribute(py, set, "data") : set;
    uint64_t table = vs_py_word(py, set, py->at.set_table), mask = vs_py_word(py, set, py->at.set_mask);
    if (!vs_py_is(py, set, "set") || mask >= MOST_SET_ENTRIES)
        return;
    for (int64_t at = 0; at <= (int64_t)mask * SET_ENTRY_SIZE; at += SET_ENTRY_SIZE) {
        uint64_t key = vs_py_word(py, table, at);
        bool was_removed = key && vs_py_word(py, table, at + VS_PY_WORD) == UINT64_MAX;
        key = is_weak ? vs_py_member(py, key, 0) : key;
        if (key && !was_removed && !vs_py_is(py, key, "NoneType"))
            VS_PUSH(members, key);
    }
}
