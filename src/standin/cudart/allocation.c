// Device memory is counted against the modelled device's size; the host gives pages only as they
// are touched.
#include "standin/cudart/allocation.h"

#include "standin/cudart/managed.h"
#include "standin/cudart/runner.h"

enum { PITCH_ALIGNMENT = 512 };

static ARRAY(Allocation *) retired;

static uint64_t device_bytes(BufferKind kind, uint64_t size)
{
    return kind == BUFFER_DEVICE || kind == BUFFER_ARRAY ? size : 0;
}

Allocation *allocation_adopt(Buffer *buffer)
{
    Arena arena = {0};
    Allocation *allocation = buffer->user = ARENA_NEW(&arena, Allocation);
    *allocation = (Allocation){arena, buffer, caller.gpu, .advice = NO_ADVICE};
    uint32_t site = runtime_site();
    const char *where = runtime_site_text(site);
    // Sessions keep a buffer's name after it is freed.
    static Map names;
    void **name = map_slot(&runtime.arena, &names, &site, sizeof site);
    if (!*name && where)
        *name = arena_format(&runtime.arena, "allocated at %s", where);
    buffer->name = *name;
    runtime_record(&(Call){.kind = EVENT_ALLOCATE,
                           .site = site,
                           .device = (uint32_t)caller.gpu,
                           .to = allocation_place(buffer),
                           .bytes = buffer->size});
    return allocation;
}

cudaError_t allocation_new(BufferKind kind, uint64_t size, Allocation **allocation)
{
    runner_settle();
    Gpu *gpu = runtime_gpu();
    REQUIRE(device_bytes(kind, size) <= runtime.device->memory_bytes - gpu->used_bytes,
            cudaErrorMemoryAllocation);
    Buffer *buffer = memory_allocate(runtime.memory, size, kind);
    REQUIRE(buffer, cudaErrorMemoryAllocation);
    gpu->used_bytes += device_bytes(kind, size);
    *allocation = allocation_adopt(buffer);
    if (kind == BUFFER_MANAGED)
        managed_add(*allocation);
    return cudaSuccess;
}

Buffer *allocation_buffer(const void *inside)
{
    return memory_find(runtime.memory, (uintptr_t)inside);
}

Allocation *allocation_at(const void *start)
{
    Buffer *buffer = allocation_buffer(start);
    return buffer && buffer->bytes == start ? buffer->user : NULL;
}

static void count_in_pool(Pool *pool, int64_t bytes)
{
    uint64_t *figures = pool->attributes;
    uint64_t used = figures[cudaMemPoolAttrUsedMemCurrent] + (uint64_t)bytes;
    figures[cudaMemPoolAttrUsedMemCurrent] = figures[cudaMemPoolAttrReservedMemCurrent] = used;
    figures[cudaMemPoolAttrUsedMemHigh] = MAX(figures[cudaMemPoolAttrUsedMemHigh], used);
    figures[cudaMemPoolAttrReservedMemHigh] = MAX(figures[cudaMemPoolAttrReservedMemHigh], used);
}

void allocation_free(Allocation *allocation)
{
    Buffer *buffer = allocation->buffer;
    dataflow_release(runtime.dataflow, buffer);
    allocation->is_freed = true;
    if (allocation->holders || allocation->is_retired)
        return;
    Pool *pool = object_find(allocation->pool, OBJECT_POOL);
    if (pool)
        count_in_pool(pool, -(int64_t)buffer->size);
    managed_remove(allocation);
    runtime.gpus[allocation->gpu].used_bytes -= device_bytes(buffer->kind, buffer->size);
    allocation->is_retired = true;
    ARRAY_PUSH(&runtime.arena, &retired, allocation);
    allocation_free_retired();
}

void allocation_free_retired(void)
{
    while (retired.count && !runtime.unlocked_launches) {
        Allocation *allocation = retired.items[--retired.count];
        memory_release(runtime.memory, allocation->buffer);
        arena_free(&allocation->arena);
    }
}

void allocation_let_go(Allocation *allocation)
{
    allocation->holders--;
    if (allocation->is_freed)
        allocation_free(allocation);
}

void allocation_free_all(int gpu)
{
    Buffer *buffer;
    for (uint64_t from = 0; (buffer = memory_next(runtime.memory, from));) {
        from = buffer->address + 1;
        Allocation *allocation = buffer->user;
        if (allocation && allocation->gpu == gpu)
            allocation_free(allocation);
    }
}

cudaError_t allocation_from_pool(cudaMemPool_t handle, uint64_t size, Allocation **allocation)
{
    OBJECT(Pool, pool, handle, OBJECT_POOL, cudaErrorInvalidValue);
    int current = caller.gpu;
    caller.gpu = pool->object.gpu;
    cudaError_t outcome = allocation_new(BUFFER_DEVICE, size, allocation);
    caller.gpu = current;
    TRY(outcome);
    (*allocation)->pool = handle;
    count_in_pool(pool, (int64_t)size);
    return cudaSuccess;
}

cudaMemPool_t allocation_new_pool(int gpu)
{
    Pool *pool = OBJECT_NEW(Pool, OBJECT_POOL);
    pool->object.gpu = gpu;
    pool->gpus = 1U << gpu;
    for (int policy = cudaMemPoolReuseFollowEventDependencies;
         policy <= cudaMemPoolReuseAllowInternalDependencies; policy++)
        pool->attributes[policy] = 1;
    return (cudaMemPool_t)pool;
}

cudaMemPool_t allocation_default_pool(int gpu)
{
    if (!runtime.gpus[gpu].default_pool)
        runtime.gpus[gpu].default_pool = allocation_new_pool(gpu);
    return runtime.gpus[gpu].default_pool;
}

cudaMemPool_t allocation_current_pool(int gpu)
{
    cudaMemPool_t chosen = runtime.gpus[gpu].pool;
    return object_find(chosen, OBJECT_POOL) ? chosen : allocation_default_pool(gpu);
}

bool allocation_is_reachable(const Allocation *allocation, int gpu)
{
    if (allocation->gpu == gpu || allocation->buffer->kind != BUFFER_DEVICE)
        return true;
    if (!allocation->pool)
        return runtime.gpus[gpu].peers >> allocation->gpu & 1;
    // A graph's memory has access rights of its own, which are not kept.
    const Pool *pool = object_find(allocation->pool, OBJECT_POOL);
    return !pool || allocation->is_of_graph || pool->gpus >> gpu & 1;
}

Place allocation_place(const Buffer *buffer)
{
    if (!buffer)
        return PLACE_PAGEABLE;
    if (buffer->kind == BUFFER_HOST)
        return PLACE_PINNED;
    return buffer->kind == BUFFER_MANAGED ? PLACE_MANAGED : PLACE_DEVICE;
}

uint64_t allocation_pitch(uint64_t row_bytes)
{
    return round_up(row_bytes, PITCH_ALIGNMENT);
}
