// The memory that the program has asked for, on top of the executor's buffers.
#pragma once

#include "cudart/object.h"

typedef struct Pool {
    Object object;
    uint64_t attributes[cudaMemPoolAttrUsedMemHigh + 1];
} Pool;

// What the program has said about a managed buffer, kept only for it to read back.
typedef struct Advice {
    bool read_mostly;
    int preferred, accessed_by, prefetched_to; // each a GPU, or cudaCpuDeviceId
} Advice;

#define NO_ADVICE ((Advice){false, cudaInvalidDeviceId, cudaInvalidDeviceId, cudaInvalidDeviceId})

// A buffer's `user`. Variables and the device heap have none.
typedef struct Allocation {
    Arena arena;
    Buffer *buffer;
    int gpu;
    unsigned flags;
    cudaMemPool_t pool; // if it is stream-ordered
    // Graph nodes name an address for good, so the bytes stay while there are any.
    unsigned nodes;
    bool is_freed;
    struct Residence *residence; // of managed memory
    Advice advice;
} Allocation;

cudaError_t allocation_new(BufferKind kind, uint64_t size, Allocation **allocation);
// Takes on a buffer that has been placed on the program's own bytes.
Allocation *allocation_adopt(Buffer *buffer);
Allocation *allocation_at(const void *start); // null unless one starts there
void allocation_free(Allocation *allocation);
void allocation_free_all(int gpu);

cudaError_t allocation_from_pool(cudaMemPool_t handle, uint64_t size, Allocation **allocation);
cudaMemPool_t allocation_new_pool(int gpu);
cudaMemPool_t allocation_default_pool(int gpu);
cudaMemPool_t allocation_current_pool(int gpu);

Buffer *allocation_buffer(const void *inside); // null for pageable host memory
Place allocation_place(const Buffer *buffer);
uint64_t allocation_pitch(uint64_t row_bytes);
