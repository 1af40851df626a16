// The defaults and the bounds of a GPU's limits.
#include "standin/core/limit.h"

#include "standin/core/capture.h"
#include "standin/core/require.h"
#include "standin/core/state.h"

enum {
    STACK_STEP = 16,
    LARGEST_STACK = 512 << 10,
    LARGEST_FETCH = 128,
    PRINTED_BYTES_PER_SM = 64 << 10,
    FIRST_WITHOUT_SYNC_DEPTH = 90, // architecture
};

static size_t default_of(GpuLimit limit)
{
    switch (limit) {
    case LIMIT_STACK_BYTES: return 1024;
    case LIMIT_PRINTED_BYTES: return (size_t)core.device->sm_count * PRINTED_BYTES_PER_SM;
    case LIMIT_HEAP_BYTES: return 8 << 20;
    case LIMIT_SYNC_DEPTH: return 2;
    case LIMIT_PENDING_LAUNCHES: return 2048;
    case LIMIT_L2_FETCH_BYTES: return 64;
    default: return standin_gpu_most_persisting_bytes() / 10 * 3;
    }
}

static Status check(GpuLimit limit)
{
    VALID((unsigned)limit < LIMIT_COUNT);
    REQUIRE(limit != LIMIT_SYNC_DEPTH || core.device->architecture < FIRST_WITHOUT_SYNC_DEPTH,
            STATUS_NO_SUCH_LIMIT);
    return STATUS_OK;
}

Status standin_limit_set(int gpu, GpuLimit limit, size_t value)
{
    TRY(check(limit));
    TRY(standin_capture_forbid_unsafe());
    VALID(limit != LIMIT_STACK_BYTES || value <= LARGEST_STACK);
    VALID(limit != LIMIT_L2_FETCH_BYTES || value <= LARGEST_FETCH);
    VALID(limit != LIMIT_PERSISTING_BYTES || value <= standin_gpu_most_persisting_bytes());
    VALID(limit != LIMIT_HEAP_BYTES || memory_set_heap_size(core.memory, value));
    GpuState *state = standin_gpu(gpu);
    state->limits[limit] = limit == LIMIT_STACK_BYTES ? round_up(value, STACK_STEP) : value;
    state->set_limits |= 1U << limit;
    return STATUS_OK;
}

Status standin_limit_get(int gpu, GpuLimit limit, size_t *value)
{
    TRY(check(limit));
    const GpuState *state = standin_gpu(gpu);
    ANSWER(value, state->set_limits >> limit & 1 ? state->limits[limit] : default_of(limit));
}
