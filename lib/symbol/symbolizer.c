/* Hands out one location for each distinct address, and queues it to be named. */
#include "symbolizer.h"

#include <string.h>

enum {
    /* Fewer are captured so soon that it is quicker to wait for them, and to unpack only what they need. */
    MANY_STACKS = 24,
    /* So many keep two CPUs busy, and their waits then leave one idle for as long as the unpacking takes. */
    STACKS_FOR_TWO_CPUS = 6000
};

struct location_key {
    const void *owner; /* an object, a process's generated code, or NULL for the kernel */
    const char *path;
    uint64_t offset, is_return;
};

struct vs_known_location {
    struct location_key key;
    struct vs_location *location;
    UT_hash_handle hh;
};

struct vs_symbolizer *vs_symbolizer_new(struct vs_arena *arena, struct vs_watchdog *watchdog,
                                        struct vs_modules *modules, const struct vs_symbol_options *options)
{
    struct vs_symbolizer *symbolizer = vs_calloc(1, sizeof *symbolizer);
    symbolizer->arena = arena;
    symbolizer->scratch = vs_arena_new();
    symbolizer->watchdog = watchdog;
    symbolizer->modules = modules;
    symbolizer->options = *options;
    return symbolizer;
}

void vs_symbolizer_free(struct vs_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vs_decompressors_finish(&symbolizer->decompressors);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next) {
        vs_dwarf_free(object->dwarf);
        VS_EACH (split, &object->splits)
            vs_dwarf_free(*split);
        free(object->splits.items);
        free(object->to_name.items);
        free(object->to_source.items);
        free(object->nameless.items);
        free(object->variable_ranges.items);
        free(object->functions.items);
    }
    for (struct vs_jit_code *jit_code = symbolizer->jit_code; jit_code; jit_code = jit_code->hh.next)
        free(jit_code->to_name.items);
    HASH_CLEAR(hh, symbolizer->objects);
    HASH_CLEAR(hh, symbolizer->jit_code);
    VS_HASH_FREE(symbolizer->bindings);
    HASH_CLEAR(hh, symbolizer->locations);
    vs_index_free(&symbolizer->path_index);
    free(symbolizer->stacks.items);
    free(symbolizer->gaps.items);
    vs_index_free(&symbolizer->exits.keys);
    vs_index_free(&symbolizer->searches.keys);
    vs_index_free(&symbolizer->callees.keys);
    vs_index_free(&symbolizer->twin_names.keys);
    vs_index_free(&symbolizer->twins.keys);
    free(symbolizer->kernel_to_name.items);
    vs_kallsyms_free(symbolizer->kallsyms);
    vs_debuginfod_free(symbolizer->debuginfod);
    vs_arena_free(symbolizer->scratch);
    free(symbolizer);
}

void vs_symbolizer_expect(struct vs_symbolizer *symbolizer, size_t stacks)
{
    unsigned busy_cpus = stacks < STACKS_FOR_TWO_CPUS ? 1 : 2;
    symbolizer->long_capture =
        symbolizer->options.source && stacks >= MANY_STACKS && vs_watchdog_threads(symbolizer->watchdog) > busy_cpus;
}

void **vs_memo_at(struct vs_symbolizer *symbolizer, struct vs_memo *memo, const void *key, size_t size)
{
    size_t number = vs_index_bytes(&memo->keys, key, size);
    if (number == memo->answers.count)
        VS_APPEND(symbolizer->scratch, &memo->answers, NULL);
    return &memo->answers.items[number];
}

static const char *intern_path(struct vs_symbolizer *symbolizer, const char *text)
{
    size_t number = vs_index_text(&symbolizer->path_index, text);
    if (number == symbolizer->paths.count)
        VS_APPEND(symbolizer->scratch, &symbolizer->paths, vs_arena_strdup(symbolizer->arena, text));
    return symbolizer->paths.items[number];
}

static struct vs_object *object_of(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                   const struct vs_loaded_module *loaded)
{
    struct vs_object *object;
    HASH_FIND_PTR(symbolizer->objects, &loaded->module, object);
    if (!object) {
        object = VS_NEW(symbolizer->scratch, struct vs_object);
        *object = (struct vs_object){.module = loaded->module, .space = space, .loaded = loaded};
        HASH_ADD_PTR(symbolizer->objects, module, object);
    }
    return object;
}

