// Whole graphs: making, inspecting, instantiating and updating them.
#include "standin/cudart/api/graphs.h"

#include "standin/core/executable.h"
#include "standin/core/memory.h"

SAME_VALUE(EXECUTABLE_FREES_ON_LAUNCH, cudaGraphInstantiateFlagAutoFreeOnLaunch);

cudaError_t graphs_list(const GraphNodes *nodes, cudaGraphNode_t *handles, size_t *count)
{
    VALID(count);
    for (size_t i = 0; handles && i < *count; i++)
        handles[i] = i < nodes->count ? (cudaGraphNode_t)nodes->items[i] : NULL;
    ANSWER(count, handles ? MIN(*count, nodes->count) : nodes->count);
}

EXPORT cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags)
{
    ENTER();
    VALID(!flags);
    ANSWER(pGraph, (cudaGraph_t)standin_graph_new());
}

EXPORT cudaError_t cudaGraphClone(cudaGraph_t *pGraphClone, cudaGraph_t originalGraph)
{
    ENTER();
    GRAPH(graph, originalGraph);
    return translate(standin_graph_clone(graph, (Graph **)pGraphClone));
}

EXPORT cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    ENTER();
    GRAPH(found, graph);
    return translate(standin_graph_destroy(found));
}

EXPORT cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node)
{
    ENTER();
    NODE(found, node);
    return translate(standin_graph_remove(found));
}

EXPORT cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes)
{
    ENTER();
    GRAPH(found, graph);
    return graphs_list(&found->nodes, nodes, numNodes);
}

EXPORT cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *pRootNodes,
                                         size_t *pNumRootNodes)
{
    ENTER();
    GRAPH(found, graph);
    Arena scratch = {0};
    GraphNodes roots = {0};
    ARRAY_EACH (node, &found->nodes)
        if (!(*node)->dependencies.count)
            ARRAY_PUSH(&scratch, &roots, *node);
    cudaError_t outcome = graphs_list(&roots, pRootNodes, pNumRootNodes);
    arena_free(&scratch);
    return outcome;
}

EXPORT cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *pNode, cudaGraphNode_t originalNode,
                                            cudaGraph_t clonedGraph)
{
    ENTER();
    GRAPH(clone, clonedGraph);
    return translate(standin_graph_find_copy(clone, originalNode, (GraphNode **)pNode));
}

EXPORT cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                        unsigned long long flags)
{
    ENTER();
    GRAPH(found, graph);
    VALID(flags < 2 * cudaGraphInstantiateFlagUseNodePriority &&
          !(flags & cudaGraphInstantiateFlagUpload));
    return translate(standin_executable_new(found, flags, (Graph **)pGraphExec));
}

EXPORT cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                                 unsigned long long flags)
{
    return cudaGraphInstantiate(pGraphExec, graph, flags);
}

EXPORT cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t graphExec, unsigned long long *flags)
{
    ENTER();
    EXECUTABLE(graph, graphExec);
    ANSWER(flags, graph->flags);
}

EXPORT cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                       cudaGraphExecUpdateResultInfo *resultInfo)
{
    static const enum cudaGraphExecUpdateResult results[] = {
        [UPDATE_DONE] = cudaGraphExecUpdateSuccess,
        [UPDATE_HAS_CYCLE] = cudaGraphExecUpdateError,
        [UPDATE_OTHER_SHAPE] = cudaGraphExecUpdateErrorTopologyChanged,
        [UPDATE_OTHER_KIND] = cudaGraphExecUpdateErrorNodeTypeChanged,
    };
    ENTER();
    EXECUTABLE(executable, hGraphExec);
    GRAPH(graph, hGraph);
    GraphUpdate result = standin_executable_update(executable, graph);
    if (resultInfo)
        *resultInfo = (cudaGraphExecUpdateResultInfo){results[result]};
    return result == UPDATE_DONE ? cudaSuccess : fail(cudaErrorGraphExecUpdateFailure);
}

EXPORT cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    ENTER();
    EXECUTABLE(graph, graphExec);
    return translate(standin_graph_destroy(graph));
}

EXPORT cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                           unsigned isEnabled)
{
    ENTER();
    EXECUTABLE(graph, hGraphExec);
    GraphNode *node;
    TRY_CORE(standin_executable_find_switch(graph, hNode, &node));
    ANSWER(&node->is_disabled, !isEnabled);
}

EXPORT cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                           unsigned *isEnabled)
{
    ENTER();
    EXECUTABLE(graph, hGraphExec);
    GraphNode *node;
    TRY_CORE(standin_executable_find_switch(graph, hNode, &node));
    ANSWER(isEnabled, !node->is_disabled);
}

// Graphs hold no memory in reserve, so all the figures are the same.
EXPORT cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr,
                                                  void *value)
{
    ENTER();
    VALID_GPU(device);
    VALID(attr <= cudaGraphMemAttrReservedMemHigh);
    ANSWER((uint64_t *)value, standin_memory_of_graphs(device));
}
