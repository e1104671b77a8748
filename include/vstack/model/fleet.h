/* A fleet: the dumps of many hosts. Each stays a snapshot of its own, so an ID has a meaning only within its dump. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/model/snapshot.h"

#define VS_MAX_DUMPS 100000

struct vs_fleet_dump {
    struct vs_snapshot *snapshot;
    const char *file;  /* that it was first read from; NULL if it was captured for this report */
    const char *label; /* for people: the host's name, with as much of `file` as tells it from the other dumps */
};

/* A file that should have held a dump. */
struct vs_skipped_file {
    const char *file, *reason;
    const char *hint; /* or NULL */
};

struct vs_fleet {
    struct vs_arena *arena;
    VS_VEC(struct vs_fleet_dump) dumps;
    VS_VEC(struct vs_skipped_file) skipped;
    vs_notices notices; /* besides those of the dumps */
    bool names_suffice; /* each dump has a host name that no other has, so to count dumps is to count hosts */
};

struct vs_fleet *vs_fleet_new(struct vs_arena *arena);
/* Takes in another fleet, which must live as long. That it skipped one of `files_given` is forgotten, since those are
 * read anew. */
void vs_fleet_absorb(struct vs_fleet *fleet, const struct vs_fleet *other, const struct vs_index *files_given);
/* Once all is there: sorts the dumps by host and time, labels them, and lists no file as skipped twice. */
void vs_fleet_arrange(struct vs_fleet *fleet);
/* The times of the first and the last dump, of those that are spelled as vstack spells them; else NULL. */
struct vs_time_span {
    const char *first, *last;
};
struct vs_time_span vs_fleet_time_span(const struct vs_fleet *fleet);
/* Adds a notice for each skipped file. */
void vs_fleet_tell_skipped(const struct vs_fleet *fleet, struct vs_arena *arena, vs_notices *notices);

/* What became of the targets of one dump. */
struct vs_outcome {
    bool read_a_process, has_stack, partial;
};
struct vs_outcome vs_snapshot_outcome(const struct vs_snapshot *snapshot);
/* Whether a lack of findings means anything. */
bool vs_snapshot_has_verdict(const struct vs_snapshot *snapshot);
