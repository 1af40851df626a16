// Where the pages of managed memory would be, so that moving them can be given a cost.
#pragma once

#include "standin/cudart/allocation.h"

enum { LOCATION_HOST = 2 }; // cudaMemLocationTypeHost, which early toolkits lack

void managed_add(Allocation *allocation);
void managed_remove(Allocation *allocation); // does nothing to other memory
// Fails unless the range lies within one managed buffer.
cudaError_t managed_find(const void *start, size_t size, Buffer **buffer);

// Finds the pages that the host has written since they went to the device.
void managed_look_for_host_writes(void);
// Moves a range, and yields how many bytes were not there yet. Any buffer may be given.
uint64_t managed_move(const Buffer *buffer, Range range, bool to_device);
