// Runs a launch (exec_launch): checks its shape, has workers run its blocks, and then turns the
// tallies, which count basic blocks, into a count for each instruction.
#include "exec/compiled/heat.h"
#include "exec/events.h"
#include "exec/order.h"
#include "exec/pool.h"
#include "exec/printed.h"
#include "exec/worker.h"

#include <assert.h>
#include <string.h>

enum { LARGEST_SHARED = 1 << 20 };

static atomic_uint_fast64_t launches;

static void spread_block(ExecCount *counts, const TallyScope *tally, const ExecCount *total,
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
        const TallyScope *tally = &kernel->tallies.items[i];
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

static ExecRun plan(ExecKernel *kernel, const ExecLaunch *launch)
{
    ExecRun run = {kernel, launch, .failed_block = UINT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER};
    run.warps = (uint32_t)divide_up(dim3_volume(launch->block), WARP_SIZE);
    run.teams = kernel->keeps_warps_apart ? run.warps : (uint32_t)divide_up(run.warps, TEAM_SIZE);
    run.team_size = (uint32_t)divide_up(run.warps, run.teams);
    run.shared_size = launch->dynamic_shared ? kernel->dynamic_shared_at + launch->dynamic_shared
                                             : RESERVED_SHARED + kernel->static_shared;
    run.block_count = launch->blocks ? launch->block_count : dim3_volume(launch->grid);
    run.jobs = (unsigned)MAX(MIN(MIN(launch->jobs, EXEC_MOST_JOBS), run.block_count), 1);
    run.first_pause = launch->warp_work_limit ? MIN(launch->warp_work_limit, WORK_BETWEEN_PAUSES)
                                              : WORK_BETWEEN_PAUSES;
    for (size_t i = 0; i < launch->observer_count; i++) {
        const ExecObserver *observer = &launch->observer_list[i];
        assert(!observer->memo_owner || !run.memo_owner);
        run.memo_owner = observer->memo_owner ? observer->memo_owner : run.memo_owner;
        if (observer->early_count && !launch->blocks) {
            assert(!run.early_count && observer->early_count <= EXEC_MOST_EARLY_BLOCKS);
            run.early_blocks = observer->early_blocks;
            run.early_count = observer->early_count;
        }
        run.jobs = observer->wants_one_worker ? 1 : run.jobs;
        run.wanted |= events_wanted(observer);
        run.observers_room += events_own_room(observer);
    }
    for (size_t i = 0; launch->blocks && i < launch->block_count; i++)
        assert(launch->blocks[i] < dim3_volume(launch->grid) &&
               (i == 0 || launch->blocks[i - 1] < launch->blocks[i]));
    return run;
}

// Zeroes the memory that a grid-wide barrier counts in, and returns its address. Its buffer is
// never released, since observers may still hold it.
static uint64_t clear_grid_workspace(Worker *worker, Memory *memory)
{
    char *bytes = memset(worker->grid_workspace, 0, sizeof worker->grid_workspace);
    Buffer *placed = memory_place(memory, (uintptr_t)bytes, bytes, sizeof worker->grid_workspace,
                                  BUFFER_VARIABLE);
    if (placed)
        placed->name = "the grid's barrier";
    return (uintptr_t)bytes;
}

static void run_blocks(Worker *worker, ExecRun *run)
{
    Shift shift;
    worker_begin(&shift, worker, run);
    while (worker_run(&shift)) {
        if (order_matters(run)) {
            run->jobs = 1;
            continue;
        }
        pool_call_helpers(run);
        worker_work_ahead(&shift);
    }
    worker_end(&shift);
    if (run->has_helpers)
        pool_wait_for_helpers();
    worker_hand_in(&shift);
}

bool exec_launch(ExecKernel *kernel, const ExecLaunch *launch, ExecResult *result, Error *error)
{
    static atomic_uint_fast64_t running;
    *result = (ExecResult){EXEC_UNSUPPORTED, .counts = kernel->counts};
    if (!check_shape(kernel, launch, error))
        return false;
    Worker *worker = pool_acquire();
    ExecRun run = plan(kernel, launch);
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

    run_blocks(worker, &run);

    result->work = run.work;
    kernel->work_per_block = run.work / MAX(result->blocks_done, 1);
    heat_end_launch(&run);
    spread_tallies(kernel);
    result->counts = kernel->counts;
    printed_write_out(&run);
    running--;
    pool_release(worker);
    return result->status == EXEC_DONE;
}

void exec_skip_launch(void)
{
    launches++;
}
