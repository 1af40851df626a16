// The runtime's way of handing out a list of nodes.
#pragma once

#include "standin/cudart/front.h"

// Without `handles`, gives only the count. Otherwise gives as many as `*count` has room for.
cudaError_t graphs_list(const GraphNodes *nodes, cudaGraphNode_t *handles, size_t *count);
