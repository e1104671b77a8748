/* Listeners and upstreams in a dump's JSON, written and read. */
#include "network.h"

static void put_listener(struct vs_json *json, const struct vs_listener *listener)
{
    vs_json_object(json, NULL, VS_JSON_FLAT);
    vs_json_string(json, "address", listener->address);
    vs_json_int(json, "waiting", listener->waiting);
    vs_json_int(json, "limit", listener->limit);
    vs_json_string(json, "protocol", listener->is_unix ? "unix" : "tcp");
    vs_json_uint(json, "inode", listener->inode);
    vs_json_known(json, "stalled_ms", listener->stalled_ms);
    vs_json_array(json, "acceptors", VS_JSON_FLAT);
    VS_EACH (id, &listener->acceptors)
        vs_json_int(json, NULL, id->tid);
    vs_json_end(json);
    vs_json_string(json, "acceptor_sign", vs_acceptor_sign_names[listener->sign]);
    vs_json_end(json);
}

void vs_json_listeners(struct vs_json *json, const struct vs_process *process)
{
    if (process->listener_coverage == VS_COVERAGE_NONE) {
        vs_json_null(json, "listeners");
    } else {
        vs_json_array(json, "listeners", VS_JSON_LINES);
        VS_EACH (listener, &process->listeners)
            put_listener(json, listener);
        vs_json_end(json);
    }
    vs_json_bool(json, "listeners_complete", process->listener_coverage == VS_COVERAGE_ALL);
}

static struct vs_listener get_listener(struct vs_json_reader *reader, json_t *tree, pid_t pid)
{
    struct vs_listener listener = {
        .address = vs_get_text(reader, tree, "address"),
        .waiting = vs_get_int(reader, tree, "waiting", UINT32_MAX, 0),
        .limit = vs_get_int(reader, tree, "limit", UINT32_MAX, 0),
        .is_unix = vs_same_text(vs_get_text(reader, tree, "protocol"), "unix"),
        .inode = (uint64_t)vs_get_int(reader, tree, "inode", INT64_MAX, 0),
        .stalled_ms = vs_get_int(reader, tree, "stalled_ms", INT64_MAX, VS_UNKNOWN),
        .sign = vs_get_name(reader, tree, "acceptor_sign", vs_acceptor_sign_names, VS_ACCEPTOR_NONE),
    };
    json_t *acceptors = vs_get(reader, tree, "acceptors", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(acceptors); i++) {
        pid_t tid = (pid_t)vs_get_int(reader, json_array_get(acceptors, i), NULL, INT32_MAX, 0);
        VS_APPEND(reader->arena, &listener.acceptors, (struct vs_id){pid, tid});
    }
    return listener;
}

void vs_get_listeners(struct vs_json_reader *reader, json_t *tree, struct vs_process *process)
{
    json_t *listeners = vs_get(reader, tree, "listeners", JSON_ARRAY);
    if (!listeners)
        return;
    for (size_t i = 0; i < json_array_size(listeners); i++)
        VS_APPEND(reader->arena, &process->listeners, get_listener(reader, json_array_get(listeners, i), process->pid));
    process->listener_coverage = vs_get_bool(reader, tree, "listeners_complete") ? VS_COVERAGE_ALL : VS_COVERAGE_SOME;
}

/* Most waits have none, and a large dump has a great many waits. */
void vs_json_upstreams(struct vs_json *json, const struct vs_wait *wait)
{
    if (!wait->upstreams.count)
        return;
    vs_json_array(json, "upstreams", VS_JSON_FLAT);
    VS_EACH (upstream, &wait->upstreams) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_string(json, "address", upstream->address);
        vs_json_known(json, "pid", upstream->pid ?: VS_UNKNOWN);
        vs_json_int(json, "connections", upstream->connections);
        vs_json_known(json, "unanswered_ms", upstream->unanswered_ms);
        vs_json_end(json);
    }
    vs_json_end(json);
}

void vs_get_upstreams(struct vs_json_reader *reader, json_t *tree, struct vs_wait *wait)
{
    json_t *upstreams = vs_get(reader, tree, "upstreams", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(upstreams); i++) {
        json_t *item = json_array_get(upstreams, i);
        struct vs_upstream upstream = {
            .address = vs_get_text(reader, item, "address"),
            .pid = (pid_t)vs_get_int(reader, item, "pid", INT32_MAX, 0),
            .connections = (int)vs_get_int(reader, item, "connections", INT32_MAX, 1),
            .unanswered_ms = vs_get_int(reader, item, "unanswered_ms", INT64_MAX, VS_UNKNOWN),
        };
        VS_APPEND(reader->arena, &wait->upstreams, upstream);
    }
}
