/* The inside of an address space, shared by the files of this layer. */
#pragma once

#include "module/elf/image.h"

#include <sys/stat.h>

/* A mapping, and the module that it turned out to belong to. It stays in place when the mappings change. */
struct vs_region {
    struct vs_mapping mapping;
    bool resolved;
    const struct vs_loaded_module *loaded;
};
typedef VS_VEC(struct vs_region *) vs_regions;

enum vs_handle {
    VS_HANDLE_PROC,
    VS_HANDLE_ROOT,
    VS_HANDLE_MEM,
    VS_HANDLE_PAGEMAP,
    VS_HANDLES
};

struct vs_address_space {
    struct vs_modules *modules;
    struct vs_arena *arena;
    pid_t pid, tid;
    vs_regions regions;      /* in rising order, none overlapping */
    size_t recent_region;    /* the index, perhaps outdated, of the one whose module was last asked for */
    int handles[VS_HANDLES]; /* -1 while closed */
    bool mounts_read;
    bool read_unmapped; /* since the mappings were read; several threads may set it */
    uint64_t scope;     /* 0 for a live process */
    struct vs_core_space core;
};

/* How far from a mapping the others of its module are looked for. */
enum {
    VS_NEIGHBOURS = 16
};

static inline bool vs_mapping_has_file(const struct vs_mapping *mapping)
{
    return mapping->inode != 0;
}

static inline bool vs_mapping_same_file(const struct vs_mapping *a, const struct vs_mapping *b)
{
    return a->inode == b->inode && a->device == b->device;
}

/* address_space.c. Both return a descriptor or -errno. This one stays the space's own. */
int vs_space_handle(struct vs_address_space *space, enum vs_handle handle);
/* /proc/TID of a thread that still has the process's memory. The one that the space was opened through may be gone. */
int vs_space_open_live_thread(const struct vs_address_space *space);

/* mappings.c */
/* The first region that ends above this address, or the count of regions. */
size_t vs_space_seek(const struct vs_address_space *space, uint64_t address);
void vs_space_set_mappings(struct vs_address_space *space, const vs_mappings *mappings);

/* mounts.c */
struct vs_backing {
    bool device;
    bool remote;       /* or not known to be local */
    const char *mount; /* names a remote file system in a message */
};
struct vs_backing vs_space_backing(struct vs_address_space *space, const struct vs_mapping *mapping);

/* memory.c */
/* Reads what the process or the core itself holds, with no help from files. */
size_t vs_space_read(struct vs_address_space *space, uint64_t address, void *buffer, size_t size);
/* Reads part of the file that `mapping` maps, out of a read-only mapping of it nearby. */
size_t vs_space_read_mapped(struct vs_address_space *space, const struct vs_mapping *mapping, uint64_t offset,
                            void *buffer, size_t size);

/* paths.c. A handle (O_PATH) names a file without opening it. All return a descriptor or -errno. */
int vs_path_handle(int dir, const char *path);
int vs_path_handle_in_root(int root, const char *path);
/* The same without openat2, which came with Linux 5.6 and which some sandboxes refuse. */
int vs_path_walk_in_root(int root, const char *path);
/* Opens the file behind a handle if it is regular. Closes the handle, and passes on a negative one. */
int vs_path_open(int handle, struct stat *status);

/* find.c */
struct vs_found vs_space_find(struct vs_address_space *space, const struct vs_mapping *mapping);

/* from_memory.c */
struct vs_module *vs_space_module_from_memory(struct vs_address_space *space, const struct vs_mapping *mapping,
                                              bool *not_elf);
struct vs_module *vs_space_vdso(struct vs_address_space *space, const struct vs_mapping *mapping);

/* layout.c */
/* Sets the range and bias at which a file with these segments is loaded, if `mapping` is part of such a load. */
bool vs_space_lay_out(const struct vs_address_space *space, const struct vs_mapping *mapping,
                      const vs_segments *segments, struct vs_loaded_module *loaded);
