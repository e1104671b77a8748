/* The model as text of each kind, and back. Formats read only the model, and escape all that came from a target. */
#pragma once

#include "vstack/format/out.h"
#include "vstack/model/fleet.h"
#include "vstack/model/profile.h"

/* The `version` of every JSON document that this program writes, and the newest that it reads. */
enum {
    VS_JSON_VERSION = 1
};

/* How the user wants to see a result. */
struct vs_view {
    bool color, verbose;
    bool no_group, summary;
    unsigned width;  /* of text, in columns; 0 for the default */
    enum vs_key key; /* what the rows of a profile or count are */
};

/* A streaming JSON writer: start with {.out = out}. Each `key` is a plain literal, or NULL outside an object. */
struct vs_json {
    struct vs_out *out;
    bool in_script; /* the text goes inside an HTML element, which may be a script */
    bool has_items;
    unsigned depth, flat_from; /* containers from this depth on are on one line; 0 if none is */
    uint64_t arrays;           /* a stack of bits: whether each open container is an array */
};

enum vs_json_layout {
    VS_JSON_LINES, /* a line for each item */
    VS_JSON_FLAT   /* all on one line, with whatever it holds */
};
void vs_json_object(struct vs_json *json, const char *key, enum vs_json_layout layout);
void vs_json_array(struct vs_json *json, const char *key, enum vs_json_layout layout);
/* Closes the innermost container; the outermost is followed by a newline. */
void vs_json_end(struct vs_json *json);
/* Opens a document's object and writes its "format" and "version". */
void vs_json_document(struct vs_json *json, const char *format);
/* Writes "time" and "host". */
void vs_json_stamp(struct vs_json *json, const char *time, const struct vs_host *host);
/* Writes "notices". */
void vs_json_notices(struct vs_json *json, const vs_notices *notices);

void vs_json_string(struct vs_json *json, const char *key, const char *text); /* NULL gives null */
void vs_json_int(struct vs_json *json, const char *key, int64_t value);
void vs_json_uint(struct vs_json *json, const char *key, uint64_t value);
void vs_json_known(struct vs_json *json, const char *key, int64_t value); /* VS_UNKNOWN gives null */
void vs_json_hex(struct vs_json *json, const char *key, uint64_t value);  /* as the string "0x1f" */
void vs_json_real(struct vs_json *json, const char *key, double value);   /* to nine digits; null unless finite */
void vs_json_bool(struct vs_json *json, const char *key, bool value);
void vs_json_null(struct vs_json *json, const char *key);
/* A value that is JSON already. */
void vs_json_raw(struct vs_json *json, const char *key, const char *bytes, size_t size);

/* Wording that formats share. */

struct vs_phrase vs_phrase_bytes(int64_t bytes); /* 12.4 MiB */
/* The function, else "libc.so.6+0x1f3", else "??". */
void vs_out_location(struct vs_out *out, const struct vs_location *location, enum vs_escape mode);
/* "asleep", "running", "uninterruptible" and so on; NULL if the state is unknown. */
const char *vs_state_word(const struct vs_thread *thread);
/* What is waited for, without its owners: "mutex accounts+0x40 (recursive)". */
void vs_out_wait_object(struct vs_out *out, const struct vs_wait *wait, enum vs_escape mode);
/* "probably held by 4714", or "perhaps held by 4714 or 4720". The list must not be empty. */
void vs_out_suspects(struct vs_out *out, const char *before, const vs_suspects *suspects);
/* All that is known of a wait: "waits for mutex accounts, held by 4714". Writes nothing, and returns false, for a
 * thread with neither a wait nor a system call. With `plural` the verb suits several threads. */
bool vs_out_wait(struct vs_out *out, const struct vs_thread *thread, bool plural, enum vs_escape mode);

struct vs_profile_diff;
typedef void vs_dump_fn(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view);
typedef void vs_dump_diff_fn(struct vs_out *out, const struct vs_snapshot *before, const struct vs_snapshot *after,
                             const struct vs_view *view);
typedef void vs_fleet_fn(struct vs_out *out, const struct vs_fleet *fleet, const struct vs_view *view);
typedef void vs_profile_fn(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view);
typedef void vs_profile_diff_fn(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view);

/* A value of --format. The command line, its help and its completions all follow from these rows. */
struct vs_format {
    const char *name;
    bool for_people;   /* a profiled command may share stdout with it */
    bool binary;       /* it is not written to a terminal */
    bool needs_stacks; /* a count records them even without --by stack */
    bool native_only;  /* it implies --native */
    /* A NULL writer refuses that input. A count is a profile. */
    vs_dump_fn *dump;
    vs_dump_diff_fn *dump_diff;
    vs_fleet_fn *fleet;
    vs_profile_fn *profile;
    vs_profile_diff_fn *profile_diff;
};
/* Ended by a NULL name. */
extern const struct vs_format vs_formats[];
/* NULL if there is none of that name. */
const struct vs_format *vs_format_find(const char *name);

vs_dump_fn vs_dump_text, vs_dump_json, vs_dump_pstack, vs_dump_gstack, vs_dump_folded, vs_dump_dot, vs_dump_html;
vs_dump_diff_fn vs_dump_diff_text, vs_dump_diff_json;
vs_fleet_fn vs_fleet_text, vs_fleet_json, vs_fleet_folded, vs_fleet_html;
vs_profile_fn vs_profile_text, vs_profile_json, vs_profile_folded, vs_profile_html, vs_profile_speedscope,
    vs_profile_pprof;
vs_profile_diff_fn vs_profile_diff_text, vs_profile_diff_json, vs_profile_diff_folded, vs_profile_diff_html;

/* What a file that vstack saved holds: one of the three. */
struct vs_saved {
    struct vs_snapshot *snapshot;
    struct vs_fleet *fleet;
    struct vs_profile *profile;
    enum vs_key key; /* how the profile was cut */
};
/* Reads a saved file's bytes into `arena`. An error's message is the cause alone, without the file's name. */
struct vs_error *vs_saved_parse(const char *bytes, size_t size, struct vs_arena *arena, struct vs_saved *saved);
/* The same for a read-only mapping of a file, whose pages it gives back as it goes. */
struct vs_error *vs_saved_parse_mapping(const char *bytes, size_t size, struct vs_arena *arena, struct vs_saved *saved);
/* The same error, for a file that can be refused from its first bytes; NULL if it may yet be good. */
struct vs_error *vs_saved_sniff(const char *bytes, size_t size);
