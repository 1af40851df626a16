// A fault is reported as a GPU reports it: the launch itself succeeds, and every later call that
// needs the device gets the error.
#include "standin/cudart/launch.h"

#include "standin/cudart/keeper.h"
#include "standin/cudart/managed.h"
#include "standin/cudart/polling.h"
#include "standin/cudart/printed.h"

enum { MOST_NESTED_LAUNCHES = 32 };

static const cudaError_t fault_codes[] = {
    [EXEC_OUT_OF_BOUNDS] = cudaErrorIllegalAddress,
    [EXEC_MISALIGNED] = cudaErrorMisalignedAddress,
    [EXEC_STACK_OVERFLOW] = cudaErrorIllegalAddress,
    [EXEC_TRAP] = cudaErrorLaunchFailure,
    [EXEC_ASSERT] = cudaErrorAssert,
    [EXEC_DEADLOCK] = cudaErrorLaunchTimeout,
};

// What <<<>>> holds while the arguments are worked out, which may launch other kernels.
typedef struct Configuration {
    dim3 grid, block;
    size_t dynamic_shared;
    cudaStream_t stream;
    uint32_t site;
} Configuration;

static _Thread_local Configuration configurations[MOST_NESTED_LAUNCHES];
static _Thread_local unsigned configuration_count;
static _Thread_local const Configuration *popped;

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t dynamic_shared,
                                            cudaStream_t stream)
{
    HOLD("cudaLaunchKernel", NEED_SETTINGS);
    if (entered == cudaErrorNotPermitted)
        launch_note_refusal(runtime_site(), entered);
    TRY(entered);
    if (configuration_count == MOST_NESTED_LAUNCHES)
        runtime_unsupported("launches nested this deeply in each other's arguments");
    configurations[configuration_count++] =
        (Configuration){grid, block, dynamic_shared, stream, runtime_site()};
    return cudaSuccess;
}

EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *dynamic_shared,
                                              cudaStream_t *stream)
{
    REQUIRE(configuration_count, cudaErrorMissingConfiguration);
    popped = &configurations[--configuration_count];
    *grid = popped->grid;
    *block = popped->block;
    *dynamic_shared = popped->dynamic_shared;
    ANSWER(stream, popped->stream);
}

uint32_t launch_take_site(void)
{
    uint32_t site = popped ? popped->site : runtime_site();
    popped = NULL;
    return site;
}

// The others are hints, or allow an overlap that running in order makes needless.
void launch_read_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue *value,
                           LaunchOptions *options)
{
    enum { SHARED_MODE = 18 }; // which CUDA 13.0 does not name
    if ((int)id == SHARED_MODE)
        memcpy(&options->shared_mode, value, sizeof options->shared_mode);
    if (id == cudaLaunchAttributeCooperative)
        options->cooperative = value->cooperative;
    if (id == cudaLaunchAttributeClusterDimension &&
        value->clusterDim.x * value->clusterDim.y * value->clusterDim.z > 1)
        runtime_unsupported("clusters");
}

cudaError_t launch_note_refusal(uint32_t site, cudaError_t code)
{
    const char *where = runtime_site_text(site);
    if (code && code != cudaErrorCudartUnloading && code != runtime_gpu()->fault)
        runtime_remark("%s%sa launch did not run, and returned %s", where ? where : "",
                       where ? ": " : "", cudaGetErrorName(code));
    return code;
}

static cudaError_t refuse(const LaunchWork *launch, cudaError_t code, const char *reason)
{
    const Dim3 grid = launch->grid, block = launch->block;
    runtime_remark("a launch of %s with grid %ux%ux%u and block %ux%ux%u did not run, and returned "
                   "%s: %s",
                   launch->kernel->loaded->name, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                   cudaGetErrorName(code), reason);
    return runtime_fail(code);
}

// No work is lost, so this is no gap.
static cudaError_t refuse_empty(const LaunchWork *launch, cudaError_t code)
{
    const Dim3 grid = launch->grid;
    if (!*runtime.status->aside)
        snprintf(
            runtime.status->aside, sizeof runtime.status->aside,
            "a launch of %s with grid %ux%ux%u did not run, and returned %s: the grid is empty",
            launch->kernel->loaded->name, grid.x, grid.y, grid.z, cudaGetErrorName(code));
    return runtime_fail(code);
}

