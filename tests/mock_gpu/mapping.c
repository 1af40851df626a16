// Reserved address ranges, filled chunk by chunk. A whole reservation is one buffer for kernels,
// but the driver speaks of its chunks, and a copy from a part with no access faults.
#include "mock.h"

#include "support/array.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

enum { GRANULARITY = 1 << 16 };

typedef struct Chunk {
    CUdeviceptr start;
    size_t size;
    bool is_reservation, has_access;
} Chunk;

static Arena arena;
static ARRAY(Chunk) chunks;

static Chunk *find(CUdeviceptr address, bool is_reservation)
{
    ARRAY_EACH (chunk, &chunks)
        if (chunk->is_reservation == is_reservation && address - chunk->start < chunk->size)
            return chunk;
    return NULL;
}

bool mock_is_reserved(CUdeviceptr address)
{
    return find(address, true);
}

CUresult mock_chunk(CUdeviceptr *start, size_t *size, CUdeviceptr address)
{
    const Chunk *chunk = find(address, false);
    if (!chunk)
        return CUDA_ERROR_NOT_FOUND;
    *start = chunk->start;
    *size = chunk->size;
    return CUDA_SUCCESS;
}

bool mock_may_read(CUdeviceptr address, size_t size)
{
    for (CUdeviceptr at = address; at < address + size && find(at, true);) {
        const Chunk *chunk = find(at, false);
        if (!chunk || !chunk->has_access)
            return false;
        at = chunk->start + chunk->size;
    }
    return true;
}

CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags flags)
{
    *size = GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    *handle = 1;
    return CUDA_SUCCESS;
}

static CUresult add(Chunk chunk)
{
    ARRAY_PUSH(&arena, &chunks, chunk);
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *start, size_t size, size_t alignment, CUdeviceptr wanted,
                             unsigned long long flags)
{
    TRACED(cuMemAddressReserve, add((Chunk){ *start = mock_allocate(size), size, true}), start,
           size, alignment, wanted, flags);
}

CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    TRACED(cuMemMap, add((Chunk){start, size}), start, size, offset, handle, flags);
}

static CUresult unmap(CUdeviceptr start, size_t size)
{
    ARRAY_EACH (chunk, &chunks)
        if (!chunk->is_reservation && chunk->start - start < size)
            chunk->size = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr start, size_t size)
{
    TRACED(cuMemUnmap, unmap(start, size), start, size);
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc *access, size_t count)
{
    ARRAY_EACH (chunk, &chunks)
        chunk->has_access |= chunk->start - start < size;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address)
{
    const Chunk *chunk = find(address, false);
    *flags = chunk && chunk->has_access ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : 0;
    return chunk ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
