// The records of the memory that the program has asked for. Each belongs to one of the executor's
// buffers, and adds its owner and its lifetime. memory.h has the calls that allocate and free.
#pragma once

#include "profile/events.h"
#include "standin/core/managed.h"
#include "standin/core/pool.h"

// Where managed memory can be, besides on the GPU of that number.
enum { LOCATION_HOST = -1, LOCATION_NONE = -2 };

// What the program has said about a managed buffer, kept only for it to read back.
typedef struct ManagedAdvice {
    bool read_mostly;
    int preferred, accessed_by, prefetched_to; // each a GPU or a LOCATION_
} ManagedAdvice;

#define NO_ADVICE ((ManagedAdvice){false, LOCATION_NONE, LOCATION_NONE, LOCATION_NONE})

// A buffer's `user`. Variables and the device heap have none.
typedef struct Allocation {
    Arena arena;
    Buffer *buffer;
    int gpu;
    Call made;        // the call that allocated it
    unsigned flags;   // kept only for the program to read back
    MemoryPool *pool; // if it is stream-ordered; the pool may have been destroyed since
    // Graph nodes and queued work name an address, so the bytes stay while any of them holds it.
    unsigned holders;
    bool is_freed;   // as the program sees it
    bool is_retired; // freed and not held: the bytes go as soon as no launch is running
    bool is_of_graph;
    uint64_t freeing_graph; // the serial of the last graph to be given a node that frees it
    uint64_t visit;         // for walks over a graph
    Residence *residence;   // of managed memory
    ManagedAdvice advice;
} Allocation;

Buffer *standin_buffer(const void *inside);           // null for pageable host memory
Place standin_buffer_place(const Buffer *buffer);     // which may be null
Allocation *standin_allocation_at(const void *start); // null unless one starts there

// `pool` is null unless the memory is stream-ordered.
Status allocation_new(int gpu, BufferKind kind, uint64_t size, MemoryPool *pool,
                      Allocation **allocation);
// Makes the record for a buffer that the executor has been given already.
Allocation *allocation_adopt(int gpu, Buffer *buffer, MemoryPool *pool);
// The call that frees it and waits for the GPU, from the current site.
Call allocation_freeing_call(const Allocation *allocation);
void allocation_free(Allocation *allocation);
void allocation_let_go(Allocation *allocation); // one holder less
void allocation_free_all(int gpu);
// A launch that runs without the lock may remember any buffer, so none is released until it ends.
// Call this when one has.
void allocation_release_retired(void);

bool allocation_is_reachable(const Allocation *allocation, int gpu); // by that GPU's kernels
Residence *allocation_residence(const Buffer *buffer); // null for all but managed memory
// `for (uint64_t from = 0; (allocation = allocation_next(gpu, &from));)` visits those of a GPU.
// They may be freed meanwhile.
Allocation *allocation_next(int gpu, uint64_t *from);
