// The calls that allocate and free: their rules, and what each waits for.
#include "standin/core/memory.h"

#include "standin/core/capture.h"
#include "standin/core/record.h"
#include "standin/core/require.h"
#include "standin/core/runner.h"
#include "standin/core/site.h"
#include "standin/core/state.h"
#include "standin/core/submit.h"
#include "standin/core/wait.h"

#include <assert.h>

enum { PITCH_ALIGNMENT = 512 };

Status standin_memory_allocate(int gpu, BufferKind kind, size_t size, unsigned flags, void **start)
{
    VALID(start);
    *start = NULL;
    if (!size)
        return STATUS_OK;
    TRY(standin_capture_forbid_unsafe());
    standin_settle();
    Allocation *allocation;
    TRY(allocation_new(gpu, kind, size, NULL, &allocation));
    allocation->flags = flags;
    ANSWER(start, allocation->buffer->bytes);
}

Status standin_memory_allocate_rows(int gpu, size_t width, size_t height, size_t *pitch,
                                    void **start)
{
    VALID(pitch);
    size_t size;
    *pitch = height ? round_up(width, PITCH_ALIGNMENT) : 0;
    REQUIRE((*pitch >= width || !height) && !__builtin_mul_overflow(*pitch, height, &size),
            STATUS_OUT_OF_MEMORY);
    return standin_memory_allocate(gpu, BUFFER_DEVICE, size, 0, start);
}

Status standin_memory_register(int gpu, BufferKind kind, void *start, size_t size, unsigned flags)
{
    VALID(start && size);
    TRY(standin_capture_forbid_unsafe());
    standin_settle();
    const Buffer *known = standin_buffer(start);
    VALID(!known || !known->owns_bytes);
    Buffer *buffer = memory_place(core.memory, (uintptr_t)start, start, size, kind);
    REQUIRE(buffer, STATUS_ALREADY_REGISTERED);
    allocation_adopt(gpu, buffer, NULL)->flags = flags;
    return STATUS_OK;
}

// Freeing waits for the GPU, except that for stream-ordered memory this is up to the program.
static Status release(Allocation *allocation)
{
    TRY(standin_capture_forbid_unsafe());
    VALID(!allocation->is_freed);
    allocation->is_freed = true;
    allocation->holders++;
    if (!allocation->pool)
        runner_wait_for_gpu(allocation->gpu);
    Status status = wait_end(allocation_freeing_call(allocation));
    allocation_let_go(allocation);
    return status;
}

Status standin_memory_free(void *start)
{
    if (!start)
        return standin_capture_forbid_unsafe();
    Allocation *allocation = standin_allocation_at(start);
    VALID(allocation);
    VALID(allocation->buffer->kind == BUFFER_DEVICE || allocation->buffer->kind == BUFFER_MANAGED);
    return release(allocation);
}

Status standin_memory_free_host(void *start)
{
    if (!start)
        return standin_capture_forbid_unsafe();
    Allocation *allocation = standin_allocation_at(start);
    VALID(allocation && allocation->buffer->kind == BUFFER_HOST && allocation->buffer->owns_bytes);
    return release(allocation);
}

Status standin_memory_unregister(void *start)
{
    VALID(start);
    REQUIRE(standin_buffer(start), STATUS_NOT_REGISTERED);
    Allocation *allocation = standin_allocation_at(start);
    VALID(allocation && !allocation->buffer->owns_bytes);
    return release(allocation);
}

Status standin_describe_allocation(const void *pool, size_t size, Work *work)
{
    *work = (Work){WORK_ALLOCATE, standin_site()};
    MemoryPool *source = standin_object_find(pool, OBJECT_POOL);
    VALID(source);
    int gpu = source->object.gpu;
    standin_settle();
    TRY(allocation_new(gpu, BUFFER_DEVICE, size, source, &work->allocation));
    work->allocation->is_freed = true; // until the work is submitted
    return STATUS_OK;
}

Status standin_describe_free(void *start, Work *work)
{
    Allocation *allocation = standin_allocation_at(start);
    VALID(allocation && allocation->is_of_graph && !allocation->is_retired);
    ANSWER(work, (Work){WORK_FREE, standin_site(), .allocation = allocation});
}

Status standin_memory_allocate_in(Stream *stream, const void *pool, size_t size, void **start)
{
    VALID(start);
    *start = NULL;
    if (!size)
        return STATUS_OK;
    if (!stream->origin)
        TRY(standin_capture_forbid_unsafe());
    Work work;
    TRY(standin_describe_allocation(pool, size, &work));
    *start = work.allocation->buffer->bytes;
    return standin_submit(stream, &work);
}

Status standin_memory_free_in(Stream *stream, void *start)
{
    if (!start)
        return STATUS_OK;
    Allocation *allocation = standin_allocation_at(start);
    VALID(allocation && allocation->buffer->kind != BUFFER_HOST);
    REQUIRE(allocation->buffer->kind == BUFFER_DEVICE, STATUS_NOT_ALLOWED);
    if (stream->origin)
        VALID(allocation->is_of_graph);
    else
        TRY(standin_capture_forbid_unsafe());
    return standin_submit(stream, &(Work){WORK_FREE, standin_site(), .allocation = allocation});
}

uint64_t standin_memory_of_graphs(int gpu)
{
    uint64_t bytes = 0;
    const Allocation *allocation;
    for (uint64_t from = 0; (allocation = allocation_next(gpu, &from));)
        if (allocation->is_of_graph)
            bytes += allocation->buffer->size;
    return bytes;
}

Status standin_memory_find_managed(const void *start, size_t size, Buffer **buffer)
{
    Buffer *found = standin_buffer(start);
    VALID(found && found->kind == BUFFER_MANAGED && size);
    VALID(size <= found->address + found->size - (uintptr_t)start);
    ANSWER(buffer, found);
}

void standin_memory_prefetch(const Stream *stream, const void *start, size_t size, int location)
{
    Buffer *buffer = standin_buffer(start);
    assert(buffer && buffer->kind == BUFFER_MANAGED);
    if (buffer->user)
        ((Allocation *)buffer->user)->advice.prefetched_to = location;
    bool inwards = location != LOCATION_HOST;
    Call call = stream_call(stream, EVENT_PREFETCH);
    call.from = inwards ? PLACE_PAGEABLE : PLACE_MANAGED;
    call.to = inwards ? PLACE_MANAGED : PLACE_PAGEABLE;
    managed_look_for_host_writes();
    Range range = {(uintptr_t)start, (uintptr_t)start + size};
    call.bytes = managed_move(allocation_residence(buffer), range, inwards);
    record_call(&call);
}
