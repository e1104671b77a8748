/* What the files of this layer share. */
#pragma once

#include "demangle.h"
#include "symbol/debuginfo/decompressor.h"
#include "symbol/symtab/symtab.h"
#include "vstack/base/hash.h"
#include "vstack/base/index.h"
#include "vstack/symbol/symbol.h"

#include <stdio.h>

#define VS_SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* Addresses that all lie in one variable, or all in none. */
struct vs_variable_range {
    uint64_t first, last;
    const char *name;
    uint64_t start; /* of the variable */
};

/* One module, however many processes have it loaded. */
struct vs_object {
    const struct vs_module *module;
    struct vs_address_space *space; /* the first that had it; its other files are looked for there */
    const struct vs_loaded_module *loaded;
    vs_queries to_name, to_source;
    vs_queries nameless; /* no table covers them */
    bool has_symbols;    /* more than the dynamic ones */

    bool sought_debug_file, asked_server, decompressed_mini;
    const struct vs_module *debug_file, *mini;
    bool debug_file_in_target;
    const char *wrong_debug_file; /* the path of one that is of another build */
    VS_VEC(struct vs_variable_range) variable_ranges;
    bool listed_functions;
    vs_code_ranges functions; /* if its unwind tables have no index */

    struct vs_dwarf *dwarf;
    bool decompressing; /* other threads have `dwarf` */
    uint64_t cost;      /* of reading what is wanted of `dwarf`, as so many bytes to unpack */
    bool too_large;     /* to unpack in the memory that was left */
    VS_VEC(struct vs_dwarf *) splits;
    const char *missing_part; /* a dwz or .dwo file that was not found */
    UT_hash_handle hh;
};

/* A process's code outside any module whose bytes can be had: what a runtime compiled, mostly. */
struct vs_jit_code {
    struct vs_address_space *space;
    vs_queries to_name;
    pid_t local_pid; /* 0 if it can have no perf map */
    int64_t user;
    time_t started;
    bool nameless;
    bool sought_descriptors;
    VS_VEC(uint64_t) descriptors; /* of gdb's JIT interface */
    const char *map, *refusal;    /* its perf map, and why that was not used */
    UT_hash_handle hh;
};

/* A module as one process has it loaded. */
struct vs_binding {
    const struct vs_address_space *space;
    const struct vs_loaded_module *loaded;
    struct vs_object *object; /* NULL if its bytes cannot be had */
    const char *path;         /* one pointer for each distinct text */
    bool has_frames;
    UT_hash_handle hh;
};

/* Remembers an answer for each key. */
struct vs_memo {
    struct vs_index keys;
    VS_VEC(void *) answers;
};

/* A frame whose call led to the frame before it by way of tail calls, if the debug info agrees. */
struct vs_gap {
    struct vs_frame *caller;
    struct vs_tail_calls *tail_calls;
};

struct vs_recent_location {
    const struct vs_loaded_module *loaded;
    uint64_t pc;
    const struct vs_location *location;
};

enum {
    VS_RECENT_BITS = 9
};

struct vs_symbolizer {
    struct vs_arena *arena;
    struct vs_arena *scratch; /* holds the entries of the tables below */
    struct vs_watchdog *watchdog;
    struct vs_modules *modules;
    struct vs_symbol_options options;

    struct vs_object *objects;
    struct vs_jit_code *jit_code;
    struct vs_binding *bindings;
    struct vs_known_location *locations;
    struct vs_index path_index;
    VS_VEC(const char *) paths;
    struct vs_recent_location recent[2][1 << VS_RECENT_BITS]; /* by is_return */
    vs_queries kernel_to_name;
    struct vs_kallsyms *kallsyms; /* read ahead, or NULL */
    bool kernel_nameless;

    VS_VEC(struct vs_frames) stacks;
    VS_VEC(struct vs_gap) gaps;
    struct vs_memo exits, searches, callees, twin_names, twins;
    size_t twin_passes; /* over units, in search of folded functions */
    uint64_t decoded;   /* bytes of code, in search of tail calls */

    struct vs_decompressor *decompressors;
    bool long_capture;
    unsigned head_starts;
    uint64_t unpacked; /* bytes of debug info, with those that are under way */

    struct vs_debuginfod *debuginfod;
    const char *debuginfod_problem;
};

