/* From a mapping to its file: each way to reach one is tried in turn, and whatever it leads to must prove itself. */
#include "module/space/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    HEADER_PAGE = 4096
};

/* Each way gives a handle, or -errno. */
typedef int way(struct vs_address_space *space, const struct vs_mapping *mapping);

static int by_map_files(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    if (space->modules->map_files_refused)
        return -ENOENT;
    char name[64];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int handle = vs_path_handle(vs_space_handle(space, VS_HANDLE_PROC), name);
    space->modules->map_files_refused = handle == -EPERM;
    return handle < 0 ? -ENOENT : handle;
}

/* Where a link below /proc/PID leads, as text; reading it does not touch the file. */
static bool read_link(struct vs_address_space *space, const char *name, char target[PATH_MAX])
{
    return vs_read_link(vs_space_handle(space, VS_HANDLE_PROC), name, target, PATH_MAX) > 0;
}

static int by_exe_link(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    char program[PATH_MAX];
    if (!read_link(space, "exe", program) || !vs_starts_with(program, mapping->path))
        return -ENOENT;
    return vs_path_handle(vs_space_handle(space, VS_HANDLE_PROC), "exe");
}

static int in_its_root(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    return vs_path_handle_in_root(vs_space_handle(space, VS_HANDLE_ROOT), mapping->path);
}

/* After chroot, maps shows paths with the new root in front. */
static int below_its_root(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    char root[PATH_MAX];
    if (!read_link(space, "root", root) || !vs_starts_with(mapping->path, root) || mapping->path[strlen(root)] != '/')
        return -ENOENT;
    return vs_path_handle_in_root(vs_space_handle(space, VS_HANDLE_ROOT), mapping->path + strlen(root));
}

static int in_our_root(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    (void)space;
    VS_AUTOCLOSE int root = vs_path_handle(AT_FDCWD, "/");
    return vs_path_handle_in_root(root, mapping->path);
}

static int by_exe_option(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    const struct vs_mapping *program = vs_space_mapping(space, space->core.entry);
    if (!space->core.exe || !program || !vs_mapping_same_file(program, mapping))
        return -ENOENT;
    return vs_path_handle(AT_FDCWD, space->core.exe);
}

/* A copy of a tree may have /lib where the process had /usr/lib, to which its /lib was a link. */
static int in_its_root_without_usr(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    if (!vs_starts_with(mapping->path, "/usr/"))
        return -ENOENT;
    return vs_path_handle_in_root(vs_space_handle(space, VS_HANDLE_ROOT), mapping->path + strlen("/usr"));
}

static way *const live_ways[] = {by_map_files, by_exe_link, in_its_root, below_its_root, in_our_root, NULL};
static way *const core_ways[] = {by_exe_option, in_its_root, in_its_root_without_usr, in_our_root, NULL};

enum match {
    DIFFERENT,
    UNKNOWN,
    SAME_HEADERS,
    SAME_BUILD
};

static enum match compare_part(struct vs_address_space *space, const struct vs_mapping *mapping,
                               const struct vs_module *module, size_t offset, size_t size, enum match if_equal)
{
    uint8_t mapped[HEADER_PAGE];
    if (vs_space_read_mapped(space, mapping, offset, mapped, size) < size)
        return UNKNOWN;
    return memcmp(mapped, module->image.data + offset, size) == 0 ? if_equal : DIFFERENT;
}

static enum match compare_with_memory(struct vs_address_space *space, const struct vs_mapping *mapping,
                                      const struct vs_module *module)
{
    if (module->build_id.size) {
        size_t offset = module->build_id.data - module->image.data;
        enum match match = compare_part(space, mapping, module, offset, module->build_id.size, SAME_BUILD);
        if (match != UNKNOWN)
            return match;
    }
    /* The file header is left out: stripping changes it, and nothing that is loaded. */
    const GElf_Phdr *first = vs_module_segment(module, PT_LOAD);
    size_t start = sizeof(Elf64_Ehdr), end = VS_MIN(module->image.size, (size_t)HEADER_PAGE);
    if (!first || VS_MIN(end, first->p_filesz) <= start)
        return UNKNOWN;
    return compare_part(space, mapping, module, start, VS_MIN(end, first->p_filesz) - start, SAME_HEADERS);
}

/* For a file whose device and inode are not both the mapping's. On btrfs and overlays, stat and maps give different
 * devices for one file. A core tells neither; the file at a path that was deleted is another, unless the user chose it.
 */
