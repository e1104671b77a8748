/* The true bytes behind each mapping of a process: found, checked, and opened once for all processes. */
#pragma once

#include "vstack/arch/arch.h"
#include "vstack/base/watchdog.h"
#include "vstack/model/snapshot.h"
#include "vstack/proc/proc.h"

#include <gelf.h>

struct vs_bytes {
    const uint8_t *data;
    size_t size;
};
#define VS_NO_BYTES ((struct vs_bytes){0})

/* What follows the first `offset` bytes; empty past the end. */
static inline struct vs_bytes vs_bytes_from(struct vs_bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? (struct vs_bytes){bytes.data + offset, bytes.size - offset} : VS_NO_BYTES;
}

/* A little-endian number of up to 8 bytes; 0 if it is not all there. */
static inline uint64_t vs_bytes_word(struct vs_bytes bytes, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset < bytes.size && size <= bytes.size - offset)
        __builtin_memcpy(&value, bytes.data + offset, size);
    return value;
}

static inline bool vs_image_is_64bit(struct vs_bytes image)
{
    return vs_bytes_word(image, EI_CLASS, 1) == ELFCLASS64;
}

typedef VS_VEC(GElf_Phdr) vs_segments;

/* Reads the file header and appends the program headers to a heap vector. False if `image` is not little-endian ELF. */
bool vs_image_headers(struct vs_bytes image, GElf_Ehdr *header, vs_segments *segments);

struct vs_note {
    const char *owner;
    uint32_t type;
    struct vs_bytes content;
};
/* Takes the first note off `notes`; false if no whole one is left. */
bool vs_note_next(struct vs_bytes *notes, size_t alignment, struct vs_note *note);

/* An ELF image: a mapped file, or a copy of what the target has in memory. It holds no descriptor. */
struct vs_module {
    size_t index;     /* counts the modules of a run from 0, so that other layers can keep tables beside them */
    const char *path; /* as the first process that mapped it sees it */
    struct vs_bytes image, build_id;
    Elf *elf;                   /* without sections if their headers are unusable */
    const struct vs_arch *arch; /* NULL for a machine that vstack does not know */
    bool from_memory;           /* only the loaded segments are there; .dynamic holds link-time addresses */
    bool file_backed;           /* the image maps a file, so its pages can be dropped and read again */
    vs_segments segments;
    size_t *held;           /* of a copy from memory: how many bytes of each segment could be read */
    struct vs_go_table *go; /* see pclntab.h */
};

/* The bytes from this link-time address to the end of its segment; empty if the image has none there. */
struct vs_bytes vs_module_at(const struct vs_module *module, uint64_t address);
/* An entry in the sorted table of .eh_frame_hdr: two offsets from `base`. The addresses are link-time ones. */
struct vs_frame_entry {
    uint64_t base, address;
};
enum {
    VS_FRAME_ENTRY_SIZE = 8
};
/* Finds that of the last function to begin at or below `address`. */
bool vs_module_frame_entry(const struct vs_module *module, uint64_t address, struct vs_frame_entry *entry);
/* Link-time addresses. All zero is none. */
struct vs_code_range {
    uint64_t start, size;
};
/* The function that holds a link-time address, by that table, and where it begins. */
struct vs_code_range vs_module_function(const struct vs_module *module, uint64_t address);
uint64_t vs_module_function_start(const struct vs_module *module, uint64_t address);
/* The same for all functions, in order and on the heap, from .eh_frame itself. A static program has no table. */
typedef VS_VEC(struct vs_code_range) vs_code_ranges;
vs_code_ranges vs_module_functions(const struct vs_module *module);
/* Decodes the instruction at a link-time address. */
bool vs_module_decode(const struct vs_module *module, uint64_t address, struct vs_instruction *instruction);
/* The link-time address of a dynamic symbol that a 64-bit module defines, or 0. Its hash finds it at once. */
uint64_t vs_module_export(const struct vs_module *module, const char *name);
/* The first program header of this type, or NULL. */
const GElf_Phdr *vs_module_segment(const struct vs_module *module, uint32_t type);
/* A section's bytes as they lie in the image; empty if it is missing or out of bounds. `header` may be NULL. */
struct vs_bytes vs_module_section(const struct vs_module *module, const char *name, GElf_Shdr *header);

/* The modules of a run. Several threads at once may open spaces and files, map files and read a live process's memory;
 * all else here is for one thread at a time. */