struct vs_binding *vs_binding_of(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                 const struct vs_loaded_module *loaded);

/* Where the answer to this key belongs. It is NULL at first, and the place is good until the next call. */
void **vs_memo_at(struct vs_symbolizer *symbolizer, struct vs_memo *memo, const void *key, size_t size);

/* symtab/sources.c */
enum vs_symtab_source {
    VS_SYMTAB_FULL,
    VS_SYMTAB_DYNAMIC,
    VS_SYMTAB_DEBUG_FILE,
    VS_SYMTAB_MINI,
    VS_SYMTAB_SOURCES
};
/* The later ones cost more to get, and are opened only when asked for. */
struct vs_symtab vs_object_symtab(struct vs_symbolizer *symbolizer, struct vs_object *object,
                                  enum vs_symtab_source source);
/* The function around a link-time address, by the unwind tables. */
struct vs_code_range vs_object_function(struct vs_object *object, uint64_t address);
#define VS_SYMBOLS_STEP(name, symbolizer, object) \
    VS_STEP(name, (symbolizer)->watchdog, "reading the symbols of %s", (object)->loaded->path)

/* symtab/unsized.c. Names what is left of the object's queries from these symbols, which it sorts. */
void vs_unsized_name(struct vs_object *object, vs_symbols *unsized, struct vs_arena *arena);

/* calls/stacks.c. Once there is source, puts the right twins and the tail calls into the stacks that were added. */
void vs_stacks_finish(struct vs_symbolizer *symbolizer);

/* jit_descriptors.c */
void vs_jit_code_name_registered(struct vs_symbolizer *symbolizer, struct vs_jit_code *jit_code);

/* perf_map.c */
struct vs_jit_code *vs_jit_code_of(struct vs_symbolizer *symbolizer, struct vs_address_space *space);
void vs_jit_code_name_from_map(struct vs_symbolizer *symbolizer, struct vs_jit_code *jit_code);

/* debug_file.c. Whatever these return was checked to belong to the object; NULL if there is none. */
const struct vs_module *vs_debug_file(struct vs_symbolizer *symbolizer, struct vs_object *object);
/* Asks the servers for a debug file that is not on disk, once and only under --debuginfod. */
const struct vs_module *vs_debug_file_fetch(struct vs_symbolizer *symbolizer, struct vs_object *object);
/* What dwz moved out of `file`, which is the object's module or its debug file. */
const struct vs_module *vs_debug_file_common(struct vs_symbolizer *symbolizer, struct vs_object *object,
                                             const struct vs_module *file);
/* An ELF file at a path of the target's or else of our own, unchecked. */
const struct vs_module *vs_debug_file_at(struct vs_symbolizer *symbolizer, struct vs_object *object, const char *path,
                                         bool in_target);

/* The length of a path without its file name. */
int vs_folder_length(const char *path);

/* split_file.c: a vs_split_finder and its context. */
struct vs_split_search {
    struct vs_symbolizer *symbolizer;
    struct vs_object *object;
};
struct vs_dwarf *vs_split_file(void *context, const char *folder, const char *name, uint64_t id);

/* source.c. Sets the object's `dwarf`, if it has any. */
void vs_source_open(struct vs_symbolizer *symbolizer, struct vs_object *object);
/* Starts to unpack all of an object's debug info, or what the locations named so far need. */
void vs_source_head_start(struct vs_symbolizer *symbolizer, struct vs_object *object);
void vs_source_start(struct vs_symbolizer *symbolizer);
/* Gives the named locations their files, lines and inlined calls. */
void vs_source_finish(struct vs_symbolizer *symbolizer);

/* debuginfod.c. Returns a descriptor, or a negative number. */
int vs_debuginfod_fetch(struct vs_symbolizer *symbolizer, struct vs_bytes build_id, char **path);
void vs_debuginfod_free(struct vs_debuginfod *debuginfod);

/* go.c. Fills in the locations in Go functions, and drops their queries. */
void vs_go_describe(const struct vs_module *module, vs_queries *queries, bool with_source,
                    const struct vs_symbolizer *symbolizer);

/* kallsyms.c. The copy may be NULL. */
FILE *vs_kallsyms_open(struct vs_kallsyms *copy);
void vs_kallsyms_free(struct vs_kallsyms *copy);
