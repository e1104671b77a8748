/* A Go program's memory, and its tables by the addresses of the process. */
#include "program.h"

#include <stdlib.h>
#include <string.h>

void vs_go_program_destroy(struct vs_go_program *program)
{
    vs_index_free(&program->pc_numbers);
    free(program->rules.items);
}

bool vs_go_read(const struct vs_go_program *program, uint64_t address, void *buffer, size_t size)
{
    if (vs_memory_read(&program->memory, address, buffer, size))
        return true;
    uint64_t linked = address - program->loaded->bias;
    struct vs_bytes bytes = vs_module_at(program->loaded->module, linked);
    VS_EACH (segment, &program->loaded->module->segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) && linked - segment->p_vaddr < segment->p_memsz)
            return false;
    return size <= bytes.size && memcpy(buffer, bytes.data, size);
}

uint64_t vs_go_word(const struct vs_go_program *program, uint64_t address)
{
    uint64_t word;
    return vs_go_read(program, address, &word, sizeof word) ? word : 0;
}

uint64_t vs_go_field(const struct vs_go_program *program, uint64_t object, enum vs_go_field field)
{
    return object ? vs_go_word(program, object + program->layout.offsets[field]) : 0;
}

const struct vs_loaded_module *vs_go_module_of(const struct vs_go_program *program, uint64_t address)
{
    const struct vs_loaded_module *loaded = program->space ? vs_space_module(program->space, address) : NULL;
    return loaded && loaded->module ? loaded : program->loaded;
}

static struct vs_go_frame look_up_rule(const struct vs_go_program *program, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_go_module_of(program, address);
    struct vs_go_frame rule;
    if (!vs_go_frame_at(loaded->module, address - loaded->bias, &rule))
        return (struct vs_go_frame){.size = -1};
    rule.entry += loaded->bias;
    rule.end += loaded->bias;
    return rule;
}

bool vs_go_rule_at(struct vs_go_program *program, uint64_t address, struct vs_go_frame *rule)
{
    size_t number = vs_index_bytes(&program->pc_numbers, &address, sizeof address);
    if (number >= program->rules.count)
        VS_PUSH(&program->rules, look_up_rule(program, address));
    *rule = program->rules.items[number];
    return rule->size >= 0;
}

bool vs_go_names_at(const struct vs_go_program *program, uint64_t address, struct vs_go_calls *calls)
{
    const struct vs_loaded_module *loaded = vs_go_module_of(program, address);
    return vs_go_calls_at(loaded->module, address - loaded->bias, calls);
}

struct vs_bytes vs_go_code_of(const struct vs_go_program *program, const struct vs_go_frame *rule)
{
    enum {
        LONGEST_FUNCTION = 1 << 16
    };
    const struct vs_loaded_module *loaded = vs_go_module_of(program, rule->entry);
    struct vs_bytes code = vs_module_at(loaded->module, rule->entry - loaded->bias);
    code.size = VS_MIN(code.size, VS_MIN(rule->end - rule->entry, (uint64_t)LONGEST_FUNCTION));
    return code;
}

bool vs_go_is_runtime_function(const char *function)
{
    return function && (vs_starts_with(function, "runtime.") || vs_starts_with(function, "runtime/internal/") ||
                        vs_starts_with(function, "internal/runtime/"));
}

bool vs_go_is_service_function(const char *function)
{
    return vs_go_is_runtime_function(function) ||
           (function && (vs_starts_with(function, "os/signal.") || vs_starts_with(function, "unique.")));
}

/* From Go 1.18 on, the version follows the header of the build information, with its length before it. */
const char *vs_go_version(const struct vs_module *module, struct vs_arena *arena)
{
    static const char magic[] = "\xff Go buildinf:";
    enum {
        FLAGS_AT = 15,
        INLINE_STRINGS = 2,
        LENGTH_AT = 32,
        LONGEST = 127
    };
    VS_EACH (segment, &module->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        struct vs_bytes data = vs_module_at(module, segment->p_vaddr);
        const uint8_t *found = data.size ? memmem(data.data, data.size, magic, strlen(magic)) : NULL;
        struct vs_bytes info = found ? vs_bytes_from(data, (uint64_t)(found - data.data)) : VS_NO_BYTES;
        size_t length = vs_bytes_word(info, LENGTH_AT, 1);
        if (!(vs_bytes_word(info, FLAGS_AT, 1) & INLINE_STRINGS) || length > LONGEST || info.size <= LENGTH_AT + length)
            continue;
        const char *version = vs_arena_strndup(arena, (const char *)info.data + LENGTH_AT + 1, length);
        return vs_starts_with(version, "go") ? version + strlen("go") : version;
    }
    return NULL;
}
