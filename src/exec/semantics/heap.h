// The allocator behind malloc and free in a kernel. It is thread-safe.
#pragma once

#include "exec/memory.h"

// Returns a device address, or 0 if there is no room. `alignment` is a power of two.
uint64_t heap_allocate(Buffer *heap, uint64_t size, uint64_t alignment);
// False unless heap_allocate gave that address, and it is still in use.
bool heap_release(Buffer *heap, uint64_t address);
