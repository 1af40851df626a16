// Whole graphs: making, inspecting, instantiating and updating them.
#include "cudart/graph.h"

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
    ANSWER(pGraphClone, (cudaGraph_t)graph_clone(graph));
}

EXPORT cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    ENTER();
    GRAPH(found, graph);
    REQUIRE(!found->is_held, cudaErrorIllegalState);
    graph_destroy(found);
    return cudaSuccess;
}

EXPORT cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node)
{
    ENTER();
    NODE(found, node);
    REQUIRE(!found->graph->is_held, cudaErrorIllegalState);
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
    VALID(pGraphExec);
    Graph *executable;
    TRY(graph_instantiate(found, &executable));
    executable->flags = flags;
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
    VALID(resultInfo);
    *resultInfo = (cudaGraphExecUpdateResultInfo){graph_update(executable, graph)};
    REQUIRE(resultInfo->result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure);
    return cudaSuccess;
}

EXPORT cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    ENTER();
    EXECUTABLE(graph, graphExec);
    graph_destroy(graph);
    return cudaSuccess;
}

EXPORT cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                           unsigned isEnabled)
{
    ENTER();
    EXECUTABLE(graph, hGraphExec);
    Node *node;
    TRY(graph_find_copy(graph, hNode, &node));
    ANSWER(&node->is_disabled, !isEnabled);
}

EXPORT cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                           unsigned *isEnabled)
{
    ENTER();
    EXECUTABLE(graph, hGraphExec);
    Node *node;
    TRY(graph_find_copy(graph, hNode, &node));
    ANSWER(isEnabled, !node->is_disabled);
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
        if (allocation && allocation->nodes && allocation->gpu == device)
            bytes += buffer->size;
    }
    ANSWER((uint64_t *)value, bytes);
}
