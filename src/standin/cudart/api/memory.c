// Allocating, freeing and asking about linear memory of every kind.
#include "standin/core/memory.h"
#include "standin/cudart/symbols.h"

SAME_VALUE(LOCATION_HOST, cudaCpuDeviceId);
SAME_VALUE(LOCATION_NONE, cudaInvalidDeviceId);

EXPORT cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    ENTER();
    return translate(standin_memory_allocate(current_gpu, BUFFER_DEVICE, size, 0, devPtr));
}

EXPORT cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    ENTER();
    VALID(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
    return translate(standin_memory_allocate(current_gpu, BUFFER_MANAGED, size, 0, devPtr));
}

EXPORT cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height)
{
    ENTER();
    return translate(standin_memory_allocate_rows(current_gpu, width, height, pitch, devPtr));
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
    return translate(standin_memory_free(devPtr));
}

EXPORT cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    ENTER();
    VALID(!(flags & ~(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined)));
    return translate(standin_memory_allocate(current_gpu, BUFFER_HOST, size, flags, pHost));
}

EXPORT cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    ENTER();
    return cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

EXPORT cudaError_t cudaFreeHost(void *ptr)
{
    ENTER();
    return translate(standin_memory_free_host(ptr));
}

EXPORT cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    ENTER();
    VALID(flags < 2 * cudaHostRegisterReadOnly);
    return translate(standin_memory_register(current_gpu, BUFFER_HOST, ptr, size, flags));
}

EXPORT cudaError_t cudaHostUnregister(void *ptr)
{
    ENTER();
    return translate(standin_memory_unregister(ptr));
}

EXPORT cudaError_t cudaHostGetFlags(unsigned *pFlags, void *pHost)
{
    ENTER();
    const Buffer *buffer = standin_buffer(pHost);
    VALID(buffer && buffer->kind == BUFFER_HOST);
    ANSWER(pFlags, ((const Allocation *)buffer->user)->flags | cudaHostAllocMapped);
}

EXPORT cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    ENTER();
    VALID(!flags && standin_buffer_place(standin_buffer(pHost)) == PLACE_PINNED);
    ANSWER(pDevice, pHost);
}

EXPORT cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    ENTER();
    if (free)
        *free = standin_device()->memory_bytes - standin_gpu(current_gpu)->used_bytes;
    if (total)
        *total = standin_device()->memory_bytes;
    return cudaSuccess;
}

// The fields are written one by one, since the struct is shorter in CUDA 12.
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
    const Buffer *buffer = standin_buffer(ptr);
    const Allocation *allocation = buffer ? buffer->user : NULL;
    Place place = standin_buffer_place(buffer);
    attributes->type = types[place];
    attributes->device = allocation ? allocation->gpu : buffer ? current_gpu : cudaInvalidDeviceId;
    attributes->devicePointer = buffer ? (void *)ptr : NULL;
    attributes->hostPointer = place == PLACE_DEVICE ? NULL : (void *)ptr;
    return cudaSuccess;
}

EXPORT cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    ENTER();
    return symbols_variable_part(symbol, 0, 0, devPtr);
}

EXPORT cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    ENTER();
    Buffer *buffer;
    TRY(symbols_variable(symbol, &buffer));
    ANSWER(size, buffer->size);
}

// Attributes that early toolkits do not name.
enum { RANGE_PREFERRED_TYPE = 5, RANGE_PREFERRED_ID, RANGE_PREFETCHED_TYPE, RANGE_PREFETCHED_ID };

static int location_type(int gpu)
{
    if (gpu == cudaInvalidDeviceId)
        return cudaMemLocationTypeInvalid;
    return gpu == cudaCpuDeviceId ? LOCATION_TYPE_HOST : cudaMemLocationTypeDevice;
}

EXPORT cudaError_t cudaMemRangeGetAttribute(void *data, size_t dataSize,
                                            enum cudaMemRangeAttribute attribute,
                                            const void *devPtr, size_t count)
{
    ENTER();
    Buffer *buffer;
    TRY_CORE(standin_memory_find_managed(devPtr, count, &buffer));
    VALID(data && dataSize && dataSize % sizeof(int) == 0);
    VALID(attribute == cudaMemRangeAttributeAccessedBy || dataSize == sizeof(int));
    const Allocation *allocation = buffer->user;
    ManagedAdvice advice = allocation ? allocation->advice : NO_ADVICE;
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
    default: return fail(cudaErrorInvalidValue);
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
