/* All that the unwinder knows of one code address, worked out when first needed and kept for each module. */
#pragma once

#include "unwind/code/code.h"
#include "vstack/base/hash.h"
#include "vstack/base/index.h"
#include "vstack/unwind/unwind.h"

enum vs_rule_source {
    VS_SOURCE_UNKNOWN,
    VS_SOURCE_RULE,      /* from the module's tables */
    VS_SOURCE_LIBUNWIND, /* likewise, but too odd for a rule, so the library is asked each time */
    VS_SOURCE_LIBDW,
    VS_SOURCE_CODE, /* a rule from reading the code */
    VS_SOURCE_NONE,
    VS_SOURCE_OUTERMOST,
    VS_SOURCE_STACK_SWITCH,
};

struct vs_pc_info {
    struct vs_pc_key {
        uint64_t offset;
        uint32_t module, is_return;
    } key;
    bool is_code;
    bool generated;          /* it lies outside any module */
    bool unreadable;         /* its code is not at hand, as where a core's file is missing */
    bool can_be_returned_to; /* a call precedes it, or nothing speaks against that */
    const struct vs_signal_return *signal_return;
    enum vs_rule_source source;
    struct vs_rule rule;
    bool doubtful;             /* a rule from the code may be that of the next function */
    uint32_t restored;         /* gcc's tables for a realigned frame go on restoring these after the code has */
    struct vs_extent function; /* link-time addresses */
    bool measured;
    struct vs_frame_size frame_size;
    bool sought_prologue;
    struct vs_reserved reserved;
    uint64_t asked_entry; /* the last question to vs_pc_reached_from, less the bias, and its answer */
    struct vs_reachability reached;
    UT_hash_handle hh;
};

enum {
    VS_RECENT_PC_BITS = 10
};

struct vs_unwinder {
    struct vs_watchdog *watchdog;
    struct vs_arena *arena; /* holds the entries of both caches */
    struct unw_addr_space *libunwind;
    struct vs_libdw libdw;
    struct vs_debug_frame_source debug_frames;
    struct vs_pc_info *infos;
    struct vs_pc_info *recent[1 << VS_RECENT_PC_BITS]; /* some of those, by a hash of the pc that last led to them */
    struct vs_index leaf_keys;                         /* numbers `leaf_calls`, the cache of link_register.c */
    VS_VEC(struct vs_leaf_calls *) leaf_calls;
};

/* A frame of a walk under way. */
struct vs_cursor {
    struct vs_regs regs;
    bool is_return;
    bool sp_is_lower_bound;
    enum vs_method method;
    const struct vs_loaded_module *loaded; /* NULL unless the module's bytes are at hand */
    struct vs_pc_info *info;
    struct vs_pc_info uncached; /* what `info` points to where no module gives it a lasting key */
};

/* Whether libdw has a rule for this address. If .eh_frame has none, the module's .debug_frame is looked for. */
bool vs_pc_has_cfi(struct vs_code *code, const struct vs_loaded_module *loaded, uint64_t pc);

void vs_cursor_copy(struct vs_cursor *to, const struct vs_cursor *from);
/* Sets the cursor's `loaded` and `info` from its pc. */
void vs_pc_info_find(struct vs_code *code, struct vs_cursor *cursor);
/* How frames at this pc are left. */
enum vs_rule_source vs_pc_rule_source(struct vs_code *code, const struct vs_cursor *cursor);
/* Takes the step by that source; VS_NO_RULE if there is none. */
enum vs_outcome vs_pc_step(struct vs_code *code, const struct vs_cursor *cursor, struct vs_unwind_step *step);
/* Where the function begins, once the rule's source is known; 0 if the tables do not show it. */
uint64_t vs_pc_function_start(struct vs_code *code, const struct vs_cursor *cursor);
/* Whether a call of `entry` can have come to this pc without a further call. */
struct vs_reachability vs_pc_reached_from(struct vs_code *code, const struct vs_cursor *cursor, uint64_t entry);
struct vs_frame_size vs_pc_frame_size(struct vs_code *code, const struct vs_cursor *cursor);
struct vs_reserved vs_pc_reserved(struct vs_code *code, const struct vs_cursor *cursor);
