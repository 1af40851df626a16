// A device's limits. They are checked and kept as an H100 does, but only the heap's has an effect.
#include "standin/cudart/api/properties.h"
#include "standin/cudart/stream.h"
#include "support/bits.h"

enum {
    LIMIT_SHARED_BYTES = 7, // which only the driver's header names
    STACK_STEP = 16,
    LARGEST_STACK = 512 << 10,
    LARGEST_FETCH = 128,
    PRINTED_BYTES_PER_SM = 64 << 10,
    FIRST_WITHOUT_SYNC_DEPTH = 90, // architecture
};

static size_t default_of(enum cudaLimit limit)
{
    switch (limit) {
    case cudaLimitStackSize: return 1024;
    case cudaLimitPrintfFifoSize: return (size_t)runtime.device->sm_count * PRINTED_BYTES_PER_SM;
    case cudaLimitMallocHeapSize: return 8 << 20;
    case cudaLimitDevRuntimeSyncDepth: return 2;
    case cudaLimitDevRuntimePendingLaunchCount: return 2048;
    case cudaLimitMaxL2FetchGranularity: return 64;
    default: return properties_most_persisting_bytes() / 10 * 3;
    }
}

static cudaError_t check(enum cudaLimit limit)
{
    VALID((unsigned)limit < LIMIT_COUNT);
    REQUIRE(limit != cudaLimitDevRuntimeSyncDepth ||
                runtime.device->architecture < FIRST_WITHOUT_SYNC_DEPTH,
            cudaErrorUnsupportedLimit);
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    ENTER();
    TRY(check(limit));
    TRY(stream_forbid_captures(true));
    VALID(limit != cudaLimitStackSize || value <= LARGEST_STACK);
    VALID(limit != cudaLimitMaxL2FetchGranularity || value <= LARGEST_FETCH);
    VALID(limit != cudaLimitPersistingL2CacheSize || value <= properties_most_persisting_bytes());
    VALID(limit != cudaLimitMallocHeapSize || memory_set_heap_size(runtime.memory, value));
    runtime_gpu()->limits[limit] =
        limit == cudaLimitStackSize ? round_up(value, STACK_STEP) : value;
    runtime_gpu()->set_limits |= 1U << limit;
    return cudaSuccess;
}

EXPORT cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit)
{
    ENTER();
    if ((int)limit == LIMIT_SHARED_BYTES)
        ANSWER(pValue, runtime.device->shared_bytes_per_block_opt_in);
    TRY(check(limit));
    const Gpu *gpu = runtime_gpu();
    ANSWER(pValue, gpu->set_limits >> limit & 1 ? gpu->limits[limit] : default_of(limit));
}
