// Where the pages of a managed buffer would be, on the host or on the device, so that moving them
// can be given a cost.
#pragma once

#include "analysis/session.h"

typedef struct Residence Residence;

// Null if the buffer is too small to be followed. The functions below accept that, and do nothing.
Residence *managed_add(Arena *arena, const Buffer *buffer);
void managed_remove(Residence *residence);
// Moves a range of addresses, and yields how many of its bytes were not there yet.
uint64_t managed_move(Residence *residence, Range range, bool to_device);

// Finds the pages, of all buffers, that the host has written since they went to the device.
void managed_look_for_host_writes(void);
