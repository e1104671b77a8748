/* Parsing an ELF image, and the table that keeps each one for the whole run. */
#pragma once

#include "vstack/module/module.h"

#include <pthread.h>

/* An image with more program headers is not taken for a module. */
enum {
    VS_MAX_SEGMENTS = 256
};

/* Zeroed private pages for an image to be copied into, or NULL. */
uint8_t *vs_image_pages(size_t size);
/* Takes over mapped pages. If they hold no ELF image, unmaps them and returns NULL. */
struct vs_module *vs_image_parse(uint8_t *pages, size_t size);
/* Maps and parses a file. On NULL, errno is ENOEXEC if the file is not ELF. */
struct vs_module *vs_image_map(int fd, size_t size);
/* Makes the image say that it has no sections. */
void vs_image_drop_sections(struct vs_module *module);
/* Gives the module its libelf handle. */
bool vs_image_attach_libelf(struct vs_module *module);
void vs_image_free(struct vs_module *module);

/* A file as mappings name it. A core's files have numbers of their own, so each core has a scope. */
struct vs_file_key {
    uint64_t scope, device, inode;
};

/* What was found for a file. */
struct vs_found {
    struct vs_module *module;
    const char *problem; /* why the file itself is not used; lives as long as the run */
    bool not_elf, unchecked;
    bool certain; /* no other file can have the same key */
};

struct vs_modules {
    struct vs_watchdog *watchdog;
    struct vs_arena *arena;
    pthread_mutex_t lock; /* for `all` and `devices` */
    VS_VEC(struct vs_module *) all;
    VS_VEC(struct vs_module *) vdsos;
    struct vs_known_file *files;
    struct vs_known_device *devices;
    uint64_t cores;
    bool own_mounts_read, map_files_refused;
};

/* Numbers a parsed module and keeps it to the end of the run. Frees it and returns NULL if libelf refuses it. */
struct vs_module *vs_modules_keep(struct vs_modules *modules, struct vs_module *module, const char *path);
const struct vs_found *vs_modules_cached(const struct vs_modules *modules, const struct vs_file_key *key);
void vs_modules_cache(struct vs_modules *modules, const struct vs_file_key *key, const struct vs_found *found);
void vs_modules_forget_devices(struct vs_modules *modules);
