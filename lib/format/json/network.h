/* Listeners and upstreams in a dump's JSON, written and read. */
#pragma once

#include "reader.h"

void vs_json_listeners(struct vs_json *json, const struct vs_process *process);
void vs_get_listeners(struct vs_json_reader *reader, json_t *tree, struct vs_process *process);
void vs_json_upstreams(struct vs_json *json, const struct vs_wait *wait);
void vs_get_upstreams(struct vs_json_reader *reader, json_t *tree, struct vs_wait *wait);
