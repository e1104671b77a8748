/* Finds the runtime's variables, and the offsets of its fields in the descriptors that reflection uses. */
#include "program.h"

#include <stdlib.h>
#include <string.h>

/* A type's descriptor, as package reflect has laid it out since Go 1.19. */
struct type {
    uint64_t size, pointer_bytes;
    uint32_t hash;
    uint8_t flags, alignment, field_alignment, kind;
    uint64_t equal, gc_data;
    uint32_t name, pointer_to_this;
    uint64_t element;             /* of a pointer */
    uint64_t fields, field_count; /* of a struct */
};
struct field {
    uint64_t name, type, offset;
};
enum {
    KIND_MASK = 31,
    KIND_POINTER = 22,
    KIND_STRUCT = 25,
    MOST_FIELDS = 256,
    LONGEST_NAME = 30,
    LARGEST_OFFSET = 1 << 16
};

/* From a g to each field. An offset counts from the last struct that a pointer led to. */
static const char *const paths[VS_GO_FIELDS][3] = {
    [VS_G_STACK_LOW] = {"stack", "lo"},
    [VS_G_STACK_HIGH] = {"stack", "hi"},
    [VS_G_M] = {"m"},
    [VS_G_SP] = {"sched", "sp"},
    [VS_G_PC] = {"sched", "pc"},
    [VS_G_LINK] = {"sched", "lr"},
    [VS_G_SELF] = {"sched", "g"},
    [VS_G_SYSCALL_SP] = {"syscallsp"},
    [VS_G_SYSCALL_PC] = {"syscallpc"},
    [VS_G_STATUS] = {"atomicstatus"},
    [VS_G_ID] = {"goid"},
    [VS_G_WAIT_SINCE] = {"waitsince"},
    [VS_G_CREATOR] = {"gopc"},
    [VS_G_WAITING] = {"waiting"},
    [VS_M_THREAD] = {"m", "procid"},
    [VS_M_VDSO_SP] = {"m", "vdsoSP"},
    [VS_M_VDSO_PC] = {"m", "vdsoPC"},
    [VS_SUDOG_CHANNEL] = {"waiting", "c"},
    [VS_SUDOG_NEXT] = {"waiting", "waitlink"},
};

/* A name is a byte of flags, its length and its letters. */
static bool is_named(const struct vs_go_program *program, const struct field *field, const char *name)
{
    char bytes[2 + LONGEST_NAME];
    size_t length = strlen(name);
    return vs_go_read(program, field->name, bytes, 2 + length) && (size_t)bytes[1] == length &&
           memcmp(bytes + 2, name, length) == 0;
}

/* Moves `*at` on to one of its own fields, or to one of the struct that it points at. */
static bool descend(const struct vs_go_program *program, struct field *at, const char *name)
{
    struct type type;
    struct field fields[MOST_FIELDS];
    if (!vs_go_read(program, at->type, &type, sizeof type))
        return false;
    bool is_pointer = (type.kind & KIND_MASK) == KIND_POINTER;
    if (is_pointer && !vs_go_read(program, type.element, &type, sizeof type))
        return false;
    if ((type.kind & KIND_MASK) != KIND_STRUCT || !type.field_count || type.field_count > MOST_FIELDS ||
        !vs_go_read(program, type.fields, fields, type.field_count * sizeof *fields))
        return false;
    for (const struct field *field = fields; field < fields + type.field_count; field++)
        if (field->offset < LARGEST_OFFSET && is_named(program, field, name)) {
            *at = (struct field){.type = field->type, .offset = (is_pointer ? 0 : at->offset) + field->offset};
            return true;
        }
    return false;
}

bool vs_go_read_layout(struct vs_go_program *program, uint64_t descriptor)
{
    struct vs_go_layout layout = {0};
    for (size_t i = 0; i < VS_GO_FIELDS; i++) {
        struct field at = {.type = descriptor};
        for (const char *const *name = paths[i]; *name; name++)
            if (!descend(program, &at, *name))
                return false;
        /* From Go 1.26 the collector may hide the pointer from itself, and a copy as a number is what stays. */
        if (i == VS_SUDOG_CHANNEL && descend(program, &at, "maybeTraceablePtr") && !descend(program, &at, "vu"))
            return false;
        layout.offsets[i] = (uint32_t)at.offset;
        if (i < VS_G_FIELDS)
            layout.g_size = VS_MAX(layout.g_size, at.offset + VS_GO_WORD);
    }
    /* Before Go 1.19, a descriptor held twice the offset. */
    if (layout.offsets[VS_G_STACK_HIGH] != layout.offsets[VS_G_STACK_LOW] + VS_GO_WORD ||
        layout.g_size > VS_GO_LARGEST_G)
        return false;
    program->layout = layout;
    return true;
}

/* The first address that a function's code refers to and that passes the test, or 0. */
static uint64_t find_reference(struct vs_go_program *program, const char *function,
                               bool (*test)(struct vs_go_program *program, uint64_t address))
{
    uint64_t entry, found = 0;
    struct vs_go_frame rule;
    if (!vs_go_find(program->loaded->module, function, &entry) ||
        !vs_go_rule_at(program, entry + program->loaded->bias, &rule))
        return 0;
    struct vs_bytes code = vs_go_code_of(program, &rule);
    for (size_t at = 0; at < code.size && !found;) {
        struct vs_instruction instruction;
        if (!program->arch->decode(code.data + at, code.size - at, rule.entry + at, &instruction))
            break;
        found = instruction.data && test(program, instruction.data) ? instruction.data : 0;
        at += instruction.length;
    }
    return found;
}

bool vs_go_find_layout(struct vs_go_program *program)
{
    return program->arch->word_size == VS_GO_WORD && find_reference(program, "runtime.malg", vs_go_read_layout);
}

static bool is_goroutine(const struct vs_go_program *program, uint64_t address)
{
    return address && vs_go_field(program, address, VS_G_SELF) == address;
}

static bool is_slice_of_goroutines(struct vs_go_program *program, uint64_t address)
{
    struct {
        uint64_t items, count, capacity;
    } slice;
    if (!vs_go_read(program, address, &slice, sizeof slice) || !slice.count || slice.count > slice.capacity)
        return false;
    /* allgptr points at the same items, and any two words may follow it. The last goroutine may not be set up yet. */
    return slice.capacity < 4 * slice.count && is_goroutine(program, vs_go_word(program, slice.items)) &&
           is_goroutine(program, vs_go_word(program, slice.items + (slice.count - 1) / 2 * VS_GO_WORD));
}

uint64_t vs_go_find_goroutines(struct vs_go_program *program)
{
    return find_reference(program, "runtime.allgadd", is_slice_of_goroutines);
}
