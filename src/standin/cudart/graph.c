// Nodes run one after another, in the order they were added except where an edge says otherwise.
// No walk recurses along edges, since a captured chain can be a million nodes long.
#include "standin/cudart/graph.h"

#include "standin/cudart/queue.h"

static uint64_t last_visit;

static bool holds(const Nodes *nodes, const Node *node)
{
    ARRAY_EACH (each, nodes)
        if (*each == node)
            return true;
    return false;
}

static bool take_out(Nodes *nodes, const Node *node)
{
    size_t kept = 0, before = nodes->count;
    ARRAY_EACH (each, nodes)
        if (*each != node)
            nodes->items[kept++] = *each;
    nodes->count = kept;
    return kept < before;
}

cudaError_t graph_collect(const Graph *graph, const cudaGraphNode_t *handles, size_t count,
                          Arena *arena, Nodes *list)
{
    VALID(handles || !count);
    for (size_t i = 0; i < count; i++) {
        NODE(node, handles[i]);
        VALID(node->graph == graph);
        if (!holds(list, node))
            ARRAY_PUSH(arena, list, node);
    }
    return cudaSuccess;
}

static bool names_memory(const Work *work)
{
    return work->type == cudaGraphNodeTypeMemAlloc || work->type == cudaGraphNodeTypeMemFree;
}

static void drop_work(Work work)
{
    if (work.type == cudaGraphNodeTypeGraph)
        graph_destroy(work.graph);
    if (names_memory(&work))
        allocation_let_go(work.allocation);
}

static void keep_parameters(Node *node)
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

void graph_set_work(Node *node, const Work *work)
{
    Work old = node->work;
    node->work = *work;
    if (work->type == cudaGraphNodeTypeKernel)
        keep_parameters(node);
    if (work->type == cudaGraphNodeTypeGraph) {
        node->work.graph = graph_clone(work->graph);
        node->work.graph->is_held = node->work.graph->is_child = true;
    }
    if (names_memory(work)) {
        work->allocation->holders++;
        work->allocation->is_of_graph = true;
    }
    drop_work(old);
}

static Node *append(Graph *graph, Node *node, const Work *work)
{
    node->graph = graph;
    node->local_id = graph->added++;
    graph_set_work(node, work);
    return *ARRAY_PUSH(&graph->object.arena, &graph->nodes, node);
}

cudaError_t graph_add(Graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                      const Work *work, Node **node)
{
    bool frees = work->type == cudaGraphNodeTypeMemFree;
    VALID(!frees || work->allocation->freeing_graph != graph->object.serial);
    Node *added = OBJECT_NEW(Node, OBJECT_NODE);
    cudaError_t outcome =
        graph_collect(graph, dependencies, count, &added->object.arena, &added->dependencies);
    if (!outcome && added->dependencies.count != count) // one is named twice
        outcome = runtime_fail(cudaErrorInvalidValue);
    if (outcome) {
        object_free(&added->object);
        return outcome;
    }
    if (frees)
        work->allocation->freeing_graph = graph->object.serial;
    ANSWER(node, append(graph, added, work));
}

bool graph_unlink(Node *from, Node *to)
{
    return take_out(&to->dependencies, from);
}

static void free_node(Node *node)
{
    drop_work(node->work);
    object_free(&node->object);
}

void graph_remove(Node *node)
{
    take_out(&node->graph->nodes, node);
    ARRAY_EACH (other, &node->graph->nodes)
        graph_unlink(node, *other);
    free_node(node);
}

void graph_destroy(Graph *graph)
{
    ARRAY_EACH (node, &graph->nodes)
        free_node(*node);
    object_free(&graph->object);
}

static Graph *copy_as(Graph *graph, ObjectKind kind)
{
    Graph *copy = OBJECT_NEW(Graph, kind);
    ARRAY_EACH (each, &graph->nodes) {
        Node *node = *each;
        node->copy = append(copy, OBJECT_NEW(Node, OBJECT_NODE), &node->work);
        node->copy->original = node->object.serial;
    }
    ARRAY_EACH (node, &graph->nodes)
        ARRAY_EACH (dependency, &(*node)->dependencies)
            ARRAY_PUSH(&(*node)->copy->object.arena, &(*node)->copy->dependencies,
                       (*dependency)->copy);
    return copy;
}

Graph *graph_clone(Graph *graph)
{
    return copy_as(graph, OBJECT_GRAPH);
}

