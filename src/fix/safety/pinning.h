// Whether a host buffer may be pinned, for repairs/pin_host.c. Pinned memory differs from the
// heap's in three ways: only CUDA can free it, an asynchronous copy returns before it is done with
// it, and it goes when the device's context does.
#pragma once

#include "fix/safety/host_buffer.h"

// Whether a node is a `malloc`, `calloc` or `new[]` of plain numbers, which a helper could replace.
bool pinning_is_allocation(const RepairTask *task, const Node *node);
// Starts from the allocations in `buffer`, and fills in the rest: their releases, the other
// allocations that those may free, and so on. Fails at a use that would work otherwise on pinned
// memory.
bool pinning_check(HostBuffer *buffer, Error *error);