static bool is_the_mapped_file(struct vs_address_space *space, const struct vs_mapping *mapping,
                               const struct vs_module *module, const struct stat *status, way *reached_by)
{
    bool chosen = reached_by == by_exe_option || (space->core.sysroot && reached_by != in_our_root);
    bool plausible = vs_space_is_live(space) ? status->st_ino == mapping->inode || reached_by == by_map_files
                                             : chosen || (!mapping->deleted && !space->core.sysroot);
    enum match match = compare_with_memory(space, mapping, module);
    if (match == UNKNOWN && reached_by == by_map_files)
        return status->st_ino == mapping->inode;
    return match == SAME_BUILD || (plausible && match != DIFFERENT);
}

/* Returns true once the search is over. Of the reasons for failure, the first that says more than "missing" is kept. */
static bool try_way(struct vs_address_space *space, const struct vs_mapping *mapping, way *reach,
                    struct vs_found *found)
{
    struct stat status;
    VS_AUTOCLOSE int fd = vs_path_open(reach(space, mapping), &status);
    const char *problem = fd == -ENXIO || fd == -EISDIR ? "what lies at its path is not a regular file"
                          : fd == -EACCES               ? "permission to read its file is denied"
                          : fd == -EMFILE               ? "too many files are open"
                                                        : NULL;
    if (fd >= 0) {
        bool certain = vs_space_is_live(space) && status.st_dev == mapping->device && status.st_ino == mapping->inode;
        struct vs_module *module = vs_image_map(fd, status.st_size);
        if (module ? certain || is_the_mapped_file(space, mapping, module, &status, reach)
                   : certain && errno == ENOEXEC) {
            module = vs_modules_keep(space->modules, module, mapping->path);
            *found = (struct vs_found){.module = module, .not_elf = !module, .certain = certain};
            found->unchecked =
                module && !vs_space_is_live(space) && compare_with_memory(space, mapping, module) == UNKNOWN;
            return true;
        }
        vs_image_free(module);
        problem = certain                  ? "its file cannot be mapped"
                  : reach == by_exe_option ? "the file given with --exe is another build"
                                           : "the file at its path is another build";
    }
    found->problem = found->problem ?: problem;
    return false;
}

/* All files of a remote mount share one step, so that a hung server costs one stall and not one for each. */
static struct vs_step enter_step(struct vs_address_space *space, const struct vs_mapping *mapping,
                                 struct vs_backing backing)
{
    struct vs_watchdog *watchdog = space->modules->watchdog;
    if (backing.mount)
        return vs_step_enter(watchdog, "opening files on %s", backing.mount);
    if (backing.remote)
        return vs_step_enter(watchdog, "opening files on device %u:%u", major(mapping->device), minor(mapping->device));
    return vs_step_enter(watchdog, "opening %s", mapping->path);
}

static struct vs_found find_file(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    struct vs_backing backing = vs_space_backing(space, mapping);
    if (backing.device)
        return (struct vs_found){.not_elf = true};
    VS_CLEANUP(vs_step_leave) struct vs_step step = enter_step(space, mapping, backing);
    if (step.banned)
        return (struct vs_found){
            .problem = vs_arena_format(space->modules->arena, "its file was not opened, as %s", step.banned)};

    struct vs_found found = {0};
    for (way *const *reach = vs_space_is_live(space) ? live_ways : core_ways; *reach; reach++)
        if (try_way(space, mapping, *reach, &found))
            return found;
    found.problem = found.problem ?: mapping->deleted ? "its file was deleted" : "its file was not found";
    return found;
}

struct vs_found vs_space_find(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    struct vs_file_key key = {space->scope, mapping->device, mapping->inode};
    const struct vs_found *known = vs_modules_cached(space->modules, &key);
    if (known && (known->certain || compare_with_memory(space, mapping, known->module) != DIFFERENT))
        return *known;

    struct vs_found found = find_file(space, mapping);
    if (found.problem) {
        found.module = vs_space_module_from_memory(space, mapping, &found.not_elf);
        vs_debug(space->modules->watchdog, "%s: %s%s", mapping->path, found.problem,
                 found.module ? "; using what is in memory" : "");
    }
    found.certain |= !vs_space_is_live(space);
    /* A failure is not kept: another process may offer a way to the same file. */
    if (found.module || found.certain)
        vs_modules_cache(space->modules, &key, &found);
    return found;
}
