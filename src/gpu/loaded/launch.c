// Decides which launches to capture, and captures them. The first launch of each kernel, host line
// and shape is captured. Some programs change the grid at every launch, so after a few captures of
// a kernel, grids within a factor of two share one; and after a few more, the rest are only timed.
#include "gpu/loaded/launch.h"

#include "gpu/loaded/collector.h"
#include "gpu/loaded/snapshot.h"
#include "toolchain/name_patterns.h"

#include <string.h>

enum { EXACT_CAPTURES = 8, MOST_CAPTURES = 24 };

typedef struct TracedKernel {
    uint32_t captures;
    Map numbers; // of captures, by ShapeKey
} TracedKernel;

typedef struct ShapeKey {
    uint32_t site, dynamic_shared;
    Dim3 block, grid;
    uint32_t grid_order; // log2 of the grid's size, in place of `grid` where like grids share
} ShapeKey;

// The kernel that empties L2 in one context, and the buffer that it reads for that.
typedef struct Evictor {
    CUfunction function;
    CUdeviceptr buffer;
    uint64_t size;
} Evictor;

static Map kernels, evictors;
static uint32_t capture_count, whole_count; // all captures, and those with nothing missing

static void copy_parameters(Arena *arena, const TracedLaunch *launch, const PtxFunction *kernel,
                            Capture *capture)
{
    uint8_t *bytes = capture->parameters.items =
        ARENA_ARRAY(arena, uint8_t, kernel->parameter_size);
    capture->parameters.count = kernel->parameter_size;
    for (size_t i = 0; launch->arguments && i < kernel->parameters.count; i++)
        memcpy(bytes + kernel->parameters.items[i]->offset, launch->arguments[i],
               kernel->parameters.items[i]->size);
    ARRAY_EACH (parameter, &kernel->parameters)
        ARRAY_PUSH(arena, &capture->parameter_offsets, (*parameter)->offset);
    const void *packed = NULL;
    size_t size = 0;
    for (void **entry = launch->extra; entry && entry[0] != CU_LAUNCH_PARAM_END; entry += 2) {
        if (entry[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed = entry[1];
        else if (entry[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = *(const size_t *)entry[1];
    }
    if (packed)
        memcpy(bytes, packed, MIN(size, kernel->parameter_size));
}

static bool fill_capture(Arena *arena, const TracedLaunch *launch, TracedKernel *kernel,
                         Capture *capture, Error *error)
{
    const RunSettings *settings = &tracer.settings;
    KernelCode code;
    if (!settings->capture_folder ||
        !patterns_match_kernel(settings->kernel_pattern, launch->symbol))
        return error_set(error, "it was not asked for");
    if (!code_find(launch->function, capture, &code, error))
        return false;
    if (++kernel->captures > MOST_CAPTURES)
        return error_set(error, "only its first %d launch shapes are captured", MOST_CAPTURES);
    if (!launch->may_wait)
        return error_set(error, "it was first launched while a graph was being recorded");
    copy_parameters(arena, launch, code.listing->kernel, capture);
    return snapshot_take(arena, &code, launch->stream, capture, error);
}

static uint32_t write_capture(const TracedLaunch *launch, TracedKernel *kernel)
{
    Arena scratch = {0};
    Capture capture = {launch->symbol, launch->grid, launch->block, launch->dynamic_shared,
                       launch->cooperative};
    Error error;
    if (!fill_capture(&scratch, launch, kernel, &capture, &error)) {
        capture.missing = error.message;
        snapshot_note_touch(0);
        capture.regions.count = capture.textures.count = 0;
    }
    json_t *json = json_from_record(capture_fields, &capture);
    Text text = {&scratch};
    json_print(&text, json, false);
    json_decref(json);
    tracer_write((TraceRecord){TRACE_CAPTURE}, text.bytes, text.size);
    arena_free(&scratch);
    // Save now: a fault destroys the times that CUPTI still holds, and a new kind of launch is the
    // likeliest cause of one.
    if (!capture.missing)
        collector_collect();
    if (!capture.missing && ++whole_count == tracer.settings.max_captures)
        collector_end_process();
    return capture_count++;
}

uint32_t launch_capture(const TracedLaunch *launch)
{
    Arena *arena = &tracer.arena;
    // A handle can be used again after its module is unloaded, so the name is part of the key.
    uint64_t identity =
        bits_hash(launch->symbol, strlen(launch->symbol), (uintptr_t)launch->function);
    void **slot = map_slot(arena, &kernels, &identity, sizeof identity);
    TracedKernel *kernel = *slot = *slot ? *slot : ARENA_NEW(arena, TracedKernel);

    ShapeKey exact = {launch->site, launch->dynamic_shared, launch->block, launch->grid};
    ShapeKey rough = {launch->site, launch->dynamic_shared, launch->block,
                      .grid_order = 64 - __builtin_clzll(dim3_volume(launch->grid) | 1)};
    uint32_t *number = map_find(&kernel->numbers, &exact, sizeof exact);
    if (!number && kernel->numbers.count >= 2 * (size_t)EXACT_CAPTURES)
        number = map_find(&kernel->numbers, &rough, sizeof rough);
    if (!number) {
        number = ARENA_NEW(arena, uint32_t);
        *number = write_capture(launch, kernel);
        *map_slot(arena, &kernel->numbers, &exact, sizeof exact) = number;
        *map_slot(arena, &kernel->numbers, &rough, sizeof rough) = number;
    }
    return *number;
}

static bool make_evictor(Evictor *evictor, Error *error)
{
    Bytes cubin;
    CUmodule module = NULL;
    CUdevice device = 0;
    int l2_bytes = 0;
    if (!file_read(&tracer.arena, tracer.settings.evict_cubin, FATBIN_LIMIT, &cubin, error) ||
        !DRIVER_CALL(error, cuCtxGetDevice, &device) ||
        !DRIVER_CALL(error, cuDeviceGetAttribute, &l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
                     device))
        return false;
    evictor->size = card_evict_size(l2_bytes);
    return DRIVER_CALL(error, cuMemAlloc, &evictor->buffer, evictor->size) &&
           DRIVER_CALL(error, cuModuleLoadData, &module, cubin.data) &&
           DRIVER_CALL(error, cuModuleGetFunction, &evictor->function, module, CARD_EVICT_KERNEL);
}

bool launch_empty_caches(const TracedLaunch *launch, Error *error)
{
    CUcontext context = NULL;
    driver.cuCtxGetCurrent(&context);
    void **slot = map_slot(&tracer.arena, &evictors, &context, sizeof context);
    Evictor *evictor = *slot = *slot ? *slot : ARENA_NEW(&tracer.arena, Evictor);
    return (evictor->function || make_evictor(evictor, error)) &&
           DRIVER_CALL(error, cuLaunchKernel, evictor->function,
                       evictor->size / CARD_EVICT_BLOCK_BYTES, 1, 1, CARD_EVICT_THREADS, 1, 1, 0,
                       launch->stream, (void *[]){&evictor->buffer}, NULL);
}

void launch_forget_contexts(void)
{
    evictors = (Map){0};
}
