// Builds, copies and walks graphs. No walk recurses along edges, since a captured chain can be a
// million nodes long.
#include "standin/core/graph.h"

#include "standin/core/require.h"
#include "standin/core/site.h"

static uint64_t last_visit;

bool graph_nodes_hold(const GraphNodes *nodes, const GraphNode *node)
{
    ARRAY_EACH (each, nodes)
        if (*each == node)
            return true;
    return false;
}

static void take_out(GraphNodes *nodes, const GraphNode *node)
{
    size_t kept = 0;
    ARRAY_EACH (each, nodes)
        if (*each != node)
            nodes->items[kept++] = *each;
    nodes->count = kept;
}

Status graph_collect(const Graph *graph, void *const *handles, size_t count, Arena *arena,
                     GraphNodes *list)
{
    VALID(handles || !count);
    for (size_t i = 0; i < count; i++) {
        GraphNode *node = standin_object_find(handles[i], OBJECT_NODE);
        VALID(node && node->graph == graph);
        if (!graph_nodes_hold(list, node))
            ARRAY_PUSH(arena, list, node);
    }
    return STATUS_OK;
}

static bool names_memory(const Work *work)
{
    return work->kind == WORK_ALLOCATE || work->kind == WORK_FREE;
}

bool graph_has_memory(const Graph *graph)
{
    ARRAY_EACH (node, &graph->nodes)
        if (names_memory(&(*node)->work))
            return true;
    return false;
}

static void drop_work(Work work)
{
    if (work.kind == WORK_GRAPH)
        graph_free(work.graph);
    if (names_memory(&work))
        allocation_let_go(work.allocation);
}

static void keep_parameters(GraphNode *node)
{
    LaunchWork *launch = &node->work.launch;
    const PtxFunction *function = launch->kernel->loaded->function;
    Arena *arena = &node->object.arena;
    ARRAY_RESERVE(arena, &node->parameters, function->parameter_size);
    launch->parameters =
        memcpy(node->parameters.items, launch->parameters, function->parameter_size);
    node->arguments.count = 0;
    ARRAY_EACH (parameter, &function->parameters)
        ARRAY_PUSH(arena, &node->arguments, node->parameters.items + (*parameter)->offset);
}

static void set_work(GraphNode *node, const Work *work)
{
    Work old = node->work;
    node->work = *work;
    if (work->kind == WORK_LAUNCH)
        keep_parameters(node);
    if (work->kind == WORK_GRAPH) {
        node->work.graph = graph_copy(work->graph, OBJECT_GRAPH);
        node->work.graph->is_held = node->work.graph->is_child = true;
    }
    if (names_memory(work)) {
        work->allocation->holders++;
        work->allocation->is_of_graph = true;
    }
    drop_work(old);
}

Status standin_graph_change(GraphNode *node, const Work *work)
{
    VALID(node->work.kind == work->kind);
    set_work(node, work);
    return STATUS_OK;
}

static GraphNode *new_node(void)
{
    return OBJECT_NEW(GraphNode, OBJECT_NODE, NO_GPU);
}

static GraphNode *append(Graph *graph, GraphNode *node, const Work *work)
{
    node->graph = graph;
    node->local_id = graph->added++;
    set_work(node, work);
    return *ARRAY_PUSH(&graph->object.arena, &graph->nodes, node);
}

Graph *standin_graph_new(void)
{
    return OBJECT_NEW(Graph, OBJECT_GRAPH, NO_GPU);
}

Status standin_graph_add(Graph *graph, void *const *dependencies, size_t count, const Work *work,
                         GraphNode **node)
{
    bool frees = work->kind == WORK_FREE;
    VALID(node && !work_moves_nothing(work));
    VALID(!frees || work->allocation->freeing_graph != graph->object.serial);
    GraphNode *added = new_node();
    // The count falls short if a dependency is named twice.
    if (graph_collect(graph, dependencies, count, &added->object.arena, &added->dependencies) ||
        added->dependencies.count != count) {
        object_free(&added->object);
        return STATUS_BAD_VALUE;
    }
    if (frees)
        work->allocation->freeing_graph = graph->object.serial;
    ANSWER(node, append(graph, added, work));
}

Status standin_graph_set_edges(Graph *graph, void *const *from, void *const *to, size_t count,
                               bool present)
{
    VALID(!count || (from && to));
    for (size_t i = 0; i < count; i++) {
        GraphNode *before = standin_object_find(from[i], OBJECT_NODE);
        GraphNode *after = standin_object_find(to[i], OBJECT_NODE);
        VALID(before && after && before != after && after->graph == graph);
        size_t had = after->dependencies.count;
        if (present)
            TRY(graph_collect(graph, &from[i], 1, &after->object.arena, &after->dependencies));
        else
            take_out(&after->dependencies, before);
        VALID(after->dependencies.count != had);
    }
    return STATUS_OK;
}

