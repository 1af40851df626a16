// The life of an allocation. Device memory is counted against the modelled device's size, though
// the host gives pages only as they are touched.
#include "standin/core/allocation.h"

#include "standin/core/gpu.h"
#include "standin/core/record.h"
#include "standin/core/require.h"
#include "standin/core/site.h"
#include "standin/core/state.h"

static ARRAY(Allocation *) retired;

static uint64_t device_bytes(BufferKind kind, uint64_t size)
{
    return kind == BUFFER_DEVICE || kind == BUFFER_ARRAY ? size : 0;
}

// One string for each site, which lasts, since sessions keep a buffer's name after it is freed.
static const char *name_for(uint32_t site)
{
    static Map names;
    void **name = map_slot(&core.arena, &names, &site, sizeof site);
    if (!*name && site_text(site))
        *name = arena_format(&core.arena, "allocated at %s", site_text(site));
    return *name;
}

static bool shares_pages(const Call *call)
{
    return !call->pooled && call->from != PLACE_PAGEABLE && call->bytes < DRIVER_PAGE_BYTES;
}

// The total of the allocations of its kind that share the driver's pages.
static uint64_t *small_bytes(const Call *call)
{
    static uint64_t totals[MOST_GPUS][PLACE_COUNT];
    return &totals[call->device][call->to];
}

// Whether an allocation, which is counted as made, needs a page that the others do not.
static bool has_own_page(const Call *call)
{
    uint64_t all = *small_bytes(call);
    return !shares_pages(call) ||
           divide_up(all, DRIVER_PAGE_BYTES) > divide_up(all - call->bytes, DRIVER_PAGE_BYTES);
}

Call allocation_freeing_call(const Allocation *allocation)
{
    Call call = allocation->made;
    call.kind = EVENT_FREE;
    call.allocated_at = call.site;
    call.site = standin_site();
    call.blocking = true;
    call.maps = !call.pooled && has_own_page(&call);
    return call;
}

Allocation *allocation_adopt(int gpu, Buffer *buffer, MemoryPool *pool)
{
    Arena arena = {0};
    Allocation *allocation = buffer->user = ARENA_NEW(&arena, Allocation);
    *allocation = (Allocation){arena, buffer, gpu, .pool = pool, .advice = NO_ADVICE};
    standin_gpu(gpu)->used_bytes += device_bytes(buffer->kind, buffer->size);
    if (buffer->kind == BUFFER_MANAGED)
        allocation->residence = managed_add(&allocation->arena, buffer);
    uint32_t site = standin_site();
    buffer->name = name_for(site);
    Call call = {.kind = EVENT_ALLOCATE,
                 .site = site,
                 .device = (uint32_t)gpu,
                 .to = standin_buffer_place(buffer),
                 .from = buffer->owns_bytes ? PLACE_DEVICE : PLACE_PAGEABLE,
                 .bytes = buffer->size,
                 .pooled = pool};
    *small_bytes(&call) += shares_pages(&call) ? call.bytes : 0;
    call.maps = pool ? pool_take(pool, buffer->size) : has_own_page(&call);
    allocation->made = call;
    record_allocation(&call, buffer);
    return allocation;
}

Status allocation_new(int gpu, BufferKind kind, uint64_t size, MemoryPool *pool,
                      Allocation **allocation)
{
    REQUIRE(device_bytes(kind, size) <= core.device->memory_bytes - standin_gpu(gpu)->used_bytes,
            STATUS_OUT_OF_MEMORY);
    Buffer *buffer = memory_allocate(core.memory, size, kind);
    REQUIRE(buffer, STATUS_OUT_OF_MEMORY);
    *allocation = allocation_adopt(gpu, buffer, pool);
    return STATUS_OK;
}

Buffer *standin_buffer(const void *inside)
{
    return memory_find(core.memory, (uintptr_t)inside);
}

Place standin_buffer_place(const Buffer *buffer)
{
    if (!buffer)
        return PLACE_PAGEABLE;
    if (buffer->kind == BUFFER_HOST)
        return PLACE_PINNED;
    return buffer->kind == BUFFER_MANAGED ? PLACE_MANAGED : PLACE_DEVICE;
}

Allocation *standin_allocation_at(const void *start)
{
    Buffer *buffer = standin_buffer(start);
    return buffer && buffer->bytes == start ? buffer->user : NULL;
}

void allocation_free(Allocation *allocation)
{
    Buffer *buffer = allocation->buffer;
    record_release(buffer);
    allocation->is_freed = true;
    if (allocation->holders || allocation->is_retired)
        return;
    MemoryPool *pool = standin_object_find(allocation->pool, OBJECT_POOL);
    if (pool)
        pool_give_back(pool, buffer->size);
    *small_bytes(&allocation->made) -= shares_pages(&allocation->made) ? buffer->size : 0;
    managed_remove(allocation->residence);
    standin_gpu(allocation->gpu)->used_bytes -= device_bytes(buffer->kind, buffer->size);
    allocation->is_retired = true;
    ARRAY_PUSH(&core.arena, &retired, allocation);
    allocation_release_retired();
}

void allocation_release_retired(void)
{
    while (retired.count && !core.unlocked_launches) {
        Allocation *allocation = retired.items[--retired.count];
        memory_release(core.memory, allocation->buffer);
        arena_free(&allocation->arena);
    }
}

void allocation_let_go(Allocation *allocation)
{
    allocation->holders--;
    if (allocation->is_freed)
        allocation_free(allocation);
}

Allocation *allocation_next(int gpu, uint64_t *from)
{
    for (Buffer *buffer; (buffer = memory_next(core.memory, *from));) {
        *from = buffer->address + 1;
        Allocation *allocation = buffer->user;
        if (allocation && allocation->gpu == gpu)
            return allocation;
    }
    return NULL;
}

void allocation_free_all(int gpu)
{
    Allocation *allocation;
    for (uint64_t from = 0; (allocation = allocation_next(gpu, &from));)
        allocation_free(allocation);
}

bool allocation_is_reachable(const Allocation *allocation, int gpu)
{
    if (allocation->gpu == gpu || allocation->buffer->kind != BUFFER_DEVICE)
        return true;
    if (!allocation->pool)
        return standin_gpu(gpu)->peers >> allocation->gpu & 1;
    // A graph's memory has access rights of its own, which are not kept.
    const MemoryPool *pool = standin_object_find(allocation->pool, OBJECT_POOL);
    return !pool || allocation->is_of_graph || pool->gpus >> gpu & 1;
}

Residence *allocation_residence(const Buffer *buffer)
{
    const Allocation *allocation = buffer ? buffer->user : NULL;
    return allocation ? allocation->residence : NULL;
}
