// What surrounds the executor's run of a launch: the status file before it, and after it the log,
// the pages of managed memory, and any fault.
#include "standin/core/launch_run.h"

#include "process/process.h"
#include "standin/core/gpu.h"
#include "standin/core/keeper.h"
#include "standin/core/module.h"
#include "standin/core/printed.h"
#include "standin/core/record.h"
#include "standin/core/site.h"
#include "standin/core/skimming.h"
#include "standin/core/state.h"

#include <assert.h>
#include <math.h>

static void copy_text(char *to, size_t room, const char *text)
{
    size_t size = text ? strnlen(text, room - 1) : 0;
    memcpy(to, text ? text : "", size);
    to[size] = 0;
}

static void name_in_status(const LaunchWork *launch, uint32_t site)
{
    ProcessStatus *status = core.status;
    copy_text(status->kernel, sizeof status->kernel, launch->kernel->loaded->name);
    copy_text(status->site, sizeof status->site, site_text(site));
    status->in_kernel = true;
}

static void count_in_status(const LaunchWork *launch, uint32_t site)
{
    ProcessStatus *status = core.status;
    uint64_t most = core.settings.max_launches;
    if (most && status->launches == most) {
        status->stopped_early = true;
        keeper_end_process(EXIT_DONE);
    }
    name_in_status(launch, site);
    status->progress.began = process_clock();
    status->progress.blocks = dim3_volume(launch->grid);
    status->progress.blocks_done = 0;
    status->launches++;
}

static void record_page_faults(const BufferUses *uses, Call call)
{
    call.kind = EVENT_FAULTS;
    call.from = PLACE_PAGEABLE;
    call.to = PLACE_MANAGED;
    ARRAY_EACH (use, uses) {
        Residence *residence = allocation_residence(use->buffer);
        for (Direction direction = 0; residence && direction < DIRECTION_COUNT; direction++)
            call.bytes += managed_move(residence, use->ranges[direction], true);
    }
    if (call.bytes)
        record_call(&call);
}

// Rounded up coarsely, so that launches of nearly one size are the same call.
static float rounded_share(double share)
{
    return (float)(share > 1 / 16.0 ? ceil(16 * fmin(share, 1)) / 16
                                    : fmax(exp2(ceil(log2(share))), 1 / 128.0));
}

// A launch takes room for its blocks, and a part of the unit that it keeps busiest. That part
// varies with the caches, so like launches all get the first one's.
static float share_of_gpu(const LaunchWork *launch, const SessionResult *result, const Call *call)
{
    static Map shares;
    float room =
        rounded_share((double)dim3_volume(launch->grid) / (double)MAX(result->resident_blocks, 1));
    if (room == 1)
        return room;
    uint32_t key[] = {call->site, call->kernel, (uint32_t)(128 * room)};
    void **slot = map_slot(&core.arena, &shares, key, sizeof key);
    if (!*slot) {
        *slot = ARENA_NEW(&core.arena, float);
        *(float *)*slot = rounded_share(fmax(room, result->busy_share));
    }
    return *(float *)*slot;
}

static void record(const LaunchWork *launch, const SessionResult *result, Call call, bool prints)
{
    if (result->uses)
        record_page_faults(result->uses, call);
    call.share = share_of_gpu(launch, result, &call);
    record_launch(&(HostLaunch){&call, launch->grid, launch->block, prints, result->estimated_us,
                                launch->kernel->loaded->function, launch->parameters});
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
        const char *name = use->buffer->name;
        return error_set_program(error,
                                 "%sin %s: GPU %d has no peer access to a buffer of GPU %d%s%s",
                                 site_prefix(site), launch->kernel->loaded->name, gpu,
                                 allocation->gpu, name ? ", " : "", name ? name : "");
    }
    return true;
}

bool launch_polls(const LaunchWork *launch)
{
    SessionKernel *kernel = launch->kernel->loaded;
    Error error;
    if (!session_decode(sessions_first(launch->kernel->gpu)->session, kernel, &error))
        standin_give_up(&error);
    return kernel->polls;
}

static bool execute(const LaunchWork *launch, SessionLaunch *request, Polling *polling,
                    SessionResult *result, Error *error)
{
    GpuSession *idle = sessions_idle(launch->kernel->gpu);
    SessionKernel *kernel = module_kernel_in(launch->kernel, idle);
    if (!launch->kernel->loaded->polls)
        return session_launch(idle->session, kernel, request, result, error);
    assert(polling);
    request->lock = &core.lock;
    request->exec.polling = polling_hook;
    request->exec.polling_context = polling;
    idle->is_busy = true;
    core.unlocked_launches++;
    bool done = session_launch(idle->session, kernel, request, result, error);
    core.unlocked_launches--;
    idle->is_busy = false;
    return done;
}

static Status fault_of(ExecStatus status)
{
    switch (status) {
    case EXEC_OUT_OF_BOUNDS:
    case EXEC_STACK_OVERFLOW: return STATUS_ILLEGAL_ADDRESS;
    case EXEC_MISALIGNED: return STATUS_MISALIGNED_ADDRESS;
    case EXEC_ASSERT: return STATUS_ASSERT_FAILED;
    case EXEC_DEADLOCK: return STATUS_KERNEL_HUNG;
    default: return STATUS_KERNEL_FAILED;
    }
}

static void fail(GpuState *gpu, Status fault, const Polling *polling, Error *error)
{
    // A wait that was given up on ends the process: the program may not be in a call that could
    // return an error.
    if (polling && polling->verdict) {
        size_t used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, "; %s", polling->verdict);
        standin_give_up(error);
    }
    if (error->code == EXIT_CANNOT)
        standin_give_up(error);
    if (!gpu->fault)
        gpu->fault = fault;
    state_report(error);
    printed_flush();
}

Status launch_run(const LaunchWork *launch, Call call, Polling *polling)
{
    call.kind = EVENT_LAUNCH;
    call.kernel = launch->kernel->log_number;
    count_in_status(launch, call.site);
    managed_look_for_host_writes();

    HostSite site = site_as_written(core.log.sites.items[call.site]);
    SessionLaunch request = {
        .exec = {.grid = launch->grid,
                 .block = launch->block,
                 .dynamic_shared = (uint32_t)launch->dynamic_shared,
                 .parameters = launch->parameters,
                 .cooperative = launch->options.cooperative,
                 .stop = &core.stop,
                 .output = printed_stream(),
                 .progress = &core.status->progress.blocks_done},
        .launched_at = {site.file, site.line},
        .call = &call,
    };
    SessionResult result = {0};
    Error error;
    uint64_t printed = printed_bytes();
    bool done = execute(launch, &request, polling, &result, &error);
    record(launch, &result, call, !done || printed_bytes() != printed);
    if (result.exec.status == EXEC_STOPPED) {
        name_in_status(launch, call.site);
        return STATUS_SHUTTING_DOWN;
    }
    core.status->progress.seconds += process_clock() - core.status->progress.began;
    core.status->in_kernel = core.unlocked_launches;
    if (!done)
        fail(standin_gpu((int)call.device), fault_of(result.exec.status), polling, &error);
    else if (result.uses && !check_reach(launch, result.uses, call.site, &error))
        fail(standin_gpu((int)call.device), STATUS_ILLEGAL_ADDRESS, NULL, &error);
    allocation_release_retired();
    skimming_after_launch();
    keeper_after_launch();
    return STATUS_OK;
}
