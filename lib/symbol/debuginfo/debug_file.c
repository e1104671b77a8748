/* Finds the files that hold what was stripped from a module. One that is not provably of the same build is not used. */
#include "symbol/symbolizer.h"

#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_BUILD_ID = 64
};

struct search {
    struct vs_symbolizer *symbolizer;
    struct vs_object *object;
    struct vs_bytes build_id;
    uint32_t crc; /* decides where there is no build ID */
    const struct vs_module *found;
    bool in_target; /* where it was found */
};

/* A profiled process may have exited, and its root is then out of reach. Ours is the best guess. */
static int open_in_target(struct vs_address_space *space, const char *path)
{
    int fd = vs_space_open_file(space, path);
    bool root_is_gone = fd < 0 && vs_space_open_file(space, "/") != -EISDIR;
    return root_is_gone ? vs_open_regular(path) : fd;
}

const struct vs_module *vs_debug_file_at(struct vs_symbolizer *symbolizer, struct vs_object *object, const char *path,
                                         bool in_target)
{
    VS_AUTOCLOSE int fd = in_target ? open_in_target(object->space, path) : vs_open_regular(path);
    return fd < 0 ? NULL : vs_modules_map_file(symbolizer->modules, fd, path);
}

static void consider(struct search *search, const struct vs_module *file)
{
    struct vs_bytes wanted = search->build_id;
    if (!file)
        return;
    if (wanted.size ? file->build_id.size != wanted.size || memcmp(file->build_id.data, wanted.data, wanted.size) != 0
                    : libdeflate_crc32(0, file->image.data, file->image.size) != search->crc)
        search->object->wrong_debug_file = vs_arena_strdup(search->symbolizer->scratch, file->path);
    /* A link may lead back to the stripped file itself. */
    else if (vs_symtab_full(file).count || vs_module_section(file, ".debug_info", NULL).size ||
             vs_module_section(file, ".debug_str", NULL).size)
        search->found = file;
}

VS_PRINTF(3) static void try_path(struct search *search, bool in_target, const char *format, ...)
{
    if (search->found)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    search->in_target = in_target;
    if (length > 0 && length < PATH_MAX)
        consider(search, vs_debug_file_at(search->symbolizer, search->object, path, in_target));
}

static void try_build_id(struct search *search)
{
    struct vs_bytes id = search->build_id;
    if (id.size < 2 || id.size > LONGEST_BUILD_ID)
        return;
    char hex[2 * LONGEST_BUILD_ID + 1];
    for (size_t i = 0; i < id.size; i++)
        snprintf(hex + 2 * i, 3, "%02x", id.data[i]);
    VS_EACH (dir, &search->symbolizer->options.debug_dirs)
        try_path(search, false, "%s/.build-id/%.2s/%s.debug", *dir, hex, hex + 2);
    try_path(search, false, VS_SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", hex, hex + 2);
    try_path(search, true, VS_SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

/* Both kinds of link start with a file name. Returns it or NULL, and leaves what follows in `link`. */
static const char *take_link_name(struct vs_bytes *link)
{
    const char *name = (const char *)link->data;
    size_t length = link->size ? strnlen(name, link->size) : 0;
    if (!length || length == link->size)
        return NULL;
    *link = (struct vs_bytes){link->data + length + 1, link->size - length - 1};
    return name;
}

int vs_folder_length(const char *path)
{
    return (int)(vs_basename(path) - path);
}

static void try_debuglink(struct search *search)
{
    struct vs_bytes link = vs_module_section(search->object->module, ".gnu_debuglink", NULL);
    const char *name = take_link_name(&link), *path = search->object->loaded->path;
    if (!name || link.size < 4 || strchr(name, '/'))
        return;
    search->crc = (uint32_t)vs_bytes_word(link, link.size - 4, 4);
    int folder = vs_folder_length(path);
    VS_EACH (dir, &search->symbolizer->options.debug_dirs) {
        try_path(search, false, "%s/%.*s%s", *dir, folder, path, name);
        try_path(search, false, "%s/%s", *dir, name);
    }
    if (strcmp(name, path + folder) != 0)
        try_path(search, true, "%.*s%s", folder, path, name);
    try_path(search, true, "%.*s.debug/%s", folder, path, name);
    try_path(search, true, VS_SYSTEM_DEBUG_DIR "%.*s%s", folder, path, name);
    try_path(search, false, VS_SYSTEM_DEBUG_DIR "%.*s%s", folder, path, name);
}

static void try_servers(struct search *search)
{
    struct vs_symbolizer *symbolizer = search->symbolizer;
    if (search->found || !symbolizer->options.debuginfod || !search->build_id.size)
        return;
    VS_DETAIL_STEP(step, symbolizer->watchdog, "asking debuginfod about %s", search->object->loaded->path);
    if (step.banned)
        return;
    vs_step_may_wait(&step);
    VS_AUTOFREE char *path = NULL;
    VS_AUTOCLOSE int fd = vs_debuginfod_fetch(symbolizer, search->build_id, &path);
    if (fd >= 0)
        consider(search, vs_modules_map_file(symbolizer->modules, fd, path));
}

const struct vs_module *vs_debug_file(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    if (object->sought_debug_file)
        return object->debug_file;
    object->sought_debug_file = true;
    VS_DETAIL_STEP(step, symbolizer->watchdog, "looking for the debug file of %s", object->loaded->path);
    if (step.banned)
        return NULL;
    struct search search = {symbolizer, object, .build_id = object->module->build_id};
    try_build_id(&search);
    try_debuglink(&search);
    vs_debug(symbolizer->watchdog, "debug file of %s: %s", object->loaded->path,
             search.found ? search.found->path : "none");
    object->debug_file_in_target = search.in_target;
    return object->debug_file = search.found;
}

const struct vs_module *vs_debug_file_fetch(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    if (object->debug_file || object->asked_server)
        return NULL;
    object->asked_server = true;
    struct search search = {symbolizer, object, .build_id = object->module->build_id};
    try_servers(&search);
    object->debug_file_in_target = true; /* what a server sends may have come from anyone */
    return object->debug_file = search.found;
}

const struct vs_module *vs_debug_file_common(struct vs_symbolizer *symbolizer, struct vs_object *object,
                                             const struct vs_module *file)
{
    struct search search = {symbolizer, object, .build_id = vs_module_section(file, ".gnu_debugaltlink", NULL)};
    const char *name = take_link_name(&search.build_id);
    if (!name || !search.build_id.size)
        return NULL;
    VS_DETAIL_STEP(step, symbolizer->watchdog, "looking for the dwz file of %s", object->loaded->path);
    if (step.banned)
        return NULL;
    try_build_id(&search);
    const char *below = strstr(name, "/.dwz/");
    below = below && !strstr(below, "/../") ? below + 1 : vs_basename(name);
    VS_EACH (dir, &symbolizer->options.debug_dirs)
        try_path(&search, false, "%s/%s", *dir, below);
    /* A path that the target supplied is followed only inside its root. */
    bool in_target = file == object->module || object->debug_file_in_target;
    try_path(&search, in_target, "%.*s%s", name[0] == '/' ? 0 : vs_folder_length(file->path), file->path, name);
    try_path(&search, true, VS_SYSTEM_DEBUG_DIR "/%s", below);
    try_path(&search, false, VS_SYSTEM_DEBUG_DIR "/%s", below);
    try_servers(&search);
    if (!search.found)
        object->missing_part = vs_arena_strndup(symbolizer->scratch, name, VS_NAME_LIMIT);
    return search.found;
}
