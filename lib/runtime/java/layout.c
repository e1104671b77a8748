/* Reads HotSpot's tables of types, fields and constants, and picks the entries of layout.h from them. */
#include "layout.h"

#include "vstack/base/index.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 4096,
    MOST_NAMES = 3,
    NAME_SIZE = 96
};

const char *const vs_vm_table_symbols[] = {"gHotSpotVMTypes", "gHotSpotVMStructs", "gHotSpotVMIntConstants",
                                           "gHotSpotVMLongConstants"};

/* The rows of a 64-bit build, which have not changed since 8. The first member is NULL in the last. */
struct type_row {
    uint64_t name, superclass;
    int32_t is_oop, is_integer, is_unsigned;
    uint64_t size;
};
struct field_row {
    uint64_t class_name, name, type;
    int32_t is_static;
    uint64_t offset, address;
};
struct constant_row {
    uint64_t name, value;
};

struct dictionary {
    const struct vs_memory *file;
    struct vs_index names;
    VS_VEC(struct vs_vm_entry) entries;
};

const char *vs_vm_string(const struct vs_memory *memory, uint64_t address, char *buffer, size_t size)
{
    buffer[address ? memory->read(memory->context, address, buffer, size - 1) : 0] = 0;
    return buffer;
}
#define NAME_AT(dictionary, address) vs_vm_string((dictionary)->file, address, (char[NAME_SIZE]){0}, NAME_SIZE)

static void define(struct dictionary *dictionary, const char *name, uint64_t value, uint8_t width)
{
    if (vs_index_text(&dictionary->names, name) == dictionary->entries.count)
        VS_PUSH(&dictionary->entries, (struct vs_vm_entry){value, width});
}

static struct vs_vm_entry look_up(struct dictionary *dictionary, const char *name)
{
    if (!vs_index_has(&dictionary->names, name, strlen(name)))
        return (struct vs_vm_entry){0};
    return dictionary->entries.items[vs_index_text(&dictionary->names, name)];
}

static void add_type(struct dictionary *dictionary, const void *bytes)
{
    const struct type_row *row = bytes;
    define(dictionary, NAME_AT(dictionary, row->name), row->size, sizeof(uint64_t));
}

/* Pointers are no types of the table, and embedded structures are never read as one number. */
static uint8_t width_of(struct dictionary *dictionary, const char *type)
{
    const char *blank = strchr(type, ' ');
    bool qualified = vs_starts_with(type, "const ") || vs_starts_with(type, "volatile ");
    uint64_t size = look_up(dictionary, qualified ? blank + 1 : type).value;
    return size && size < sizeof(uint64_t) ? (uint8_t)size : sizeof(uint64_t);
}

static void add_field(struct dictionary *dictionary, const void *bytes)
{
    const struct field_row *row = bytes;
    char name[2 * NAME_SIZE + 2];
    (void)snprintf(name, sizeof name, "%s::%s", NAME_AT(dictionary, row->class_name), NAME_AT(dictionary, row->name));
    define(dictionary, name, row->is_static ? row->address : row->offset,
           width_of(dictionary, NAME_AT(dictionary, row->type)));
}

static void add_int(struct dictionary *dictionary, const void *bytes)
{
    const struct constant_row *row = bytes;
    define(dictionary, NAME_AT(dictionary, row->name), (uint64_t)(int32_t)row->value, sizeof(int32_t));
}

static void add_long(struct dictionary *dictionary, const void *bytes)
{
    const struct constant_row *row = bytes;
    define(dictionary, NAME_AT(dictionary, row->name), row->value, sizeof(uint64_t));
}

static const struct table {
    size_t row_size;
    void (*add)(struct dictionary *dictionary, const void *row);
} tables[VS_VM_TABLES] = {
    [VS_VM_TYPES] = {sizeof(struct type_row), add_type},
    [VS_VM_FIELDS] = {sizeof(struct field_row), add_field},
    [VS_VM_INTS] = {sizeof(struct constant_row), add_int},
    [VS_VM_LONGS] = {sizeof(struct constant_row), add_long},
};

static void add_table(struct dictionary *dictionary, const struct table *table, const struct vs_memory *memory,
                      uint64_t symbol)
{
    uint64_t rows[1536], address;
    size_t at_once = sizeof rows / table->row_size;
    if (!vs_memory_word(memory, symbol, sizeof address, &address))
        return;
    for (size_t done = 0; done < MOST_ROWS; done += at_once) {
        size_t size = memory->read(memory->context, address + done * table->row_size, rows, at_once * table->row_size);
        for (size_t i = 0; i < at_once; i++) {
            const uint64_t *row = rows + i * table->row_size / sizeof *rows;
            if (i >= size / table->row_size || !*row)
                return;
            table->add(dictionary, row);
        }
    }
}

static const struct wanted {
    size_t member;
    bool required;
    const char *names[MOST_NAMES];
} wanted[] = {
#define REQUIRED(member, ...) {offsetof(struct vs_vm_layout, member), true, {__VA_ARGS__}},
#define OPTIONAL(member, ...) {offsetof(struct vs_vm_layout, member), false, {__VA_ARGS__}},
    VS_VM_REQUIRED(REQUIRED) VS_VM_OPTIONAL(OPTIONAL)};

const char *vs_vm_layout_read(struct vs_vm_layout *layout, const struct vs_memory *memory, const struct vs_memory *file,
                              const uint64_t symbols[VS_VM_TABLES])
{
    struct dictionary dictionary = {.file = file};
    for (size_t i = 0; i < VS_VM_TABLES; i++)
        add_table(&dictionary, &tables[i], memory, symbols[i]);
    const char *missing = NULL;
    for (const struct wanted *it = wanted; it < wanted + VS_COUNT(wanted); it++) {
        struct vs_vm_entry entry = {0};
        for (size_t i = 0; !entry.width && i < MOST_NAMES && it->names[i]; i++)
            entry = look_up(&dictionary, it->names[i]);
        memcpy((char *)layout + it->member, &entry, sizeof entry);
        if (it->required && !entry.width && !missing)
            missing = it->names[0];
    }
    vs_index_free(&dictionary.names);
    free(dictionary.entries.items);
    return missing;
}
