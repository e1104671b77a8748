/*
 * From addresses to names. Locations are handed out unnamed and filled in later, a module at a time, so that each
 * distinct address is resolved once and each table is read in one pass.
 */
#pragma once

#include "vstack/module/module.h"

struct vs_symbol_options {
    vs_strings debug_dirs;
    bool debuginfod;
    bool source; /* vs_symbolizer_add_source will be called, so work for it may start early */
    bool native; /* give no location a language */
};

/* Locations, their strings and the notices go into `arena`. Spaces must outlive it. Not for several threads at once. */
struct vs_symbolizer;
struct vs_symbolizer *vs_symbolizer_new(struct vs_arena *arena, struct vs_watchdog *watchdog,
                                        struct vs_modules *modules, const struct vs_symbol_options *options);
void vs_symbolizer_free(struct vs_symbolizer *symbolizer);
/* Lets a space be freed early, unless it is still needed to name a location. Returns whether it may be. */
bool vs_symbolizer_release(struct vs_symbolizer *symbolizer, const struct vs_address_space *space);

/* Says how many stacks are to come. If that is many, debug info is unpacked in the background while they do. */
void vs_symbolizer_expect(struct vs_symbolizer *symbolizer, size_t stacks);

/* The location of a user address, with its module and offset. A return address is named from the call before it. */
const struct vs_location *vs_symbolizer_location(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                                 uint64_t pc, bool is_return);
/* The location of a raw kernel address, to be named from kallsyms. */
const struct vs_location *vs_symbolizer_kernel_location(struct vs_symbolizer *symbolizer, uint64_t address);
/* Starts to read the kernel's symbols meanwhile. */
void vs_symbolizer_expect_kernel(struct vs_symbolizer *symbolizer);

/* Has vs_symbolizer_add_source give the stacks of this process their tail calls, and tell folded functions apart. It is
 * cheapest before they are named. The frames must stay in place. */
void vs_symbolizer_add_stacks(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                              const struct vs_process *process);

/* Gives a function to each location handed out since the last call, where one is known. */
void vs_symbolizer_name(struct vs_symbolizer *symbolizer);
/* Adds files, lines and inlined calls to those locations, and functions that only debug info knows. */
void vs_symbolizer_add_source(struct vs_symbolizer *symbolizer);
/* After that: of the functions that were folded into one at `location`, the one that `caller` calls. Any other location
 * is returned as it is. `caller` may be NULL, and must have come through here itself. */
const struct vs_location *vs_symbolizer_unfold(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                               const struct vs_location *caller);
/* Says once which modules left frames unnamed, and how to get their symbols. */
void vs_symbolizer_report(struct vs_symbolizer *symbolizer, vs_notices *notices);

/* The .debug_frame of a module or else of its debug file, unpacked and on the heap; or no bytes. */
struct vs_bytes vs_symbolizer_debug_frame(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                          const struct vs_loaded_module *loaded);

/* The variable at a data address, as "accounts" or "accounts+0x40"; NULL if no symbol covers it. */
const char *vs_symbolizer_variable(struct vs_symbolizer *symbolizer, struct vs_address_space *space, uint64_t address);

/* The address of a module's variable, by its name in the symbol table; or 0. */
uint64_t vs_symbolizer_find_variable(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                     const struct vs_loaded_module *loaded, const char *name);

/* Finds a function by name in the modules whose path or file name is `module`, or in all if that is NULL.
 * `address` is its link-time address. */
bool vs_symbolizer_find_function(struct vs_symbolizer *symbolizer, struct vs_address_space *space, const char *module,
                                 const char *name, const struct vs_loaded_module **loaded, uint64_t *address);

/* The C++ type whose std::type_info has this name. */
const char *vs_demangle_type(struct vs_arena *arena, const char *name);
