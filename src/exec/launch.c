// One launch from start to end: share out the blocks, then turn the tallies into counts.
#include "exec/machine.h"

#include "support/bits.h"

#include <string.h>

enum { LARGEST_SHARED = 1 << 20 };

static int compare_printed(const void *left, const void *right)
{
    const Printed *a = left, *b = right;
    size_t key = 0;
    while (key + 1 < COUNT_OF(a->order) && a->order[key] == b->order[key])
        key++;
    return (a->order[key] > b->order[key]) - (a->order[key] < b->order[key]);
}

void run_flush_printed(Run *run)
{
    ARRAY_SORT(&run->printed, compare_printed);
    ARRAY_EACH (printed, &run->printed)
        fwrite(printed->text, 1, printed->size, run->launch->output);
    arena_free(&run->arena);
    memset(&run->printed, 0, sizeof run->printed);
}

static void spread_block(ExecCount *counts, const Tally *tally, const ExecCount *total,
                         bool last_is_guarded)
{
    for (uint32_t i = tally->first; i < tally->end; i++)
        counts[i] = (ExecCount){total->warps, total->lanes, total->warps, total->lanes};
    ExecCount *last = &counts[tally->end - 1];
    last->divergent = total->divergent;
    last->idle = total->idle;
    if (tally->kind == TALLY_SKIPPING_BLOCK) {
        last->enabled_warps -= total->enabled_warps - total->divergent;
        last->enabled_lanes -= total->enabled_lanes;
    } else if (last_is_guarded) {
        last->enabled_warps = total->enabled_warps;
        last->enabled_lanes = total->enabled_lanes;
    }
}

// A block's tally comes before those of the guards in it.
static void spread_tallies(ExecKernel *kernel)
{
    for (size_t i = 0; i < kernel->tallies.count; i++) {
        const Tally *tally = &kernel->tallies.items[i];
        const ExecCount *total = &kernel->totals[i];
        if (tally->kind == TALLY_GUARD) {
            kernel->counts[tally->first].enabled_warps = total->enabled_warps;
            kernel->counts[tally->first].enabled_lanes = total->enabled_lanes;
        } else if (tally->kind == TALLY_BLOCK || tally->kind == TALLY_SKIPPING_BLOCK) {
            spread_block(kernel->counts, tally, total,
                         kernel->listing->instructions.items[tally->end - 1]->guard);
        }
    }
    for (size_t i = 0; i < kernel->tallies.count; i++)
        if (kernel->tallies.items[i].kind == TALLY_ROUND_TRIP)
            exec_count_add(&kernel->counts[kernel->tallies.items[i].first], &kernel->totals[i]);
}

static bool check_shape(const ExecKernel *kernel, const ExecLaunch *launch, Error *error)
{
    Dim3 block = launch->block;
    if (!dim3_volume(launch->grid) || !dim3_volume(block) ||
        MAX(MAX(block.x, block.y), block.z) > EXEC_MOST_THREADS ||
        dim3_volume(block) > EXEC_MOST_THREADS)
        return error_set(error, "a launch needs a block or more, of 1 to %d threads",
                         EXEC_MOST_THREADS);
    if ((uint64_t)kernel->dynamic_shared_at + launch->dynamic_shared > LARGEST_SHARED)
        return error_set(error, "a block may have at most 1 MiB of shared memory");
    if (kernel->listing->kernel->uses_clusters)
        return error_set(error, "thread block clusters are not supported");
    return true;
}

static Run plan(ExecKernel *kernel, const ExecLaunch *launch)
{
    Run run = {kernel, launch, .failed_block = UINT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER};
    run.warps = (uint32_t)divide_up(dim3_volume(launch->block), WARP_SIZE);
    run.teams = kernel->keeps_warps_apart ? run.warps : (uint32_t)divide_up(run.warps, TEAM_SIZE);
    run.team_size = (uint32_t)divide_up(run.warps, run.teams);
    run.shared_size = launch->dynamic_shared ? kernel->dynamic_shared_at + launch->dynamic_shared
                                             : RESERVED_SHARED + kernel->static_shared;
    run.block_count = launch->blocks ? launch->block_count : dim3_volume(launch->grid);
    run.jobs = (unsigned)MAX(MIN(MIN(launch->jobs, EXEC_MOST_JOBS), run.block_count), 1);
    run.first_pause = launch->warp_work_limit ? MIN(launch->warp_work_limit, WORK_BETWEEN_PAUSES)
                                              : WORK_BETWEEN_PAUSES;
    return run;
}

// Its buffer stays, since observers may still hold it.
static uint64_t clear_grid_workspace(Worker *worker, Memory *memory)
{
    char *bytes = memset(worker->grid_workspace, 0, sizeof worker->grid_workspace);
    Buffer *placed = memory_place(memory, (uintptr_t)bytes, bytes, sizeof worker->grid_workspace,
                                  BUFFER_VARIABLE);
    if (placed)
        placed->name = "the grid's barrier";
    return (uintptr_t)bytes;
}

bool exec_launch(ExecKernel *kernel, const ExecLaunch *launch, ExecResult *result, Error *error)
{
    static atomic_uint_fast64_t launches, running;
    *result = (ExecResult){EXEC_UNSUPPORTED, .counts = kernel->counts};
    if (!check_shape(kernel, launch, error))
        return false;
    ExecObserver both[16]; // GOING AWAY with the numbered slots
    ExecLaunch joined = *launch;
    memcpy(both, launch->observers, sizeof launch->observers);
    for (size_t i = 0; i < launch->observer_count; i++)
        both[EXEC_MOST_OBSERVERS + i] = launch->observer_list[i];
    joined.observer_list = both;
    joined.observer_count += EXEC_MOST_OBSERVERS;
    launch = &joined;
    Worker *worker = pool_acquire();
    Run run = plan(kernel, launch);
    if (worker->is_spare || kernel->polls_remotely)
        run.jobs = 1;
    run.has_rivals = ++running > 1 || (launch->polling && kernel->polls_remotely);
    run.serial = ++launches;
    run.result = result;
    run.error = error;
    result->status = EXEC_DONE;
    if (launch->cooperative)
        run.grid_workspace = clear_grid_workspace(worker, kernel->memory);
    memset(kernel->totals, 0, kernel->tallies.count * sizeof *kernel->totals);

    worker_run(worker, &run);
    if (run.has_helpers)
        pool_wait_for_helpers();

    result->work = run.work;
    kernel->work_per_block = run.work / MAX(result->blocks_done, 1);
    spread_tallies(kernel);
    result->counts = kernel->counts;
    run_flush_printed(&run);
    running--;
    pool_release(worker);
    return result->status == EXEC_DONE;
}
