// The pools that stream-ordered memory comes from.
#include "standin/cudart/front.h"

SAME_VALUE(POOL_REUSE_AFTER_MARKS, cudaMemPoolReuseFollowEventDependencies);
SAME_VALUE(POOL_REUSE_WHEN_DONE, cudaMemPoolReuseAllowOpportunistic);
SAME_VALUE(POOL_REUSE_BY_WAITING, cudaMemPoolReuseAllowInternalDependencies);
SAME_VALUE(POOL_RELEASE_THRESHOLD, cudaMemPoolAttrReleaseThreshold);
SAME_VALUE(POOL_RESERVED, cudaMemPoolAttrReservedMemCurrent);
SAME_VALUE(POOL_RESERVED_PEAK, cudaMemPoolAttrReservedMemHigh);
SAME_VALUE(POOL_USED, cudaMemPoolAttrUsedMemCurrent);
SAME_VALUE(POOL_USED_PEAK, cudaMemPoolAttrUsedMemHigh);

#define POOL(variable, handle) \
    OBJECT(MemoryPool, variable, handle, OBJECT_POOL, cudaErrorInvalidValue)

// Attributes that can only be read, and that CUDA 13.0 does not name.
enum {
    POOL_ALLOCATION_TYPE = 9,
    POOL_HANDLE_TYPES,
    POOL_LOCATION_ID,
    POOL_LOCATION_TYPE,
    POOL_LARGEST_SIZE,
    POOL_DECOMPRESSES,
    POOL_LOCALITY_DOMAIN,
};

EXPORT cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device)
{
    ENTER();
    VALID_GPU(device);
    ANSWER(memPool, (cudaMemPool_t)standin_pool_default(device));
}

EXPORT cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device)
{
    ENTER();
    VALID_GPU(device);
    ANSWER(memPool, (cudaMemPool_t)standin_pool_current(device));
}

EXPORT cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool)
{
    ENTER();
    POOL(pool, memPool);
    return translate(standin_pool_choose(device, pool));
}

static cudaError_t check_kind(const struct cudaMemLocation *location,
                              enum cudaMemAllocationType type)
{
    VALID(location && location->type != cudaMemLocationTypeInvalid &&
          type != cudaMemAllocationTypeInvalid);
    if (location->type != cudaMemLocationTypeDevice || type != cudaMemAllocationTypePinned)
        standin_unsupported("a pool of host or managed memory");
    VALID(location->id >= 0 && location->id < standin_gpu_count());
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t *memPool,
                                            struct cudaMemLocation *location,
                                            enum cudaMemAllocationType type)
{
    ENTER();
    TRY(check_kind(location, type));
    return cudaDeviceGetDefaultMemPool(memPool, location->id);
}

EXPORT cudaError_t cudaMemGetMemPool(cudaMemPool_t *memPool, struct cudaMemLocation *location,
                                     enum cudaMemAllocationType type)
{
    ENTER();
    TRY(check_kind(location, type));
    return cudaDeviceGetMemPool(memPool, location->id);
}

EXPORT cudaError_t cudaMemSetMemPool(struct cudaMemLocation *location,
                                     enum cudaMemAllocationType type, cudaMemPool_t memPool)
{
    ENTER();
    TRY(check_kind(location, type));
    return cudaDeviceSetMemPool(location->id, memPool);
}

EXPORT cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool,
                                     const struct cudaMemPoolProps *poolProps)
{
    ENTER();
    VALID(poolProps);
    TRY(check_kind(&poolProps->location, poolProps->allocType));
    if (poolProps->handleTypes)
        standin_unsupported("a pool that other processes share");
    ANSWER(memPool, (cudaMemPool_t)standin_pool_new(poolProps->location.id));
}

EXPORT cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool)
{
    ENTER();
    POOL(pool, memPool);
    return translate(standin_pool_destroy(pool));
}

// The reuse policies are ints, and the rest have 64 bits.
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
    uint64_t number = 0;
    memcpy(&number, value, attribute_size(attr));
    return translate(standin_pool_set_attribute(pool, (PoolAttribute)attr, number));
}

EXPORT cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr,
                                           void *value)
{
    ENTER();
    POOL(pool, memPool);
    switch ((int)attr) {
    case POOL_ALLOCATION_TYPE: ANSWER((int *)value, cudaMemAllocationTypePinned);
    case POOL_LOCATION_ID: ANSWER((int *)value, pool->object.gpu);
    case POOL_LOCATION_TYPE: ANSWER((int *)value, cudaMemLocationTypeDevice);
    case POOL_LARGEST_SIZE: ANSWER((uint64_t *)value, 0);
    case POOL_HANDLE_TYPES:
    case POOL_DECOMPRESSES: ANSWER((int *)value, 0);
    case POOL_LOCALITY_DOMAIN: ANSWER((int *)value, -1);
    default: VALID(value && attr > 0 && attr < COUNT_OF(pool->attributes));
    }
    memcpy(value, &pool->attributes[attr], attribute_size(attr));
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep)
{
    ENTER();
    (void)minBytesToKeep;
    VALID(standin_object_find(memPool, OBJECT_POOL));
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool,
                                        const struct cudaMemAccessDesc *descList, size_t count)
{
    ENTER();
    POOL(pool, memPool);
    VALID(descList || !count);
    for (size_t i = 0; i < count; i++)
        TRY_CORE(standin_pool_set_access(pool, descList[i].location.id,
                                         descList[i].flags != cudaMemAccessFlagsProtNone));
    return cudaSuccess;
}

EXPORT cudaError_t cudaMemPoolGetAccess(enum cudaMemAccessFlags *flags, cudaMemPool_t memPool,
                                        struct cudaMemLocation *location)
{
    ENTER();
    POOL(pool, memPool);
    VALID(location);
    VALID_GPU(location->id);
    ANSWER(flags, pool->gpus >> location->id & 1 ? cudaMemAccessFlagsProtReadWrite
                                                 : cudaMemAccessFlagsProtNone);
}
