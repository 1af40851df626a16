// Instantiates, updates and launches graphs. dispatch.c runs their nodes.
#include "standin/core/executable.h"

#include "standin/core/capture.h"
#include "standin/core/require.h"
#include "standin/core/site.h"
#include "standin/core/submit.h"

static Graph *sorted_copy(Graph *graph) // null if it has a cycle
{
    Graph *copy = graph_copy(graph, OBJECT_EXECUTABLE);
    if (graph_sort(copy))
        return copy;
    graph_free(copy);
    return NULL;
}

Status standin_executable_new(Graph *graph, uint64_t flags, Graph **executable)
{
    VALID(executable);
    // Two executables would share the addresses that the graph allocates.
    REQUIRE(!object_follow(graph->executable) || !graph_has_memory(graph), STATUS_NOT_ALLOWED);
    TRY(standin_capture_forbid_unsafe());
    Graph *made = sorted_copy(graph);
    VALID(made);
    made->flags = flags;
    graph->executable = object_link(&made->object);
    ANSWER(executable, made);
}

// What the graph allocates must be free, and what it only frees must not be.
static Status check_memory(const Graph *executable)
{
    static uint64_t last_visit;
    uint64_t launch = ++last_visit;
    ARRAY_EACH (node, &executable->nodes) {
        const Work *work = &(*node)->work;
        if (work->kind == WORK_ALLOCATE) {
            VALID(work->allocation->is_freed || executable->flags & EXECUTABLE_FREES_ON_LAUNCH);
            work->allocation->visit = launch;
        }
        VALID(work->kind != WORK_FREE || !work->allocation->is_freed ||
              work->allocation->visit == launch);
    }
    return STATUS_OK;
}

Status standin_executable_launch(Graph *executable, Stream *stream)
{
    TRY(standin_capture_forbid(stream));
    TRY(check_memory(executable));
    return standin_submit(stream, &(Work){WORK_GRAPH, standin_site(), .graph = executable});
}

// Leaves each old node's counterpart in its `copy`.
static GraphUpdate compare_shapes(const Graph *old, const Graph *new)
{
    if (old->nodes.count != new->nodes.count)
        return UPDATE_OTHER_SHAPE;
    for (size_t i = 0; i < old->nodes.count; i++) {
        GraphNode *before = old->nodes.items[i], *after = new->nodes.items[i];
        if (before->work.kind != after->work.kind)
            return UPDATE_OTHER_KIND;
        if (before->dependencies.count != after->dependencies.count)
            return UPDATE_OTHER_SHAPE;
        before->copy = after;
        ARRAY_EACH (dependency, &before->dependencies)
            if (!graph_nodes_hold(&after->dependencies, (*dependency)->copy))
                return UPDATE_OTHER_SHAPE;
    }
    return UPDATE_DONE;
}

GraphUpdate standin_executable_update(Graph *executable, Graph *graph)
{
    Graph *sorted = sorted_copy(graph);
    if (!sorted)
        return UPDATE_HAS_CYCLE;
    GraphUpdate result = compare_shapes(executable, sorted);
    if (result == UPDATE_DONE)
        ARRAY_EACH (node, &executable->nodes)
            standin_graph_change(*node, &(*node)->copy->work);
    graph_free(sorted);
    return result;
}

Status standin_executable_change(Graph *executable, const void *original, const Work *work)
{
    GraphNode *node;
    TRY(standin_graph_find_copy(executable, original, &node));
    TRY(standin_graph_change(node, work));
    VALID(work->kind != WORK_GRAPH || graph_sort(node->work.graph));
    return STATUS_OK;
}

Status standin_executable_find_switch(Graph *executable, const void *original, GraphNode **node)
{
    TRY(standin_graph_find_copy(executable, original, node));
    WorkKind kind = (*node)->work.kind;
    VALID(kind == WORK_LAUNCH || kind == WORK_COPY || kind == WORK_SET);
    return STATUS_OK;
}
