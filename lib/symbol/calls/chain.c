/*
 * Follows the jumps by which a called function can have left for another one. They are read from the code rather than
 * from the call sites in the debug info: that gives exact targets, also in other modules, and it tells which units
 * will be needed before any is unpacked.
 */
#include "calls.h"

enum {
    MOST_FUNCTIONS = 32, /* one bit for each */
    MOST_EDGES = 256
};

/* Their places among the functions of a graph. */
enum {
    CALLEE,
    CALLED
};

/* A function, or the cold part of one. */
struct function {
    struct vs_object *object; /* NULL if it is unknown */
    uint64_t bias;
    struct vs_code_range range;
};

struct edge {
    struct vs_jump jump;
    size_t from, to;
};

struct graph {
    struct vs_symbolizer *symbolizer;
    struct vs_address_space *space;
    struct function functions[MOST_FUNCTIONS];
    struct edge edges[MOST_EDGES]; /* in the order of their functions */
    size_t function_count, edge_count;
};

static bool holds(const struct function *function, uint64_t address)
{
    return address - function->bias - function->range.start < function->range.size;
}

static struct function function_at(const struct graph *graph, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(graph->space, address);
    struct vs_object *object = loaded ? vs_binding_of(graph->symbolizer, graph->space, loaded)->object : NULL;
    struct vs_code_range range =
        object ? vs_object_function(object, address - loaded->bias) : (struct vs_code_range){0};
    return range.size ? (struct function){object, loaded->bias, range} : (struct function){0};
}

/* 0 if it is unknown. */
static uint64_t target_of(const struct graph *graph, const struct vs_module *module, uint64_t bias, struct vs_exit exit)
{
    if (!exit.slot)
        return exit.target ? exit.target + bias : 0;
    struct vs_memory memory = vs_space_memory(graph->space);
    uint64_t target;
    return vs_memory_word(&memory, exit.slot + bias, module->arch->word_size, &target) ? target : 0;
}

/* The next three return false if the graph cannot be known in full. */

static bool add_jump(struct vs_jumps *jumps, struct vs_jump jump)
{
    if (jumps->count == VS_MOST_JUMPS)
        return false;
    jumps->items[jumps->count++] = jump;
    return true;
}

static bool add_edge(struct graph *graph, size_t from, struct vs_jump jump, uint64_t target)
{
    size_t to = 0;
    while (to < graph->function_count && !holds(&graph->functions[to], target))
        to++;
    if (to == MOST_FUNCTIONS || graph->edge_count == MOST_EDGES)
        return false;
    if (to == graph->function_count)
        graph->functions[graph->function_count++] = function_at(graph, target);
    graph->edges[graph->edge_count++] = (struct edge){jump, from, to};
    return graph->functions[to].object;
}

static bool add_edges(struct graph *graph, size_t from, struct vs_jumps *indirect)
{
    const struct function *function = &graph->functions[from];
    const struct vs_module *module = function->object->module;
    const vs_exits *exits = vs_exits_of(graph->symbolizer, module, function->range);
    if (!exits)
        return false;
    VS_EACH (exit, exits) {
        struct vs_jump jump = {exit->end + function->bias, exit->length};
        uint64_t target = target_of(graph, module, function->bias, *exit);
        /* A slot that still leads to the dynamic linker has never been used. */
        if (exit->slot && target && vs_is_in_section(module, ".plt", target - function->bias))
            continue;
        if (!(exit->slot || exit->target ? add_edge(graph, from, jump, target) : add_jump(indirect, jump)))
            return false;
    }
    return true;
}

static bool leads_to_callee(const struct graph *graph, const struct edge *without)
{
    uint32_t reached = 1U << CALLED;
    for (uint32_t before = 0; reached != before;) {
        before = reached;
        for (const struct edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
            if (edge != without && reached >> edge->from & 1)
                reached |= 1U << edge->to;
    }
    return reached >> CALLEE & 1;
}

/* Functions were added breadth first, so the edges that no way avoids come in the order in which they were taken. */
static bool list_unavoidable(const struct graph *graph, struct vs_jumps *taken)
{
    if (!leads_to_callee(graph, NULL))
        return false;
    for (const struct edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
        if (!leads_to_callee(graph, edge) && !add_jump(taken, edge->jump))
            return false;
    return taken->count;
}

static uint64_t called_address(const struct graph *graph, uint64_t return_address)
{
    const struct vs_loaded_module *loaded = vs_space_module(graph->space, return_address - 1);
    if (!loaded || !loaded->module || !loaded->module->arch)
        return 0;
    return target_of(graph, loaded->module, loaded->bias,
                     vs_call_before(loaded->module, return_address - loaded->bias));
}

static bool has_debug_info(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    return vs_module_section(object->module, ".debug_info", NULL).size || vs_debug_file(symbolizer, object) ||
           symbolizer->options.debuginfod;
}

bool vs_find_jump_chain(struct vs_symbolizer *symbolizer, struct vs_address_space *space, uint64_t return_address,
                        uint64_t address, struct vs_jump_chain *chain)
{
    struct graph graph; /* too large to clear for each pair of frames */
    graph.symbolizer = symbolizer;
    graph.space = space;
    graph.function_count = CALLED + 1;
    graph.edge_count = 0;
    uint64_t called = called_address(&graph, return_address);
    const struct function callee = graph.functions[CALLEE] =
        called ? function_at(&graph, address) : (struct function){0};
    if (!callee.object || holds(&callee, called))
        return false;
    const struct function first = graph.functions[CALLED] = function_at(&graph, called);
    if (!first.object || first.range.start + first.bias != called || !has_debug_info(symbolizer, first.object))
        return false;

    *chain = (struct vs_jump_chain){0};
    for (size_t i = CALLED; i < graph.function_count; i++)
        if (!add_edges(&graph, i, &chain->indirect))
            return false;
    return list_unavoidable(&graph, &chain->taken);
}
