// Makes, chooses and configures pools. memory.c allocates from them.
#include "standin/core/pool.h"

#include "standin/core/gpu.h"
#include "standin/core/require.h"
#include "support/bits.h"

static uint64_t waits;

MemoryPool *standin_pool_new(int gpu)
{
    MemoryPool *pool = OBJECT_NEW(MemoryPool, OBJECT_POOL, gpu);
    pool->gpus = 1U << gpu;
    for (int policy = POOL_REUSE_AFTER_MARKS; policy <= POOL_REUSE_BY_WAITING; policy++)
        pool->attributes[policy] = 1;
    return pool;
}

Status standin_pool_destroy(MemoryPool *pool)
{
    VALID(pool != standin_gpu(pool->object.gpu)->default_pool);
    object_free(&pool->object);
    return STATUS_OK;
}

MemoryPool *standin_pool_default(int gpu)
{
    GpuState *state = standin_gpu(gpu);
    if (!state->default_pool)
        state->default_pool = standin_pool_new(gpu);
    return state->default_pool;
}

MemoryPool *standin_pool_current(int gpu)
{
    MemoryPool *chosen = standin_object_find(standin_gpu(gpu)->pool, OBJECT_POOL);
    return chosen ? chosen : standin_pool_default(gpu);
}

Status standin_pool_choose(int gpu, MemoryPool *pool)
{
    VALID(pool->object.gpu == gpu);
    ANSWER(&standin_gpu(gpu)->pool, pool);
}

Status standin_pool_set_attribute(MemoryPool *pool, PoolAttribute attribute, uint64_t value)
{
    VALID(attribute > 0 && attribute < POOL_ATTRIBUTE_END);
    VALID(attribute != POOL_RESERVED && attribute != POOL_USED);
    VALID(attribute <= POOL_RELEASE_THRESHOLD || !value); // a peak can only be reset
    ANSWER(&pool->attributes[attribute], value);
}

Status standin_pool_set_access(MemoryPool *pool, int gpu, bool has_access)
{
    REQUIRE(gpu >= 0 && gpu < standin_gpu_count(), STATUS_BAD_GPU);
    REQUIRE(has_access || gpu != pool->object.gpu, STATUS_BAD_GPU);
    ANSWER(&pool->gpus, (pool->gpus & ~(1U << gpu)) | (uint32_t)has_access << gpu);
}

static void count_use(MemoryPool *pool, int64_t bytes)
{
    if (pool->waits != waits) {
        uint64_t needed = round_up(pool->attributes[POOL_USED], POOL_GROWTH_BYTES);
        pool->held = MIN(pool->held, MAX(needed, pool->attributes[POOL_RELEASE_THRESHOLD]));
        pool->waits = waits;
    }
    uint64_t *counts = pool->attributes, used = counts[POOL_USED] + (uint64_t)bytes;
    counts[POOL_USED] = counts[POOL_RESERVED] = used;
    counts[POOL_USED_PEAK] = MAX(counts[POOL_USED_PEAK], used);
    counts[POOL_RESERVED_PEAK] = MAX(counts[POOL_RESERVED_PEAK], used);
}

bool pool_take(MemoryPool *pool, uint64_t bytes)
{
    count_use(pool, (int64_t)bytes);
    bool grows = pool->attributes[POOL_USED] > pool->held;
    if (grows)
        pool->held = round_up(pool->attributes[POOL_USED], POOL_GROWTH_BYTES);
    return grows;
}

void pool_give_back(MemoryPool *pool, uint64_t bytes)
{
    count_use(pool, -(int64_t)bytes);
}

void pool_note_wait(void)
{
    waits++;
}
