/* All that the unwinder knows of one code address, worked out when first needed and kept for each module. */
#pragma once

#include "unwind/code/code.h"
#include "vstack/base/hash.h"
#include "vstack/unwind/unwind.h"

enum vs_way {
    VS_WAY_UNSTUDIED,
    VS_WAY_RULE,      /* from the module's tables */
    VS_WAY_LIBUNWIND, /* likewise, but too odd for a rule, so the library is asked each time */
    VS_WAY_LIBDW,
    VS_WAY_CODE, /* a rule from reading the code */
    VS_WAY_NONE,
    VS_WAY_OUTERMOST,
    VS_WAY_STACK_SWITCH,
};

struct vs_site {
    struct vs_site_key {
        uint64_t offset;
        uint32_t module, is_return;
    } key;
    bool is_code;
    bool generated;          /* it lies outside any module */
    bool unreadable;         /* its code is not at hand, as where a core's file is missing */
    bool can_be_returned_to; /* a call precedes it, or nothing speaks against that */
    const struct vs_signal_return *signal_return;
    enum vs_way way;
    struct vs_rule rule;
    bool keeps_fp;             /* gcc's tables for a realigned frame go on restoring it after the code has done so */
    struct vs_extent function; /* link-time addresses */
    bool measured;
    struct vs_frame_size frame_size;
    uint64_t asked_entry; /* the last question to vs_site_reached_from, less the bias, and its answer */
    struct vs_arrival reached;
    UT_hash_handle hh;
};

struct vs_unwinder {
    struct vs_guard *guard;
    struct vs_libunwind *libunwind;
    struct vs_libdw *libdw;
    struct vs_site *sites;
    struct vs_departures *departures; /* link.c's */
};
void vs_departures_free(struct vs_departures *departures);

/* A frame of a walk under way. */
struct vs_cursor {
    struct vs_regs regs;
    bool is_return;
    bool sp_is_least; /* a frame record led here, and the callee's frame may have reached higher than that */
    enum vs_method method;
    const struct vs_loaded *loaded; /* NULL unless the module's bytes are at hand */
    struct vs_site *site;
    struct vs_site unkept; /* the site, where no module gives it a lasting key */
};

void vs_cursor_copy(struct vs_cursor *to, const struct vs_cursor *from);
/* Sets the cursor's module and site from its pc. */
void vs_site_find(struct vs_unwinder *unwinder, struct vs_code *code, struct vs_cursor *cursor);
/* How frames at this site are left. */
enum vs_way vs_site_way(struct vs_unwinder *unwinder, struct vs_code *code, const struct vs_cursor *cursor);
/* Takes the step that way; VS_NO_RULE if there is none. */
enum vs_outcome vs_site_step(struct vs_unwinder *unwinder, const struct vs_cursor *cursor, struct vs_stride *stride);
/* Where the site's function begins, once its way is known; 0 if the tables do not show it. */
uint64_t vs_site_function_start(struct vs_unwinder *unwinder, const struct vs_cursor *cursor);
/* Whether a call of `entry` can have come to this site without a further call. */
struct vs_arrival vs_site_reached_from(struct vs_code *code, const struct vs_cursor *cursor, uint64_t entry);
struct vs_frame_size vs_site_frame_size(struct vs_unwinder *unwinder, struct vs_code *code,
                                        const struct vs_cursor *cursor);
