// The pools that stream-ordered memory comes from. A pool holds no memory: it counts its
// allocations and what a real one would hold, and says which GPUs can reach them.
#pragma once

#include "standin/core/object.h"
#include "standin/core/status.h"

#include <stdbool.h>

typedef enum PoolAttribute {
    // Settings, kept only for the program to read back.
    POOL_REUSE_AFTER_MARKS = 1,
    POOL_REUSE_WHEN_DONE,
    POOL_REUSE_BY_WAITING,
    POOL_RELEASE_THRESHOLD,
    // Counts of bytes.
    POOL_RESERVED,
    POOL_RESERVED_PEAK,
    POOL_USED,
    POOL_USED_PEAK,
    POOL_ATTRIBUTE_END,
} PoolAttribute;

typedef struct MemoryPool {
    ObjectHeader object;
    uint32_t gpus; // a bit for each that can reach it
    uint64_t attributes[POOL_ATTRIBUTE_END];
    uint64_t held;  // bytes that the driver would have mapped for it
    uint64_t waits; // of the host, when `held` was last brought up to date
} MemoryPool;

MemoryPool *standin_pool_new(int gpu);
Status standin_pool_destroy(MemoryPool *pool);
MemoryPool *standin_pool_default(int gpu);
MemoryPool *standin_pool_current(int gpu); // the default, unless another is chosen
Status standin_pool_choose(int gpu, MemoryPool *pool);
Status standin_pool_set_attribute(MemoryPool *pool, PoolAttribute attribute, uint64_t value);
Status standin_pool_set_access(MemoryPool *pool, int gpu, bool has_access);

bool pool_take(MemoryPool *pool, uint64_t bytes); // returns whether it had to grow
void pool_give_back(MemoryPool *pool, uint64_t bytes);
void pool_note_wait(void); // at which every pool lets go of what is unused and over its threshold
