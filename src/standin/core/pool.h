// The pools that stream-ordered memory comes from. A pool keeps nothing in reserve: it only counts
// its allocations, and says which GPUs can reach them.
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
} MemoryPool;

MemoryPool *standin_pool_new(int gpu);
Status standin_pool_destroy(MemoryPool *pool);
MemoryPool *standin_pool_default(int gpu);
MemoryPool *standin_pool_current(int gpu); // the default, unless another is chosen
Status standin_pool_choose(int gpu, MemoryPool *pool);
Status standin_pool_set_attribute(MemoryPool *pool, PoolAttribute attribute, uint64_t value);
Status standin_pool_set_access(MemoryPool *pool, int gpu, bool has_access);

void pool_count(MemoryPool *pool, int64_t bytes); // negative when they are freed
