// Graph nodes of any kind, as cudaGraphNodeParams describes them, for the files in streamed/.
#pragma once

#include "standin/cudart/front.h"

// cudaGraphAddNode, whose exported name and parameters depend on the version.
cudaError_t nodes_add_any(cudaGraphNode_t *node, cudaGraph_t graph,
                          const cudaGraphNode_t *dependencies, size_t count, void *parameters);
cudaError_t nodes_get_any(const GraphNode *node, void *parameters); // cudaGraphNodeGetParams
