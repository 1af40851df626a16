// Allocating, freeing and asking about linear memory of every kind, and the pools it can come from.
#include "cudart/managed.h"
#include "cudart/stream.h"

static cudaError_t allocate(void **pointer, size_t size, BufferKind kind, unsigned flags)
{
    VALID(pointer);
    TRY(stream_forbid_captures(true));
    *pointer = NULL;
    if (!size)
        return cudaSuccess;
    Allocation *allocation;
    TRY(allocation_new(kind, size, &allocation));
    allocation->flags = flags;
    ANSWER(pointer, allocation->buffer->bytes);
}

// Freeing waits for the device.
static cudaError_t release(Allocation *allocation)
{
    TRY(stream_forbid_captures(true));
    TRY(stream_wait((Call){
        .kind = EVENT_WAIT_DEVICE, .site = runtime_site(), .device = (uint32_t)allocation->gpu}));
    allocation_free(allocation);
    return cudaSuccess;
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
    *pitch = allocation_pitch(width);
    REQUIRE(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size),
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
        return cudaSuccess;
    Allocation *allocation = allocation_at(devPtr);
    VALID(allocation && !allocation->is_freed);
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
        return cudaSuccess;
    Allocation *allocation = allocation_at(ptr);
    VALID(allocation && allocation->buffer->kind == BUFFER_HOST && allocation->buffer->owns_bytes);
    return release(allocation);
}

EXPORT cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    ENTER();
    VALID(ptr && size && flags < 2 * cudaHostRegisterReadOnly);
    Buffer *buffer = memory_place(runtime.memory, (uintptr_t)ptr, ptr, size, BUFFER_HOST);
    REQUIRE(buffer, cudaErrorHostMemoryAlreadyRegistered);
    allocation_adopt(buffer)->flags = flags;
    return cudaSuccess;
}

EXPORT cudaError_t cudaHostUnregister(void *ptr)
{
    ENTER();
    Allocation *allocation = allocation_at(ptr);
    REQUIRE(allocation && !allocation->buffer->owns_bytes, cudaErrorHostMemoryNotRegistered);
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

EXPORT cudaError_t cudaMemRangeGetAttribute(void *data, size_t dataSize,
                                            enum cudaMemRangeAttribute attribute,
                                            const void *devPtr, size_t count)
{
    ENTER();
    Buffer *buffer;
    TRY(managed_find(devPtr, count, &buffer));
    VALID(data && dataSize && dataSize % sizeof(int) == 0);
    if (attribute > cudaMemRangeAttributeLastPrefetchLocation)
        runtime_unsupported("a location's type or id");
    const Allocation *allocation = buffer->user;
    Advice advice = allocation ? allocation->advice : NO_ADVICE;
    int *values = data;
    for (size_t i = 0; i < dataSize / sizeof(int); i++)
        values[i] = cudaInvalidDeviceId;
    switch (attribute) {
    case cudaMemRangeAttributeReadMostly: ANSWER(values, advice.read_mostly);
    case cudaMemRangeAttributePreferredLocation: ANSWER(values, advice.preferred);
    case cudaMemRangeAttributeAccessedBy: ANSWER(values, advice.accessed_by);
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

#define POOL(variable, handle) OBJECT(Pool, variable, handle, OBJECT_POOL, cudaErrorInvalidValue)

EXPORT cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device)
{
    ENTER();
    VALID_GPU(device);
    ANSWER(memPool, allocation_default_pool(device));
}

EXPORT cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device)
{
    ENTER();
    VALID_GPU(device);
    ANSWER(memPool, allocation_current_pool(device));
}

EXPORT cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool)
{
    ENTER();
    POOL(pool, memPool);
    VALID(pool->object.gpu == device);
    runtime.gpus[device].pool = memPool;
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool,
                                     const struct cudaMemPoolProps *poolProps)
{
    ENTER();
    VALID(poolProps);
    if (poolProps->location.type != cudaMemLocationTypeDevice || poolProps->handleTypes)
        runtime_unsupported("a pool on the host, or one that other processes share,");
    VALID_GPU(poolProps->location.id);
    ANSWER(memPool, allocation_new_pool(poolProps->location.id));
}

EXPORT cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool)
{
    ENTER();
    POOL(pool, memPool);
    VALID(memPool != runtime.gpus[pool->object.gpu].default_pool);
    object_free(&pool->object);
    return cudaSuccess;
}

// The reuse policies are ints, and the figures 64 bits.
static size_t attribute_size(enum cudaMemPoolAttr attribute)
{
    return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(uint64_t);
}

EXPORT cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr,
                                           void *value)
{
    ENTER();
    POOL(pool, memPool);
    VALID(value && attr > 0 && attr < COUNT_OF(pool->attributes));
    VALID(attr != cudaMemPoolAttrReservedMemCurrent && attr != cudaMemPoolAttrUsedMemCurrent);
    memcpy(&pool->attributes[attr], value, attribute_size(attr));
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr,
                                           void *value)
{
    ENTER();
    POOL(pool, memPool);
    VALID(value && attr > 0 && attr < COUNT_OF(pool->attributes));
    memcpy(value, &pool->attributes[attr], attribute_size(attr));
    return cudaSuccess;
}

// A pool keeps nothing in reserve, and every GPU can reach it.

EXPORT cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep)
{
    ENTER();
    (void)minBytesToKeep;
    VALID(object_find(memPool, OBJECT_POOL));
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool,
                                        const struct cudaMemAccessDesc *descList, size_t count)
{
    ENTER();
    VALID(object_find(memPool, OBJECT_POOL) && (descList || !count));
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemPoolGetAccess(enum cudaMemAccessFlags *flags, cudaMemPool_t memPool,
                                        struct cudaMemLocation *location)
{
    ENTER();
    VALID(object_find(memPool, OBJECT_POOL) && location);
    ANSWER(flags, cudaMemAccessFlagsProtReadWrite);
}
