// Estimates a variant from a sample of its blocks, run on the CPU. There is one sample for each way
// that a warp can lie in a block, which is what decides its accesses. All else is an edit of that
// workload: the block size, the grid, the registers. The model sees no difference in the other
// knobs, so it never prunes them.
#include "tune/forecast.h"

#include "device/occupancy.h"
#include "gpu/sample.h"
#include "process/process.h"
#include "process/watchdog.h"
#include "rules/cost_edits.h"

static const double slow_sample_seconds = 0.25;

typedef struct Sampled {
    bool known;
    Workload workload;
} Sampled;

static const Sampled *sample(Forecaster *forecaster, const BuiltVariant *built)
{
    Dim3 block = built->launch.block;
    bool has_rows = built->changes.block.x && (block.y > 1 || built->capture->block.y > 1);
    uint32_t row = MIN(block.x, WARP_SIZE), original_row = MIN(built->capture->block.x, WARP_SIZE);
    uintptr_t key[] = {(uintptr_t)built->capture, has_rows ? row : original_row};
    void **slot = map_slot(forecaster->arena, &forecaster->workloads, key, sizeof key);
    if (*slot)
        return *slot;
    Sampled *sampled = *slot = ARENA_NEW(forecaster->arena, Sampled);
    Capture capture = *built->capture;
    if (key[1] != original_row) {
        LaunchShape shape =
            space_shape(forecaster->settings.device, &capture, &(Changes){.block = block});
        capture.grid = shape.grid;
        capture.block = shape.block;
        capture.dynamic_shared = shape.dynamic_shared;
    }
    Error unused;
    watchdog_begin_step();
    double start = process_clock();
    sampled->known =
        !forecaster->is_slow && sample_workload(&capture, forecaster->original_us,
                                                forecaster->settings, &sampled->workload, &unused);
    forecaster->is_slow |= process_clock() - start > slow_sample_seconds;
    return sampled;
}

Forecast forecast(Forecaster *forecaster, const BuiltVariant *built)
{
    const Sampled *sampled = sample(forecaster, built);
    if (!sampled->known)
        return (Forecast){0};
    Workload workload = sampled->workload;
    workload_reshape(&workload, built->launch.block);
    workload.blocks = (double)dim3_volume(built->launch.grid);
    workload.dynamic_shared_bytes = built->launch.dynamic_shared;
    // How often a new spill would run is unknown, so it costs nothing here, and is tried.
    if (built->resources.spill_loads < workload.resources.spill_loads)
        cost_drop_spills(&workload.cost);
    workload.resources = built->resources;
    const Counters *counters = &workload.cost.counters;
    return (Forecast){estimate(forecaster->settings.device, &workload).us,
                      counters->dram_read_bytes + counters->dram_write_bytes};
}

bool forecast_check(const Device *device, const BuiltVariant *built, Error *error)
{
    const ReplayLaunch *launch = &built->launch;
    const KernelResources *resources = &built->resources;
    uint32_t threads = dim3_volume(launch->block);
    OccupancyRequest request = {threads, resources->registers,
                                resources->shared_bytes + launch->dynamic_shared};
    if (resources->max_threads && threads > resources->max_threads)
        return error_set(error, "its launch bounds allow only %u threads", resources->max_threads);
    if (launch->grid.x > LARGEST_GRID_X || MAX(launch->grid.y, launch->grid.z) > LARGEST_GRID_YZ)
        return error_set(error, "its grid would be too large");
    Occupancy occupancy = occupancy_of(device, request);
    return occupancy.blocks || error_set(error, "a block needs too much: %s",
                                         occupancy_limiter_name(occupancy.limiter));
}
