/* Go's row in the table of runtimes. */
#include "go.h"

#include <stdlib.h>

static void destroy(void *state)
{
    struct vs_go *go = state;
    vs_go_program_destroy(&go->program);
    vs_index_free(&go->tids);
    free(go->running_ids.items);
    free(go->goroutine.frames.items);
    free(go);
}

static void *give_up(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded)
{
    VS_AUTOFREE char *message = vs_format("cannot read the goroutines of %s, so only threads are shown", loaded->path);
    vs_notice_add(context->arena, context->notices, message,
                  "vstack reads 64-bit programs built by Go 1.19 or later, unless their names are obfuscated");
    return NULL;
}

static void *detect(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded,
                    const char **version)
{
    if (!loaded->module->go)
        return vs_module_section(loaded->module, ".gopclntab", NULL).size ? give_up(context, loaded) : NULL;
    struct vs_go *go = vs_calloc(1, sizeof *go);
    go->context = context;
    go->program = (struct vs_go_program){vs_space_memory(context->space), vs_space_arch(context->space), loaded,
                                         .space = context->space};
    if (vs_go_find_layout(&go->program)) {
        *version = vs_go_version(loaded->module, context->arena);
        return go;
    }
    destroy(go);
    return give_up(context, loaded);
}

static const char *name_tasks(void *state)
{
    (void)state;
    return "goroutines";
}

const struct vs_runtime vs_go_runtime = {
    .name = "go",
    .detect = detect,
    .destroy = destroy,
    .unwind = vs_go_unwind,
    .describe_threads = vs_go_describe_threads,
    .list_tasks = vs_go_list_tasks,
    .name_tasks = name_tasks,
};
