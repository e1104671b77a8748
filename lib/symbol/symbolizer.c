/* Hands out one place for each distinct address, and queues it to be named. */
#include "symbolizer.h"

#include <string.h>

enum {
    /* Fewer are captured so soon that it is quicker to wait for them, and to unpack only what they need. */
    MANY_STACKS = 24
};

struct place_key {
    const void *owner; /* an object, a process's generated code, or NULL for the kernel */
    const char *path;
    uint64_t offset, is_return;
};

struct vs_known_place {
    struct place_key key;
    struct vs_place *place;
    UT_hash_handle hh;
};

struct vs_known_path {
    const char *text;
    UT_hash_handle hh;
};

struct vs_symbolizer *vs_symbolizer_new(struct vs_arena *arena, struct vs_guard *guard, struct vs_modules *modules,
                                        const struct vs_symbol_options *options)
{
    struct vs_symbolizer *symbolizer = vs_calloc(1, sizeof *symbolizer);
    symbolizer->arena = arena;
    symbolizer->scratch = vs_arena_new();
    symbolizer->guard = guard;
    symbolizer->modules = modules;
    symbolizer->options = *options;
    return symbolizer;
}

void vs_symbolizer_free(struct vs_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vs_unpackers_finish(&symbolizer->unpackers);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next) {
        vs_dwarf_free(object->dwarf);
        VS_EACH (split, &object->splits)
            vs_dwarf_free(*split);
        free(object->splits.items);
        free(object->to_name.items);
        free(object->to_source.items);
        free(object->nameless.items);
        free(object->stretches.items);
    }
    for (struct vs_generated *generated = symbolizer->generated; generated; generated = generated->hh.next)
        free(generated->to_name.items);
    HASH_CLEAR(hh, symbolizer->objects);
    HASH_CLEAR(hh, symbolizer->generated);
    VS_HASH_FREE(symbolizer->bindings);
    HASH_CLEAR(hh, symbolizer->places);
    HASH_CLEAR(hh, symbolizer->paths);
    free(symbolizer->kernel_to_name.items);
    vs_kallsyms_free(symbolizer->kallsyms);
    vs_debuginfod_free(symbolizer->debuginfod);
    vs_arena_free(symbolizer->scratch);
    free(symbolizer);
}

void vs_symbolizer_expect(struct vs_symbolizer *symbolizer, size_t stacks)
{
    symbolizer->long_capture =
        symbolizer->options.source && stacks >= MANY_STACKS && vs_guard_threads(symbolizer->guard) > 1;
}

static const char *intern_path(struct vs_symbolizer *symbolizer, const char *text)
{
    struct vs_known_path *path;
    HASH_FIND_STR(symbolizer->paths, text, path);
    if (!path) {
        path = VS_NEW(symbolizer->scratch, struct vs_known_path);
        path->text = vs_arena_strdup(symbolizer->arena, text);
        HASH_ADD_KEYPTR(hh, symbolizer->paths, path->text, strlen(text), path);
    }
    return path->text;
}

static struct vs_object *object_of(struct vs_symbolizer *symbolizer, struct vs_space *space,
                                   const struct vs_loaded *loaded)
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

struct vs_binding *vs_binding_of(struct vs_symbolizer *symbolizer, struct vs_space *space,
                                 const struct vs_loaded *loaded)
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

bool vs_symbolizer_release(struct vs_symbolizer *symbolizer, const struct vs_space *space)
{
    const struct vs_generated *generated;
    HASH_FIND_PTR(symbolizer->generated, &space, generated);
    bool needed = generated;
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

/* A new place also joins `queue`, to be looked up at `address`. */
static struct vs_place *place_for(struct vs_symbolizer *symbolizer, const struct place_key *key, vs_queries *queue,
                                  uint64_t address)
{
    struct vs_known_place *known;
    HASH_FIND(hh, symbolizer->places, key, sizeof *key, known);
    if (!known) {
        known = VS_NEW(symbolizer->scratch, struct vs_known_place);
        known->key = *key;
        known->place = VS_NEW(symbolizer->arena, struct vs_place);
        *known->place = (struct vs_place){.module = key->path, .offset = key->offset, .kernel = !key->owner};
        HASH_ADD(hh, symbolizer->places, key, sizeof *key, known);
        VS_PUSH(queue, (struct vs_query){address, known->place});
    }
    return known->place;
}

static const struct vs_place *place_in_module(struct vs_symbolizer *symbolizer, struct vs_space *space,
                                              const struct vs_loaded *loaded, uint64_t pc, bool is_return)
{
    struct vs_binding *binding = vs_binding_of(symbolizer, space, loaded);
    if (!binding->has_frames && binding->object && symbolizer->long_capture)
        vs_source_head_start(symbolizer, binding->object);
    binding->has_frames = true;
    struct place_key key = {binding->object, binding->path, pc - loaded->bias, is_return};
    if (binding->object)
        return place_for(symbolizer, &key, &binding->object->to_name, key.offset - is_return);
    /* Some runtimes compile into a mapped file. */
    struct vs_generated *generated = vs_generated_of(symbolizer, space);
    key.owner = generated;
    return place_for(symbolizer, &key, &generated->to_name, pc - is_return);
}

const struct vs_place *vs_symbolizer_place(struct vs_symbolizer *symbolizer, struct vs_space *space, uint64_t pc,
                                           bool is_return)
{
    const struct vs_loaded *loaded = vs_space_module(space, pc - is_return);
    if (!loaded) {
        struct vs_generated *generated = vs_generated_of(symbolizer, space);
        struct place_key key = {generated, NULL, pc, is_return};
        return place_for(symbolizer, &key, &generated->to_name, pc - is_return);
    }
    struct vs_recent_place *recent =
        &symbolizer->recent[is_return][pc * UINT64_C(0x9e3779b97f4a7c15) >> (64 - VS_RECENT_BITS)];
    if (recent->loaded != loaded || recent->pc != pc)
        *recent = (struct vs_recent_place){loaded, pc, place_in_module(symbolizer, space, loaded, pc, is_return)};
    return recent->place;
}

const struct vs_place *vs_symbolizer_kernel_place(struct vs_symbolizer *symbolizer, uint64_t address)
{
    struct place_key key = {NULL, VS_KERNEL_MODULE, address, false};
    return place_for(symbolizer, &key, &symbolizer->kernel_to_name, address);
}
