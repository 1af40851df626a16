// Allocating, freeing and moving linear memory of every kind: device, managed, pinned, registered
// and stream-ordered. A device address is the host address of the same bytes.
#pragma once

#include "standin/core/allocation.h"
#include "standin/core/stream.h"

// A size of 0 gives a null pointer. `flags` is only kept.
Status standin_memory_allocate(int gpu, BufferKind kind, size_t size, unsigned flags, void **start);
Status standin_memory_allocate_rows(int gpu, size_t width, size_t height, size_t *pitch,
                                    void **start);
// Lets kernels use the caller's own bytes, as memory of the kind.
Status standin_memory_register(int gpu, BufferKind kind, void *start, size_t size, unsigned flags);

// Each takes only its own kind of memory, and waits for the GPU first. The first two accept null.
Status standin_memory_free(void *start);      // device or managed
Status standin_memory_free_host(void *start); // pinned
Status standin_memory_unregister(void *start);

// Stream-ordered memory. Its address is known at once, and it may be used from its turn on.
Status standin_memory_allocate_in(Stream *stream, const void *pool, size_t size, void **start);
Status standin_memory_free_in(Stream *stream, void *start);
// The same two as work for the nodes of a graph.
Status standin_describe_allocation(const void *pool, size_t size, Work *work);
Status standin_describe_free(void *start, Work *work);
uint64_t standin_memory_of_graphs(int gpu); // the bytes that are in use, or named by a node

// Fails unless the range lies within one managed buffer.
Status standin_memory_find_managed(const void *start, size_t size, Buffer **buffer);
// Moves such a range to a GPU, or to LOCATION_HOST. This adds to the log, so call standin_settle
// before finding the stream and the range.
void standin_memory_prefetch(const Stream *stream, const void *start, size_t size, int location);