// Each pass places every node whose dependencies are placed; most graphs need only one.
bool graph_sort(Graph *graph)
{
    uint64_t placed = ++last_visit;
    Arena scratch = {0};
    Nodes order = {0};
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
        sorted = sorted &&
                 ((*node)->work.type != cudaGraphNodeTypeGraph || graph_sort((*node)->work.graph));
    return sorted;
}

cudaError_t graph_instantiate(Graph *graph, Graph **executable)
{
    Graph *copy = copy_as(graph, OBJECT_EXECUTABLE);
    if (graph_sort(copy))
        ANSWER(executable, copy);
    graph_destroy(copy);
    return runtime_fail(cudaErrorInvalidValue);
}

cudaError_t graph_find_copy(const Graph *copy, cudaGraphNode_t original, Node **node)
{
    NODE(wanted, original);
    ARRAY_EACH (each, &copy->nodes)
        if ((*each)->original == wanted->object.serial)
            ANSWER(node, *each);
    return runtime_fail(cudaErrorInvalidValue);
}

static enum cudaGraphExecUpdateResult compare_shapes(const Graph *old, const Graph *new)
{
    if (old->nodes.count != new->nodes.count)
        return cudaGraphExecUpdateErrorTopologyChanged;
    for (size_t i = 0; i < old->nodes.count; i++) {
        Node *before = old->nodes.items[i], *after = new->nodes.items[i];
        if (before->work.type != after->work.type)
            return cudaGraphExecUpdateErrorNodeTypeChanged;
        if (before->dependencies.count != after->dependencies.count)
            return cudaGraphExecUpdateErrorTopologyChanged;
        before->copy = after;
        ARRAY_EACH (dependency, &before->dependencies)
            if (!holds(&after->dependencies, (*dependency)->copy))
                return cudaGraphExecUpdateErrorTopologyChanged;
    }
    return cudaGraphExecUpdateSuccess;
}

enum cudaGraphExecUpdateResult graph_update(Graph *executable, Graph *graph)
{
    Graph *sorted = NULL;
    if (graph_instantiate(graph, &sorted))
        return cudaGraphExecUpdateError;
    enum cudaGraphExecUpdateResult result = compare_shapes(executable, sorted);
    if (result == cudaGraphExecUpdateSuccess)
        ARRAY_EACH (node, &executable->nodes)
            graph_set_work(*node, &(*node)->copy->work);
    graph_destroy(sorted);
    return result;
}

bool graph_has_memory(const Graph *graph)
{
    ARRAY_EACH (node, &graph->nodes)
        if (names_memory(&(*node)->work))
            return true;
    return false;
}

cudaError_t graph_check_memory(const Graph *executable)
{
    uint64_t launch = ++last_visit;
    ARRAY_EACH (node, &executable->nodes) {
        const Work *work = &(*node)->work;
        if (work->type == cudaGraphNodeTypeMemAlloc) {
            VALID(work->allocation->is_freed ||
                  executable->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch);
            work->allocation->visit = launch;
        }
        VALID(work->type != cudaGraphNodeTypeMemFree || !work->allocation->is_freed ||
              work->allocation->visit == launch);
    }
    return cudaSuccess;
}

cudaError_t graph_submit(Graph *graph, Call call, Ticket *ticket)
{
    call.in_graph = true;
    Ticket start = *ticket = queue_join(*ticket, graph->last_launch);
    ARRAY_EACH (each, &graph->nodes) {
        Node *node = *each;
        node->done = node->dependencies.count ? (Ticket){0} : start;
        ARRAY_EACH (dependency, &node->dependencies)
            node->done = queue_join(node->done, (*dependency)->done);
        if (!node->is_disabled)
            TRY(work_submit(&node->work, call, &node->done));
        *ticket = queue_join(*ticket, node->done);
    }
    graph->last_launch = *ticket;
    return cudaSuccess;
}

bool graph_all_lead_to(const Nodes *nodes, const Nodes *ends)
{
    uint64_t reached = ++last_visit;
    Arena scratch = {0};
    Nodes pending = {0};
    ARRAY_EACH (end, ends)
        ARRAY_PUSH(&scratch, &pending, *end);
    while (pending.count) {
        Node *node = pending.items[--pending.count];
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

cudaError_t graph_list(const Nodes *nodes, cudaGraphNode_t *handles, size_t *count)
{
    VALID(count);
    for (size_t i = 0; handles && i < *count; i++)
        handles[i] = i < nodes->count ? (cudaGraphNode_t)nodes->items[i] : NULL;
    ANSWER(count, handles ? MIN(*count, nodes->count) : nodes->count);
}
