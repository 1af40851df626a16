// The memory that the program has asked for, on top of the executor's buffers.
#pragma once

#include "standin/cudart/object.h"

typedef struct Pool {
    Object object;
    uint32_t gpus; // a bit for each that can reach it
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
    // Graph nodes and queued work name an address, so the bytes stay while there are any.
    unsigned holders;
    bool is_freed, is_retired;
    bool is_of_graph;
    uint64_t freeing_graph;      // the serial of the last to be given a node that frees it
    uint64_t visit;              // for walks over a graph
    struct Residence *residence; // of managed memory
    Advice advice;
} Allocation;

cudaError_t allocation_new(BufferKind kind, uint64_t size, Allocation **allocation);
// Takes on a buffer that has been placed on the program's own bytes.
Allocation *allocation_adopt(Buffer *buffer);
Allocation *allocation_at(const void *start); // null unless one starts there
void allocation_free(Allocation *allocation);
void allocation_let_go(Allocation *allocation); // one holder less
void allocation_free_all(int gpu);
// A launch that waits may remember any buffer. This frees those that were kept for its sake.
void allocation_free_retired(void);

cudaError_t allocation_from_pool(cudaMemPool_t handle, uint64_t size, Allocation **allocation);
cudaMemPool_t allocation_new_pool(int gpu);
cudaMemPool_t allocation_default_pool(int gpu);
cudaMemPool_t allocation_current_pool(int gpu);

bool allocation_is_reachable(const Allocation *allocation, int gpu); // by its kernels
Buffer *allocation_buffer(const void *inside); // null for pageable host memory
Place allocation_place(const Buffer *buffer);
uint64_t allocation_pitch(uint64_t row_bytes);
