// Gives CUPTI buffers to fill, and copies its records of the GPU's work into the trace. The record
// types named here are those of CUDA 12.0; later ones only add fields at the end.
#include "gpu/loaded/activity.h"

#include <string.h>

// CUPTI hands a buffer back only when all its work has ended, so a small one loses less in a crash.
enum { BUFFER_BYTES = 64 << 10 };

static struct {
    pthread_mutex_t lock;
    Arena arena;
    ARRAY(uint8_t *) spare_buffers;
    Map names;
} activity = {PTHREAD_MUTEX_INITIALIZER};

static uint32_t name_number(const char *symbol)
{
    size_t known = activity.names.count;
    uint32_t number = tracer_number(&activity.arena, &activity.names, symbol, strlen(symbol));
    if (number == known)
        tracer_write((TraceRecord){TRACE_NAME}, symbol, strlen(symbol));
    return number;
}

static Place place_of(uint8_t memory_kind)
{
    switch (memory_kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: return PLACE_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED: return PLACE_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC: return PLACE_MANAGED;
    default: return PLACE_DEVICE;
    }
}

#define WORK(from, ...)                                                              \
    (TraceRecord)                                                                    \
    {                                                                                \
        TRACE_WORK, .correlation = (from)->correlationId, .start_ns = (from)->start, \
                    .end_ns = (from)->end, __VA_ARGS__                               \
    }

#define COPY(copy)                                                     \
    WORK(copy, .call = {EVENT_COPY, .from = place_of((copy)->srcKind), \
                        .to = place_of((copy)->dstKind), .bytes = (copy)->bytes})

static TraceRecord from_kernel(const CUpti_ActivityKernel9 *kernel)
{
    if (!kernel->name || text_equal(kernel->name, CARD_EVICT_KERNEL))
        return (TraceRecord){0};
    return WORK(
        kernel, .call = {EVENT_LAUNCH, .kernel = name_number(kernel->name)},
        .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
        .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
        .dynamic_shared = kernel->dynamicSharedMemory, .static_shared = kernel->staticSharedMemory,
        .local_bytes = kernel->localMemoryPerThread, .registers = kernel->registersPerThread);
}

static TraceRecord from_migration(const CUpti_ActivityUnifiedMemoryCounter2 *migration)
{
    bool asked_for = migration->flags == CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER;
    return (TraceRecord){
        TRACE_WORK, .start_ns = migration->start, .end_ns = migration->end,
        .call = {asked_for ? EVENT_PREFETCH : EVENT_FAULTS, .bytes = migration->value}};
}

static TraceRecord translate(const CUpti_Activity *any)
{
    const CUpti_ActivityMemcpy5 *copy = (const void *)any;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)any;
    const CUpti_ActivityMemset4 *set = (const void *)any;
    switch (any->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return from_kernel((const void *)any);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: return from_migration((const void *)any);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return COPY(copy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return COPY(peer);
    case CUPTI_ACTIVITY_KIND_MEMSET: return WORK(set, .call = {EVENT_SET, .bytes = set->bytes});
    default: return (TraceRecord){0};
    }
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    pthread_mutex_lock(&activity.lock);
    *buffer = activity.spare_buffers.count
                  ? activity.spare_buffers.items[--activity.spare_buffers.count]
                  : arena_allocate(&activity.arena, BUFFER_BYTES, 1, sizeof(uint64_t));
    pthread_mutex_unlock(&activity.lock);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

void activity_count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    tracer.cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped)
        tracer_write((TraceRecord){TRACE_DROPPED, .number = MIN(dropped, UINT32_MAX)}, NULL, 0);
}

static void read_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    (void)size;
    activity_count_dropped(context, stream);
    pthread_mutex_lock(&activity.lock);
    CUpti_Activity *next = NULL;
    while (tracer.cupti.cuptiActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS) {
        TraceRecord record = translate(next);
        // Work that had not ended has no times.
        if (record.start_ns && record.end_ns >= record.start_ns)
            tracer_write(record, NULL, 0);
    }
    if (buffer)
        ARRAY_PUSH(&activity.arena, &activity.spare_buffers, buffer);
    pthread_mutex_unlock(&activity.lock);
}

CUptiResult activity_start(void)
{
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
        CUPTI_ACTIVITY_KIND_MEMSET};
    CUptiResult result = tracer.cupti.cuptiActivityRegisterCallbacks(lend_buffer, read_buffer);
    for (size_t i = 0; i < COUNT_OF(kinds) && result == CUPTI_SUCCESS; i++)
        result = tracer.cupti.cuptiActivityEnable(kinds[i]);
    return result;
}

// CUPTI can time kernels from outside if they run one at a time. To let them overlap it adds code
// to each block, which slows a kernel with short blocks by about a tenth. So that mode is turned on
// only when it is needed.
void activity_allow_overlap(void)
{
    static bool allowed;
    if (allowed)
        return;
    allowed = true;
    tracer.cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_KERNEL);
    tracer.cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

// Where the system cannot report migrations, their time stays in the kernel that faulted.
void activity_watch_managed_memory(void)
{
    CUpti_ActivityUnifiedMemoryCounterConfig uploads = {
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, .enable = 1};
    if (tracer.cupti.cuptiActivityConfigureUnifiedMemoryCounter(&uploads, 1) == CUPTI_SUCCESS)
        tracer.cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}
