/* One step by a module's call frame information, through libunwind or libdw. */
#pragma once

#include "unwind/rule.h"
#include "vstack/module/module.h"

/* A range of code; `end` is 0 if unknown. */
struct vs_extent {
    uint64_t start, end;
};

/* Both libraries give VS_NO_RULE where they find none, and never guess. `pc` lies inside the frame's instruction. */

struct unw_addr_space *vs_libunwind_new(void);
void vs_libunwind_free(struct unw_addr_space *libunwind);
/* Also sets the link-time range of the function that holds `pc`, if it finds that. */
enum vs_outcome vs_libunwind_step(struct unw_addr_space *libunwind, const struct vs_loaded_module *loaded, uint64_t pc,
                                  struct vs_unwind_step *step, struct vs_extent *function);

/* For what libunwind cannot read: another word size, tables without an index, and .debug_frame. */
struct vs_libdw {
    VS_VEC(struct vs_libdw_tables) by_module;
};
void vs_libdw_destroy(struct vs_libdw *libdw);
/* Adds a copy of a module's unpacked .debug_frame to its tables, once. */
void vs_libdw_add_debug_frame(struct vs_libdw *libdw, const struct vs_module *module, struct vs_bytes section);
bool vs_libdw_sought_debug_frame(struct vs_libdw *libdw, const struct vs_module *module);
bool vs_libdw_covers(struct vs_libdw *libdw, const struct vs_loaded_module *loaded, uint64_t pc);
enum vs_outcome vs_libdw_step(struct vs_libdw *libdw, const struct vs_loaded_module *loaded, uint64_t pc,
                              bool is_return, struct vs_unwind_step *step);
/* Where the function that holds `pc` begins to build its frame; 0 if the tables do not show it. */
uint64_t vs_libdw_function_start(struct vs_libdw *libdw, const struct vs_loaded_module *loaded, uint64_t pc);
