// Runs a sample of each captured launch on the CPU, and scales up its counts. A capture's memory is
// placed at the addresses that it had on the GPU (stage.h), so that every pointer in it still
// holds. How many blocks run depends on the measured time, which bounds the work in them.
#include "gpu/sample.h"

#include "analysis/blocks.h"
#include "gpu/stage.h"
#include "process/interrupt.h"
#include "process/process.h"
#include "process/watchdog.h"
#include "toolchain/name_patterns.h"
#include "toolchain/names.h"

#include <assert.h>
#include <pthread.h>
#include <unistd.h>

enum {
    FEWEST_BLOCKS = 8,
    MOST_WARPS = 1 << 14,
    LONGEST_SAMPLE_SECONDS = 30,
    QUICK_SAMPLE_SECONDS = 2,
};

// Warp instructions that a sample may hold at worst, for the kernel that takes all the GPU's time.
static const double instruction_budget = 6e7;

typedef struct BlockSampler {
    Arena arena;
    SessionSettings settings;
    Session *session;
    int seconds;           // for one sample
    bool heeds_interrupts; // not if one ended the program: the user still wants its report
    Map modules;           // by the Piece of their first PTX
    Map failures;          // why a kernel could not be run, by symbol
} BlockSampler;

// Shared with a thread that stops a sample when it takes too long, or is interrupted.
typedef struct SampleTimer {
    const BlockSampler *sampler;
    atomic_bool stop, done;
} SampleTimer;

// The share of a launch's blocks that surely fits in that part of the budget, if the launch took
// `us`.
static double share_for(const Device *device, double us, double part)
{
    double most_instructions =
        us * device->clock_mhz * device->sm_count * device->schedulers_per_sm;
    return part * instruction_budget / most_instructions;
}

static size_t blocks_wanted(const Capture *capture, double share)
{
    double most = (double)MOST_WARPS / (double)divide_up(dim3_volume(capture->block), WARP_SIZE);
    return (size_t)MAX(MIN(share * (double)dim3_volume(capture->grid), most), FEWEST_BLOCKS);
}

static bool is_interrupted(const BlockSampler *sampler)
{
    return (sampler->heeds_interrupts && interrupt_has_come()) || watchdog_is_overdue();
}

static void *keep_watch(void *context)
{
    SampleTimer *timer = context;
    double deadline = process_clock() + timer->sampler->seconds;
    while (!timer->done && !timer->stop) {
        usleep(1000);
        timer->stop = is_interrupted(timer->sampler) || process_clock() > deadline;
    }
    return NULL;
}

static bool launch_watched(BlockSampler *sampler, SessionKernel *kernel, SessionLaunch launch,
                           Error *error)
{
    SampleTimer timer = {sampler, false, false};
    pthread_t thread;
    bool watched = !pthread_create(&thread, NULL, keep_watch, &timer);
    launch.exec.stop = &timer.stop;
    SessionResult result = {0};
    bool ran = session_launch(sampler->session, kernel, &launch, &result, error);
    timer.done = true;
    if (watched)
        pthread_join(thread, NULL);
    if (!ran && result.exec.status == EXEC_STOPPED && !is_interrupted(sampler))
        return error_set(error, "a few of its blocks took over %d s on the CPU", sampler->seconds);
    return ran || error_wrap(error, "it could not be run on the CPU");
}

static SessionModule *load_module(BlockSampler *sampler, const Capture *capture, Error *error)
{
    Piece name = capture->units.count ? capture->units.items[0].ptx : 0;
    void **slot = map_slot(&sampler->arena, &sampler->modules, &name, sizeof name);
    DeviceCodes codes = {0};
    if (!*slot && capture_load_code(&sampler->arena, capture, &codes, error))
        *slot = session_load(sampler->session, codes.items, codes.count, error);
    return *slot;
}

// `share` is of the grid's blocks; the launch has what is known from the trace.
static bool run_capture(BlockSampler *sampler, const Capture *capture, SessionLaunch launch,
                        double share, Error *error)
{
    SessionModule *module = load_module(sampler, capture, error);
    SessionKernel *kernel = module ? session_kernel(module, capture->symbol, error) : NULL;
    if (!kernel)
        return false;
    PtxModule *ptx = session_module_ptx(module);
    const PtxListing *listing = ptx_listing(ptx, ptx_function(ptx, NULL, capture->symbol), error);
    StagedCapture stage = {capture, sampler->settings.memory};
    bool ran = listing && stage_set(&stage, module, error);
    if (ran) {
        // In a real run, the buffers that a kernel uses have mostly just been written, and are in
        // L2. The regions past the capture's own are its textures.
        Observers *observers = session_observers(sampler->session);
        for (size_t i = 0; i < stage.regions.count; i++)
            announce_filled(observers, stage.regions.items[i].buffer, i < capture->regions.count);
        launch.exec = (ExecLaunch){capture->grid, capture->block, capture->dynamic_shared,
                                   stage.parameters, .cooperative = capture->cooperative};
        blocks_sample(&stage.arena, listing, blocks_wanted(capture, share), &launch.exec);
        ran = launch_watched(sampler, kernel, launch, error);
        ARRAY_EACH (staged, &stage.regions)
            announce_release(observers, staged->buffer);
    }
    stage_clear(&stage);
    return ran;
}

