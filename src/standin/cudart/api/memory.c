// Allocating, freeing and asking about linear memory of every kind.
#include "standin/cudart/managed.h"
#include "standin/cudart/runner.h"
#include "standin/cudart/stream.h"

static cudaError_t allocate(void **pointer, size_t size, BufferKind kind, unsigned flags)
{
    VALID(pointer);
    *pointer = NULL;
    if (!size)
        return cudaSuccess;
    TRY(stream_forbid_captures(true));
    Allocation *allocation;
    TRY(allocation_new(kind, size, &allocation));
    allocation->flags = flags;
    ANSWER(pointer, allocation->buffer->bytes);
}

// Freeing waits for the device. For stream-ordered memory, that is up to the program.
static cudaError_t release(Allocation *allocation)
{
    TRY(stream_forbid_captures(true));
    VALID(!allocation->is_freed);
    allocation->is_freed = true;
    allocation->holders++;
    Call wait = {
        .kind = EVENT_WAIT_DEVICE, .site = runtime_site(), .device = (uint32_t)allocation->gpu};
    if (!allocation->pool)
        runner_wait_for_line((Line){wait});
    cudaError_t outcome = stream_end_wait(wait);
    allocation_let_go(allocation);
    return outcome;
}

EXPORT cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    ENTER();
    return allocate(devPtr, size, BUFFER_DEVICE, 0);
}

EXPORT cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    ENTER();
    VALID(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    return allocate(devPtr, size, BUFFER_MANAGED, 0);
}

EXPORT cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height)
{
    ENTER();
    VALID(pitch);
    size_t size;
    *pitch = height ? allocation_pitch(width) : 0;
    REQUIRE((*pitch >= width || !height) && !__builtin_mul_overflow(*pitch, height, &size),
            cudaErrorMemoryAllocation);
    return cudaMalloc(devPtr, size);
}

EXPORT cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent)
{
    ENTER();
    VALID(pitchedDevPtr);
    size_t rows;
    REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), cudaErrorMemoryAllocation);
    *pitchedDevPtr = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, rows);
}

EXPORT cudaError_t cudaFree(void *devPtr)
{
    ENTER();
    if (!devPtr)
        return stream_forbid_captures(true);
    Allocation *allocation = allocation_at(devPtr);
    VALID(allocation);
    VALID(allocation->buffer->kind == BUFFER_DEVICE || allocation->buffer->kind == BUFFER_MANAGED);
    return release(allocation);
}

EXPORT cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    ENTER();
    VALID(!(flags & ~(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined)));
    return allocate(pHost, size, BUFFER_HOST, flags);
}

EXPORT cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    ENTER();
    return cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

EXPORT cudaError_t cudaFreeHost(void *ptr)
{
    ENTER();
    if (!ptr)
        return stream_forbid_captures(true);
    Allocation *allocation = allocation_at(ptr);
    VALID(allocation && allocation->buffer->kind == BUFFER_HOST && allocation->buffer->owns_bytes);
    return release(allocation);
}

EXPORT cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    ENTER();
    VALID(ptr && size && flags < 2 * cudaHostRegisterReadOnly);
    TRY(stream_forbid_captures(true));
    runner_settle();
    const Buffer *known = allocation_buffer(ptr);
    VALID(!known || !known->owns_bytes);
    Buffer *buffer = memory_place(runtime.memory, (uintptr_t)ptr, ptr, size, BUFFER_HOST);
    REQUIRE(buffer, cudaErrorHostMemoryAlreadyRegistered);
    allocation_adopt(buffer)->flags = flags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaHostUnregister(void *ptr)
{
    ENTER();
    VALID(ptr);
    REQUIRE(allocation_buffer(ptr), cudaErrorHostMemoryNotRegistered);
    Allocation *allocation = allocation_at(ptr);
    VALID(allocation && !allocation->buffer->owns_bytes);
    return release(allocation);
}

EXPORT cudaError_t cudaHostGetFlags(unsigned *pFlags, void *pHost)
{
    ENTER();
    const Buffer *buffer = allocation_buffer(pHost);
    VALID(buffer && buffer->kind == BUFFER_HOST);
    ANSWER(pFlags, ((const Allocation *)buffer->user)->flags | cudaHostAllocMapped);
}