static cudaError_t check(const LaunchWork *launch)
{
    const Device *device = runtime.device;
    const Kernel *kernel = launch->kernel;
    const Dim3 grid = launch->grid, block = launch->block;
    uint32_t most = device->max_threads_per_block, bound = kernel->loaded->resources.max_threads;
    cudaError_t bad_shape =
        runtime_major >= 13 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
    if (!grid.x || !grid.y || !grid.z)
        return refuse_empty(launch, bad_shape);
    if (grid.x > LARGEST_GRID_X || grid.y > LARGEST_GRID_YZ || grid.z > LARGEST_GRID_YZ)
        return refuse(launch, bad_shape, "the grid is too large");
    uint64_t threads = dim3_volume(block);
    if (block.x > most || block.y > most || block.z > MOST_BLOCK_DEPTH || !threads ||
        threads > most)
        return refuse(launch, bad_shape, "the block is empty or too large");
    if (bound && threads > bound)
        return refuse(launch, cudaErrorInvalidValue, "the block exceeds its __launch_bounds__");
    if (launch->dynamic_shared > module_most_shared(kernel, launch->options.shared_mode))
        return refuse(launch, cudaErrorInvalidValue, "it asks for too much shared memory");
    uint64_t resident = module_resident_blocks(kernel, threads, launch->dynamic_shared);
    if (!resident)
        return refuse(launch, cudaErrorLaunchOutOfResources, "a block needs too many registers");
    if (launch->options.cooperative && dim3_volume(grid) > resident * device->sm_count)
        return refuse(launch, cudaErrorCooperativeLaunchTooLarge,
                      "its blocks do not all fit at once");
    return cudaSuccess;
}

cudaError_t launch_prepare(const LaunchRequest *request, int gpu, Work *work)
{
    static ARRAY(char) packed;
    LaunchWork *launch = &work->launch;
    work->type = cudaGraphNodeTypeKernel;
    *launch = (LaunchWork){.grid = {request->grid.x, request->grid.y, request->grid.z},
                           .block = {request->block.x, request->block.y, request->block.z},
                           .dynamic_shared = request->dynamic_shared,
                           .options = request->options};
    TRY(module_kernel(request->host_function, gpu, &launch->kernel));
    TRY(check(launch));

    const PtxFunction *function = launch->kernel->loaded->function;
    VALID(request->arguments || !function->parameters.count);
    ARRAY_RESERVE(&runtime.arena, &packed, function->parameter_size);
    memset(packed.items, 0, function->parameter_size);
    for (size_t i = 0; i < function->parameters.count; i++) {
        const PtxVariable *parameter = function->parameters.items[i];
        VALID(request->arguments[i]);
        memcpy(packed.items + parameter->offset, request->arguments[i], parameter->size);
    }
    launch->parameters = packed.items;
    return cudaSuccess;
}

static void copy_text(char *to, size_t room, const char *text)
{
    size_t size = text ? strnlen(text, room - 1) : 0;
    memcpy(to, text ? text : "", size);
    to[size] = 0;
}

static void name_in_status(const LaunchWork *launch, uint32_t site)
{
    ProcessStatus *status = runtime.status;
    copy_text(status->kernel, sizeof status->kernel, launch->kernel->loaded->name);
    copy_text(status->site, sizeof status->site, runtime_site_text(site));
    status->in_kernel = true;
}

static void announce(const LaunchWork *launch, uint32_t site)
{
    ProcessStatus *status = runtime.status;
    uint64_t most = runtime.settings.max_launches;
    if (most && status->launches == most) {
        status->stopped_early = true;
        keeper_end_process(EXIT_DONE);
    }
    name_in_status(launch, site);
    status->launches++;
}

static void record_faults(const BufferUses *uses, Call call)
{
    call.kind = EVENT_FAULTS;
    call.from = PLACE_PAGEABLE;
    call.to = PLACE_MANAGED;
    ARRAY_EACH (use, uses)
        for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
            call.bytes += managed_move(use->buffer, use->ranges[direction], true);
    if (call.bytes)
        runtime_record(&call);
}

