// Records why a launch failed, and words the message for a fault, a deadlock or a stop.
#include "exec/failure.h"

#include <stdarg.h>

const Op *failure_in_lane(Warp *warp, const Op *op, unsigned lane, ExecStatus status,
                          const char *format, ...)
{
    ExecRun *run = warp->worker->run;
    char cause[sizeof run->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    Dim3 block = warp->team->block->position;
    Dim3 thread = dim3_position(run->launch->block, warp_index(warp) * WARP_SIZE + lane);
    warp->worker->failed = true;
    pthread_mutex_lock(&run->lock);
    if (warp->team->identity.block < run->failed_block) {
        run->failed_block = warp->team->identity.block;
        *run->result = (ExecResult){status, op->listed, block, thread, run->result->blocks_done};
        if (status == EXEC_UNSUPPORTED)
            error_set(run->error, "%s", cause);
        else
            error_set_program(run->error, "%s, in thread (%u, %u, %u) of block (%u, %u, %u)", cause,
                              thread.x, thread.y, thread.z, block.x, block.y, block.z);
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static Warp *first_live_warp(const Block *block)
{
    Team *const *team = block->teams;
    while (!(*team)->alive.members)
        team++;
    return (*team)->warps[first_lane((*team)->alive.members)];
}

// Where some lanes of a live warp stand between turns. A part that a barrier holds is just past it.
static Waiter whereabouts(const Warp *warp)
{
    const Team *team = warp->team;
    if (warp->waiter_count)
        return warp->waiters[0];
    const Part *part = team->parts;
    while (!part->mask.of[warp->member])
        part++;
    Waiter found = {part->op, part->mask.of[warp->member], part->depth, NO_BARRIER};
    EACH_ACTIVE_LANE (id, team->block->busy_barriers)
        if (team->block->barriers[id].waiting >> warp_index(warp) & 1)
            found = (Waiter){part->op - 1, found.mask, found.depth, (uint8_t)id};
    return found;
}

void failure_by_deadlock(const Block *block)
{
    Warp *warp = first_live_warp(block);
    Waiter at = whereabouts(warp);
    const Barrier *barrier = &block->barriers[at.barrier % BARRIERS];
    failure_in_lane(
        warp, at.op, first_lane(at.mask), EXEC_DEADLOCK,
        "deadlock: %u of %u warps have reached barrier %u, and the rest wait at another",
        barrier->arrived, barrier->expected ? barrier->expected : block->live_warps, at.barrier);
}

void failure_by_waiting(const Stall *stall, uint64_t running, uint64_t unstarted)
{
    if (unstarted)
        failure_in_lane(stall->warp, stall->op, stall->lane, EXEC_DEADLOCK,
                        "deadlock: the %llu blocks that the device holds at once are all waiting, "
                        "and the other %llu cannot start until one of them ends",
                        (unsigned long long)running, (unsigned long long)unstarted);
    else
        failure_in_lane(stall->warp, stall->op, stall->lane, EXEC_DEADLOCK,
                        "deadlock: this loop waits for a change in memory, and nothing that "
                        "could make it is running");
}

void failure_by_request(const Block *block)
{
    const Suspension *suspension = &block->suspension;
    const Team *team = block->teams[suspension->op ? suspension->team : 0];
    Warp *warp =
        suspension->op ? team->warps[first_lane(team->mask.members)] : first_live_warp(block);
    Waiter at = suspension->op ? (Waiter){suspension->op, warp_running(warp)} : whereabouts(warp);
    failure_in_lane(warp, at.op, first_lane(at.mask), EXEC_STOPPED, "the launch was stopped");
}

bool semantic_fail(SemanticCall *call, unsigned lane, ExecStatus status, const char *format, ...)
{
    Error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    failure_in_lane(call->warp, call->warp->worker->op, lane, status, "%s", cause.message);
    return false;
}
