/*
 * Reads a saved document without ever holding a tree of all of it: the long arrays are walked here, and jansson
 * parses what lies in and beside them, a piece at a time.
 *
 * The first failure is kept in `error`. After it every function does nothing and returns a blank, so that callers
 * need only check once, at the end.
 */
#pragma once

#include "vstack/format/format.h"

#include <jansson.h>

struct vs_json_reader {
    const char *start, *end; /* the document, as UTF-8 */
    const char *at;          /* the next value; may be set back to where one began before */
    const char *resident;    /* of a mapped file, the page from which on it may be in memory; else NULL */
    struct vs_arena *arena;  /* where strings are copied to */
    struct vs_error *error;
    const char *unknown_key; /* the last member whose value vs_get_name did not know */
};

/* Records a failure, with the line that the reader is at. */
void vs_read_fail(struct vs_json_reader *reader, const char *format, ...) VS_PRINTF(2);

/* An array that is too long for a tree. `read_item` must take one value from the reader. */
struct vs_json_list {
    const char *key;
    void (*read_item)(struct vs_json_reader *reader, void *context);
    size_t offset; /* of the member of the context that `read_item` is given */
};

/* Takes an array, or null. */
void vs_read_list(struct vs_json_reader *reader, const struct vs_json_list *list, void *context);
/* Takes an object. Members named in `lists`, which ends with a NULL key or is NULL, are streamed in the order of the
 * file; the others are returned as a tree, which the caller releases (json_auto_t). */
json_t *vs_read_object(struct vs_json_reader *reader, const struct vs_json_list *lists, void *context);
/* Takes any value, as a tree. */
json_t *vs_read_value(struct vs_json_reader *reader);
/* Passes over a value, checking little more than its brackets. Returns where it began; it ends at `at`. */
const char *vs_read_skip(struct vs_json_reader *reader);
/* Passes over the next value if it has the very text of an object that was read before, and says whether it has. */
bool vs_read_repeat(struct vs_json_reader *reader, const char *object, size_t size);
/* Whether only blanks are left. */
bool vs_read_at_end(struct vs_json_reader *reader);
/* Moves to the value of a member of the outermost object; false if there is none. */
bool vs_read_seek(struct vs_json_reader *reader, const char *key);

/* Members of a tree. One that is missing or null gives NULL, `absent`, 0 or false; a wrong type is a failure.
 * With a NULL key, `object` itself is the value. */
json_t *vs_get(struct vs_json_reader *reader, json_t *object, const char *key, json_type type);
const char *vs_get_text(struct vs_json_reader *reader, json_t *object, const char *key);
/* A whole number from 0 to `max`. */
int64_t vs_get_int(struct vs_json_reader *reader, json_t *object, const char *key, int64_t max, int64_t absent);
double vs_get_real(struct vs_json_reader *reader, json_t *object, const char *key);
uint64_t vs_get_hex(struct vs_json_reader *reader, json_t *object, const char *key);
bool vs_get_bool(struct vs_json_reader *reader, json_t *object, const char *key);
/* The index of a string in `names`; `absent` also for one that a later release added. */
int vs_get_name(struct vs_json_reader *reader, json_t *object, const char *key, const char *const *names, int absent);
/* What the frames of a dump and of a profile have in common. */
struct vs_location *vs_get_location(struct vs_json_reader *reader, json_t *object);
/* What vs_json_stamp and vs_json_notices wrote. */
void vs_get_stamp(struct vs_json_reader *reader, json_t *object, const char **time, struct vs_host *host);
void vs_get_notices(struct vs_json_reader *reader, json_t *object, vs_notices *notices);

/* The documents. Each takes the outermost object, whose format and version are known to be right. */
void vs_read_dump(struct vs_json_reader *reader, struct vs_saved *saved);
void vs_read_profile(struct vs_json_reader *reader, struct vs_saved *saved);