static void record(const LaunchWork *launch, const SessionResult *result, const BufferUses *uses,
                   Call call, bool prints)
{
    if (uses)
        record_faults(uses, call);
    // In sixteenths, so that launches of nearly one size are the same call.
    uint64_t blocks = dim3_volume(launch->grid), room = MAX(result->resident_blocks, 1);
    call.share = (float)divide_up(16 * MIN(blocks, room), room) / 16;
    dataflow_launch(runtime.dataflow, &call,
                    &(DataLaunch){launch->grid, launch->block, prints, result->estimated_us});
    timeline_add(runtime.timeline, &call, result->estimated_us);
}

// The executor lets a kernel reach every buffer, but a GPU needs access to another's memory.
static bool check_reach(const LaunchWork *launch, const BufferUses *uses, uint32_t site,
                        Error *error)
{
    int gpu = launch->kernel->gpu;
    ARRAY_EACH (use, uses) {
        const Allocation *allocation = use->buffer->user;
        if (!allocation || allocation_is_reachable(allocation, gpu))
            continue;
        const char *where = runtime_site_text(site), *name = use->buffer->name;
        return error_set_program(
            error, "%s%sin %s: GPU %d has no peer access to a buffer of GPU %d%s%s",
            where ? where : "", where ? ": " : "", launch->kernel->loaded->name, gpu,
            allocation->gpu, name ? ", " : "", name ? name : "");
    }
    return true;
}

bool launch_polls(const LaunchWork *launch)
{
    SessionKernel *kernel = launch->kernel->loaded;
    Error error;
    if (!session_decode(sessions_first(launch->kernel->gpu)->session, kernel, &error))
        runtime_give_up(&error);
    return kernel->polls;
}

static bool execute(const LaunchWork *launch, SessionLaunch *request, Polling *polling,
                    SessionResult *result, Error *error)
{
    GpuSession *free = sessions_free(launch->kernel->gpu);
    SessionKernel *kernel = module_kernel_in(launch->kernel, free);
    if (!launch->kernel->loaded->polls)
        return session_launch(free->session, kernel, request, result, error);
    request->lock = &runtime.lock;
    request->exec.polling = polling_hook;
    request->exec.polling_context = polling;
    free->is_busy = true;
    runtime.unlocked_launches++;
    bool done = session_launch(free->session, kernel, request, result, error);
    runtime.unlocked_launches--;
    free->is_busy = false;
    return done;
}

static void fail(int gpu, ExecStatus status, const Polling *polling, Error *error)
{
    // The program may not be waiting in a call that could return an error.
    if (polling && polling->verdict) {
        size_t used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, "; %s", polling->verdict);
        runtime_give_up(error);
    }
    if (error->code == EXIT_CANNOT)
        runtime_give_up(error);
    if (!runtime.gpus[gpu].fault)
        runtime.gpus[gpu].fault =
            fault_codes[status] ? fault_codes[status] : cudaErrorLaunchFailure;
    runtime_report(error);
    printed_flush();
}

cudaError_t launch_run(const LaunchWork *launch, Call call, Polling *polling)
{
    call.kind = EVENT_LAUNCH;
    call.kernel = launch->kernel->log_number;
    announce(launch, call.site);
    managed_look_for_host_writes();

    const HostSite *site = &runtime.log.sites.items[call.site];
    SessionLaunch request = {
        .exec = {.grid = launch->grid,
                 .block = launch->block,
                 .dynamic_shared = (uint32_t)launch->dynamic_shared,
                 .parameters = launch->parameters,
                 .cooperative = launch->options.cooperative,
                 .stop = &runtime.stop,
                 .output = printed_stream(),
                 .observers[1] = dataflow_watch(runtime.dataflow, &call, launch->grid)},
        .launched_at = {site->file, site->line},
    };
    SessionResult result = {0};
    Error error;
    uint64_t printed = printed_bytes();
    bool done = execute(launch, &request, polling, &result, &error);
    const BufferUses *uses = dataflow_watched(runtime.dataflow);
    record(launch, &result, uses, call, !done || printed_bytes() != printed);
    if (result.exec.status == EXEC_STOPPED) {
        name_in_status(launch, call.site);
        return runtime_fail(cudaErrorCudartUnloading);
    }
    runtime.status->in_kernel = runtime.unlocked_launches;
    if (!done)
        fail((int)call.device, result.exec.status, polling, &error);
    else if (uses && !check_reach(launch, uses, call.site, &error))
        fail((int)call.device, EXEC_OUT_OF_BOUNDS, NULL, &error);
    allocation_free_retired();
    keeper_checkpoint(false);
    return cudaSuccess;
}
