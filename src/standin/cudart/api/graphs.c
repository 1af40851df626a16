// Whole graphs: making, inspecting, instantiating and updating them.
#include "standin/cudart/graph.h"

EXPORT cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags)
{
    ENTER();
    VALID(!flags);
    ANSWER(pGraph, (cudaGraph_t)OBJECT_NEW(Graph, OBJECT_GRAPH));
}

EXPORT cudaError_t cudaGraphClone(cudaGraph_t *pGraphClone, cudaGraph_t originalGraph)
{
    ENTER();
    GRAPH(graph, originalGraph);
    REQUIRE(!graph_has_memory(graph), cudaErrorNotSupported);
    ANSWER(pGraphClone, (cudaGraph_t)graph_clone(graph));
}

EXPORT cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    ENTER();
    GRAPH(found, graph);
    VALID(!found->is_child);
    REQUIRE(!found->is_held, cudaErrorIllegalState);
    graph_destroy(found);
    return cudaSuccess;
}

EXPORT cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node)
{
    ENTER();
    NODE(found, node);
    REQUIRE(!found->graph->is_held, cudaErrorIllegalState);
    REQUIRE(!graph_has_memory(found->graph), cudaErrorNotSupported);
    graph_remove(found);
    return cudaSuccess;
}

EXPORT cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes)
{
    ENTER();
    GRAPH(found, graph);
    return graph_list(&found->nodes, nodes, numNodes);
}

EXPORT cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *pRootNodes,
                                         size_t *pNumRootNodes)
{
    ENTER();
    GRAPH(found, graph);
    Arena scratch = {0};
    Nodes roots = {0};
    ARRAY_EACH (node, &found->nodes)
        if (!(*node)->dependencies.count)
            ARRAY_PUSH(&scratch, &roots, *node);
    cudaError_t outcome = graph_list(&roots, pRootNodes, pNumRootNodes);
    arena_free(&scratch);
    return outcome;
}

EXPORT cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *pType)
{
    ENTER();
    NODE(found, node);
    ANSWER(pType, found->work.type);
}

EXPORT cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *pNode, cudaGraphNode_t originalNode,
                                            cudaGraph_t clonedGraph)
{
    ENTER();
    GRAPH(clone, clonedGraph);
    Node *node;
    TRY(graph_find_copy(clone, originalNode, &node));
    ANSWER(pNode, (cudaGraphNode_t)node);
}

EXPORT cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                        unsigned long long flags)
{
    ENTER();
    GRAPH(found, graph);
    VALID(pGraphExec && flags < 2 * cudaGraphInstantiateFlagUseNodePriority &&
          !(flags & cudaGraphInstantiateFlagUpload));
    REQUIRE(!object_recall(found->executable) || !graph_has_memory(found), cudaErrorNotSupported);
    TRY(stream_forbid_captures(true));
    Graph *executable;
    TRY(graph_instantiate(found, &executable));
    executable->flags = flags;
    found->executable = object_remember(&executable->object);
    ANSWER(pGraphExec, (cudaGraphExec_t)executable);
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
    ENTER();
    EXECUTABLE(executable, hGraphExec);
    GRAPH(graph, hGraph);
    enum cudaGraphExecUpdateResult result = graph_update(executable, graph);
    if (resultInfo)
        *resultInfo = (cudaGraphExecUpdateResultInfo){result};
    REQUIRE(result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
    return cudaSuccess;
}

EXPORT cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    ENTER();
    EXECUTABLE(graph, graphExec);
    graph_destroy(graph);
    return cudaSuccess;
}

static cudaError_t find_switch(cudaGraphExec_t handle, cudaGraphNode_t original, bool **is_disabled)
{
    EXECUTABLE(graph, handle);
    Node *node;
    TRY(graph_find_copy(graph, original, &node));
    enum cudaGraphNodeType type = node->work.type;
    VALID(type == cudaGraphNodeTypeKernel || type == cudaGraphNodeTypeMemcpy ||
          type == cudaGraphNodeTypeMemset);
    ANSWER(is_disabled, &node->is_disabled);
}

EXPORT cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                           unsigned isEnabled)
{
    ENTER();
    bool *is_disabled;
    TRY(find_switch(hGraphExec, hNode, &is_disabled));
    ANSWER(is_disabled, !isEnabled);
}

EXPORT cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                           unsigned *isEnabled)
{
    ENTER();
    bool *is_disabled;
    TRY(find_switch(hGraphExec, hNode, &is_disabled));
    ANSWER(isEnabled, !*is_disabled);
}

// Graphs hold no memory in reserve, so every figure is that of the memory in use or named by a
// node.
EXPORT cudaError_t cudaDeviceGetGraphMemAttribute(int device, enum cudaGraphMemAttributeType attr,
                                                  void *value)
{
    ENTER();
    VALID_GPU(device);
    VALID(attr <= cudaGraphMemAttrReservedMemHigh);
    uint64_t bytes = 0;
    Buffer *buffer;
    for (uint64_t from = 0; (buffer = memory_next(runtime.memory, from));
         from = buffer->address + 1) {
        const Allocation *allocation = buffer->user;
        if (allocation && allocation->is_of_graph && allocation->gpu == device)
            bytes += buffer->size;
    }
    ANSWER((uint64_t *)value, bytes);
}
