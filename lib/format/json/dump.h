/* The parts of a dump's JSON that a fleet's has too. */
#pragma once

#include "vstack/format/format.h"

/* Which dump of a fleet something belongs to. In a lone dump, a pointer to this is NULL. */
struct vs_json_origin {
    const char *host;
    size_t dump;
};

/* The long lists of owners that the waits have referred to, by their number. */
struct vs_json_owner_set {
    vs_ids owners;
    const struct vs_json_origin *origin;
};
typedef VS_VEC(struct vs_json_owner_set) vs_json_owner_sets;

/* Writes all that a snapshot says of the dump as a whole: "time", "host", "partial", "caveats" and the like. */
void vs_json_dump_head(struct vs_json *json, const struct vs_snapshot *snapshot);
/* These write items of an open array. */
void vs_json_finding(struct vs_json *json, const struct vs_finding *finding, const struct vs_json_origin *origin);
void vs_json_episodes(struct vs_json *json, const struct vs_snapshot *snapshot, const struct vs_json_origin *origin);
void vs_json_processes(struct vs_json *json, const struct vs_snapshot *snapshot, const struct vs_json_origin *origin,
                       vs_json_owner_sets *sets);
/* Writes "owner_sets", and frees them. */
void vs_json_finish_owner_sets(struct vs_json *json, vs_json_owner_sets *sets);
