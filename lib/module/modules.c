/* The modules of a run, and the cache of what was found for each file. */
#include "module/elf/image.h"

#include "vstack/base/hash.h"
#include "vstack/module/pclntab.h"

#include <sys/stat.h>

struct vs_known_file {
    struct vs_file_key key;
    struct vs_found found;
    UT_hash_handle hh;
};

struct vs_modules *vs_modules_new(struct vs_watchdog *watchdog)
{
    elf_version(EV_CURRENT);
    struct vs_modules *modules = vs_calloc(1, sizeof *modules);
    modules->watchdog = watchdog;
    modules->arena = vs_arena_new();
    pthread_mutex_init(&modules->lock, NULL);
    return modules;
}

void vs_modules_free(struct vs_modules *modules)
{
    if (!modules)
        return;
    VS_EACH (module, &modules->all)
        vs_image_free(*module);
    free(modules->all.items);
    free(modules->vdsos.items);
    HASH_CLEAR(hh, modules->files);
    vs_modules_forget_devices(modules);
    pthread_mutex_destroy(&modules->lock);
    vs_arena_free(modules->arena);
    free(modules);
}

struct vs_module *vs_modules_keep(struct vs_modules *modules, struct vs_module *module, const char *path)
{
    if (!module || !vs_image_attach_libelf(module)) {
        vs_image_free(module);
        return NULL;
    }
    module->go = vs_go_table_find(module);
    module->path = vs_arena_strdup(modules->arena, path);
    pthread_mutex_lock(&modules->lock);
    module->index = modules->all.count;
    VS_PUSH(&modules->all, module);
    pthread_mutex_unlock(&modules->lock);
    return module;
}

struct vs_module *vs_modules_map_file(struct vs_modules *modules, int fd, const char *path)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    return vs_modules_keep(modules, vs_image_map(fd, status.st_size), path);
}

static struct vs_known_file *known_file(const struct vs_modules *modules, const struct vs_file_key *key)
{
    struct vs_known_file *file;
    HASH_FIND(hh, modules->files, key, sizeof *key, file);
    return file;
}

const struct vs_found *vs_modules_cached(const struct vs_modules *modules, const struct vs_file_key *key)
{
    const struct vs_known_file *file = known_file(modules, key);
    return file ? &file->found : NULL;
}

void vs_modules_cache(struct vs_modules *modules, const struct vs_file_key *key, const struct vs_found *found)
{
    struct vs_known_file *file = known_file(modules, key);
    if (!file) {
        file = VS_NEW(modules->arena, struct vs_known_file);
        file->key = *key;
        HASH_ADD(hh, modules->files, key, sizeof file->key, file);
    }
    file->found = *found;
}