struct vs_binding *vs_binding_of(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                 const struct vs_loaded_module *loaded)
{
    struct vs_binding *binding;
    HASH_FIND_PTR(symbolizer->bindings, &loaded, binding);
    if (!binding) {
        binding = vs_calloc(1, sizeof *binding);
        binding->space = space;
        binding->loaded = loaded;
        binding->object = loaded->module ? object_of(symbolizer, space, loaded) : NULL;
        binding->path = intern_path(symbolizer, loaded->path);
        HASH_ADD_PTR(symbolizer->bindings, loaded, binding);
    }
    return binding;
}

bool vs_symbolizer_release(struct vs_symbolizer *symbolizer, const struct vs_address_space *space)
{
    const struct vs_jit_code *jit_code;
    HASH_FIND_PTR(symbolizer->jit_code, &space, jit_code);
    bool needed = jit_code;
    for (const struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        needed |= object->space == space;
    if (needed)
        return false;
    struct vs_binding *binding, *next;
    HASH_ITER (hh, symbolizer->bindings, binding, next) {
        if (binding->space != space)
            continue;
        HASH_DEL(symbolizer->bindings, binding); // NOLINT(clang-analyzer-*): it loses track of uthash's links
        free(binding);
    }
    memset(symbolizer->recent, 0, sizeof symbolizer->recent);
    return true;
}

/* A new location also joins `queue`, to be looked up at `address`. */
static struct vs_location *location_for(struct vs_symbolizer *symbolizer, const struct location_key *key,
                                        vs_queries *queue, uint64_t address)
{
    struct vs_known_location *known;
    HASH_FIND(hh, symbolizer->locations, key, sizeof *key, known);
    if (!known) {
        known = VS_NEW(symbolizer->scratch, struct vs_known_location);
        known->key = *key;
        known->location = VS_NEW(symbolizer->arena, struct vs_location);
        *known->location = (struct vs_location){.module = key->path, .offset = key->offset, .kernel = !key->owner};
        HASH_ADD(hh, symbolizer->locations, key, sizeof *key, known);
        VS_PUSH(queue, (struct vs_query){address, known->location});
    }
    return known->location;
}

static const struct vs_location *location_in_module(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                                    const struct vs_loaded_module *loaded, uint64_t pc, bool is_return)
{
    struct vs_binding *binding = vs_binding_of(symbolizer, space, loaded);
    if (!binding->has_frames && binding->object && symbolizer->long_capture)
        vs_source_head_start(symbolizer, binding->object);
    binding->has_frames = true;
    struct location_key key = {binding->object, binding->path, pc - loaded->bias, is_return};
    if (binding->object)
        return location_for(symbolizer, &key, &binding->object->to_name, key.offset - is_return);
    /* Some runtimes compile into a mapped file. */
    struct vs_jit_code *jit_code = vs_jit_code_of(symbolizer, space);
    key.owner = jit_code;
    return location_for(symbolizer, &key, &jit_code->to_name, pc - is_return);
}

const struct vs_location *vs_symbolizer_location(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                                 uint64_t pc, bool is_return)
{
    const struct vs_loaded_module *loaded = vs_space_module(space, pc - is_return);
    if (!loaded) {
        struct vs_jit_code *jit_code = vs_jit_code_of(symbolizer, space);
        struct location_key key = {jit_code, NULL, pc, is_return};
        return location_for(symbolizer, &key, &jit_code->to_name, pc - is_return);
    }
    struct vs_recent_location *recent = &symbolizer->recent[is_return][vs_hash_word(pc, VS_RECENT_BITS)];
    if (recent->loaded != loaded || recent->pc != pc)
        *recent = (struct vs_recent_location){loaded, pc, location_in_module(symbolizer, space, loaded, pc, is_return)};
    return recent->location;
}

const struct vs_location *vs_symbolizer_kernel_location(struct vs_symbolizer *symbolizer, uint64_t address)
{
    struct location_key key = {NULL, VS_KERNEL_MODULE, address, false};
    return location_for(symbolizer, &key, &symbolizer->kernel_to_name, address);
}
