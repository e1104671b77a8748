/* Finds the lists in which a process's compilers register their code for gdb. Each library may have its own. */
#include "jit_interface.h"
#include "symbol/symbolizer.h"

enum {
    MEMORY_SHARE = 4 /* of what is left, for one file */
};

struct search {
    struct vs_symbolizer *symbolizer;
    struct vs_jit_code *jit_code;
};

/* A compiler that does not export its list is mostly on the stack, so other modules' debug files stay closed. */
static void search_module(void *context, const struct vs_loaded_module *loaded)
{
    const struct search *search = context;
    struct vs_address_space *space = search->jit_code->space;
    if (!loaded->module)
        return;
    uint64_t exported = vs_module_export(loaded->module, VS_JIT_DESCRIPTOR);
    uint64_t address = exported ? exported + loaded->bias : 0;
    if (!address &&
        (vs_binding_of(search->symbolizer, space, loaded)->has_frames || vs_symtab_full(loaded->module).count))
        address = vs_symbolizer_find_variable(search->symbolizer, space, loaded, VS_JIT_DESCRIPTOR);
    if (address)
        VS_APPEND(search->symbolizer->scratch, &search->jit_code->descriptors, address);
}

void vs_jit_code_name_registered(struct vs_symbolizer *symbolizer, struct vs_jit_code *jit_code)
{
    struct vs_address_space *space = jit_code->space;
    VS_DETAIL_STEP(step, symbolizer->watchdog, "reading the JIT interface of %d", vs_space_pid(space));
    const struct vs_arch *arch = step.banned ? NULL : vs_space_arch(space);
    if (!arch)
        return;
    if (!jit_code->sought_descriptors)
        vs_space_each_module(space, search_module, &(struct search){symbolizer, jit_code});
    jit_code->sought_descriptors = true;

    vs_queries *queries = &jit_code->to_name;
    vs_queries_sort(queries);
    VS_EACH (query, queries)
        query->location->fingerprint_name = "";
    int64_t room = vs_watchdog_memory_left(symbolizer->watchdog) / MEMORY_SHARE;
    VS_EACH (descriptor, &jit_code->descriptors) {
        struct vs_jit_list list = {vs_space_memory(space), arch->word_size, *descriptor, (uint64_t)VS_MAX(room, 0)};
        vs_jit_list_name(&list, queries, symbolizer->arena);
    }
    vs_space_close_fds(space);
}
