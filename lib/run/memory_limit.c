/* Reads what memory is left from cgroups and /proc/meminfo. */
#include "memory_limit.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define UNLIMITED (INT64_C(1) << 60) /* version 1 says so with a number near INT64_MAX */

enum {
    TEXT_SIZE = 8192,
    KIB = 1024
};

/* What a version of cgroups calls its files, and the counters in memory.stat. */
struct controller {
    const char *mount;
    const char *limits[2], *usages[2];
    const char *inactive, *active, *mapped, *dirty, *writeback, *slab;
};

static const struct controller version_1 = {
    .mount = "sys/fs/cgroup/memory",
    .limits = {"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
    .usages = {"memory.usage_in_bytes", "memory.memsw.usage_in_bytes"},
    .inactive = "total_inactive_file",
    .active = "total_active_file",
    .mapped = "total_mapped_file",
    .dirty = "total_dirty",
    .writeback = "total_writeback",
};

static const struct controller version_2 = {
    .mount = "sys/fs/cgroup",
    .limits = {"memory.max"},
    .usages = {"memory.current"},
    .inactive = "inactive_file",
    .active = "active_file",
    .mapped = "file_mapped",
    .dirty = "file_dirty",
    .writeback = "file_writeback",
    .slab = "slab_reclaimable",
};

static int64_t number_or(const char *text, int64_t otherwise)
{
    uint64_t value;
    return vs_scan_decimal(&text, &value) ? (int64_t)VS_MIN(value, (uint64_t)UNLIMITED) : otherwise;
}

static int64_t counter(const char *text, const char *key, int64_t otherwise)
{
    for (const char *at = text; key && (at = strstr(at, key)); at++)
        if ((at == text || at[-1] == '\n') && at[strlen(key)] == ' ')
            return number_or(at + strlen(key), otherwise);
    return otherwise;
}

static int64_t read_number(int folder, const char *name, int64_t otherwise)
{
    char text[32];
    vs_read_small(folder, name, text, sizeof text);
    return number_or(text, otherwise);
}

/* Not the files that are mapped and in use, which the target would have to read again, nor what is yet to be written.
 * Of the kernel's caches only half, since they are freed with a delay. */
static int64_t reclaimable(const struct controller *names, const char *stat)
{
    int64_t unmapped = counter(stat, names->active, 0) - counter(stat, names->mapped, 0);
    int64_t clean = counter(stat, names->inactive, 0) + VS_MAX(unmapped, 0) - counter(stat, names->dirty, 0) -
                    counter(stat, names->writeback, 0);
    return VS_MAX(clean, 0) + counter(stat, names->slab, 0) / 2;
}

/* `inherited` says that ancestors are out of sight. Version 1 still tells their limit, though not their usage. */
static int64_t available_in(const struct controller *names, int folder, bool inherited)
{
    char stat[TEXT_SIZE] = "";
    int64_t least = UNLIMITED;
    for (size_t i = 0; i < VS_COUNT(names->limits) && names->limits[i]; i++) {
        int64_t limit = read_number(folder, names->limits[i], UNLIMITED);
        if (limit == UNLIMITED && !inherited)
            break;
        if (!stat[0])
            vs_read_small(folder, "memory.stat", stat, sizeof stat);
        if (inherited && i == 0)
            limit = VS_MIN(limit, counter(stat, "hierarchical_memory_limit", UNLIMITED));
        least = VS_MIN(least, limit - read_number(folder, names->usages[i], 0) + reclaimable(names, stat));
    }
    return least;
}

/* `path` is cut shorter on the way up. */
static int64_t available_along(const struct controller *names, const char *root, char *path)
{
    VS_AUTOFREE char *mount = vs_format("%s%s", root, names->mount);
    VS_AUTOCLOSE int top = open(mount, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return UNLIMITED;
    /* A container without a cgroup namespace has a part of the tree mounted, but is told its path in the whole. */
    while (*path && faccessat(top, path + 1, F_OK, 0) != 0)
        path = strchrnul(path + 1, '/');
    bool is_subtree = names == &version_1 && faccessat(top, "release_agent", F_OK, 0) != 0;
    int64_t least = available_in(names, top, is_subtree);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        VS_AUTOCLOSE int folder = openat(top, path + 1, O_PATH | O_DIRECTORY | O_CLOEXEC);
        int64_t here = folder < 0 ? UNLIMITED : available_in(names, folder, false);
        least = VS_MIN(least, here);
    }
    return least;
}

static int64_t available_in_cgroups(const char *root)
{
    VS_AUTOFREE char *name = vs_format("%sproc/self/cgroup", root);
    char text[TEXT_SIZE], *unified = NULL;
    vs_read_small(AT_FDCWD, name, text, sizeof text);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            unified = line;
        while (line && controllers)
            if (strcmp(strsep(&controllers, ","), "memory") == 0)
                return available_along(&version_1, root, line);
    }
    return unified ? available_along(&version_2, root, unified) : UNLIMITED;
}

int64_t vs_memory_available(const char *root)
{
    VS_AUTOFREE char *name = vs_format("%sproc/meminfo", root);
    char text[256];
    vs_read_small(AT_FDCWD, name, text, sizeof text);
    int64_t kib = counter(text, "MemAvailable:", UNLIMITED), in_cgroups = available_in_cgroups(root);
    int64_t least = VS_MIN(VS_MIN(kib, UNLIMITED / KIB) * KIB, in_cgroups);
    return VS_MAX(least, 0);
}