struct vs_modules;
struct vs_modules *vs_modules_new(struct vs_watchdog *watchdog);
void vs_modules_free(struct vs_modules *modules);

/* A module as one process has it loaded. */
struct vs_loaded_module {
    const char *path; /* as the target sees it */
    uint64_t start, end, bias;
    bool deleted;
    bool unchecked;           /* a core names this file, but holds nothing to compare it with */
    struct vs_module *module; /* NULL if the true bytes cannot be had; `bias` is then a best reading of the mappings */
    const char *problem;      /* why its file is not used, or NULL */
};

/* One process's address space. All that it returns lives as long as it does. */
struct vs_address_space;

/* Reads the mappings of a live process through its thread `tid`. */
struct vs_error *vs_space_open(struct vs_modules *modules, pid_t pid, pid_t tid, struct vs_address_space **space);
/* A process that has just called exec: it has no mappings until they are added. */
struct vs_address_space *vs_space_empty(struct vs_modules *modules, pid_t pid);
/* The process `pid` that `parent` has just forked. Either may be freed first. */
struct vs_address_space *vs_space_fork(const struct vs_address_space *parent, pid_t pid);
/* Reads the mappings again, for what was loaded since. A process that has exited keeps those that it had. */
void vs_space_refresh(struct vs_address_space *space);
/* Whether memory outside the known mappings has been asked for since then. */
bool vs_space_may_be_stale(const struct vs_address_space *space);
/* Notes a mapping that a perf event told of; it replaces what it overlaps. */
void vs_space_add(struct vs_address_space *space, const struct vs_mapping *mapping);

struct vs_core_space {
    pid_t pid;
    const struct vs_arch *arch;
    /* In rising order. Those of one file share an inode number other than 0, and have no permissions if the core
     * does not tell them. */
    const vs_mappings *mappings;
    struct vs_memory memory; /* what the core holds */
    void (*release)(void *); /* is given the memory's context when the space is freed; may be NULL */
    uint64_t entry, vdso;    /* from the auxiliary vector */
    const char *exe, *sysroot;
};
struct vs_address_space *vs_space_of_core(struct vs_modules *modules, const struct vs_core_space *core);

/* Closes its descriptors until they are next needed, so that many processes need no more than one. */
void vs_space_close_fds(struct vs_address_space *space);
void vs_space_free(struct vs_address_space *space);

pid_t vs_space_pid(const struct vs_address_space *space);
bool vs_space_is_live(const struct vs_address_space *space);
/* NULL for a kind of program that vstack does not know. */
const struct vs_arch *vs_space_arch(struct vs_address_space *space);
const struct vs_mapping *vs_space_mapping(const struct vs_address_space *space, uint64_t address);
/* The module whose segments cover this address, .bss and text moved to anonymous memory included; opened on first
 * use. NULL for other memory. */
const struct vs_loaded_module *vs_space_module(struct vs_address_space *space, uint64_t address);
/* The `size` bytes of a module's code that end at `pc`, or NULL. */
const uint8_t *vs_space_code_before(struct vs_address_space *space, uint64_t pc, size_t size);
/* The start of the signal trampoline if `pc` is in its call of sigreturn, else 0. The kernel is then swapping one set
 * of registers for another, and a sample can hold some of each. */
uint64_t vs_space_sigreturn_at(struct vs_address_space *space, uint64_t pc);
/* Calls `visit` once for each module, in the order of their addresses. */
void vs_space_each_module(struct vs_address_space *space,
                          void (*visit)(void *context, const struct vs_loaded_module *loaded), void *context);
/* Appends every module to a process's list, and sets its word size. */
void vs_space_list_modules(struct vs_address_space *space, struct vs_arena *arena, struct vs_process *process);

/* The target's memory as it is now. A device's pages read as missing, as do a file server's that are not in memory. */
struct vs_memory vs_space_memory(struct vs_address_space *space);
/* Opens a regular file by the path that the target would use, inside its root (or --sysroot). Never follows a link
 * out of that root, opens a device or waits at a FIFO. Returns the descriptor, or -errno. */
int vs_space_open_file(struct vs_address_space *space, const char *path);
/* The same care for a path of vstack's own. */
int vs_open_regular(const char *path);
/* Maps an ELF file that no process has loaded, such as a debug file; NULL if it is none. The caller closes `fd`. */
struct vs_module *vs_modules_map_file(struct vs_modules *modules, int fd, const char *path);