static void open_sampler(BlockSampler *sampler, SessionSettings settings)
{
    *sampler = (BlockSampler){.settings = settings,
                              .seconds = LONGEST_SAMPLE_SECONDS,
                              .heeds_interrupts = !interrupt_has_come()};
    sampler->settings.memory = memory_create();
    sampler->session = session_create(&sampler->settings);
}

static void close_sampler(BlockSampler *sampler)
{
    session_destroy(sampler->session);
    memory_destroy(sampler->settings.memory);
    arena_free(&sampler->arena);
}

bool sample_workload(const Capture *capture, double us, SessionSettings settings,
                     Workload *workload, Error *error)
{
    BlockSampler sampler;
    open_sampler(&sampler, settings);
    sampler.seconds = QUICK_SAMPLE_SECONDS;
    bool ran = run_capture(&sampler, capture, (SessionLaunch){0},
                           share_for(settings.device, us, 0.1), error);
    if (ran) {
        Profile profile = {0};
        session_profile(sampler.session, &sampler.arena, false, &profile);
        *workload = profile.kernels.items[0].groups.items[0].workload;
    }
    close_sampler(&sampler);
    return ran;
}

// The capture to sample for a shape: its own, or else one of the same kernel with the same block.
static const Capture *capture_for(const Trace *trace, const TraceShape *shape)
{
    if (trace_is_captured(shape))
        return shape->capture;
    ARRAY_EACH (other, &trace->shapes)
        if (other->symbol == shape->symbol && trace_is_captured(other) &&
            !memcmp(&other->block, &shape->block, sizeof shape->block))
            return other->capture;
    return NULL;
}

static ProfileLine line_of(const TraceShape *shape)
{
    HostSite site = site_as_written(shape->site);
    return (ProfileLine){site.file, site.line};
}

static void sample_shape(BlockSampler *sampler, const TraceShape *shape, const Capture *capture,
                         double total_us)
{
    double share = share_for(sampler->settings.device, shape->us / (double)shape->launches,
                             MAX(shape->us / total_us, 0.25));
    SessionLaunch launch = {.launched_at = line_of(shape),
                            .repeats = shape->launches,
                            .total_blocks = shape->blocks,
                            .measured_us = shape->us};
    Error error;
    if (is_interrupted(sampler))
        error_record(&error, EXIT_PROGRAM, "warplint was interrupted");
    else if (run_capture(sampler, capture, launch, share, &error))
        return;
    map_put(&sampler->arena, &sampler->failures, shape->symbol,
            arena_string(&sampler->arena, error.message));
}

static ProfileKernel *find_kernel(Arena *arena, Profile *profile, const TraceShape *shape)
{
    ARRAY_EACH (kernel, &profile->kernels)
        if (text_equal(kernel->symbol, shape->symbol))
            return kernel;
    return ARRAY_PUSH(
        arena, &profile->kernels,
        (ProfileKernel){shape->symbol, name_readable(arena, shape->symbol), PROFILE_NONE,
                        .resources = shape->resources,
                        .has_machine_code = !shape->capture || !shape->capture->needs_compiling});
}

static void add_time_alone(Arena *arena, ProfileKernel *kernel, const TraceShape *shape,
                           const char *why)
{
    bool has_counters = kernel->groups.count && kernel->groups.items[0].sites.count;
    kernel->caveat = arena_format(arena, "%s no counters, since %s",
                                  has_counters ? "some launches have" : "it has", why);
    Workload workload = {.launches = (double)shape->launches,
                         .blocks = shape->blocks,
                         .block = shape->block,
                         .dynamic_shared_bytes = shape->dynamic_shared,
                         .resources = shape->resources};
    ARRAY_PUSH(arena, &kernel->groups,
               (ProfileGroup){shape->grid, line_of(shape), workload, .measured_us = shape->us});
}

void sample_trace(Arena *arena, Trace *trace, SessionSettings settings, Profile *profile)
{
    assert(!profile->kernels.count && !profile->logs.count);
    BlockSampler sampler;
    open_sampler(&sampler, settings);
    ARRAY(const TraceShape *) shapes = {0};
    double total_us = 0;
    uint64_t left_out = 0;
    ARRAY_EACH (shape, &trace->shapes) {
        total_us += shape->us;
        if (patterns_match_kernel(settings.kernel_pattern, shape->symbol))
            ARRAY_PUSH(&sampler.arena, &shapes, shape);
        else
            left_out += shape->launches;
    }
    ARRAY_EACH (shape, &shapes) {
        const Capture *capture = capture_for(trace, *shape);
        if (capture && !map_get(&sampler.failures, (*shape)->symbol))
            sample_shape(&sampler, *shape, capture, total_us);
    }
    session_profile(sampler.session, arena, !is_interrupted(&sampler), profile);
    profile->other_launches = left_out;
    ARRAY_PUSH(arena, &profile->logs, trace->log);

    // What a failed sample counted is of part of a block, and would mislead.
    ARRAY_EACH (kernel, &profile->kernels)
        if (map_get(&sampler.failures, kernel->symbol))
            kernel->groups.count = 0;
    ARRAY_EACH (each, &shapes) {
        const TraceShape *shape = *each;
        const char *why = map_get(&sampler.failures, shape->symbol);
        if (!why && !capture_for(trace, shape))
            why = trace_why_uncaptured(shape);
        bool lacks_ptx = shape->capture && !shape->capture->units.count;
        trace->uncounted += why && !lacks_ptx ? shape->launches : 0;
        if (why)
            add_time_alone(arena, find_kernel(arena, profile, shape), shape, why);
    }
    close_sampler(&sampler);
}
