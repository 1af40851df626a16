// What nodes.c gives to the files in streamed/.
#pragma once

#include "standin/cudart/graph.h"

// cudaGraphAddNode, whose exported name and parameters depend on the version.
cudaError_t nodes_add_any(cudaGraphNode_t *node, cudaGraph_t graph,
                          const cudaGraphNode_t *dependencies, size_t count, void *parameters);
cudaError_t nodes_get_any(const Node *node, void *parameters); // cudaGraphNodeGetParams