static void free_node(GraphNode *node)
{
    drop_work(node->work);
    object_free(&node->object);
}

Status standin_graph_remove(GraphNode *node)
{
    REQUIRE(!node->graph->is_held, STATUS_BAD_STATE);
    REQUIRE(!graph_has_memory(node->graph), STATUS_NOT_ALLOWED);
    take_out(&node->graph->nodes, node);
    ARRAY_EACH (other, &node->graph->nodes)
        take_out(&(*other)->dependencies, node);
    free_node(node);
    return STATUS_OK;
}

void graph_free(Graph *graph)
{
    ARRAY_EACH (node, &graph->nodes)
        free_node(*node);
    object_free(&graph->object);
}

Status standin_graph_destroy(Graph *graph)
{
    VALID(!graph->is_child);
    REQUIRE(!graph->is_held, STATUS_BAD_STATE);
    graph_free(graph);
    return STATUS_OK;
}

Graph *graph_copy(Graph *graph, ObjectKind kind)
{
    Graph *copy = OBJECT_NEW(Graph, kind, NO_GPU);
    ARRAY_EACH (each, &graph->nodes) {
        GraphNode *node = *each;
        node->copy = append(copy, new_node(), &node->work);
        node->copy->original = node->object.serial;
    }
    ARRAY_EACH (node, &graph->nodes)
        ARRAY_EACH (dependency, &(*node)->dependencies)
            ARRAY_PUSH(&(*node)->copy->object.arena, &(*node)->copy->dependencies,
                       (*dependency)->copy);
    return copy;
}

Status standin_graph_clone(Graph *graph, Graph **clone)
{
    REQUIRE(!graph_has_memory(graph), STATUS_NOT_ALLOWED);
    ANSWER(clone, graph_copy(graph, OBJECT_GRAPH));
}

Status standin_graph_find_copy(const Graph *copy, const void *original, GraphNode **node)
{
    const GraphNode *wanted = standin_object_find(original, OBJECT_NODE);
    VALID(wanted);
    ARRAY_EACH (each, &copy->nodes)
        if ((*each)->original == wanted->object.serial)
            ANSWER(node, *each);
    return STATUS_BAD_VALUE;
}

Status standin_describe_child(Graph *child, bool is_given_up, Work *work)
{
    REQUIRE(is_given_up || !graph_has_memory(child), STATUS_NOT_ALLOWED);
    ANSWER(work, (Work){WORK_GRAPH, standin_site(), .graph = child});
}

// Nodes stay in the order they were added, except where an edge says otherwise. Each pass places
// every node whose dependencies are placed; most graphs need only one.
bool graph_sort(Graph *graph)
{
    uint64_t placed = ++last_visit;
    Arena scratch = {0};
    GraphNodes order = {0};
    for (size_t before = SIZE_MAX; before != order.count;) {
        before = order.count;
        ARRAY_EACH (each, &graph->nodes) {
            bool ready = (*each)->visit != placed;
            ARRAY_EACH (dependency, &(*each)->dependencies)
                ready = ready && (*dependency)->visit == placed;
            if (ready)
                (*ARRAY_PUSH(&scratch, &order, *each))->visit = placed;
        }
    }
    bool sorted = order.count == graph->nodes.count;
    for (size_t i = 0; sorted && i < order.count; i++)
        graph->nodes.items[i] = order.items[i];
    arena_free(&scratch);
    ARRAY_EACH (node, &graph->nodes)
        sorted = sorted && ((*node)->work.kind != WORK_GRAPH || graph_sort((*node)->work.graph));
    return sorted;
}

bool graph_all_lead_to(const GraphNodes *nodes, const GraphNodes *ends)
{
    uint64_t reached = ++last_visit;
    Arena scratch = {0};
    GraphNodes pending = {0};
    ARRAY_EACH (end, ends)
        ARRAY_PUSH(&scratch, &pending, *end);
    while (pending.count) {
        GraphNode *node = pending.items[--pending.count];
        if (node->visit == reached)
            continue;
        node->visit = reached;
        ARRAY_EACH (dependency, &node->dependencies)
            ARRAY_PUSH(&scratch, &pending, *dependency);
    }
    arena_free(&scratch);
    ARRAY_EACH (node, nodes)
        if ((*node)->visit != reached)
            return false;
    return true;
}