EXPORT cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    ENTER();
    VALID(!flags && allocation_place(allocation_buffer(pHost)) == PLACE_PINNED);
    ANSWER(pDevice, pHost);
}

EXPORT cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    ENTER();
    if (free)
        *free = runtime.device->memory_bytes - runtime_gpu()->used_bytes;
    if (total)
        *total = runtime.device->memory_bytes;
    return cudaSuccess;
}

// Field by field: the struct is shorter in CUDA 12.
EXPORT cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                            const void *ptr)
{
    static const enum cudaMemoryType types[PLACE_COUNT] = {
        [PLACE_DEVICE] = cudaMemoryTypeDevice,
        [PLACE_PAGEABLE] = cudaMemoryTypeUnregistered,
        [PLACE_PINNED] = cudaMemoryTypeHost,
        [PLACE_MANAGED] = cudaMemoryTypeManaged,
    };
    ENTER();
    VALID(attributes);
    const Buffer *buffer = allocation_buffer(ptr);
    const Allocation *allocation = buffer ? buffer->user : NULL;
    Place place = allocation_place(buffer);
    attributes->type = types[place];
    attributes->device = allocation ? allocation->gpu : buffer ? caller.gpu : cudaInvalidDeviceId;
    attributes->devicePointer = buffer ? (void *)ptr : NULL;
    attributes->hostPointer = place == PLACE_DEVICE ? NULL : (void *)ptr;
    return cudaSuccess;
}

EXPORT cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    ENTER();
    return module_variable_part(symbol, 0, 0, devPtr);
}

EXPORT cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    ENTER();
    Buffer *buffer;
    TRY(module_variable(symbol, &buffer));
    ANSWER(size, buffer->size);
}

// Attributes that early toolkits do not name.
enum { RANGE_PREFERRED_TYPE = 5, RANGE_PREFERRED_ID, RANGE_PREFETCHED_TYPE, RANGE_PREFETCHED_ID };

static int location_type(int gpu)
{
    if (gpu == cudaInvalidDeviceId)
        return cudaMemLocationTypeInvalid;
    return gpu == cudaCpuDeviceId ? LOCATION_HOST : cudaMemLocationTypeDevice;
}

EXPORT cudaError_t cudaMemRangeGetAttribute(void *data, size_t dataSize,
                                            enum cudaMemRangeAttribute attribute,
                                            const void *devPtr, size_t count)
{
    ENTER();
    Buffer *buffer;
    TRY(managed_find(devPtr, count, &buffer));
    VALID(data && dataSize && dataSize % sizeof(int) == 0);
    VALID(attribute == cudaMemRangeAttributeAccessedBy || dataSize == sizeof(int));
    const Allocation *allocation = buffer->user;
    Advice advice = allocation ? allocation->advice : NO_ADVICE;
    int *values = data;
    for (size_t i = 0; i < dataSize / sizeof(int); i++)
        values[i] = cudaInvalidDeviceId;
    switch ((int)attribute) {
    case cudaMemRangeAttributeReadMostly: ANSWER(values, advice.read_mostly);
    case RANGE_PREFERRED_TYPE: ANSWER(values, location_type(advice.preferred));
    case RANGE_PREFETCHED_TYPE: ANSWER(values, location_type(advice.prefetched_to));
    case RANGE_PREFERRED_ID:
    case cudaMemRangeAttributePreferredLocation: ANSWER(values, advice.preferred);
    case cudaMemRangeAttributeAccessedBy: ANSWER(values, advice.accessed_by);
    case RANGE_PREFETCHED_ID:
    case cudaMemRangeAttributeLastPrefetchLocation: ANSWER(values, advice.prefetched_to);
    default: return runtime_fail(cudaErrorInvalidValue);
    }
}

EXPORT cudaError_t cudaMemRangeGetAttributes(void **data, size_t *dataSizes,
                                             enum cudaMemRangeAttribute *attributes,
                                             size_t numAttributes, const void *devPtr, size_t count)
{
    ENTER();
    VALID(data && dataSizes && attributes);
    for (size_t i = 0; i < numAttributes; i++)
        TRY(cudaMemRangeGetAttribute(data[i], dataSizes[i], attributes[i], devPtr, count));
    return cudaSuccess;
}
