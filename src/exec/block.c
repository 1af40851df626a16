// Lays out a block's state, starts it, and gives its teams their turns. A block's room holds the
// Block, its shared memory, each team followed by its warps, and last what events.c keeps for
// observers.
#include "exec/block.h"

#include "exec/barrier.h"
#include "exec/events.h"
#include "exec/failure.h"
#include "exec/inputs.h"
#include "exec/team.h"

#include <string.h>

static size_t team_room(size_t members)
{
    return round_up(sizeof(Team) + sizeof(Part) * WARP_SIZE * members, CACHE_LINE);
}

// A warp's room holds its state and slots, its lanes' stacks, and its own team if it may need one.
static size_t own_team_offset(const ExecKernel *kernel)
{
    return kernel->warp_size + round_up((size_t)kernel->stack_size * WARP_SIZE, CACHE_LINE);
}

static size_t warp_room(const ExecRun *run)
{
    return own_team_offset(run->kernel) + (run->team_size > 1 ? team_room(1) : 0);
}

size_t block_room(const ExecRun *run)
{
    return round_up(sizeof(Block), CACHE_LINE) + round_up(run->shared_size, CACHE_LINE) +
           run->teams * team_room(run->team_size) + run->warps * warp_room(run) + events_room(run);
}

static void run_chain(Team *team, const Op *op)
{
    while (op)
        op = op->run(team, op);
}

// Lays out a team and its warps, and returns where they end.
static char *build_team(Worker *worker, Block *block, uint32_t number, char *room)
{
    const ExecRun *run = worker->run;
    const ExecKernel *kernel = run->kernel;
    Team *team = block->teams[number] = memset(room, 0, sizeof *team);
    team->identity.first = number * run->team_size;
    team->tallies = worker->tallies;
    team->ports = worker->ports;
    team->shared = block->shared;
    team->block = block;
    team->wanted = run->wanted;
    team->worker = worker;
    room += team_room(run->team_size);
    uint64_t threads = dim3_volume(run->launch->block) - (uint64_t)team->identity.first * WARP_SIZE;
    for (uint8_t member = 0; member < run->team_size && threads; member++) {
        Warp *warp = team->warps[member] = memset(room, 0, offsetof(Warp, waiters));
        warp->team = team;
        warp->own_team = (Team *)(room + own_team_offset(kernel));
        warp->worker = worker;
        warp->local = room + kernel->warp_size;
        warp->member = member;
        mask_add_lanes(&team->mask, member, ALL_LANES);
        mask_add_lanes(&team->all, member, threads < WARP_SIZE ? (1U << threads) - 1 : ALL_LANES);
        threads -= MIN(threads, WARP_SIZE);
        room += warp_room(run);
    }
    team->cells = (char *)team->warps[0];
    team->alive = team->mask;
    parts_count_running(team);
    inputs_fill_for_launch(team);
    run_chain(team, kernel->prologue.items);
    return room;
}

Block *block_build(Worker *worker, char *room)
{
    Block *block = memset(room, 0, sizeof *block);
    block->shared = room + round_up(sizeof *block, CACHE_LINE);
    room = block->shared + round_up(worker->run->shared_size, CACHE_LINE);
    for (uint32_t number = 0; number < worker->run->teams; number++)
        room = build_team(worker, block, number, room);
    events_build(block, room);
    return block;
}

static void start_team(Team *team, uint64_t index, ExecWatch watch)
{
    const ExecRun *run = team->worker->run;
    const ExecKernel *kernel = run->kernel;
    team->identity.block = index;
    memset(team->identity.work, 0, sizeof team->identity.work);
    memset(team->work_at_barrier, 0, sizeof team->work_at_barrier);
    memset(team->clock_reads, 0, sizeof team->clock_reads);
    team->work = team->uncounted_work = team->round_trips = 0;
    team->pause_at = run->first_pause;
    team->watch = watch;
    team->alive = team->all;
    // Warps that broke away in the last block come back.
    EACH_MEMBER (member, team->block->team_count > run->teams ? team->all.members : 0)
        team->warps[member]->team = team;
    team->parts[0] = (Part){kernel->code.items, team->all};
    team->part_count = 1;
    EACH_MEMBER (member, kernel->uses_stack ? team->all.members : 0)
        EACH_LANE (lane)
            team->warps[member]->stack_top[lane] = kernel->functions[0].frame_size;
    inputs_fill_for_block(team);
}

void block_start(Block *block, uint64_t index)
{
    const ExecRun *run = block->teams[0]->worker->run;
    // It is mostly next to the last, which saves dividing.
    if (index == block->teams[0]->identity.block + 1 && block->position.x + 1 < run->launch->grid.x)
        block->position.x++;
    else
        block->position = dim3_position(run->launch->grid, index);
    block->live_warps = run->warps;
    block->turns = block->stalls = block->round_trips = 0;
    EACH_ACTIVE_LANE (id, block->busy_barriers)
        block->barriers[id] = (Barrier){0};
    block->busy_barriers = 0;
    // A kernel that reads shared memory too early must do the same on every worker.
    if (run->shared_size > run->kernel->shared_low)
        memset(block->shared + run->kernel->shared_low, 0,
               run->shared_size - run->kernel->shared_low);
    ExecWatch watch = block->watch = events_begin_block(block, index);
    for (uint32_t number = 0; number < run->teams; number++)
        start_team(block->teams[number], index, watch);
    block->team_count = run->teams;
}

static const Op *begin_turn(Team *team)
{
    // Lanes that a barrier has released wait for the rest to stop: decode/divergence.c counts on
    // that.
    if (team->arrived && !team->part_count)
        barrier_wake_released(team);
    if (team->part_count && team->parts[0].has_yielded)
        team_recall_yielded(team);
    return team_resume(team);
}

static void end_turn(Team *team, uint32_t were_alive)
{
    Block *block = team->block;
    if (were_alive != team->alive.members) {
        block->live_warps -= member_count(were_alive ^ team->alive.members);
        if (block->live_warps && block->busy_barriers)
            barrier_release_finished(block);
    }
    if (team->waiting & ~team->arrived)
        barrier_count_arrivals(team);
    if (team->must_break_up)
        team_break_up(team);
}

bool block_run_round(Block *block)
{
    const Worker *worker = block->teams[0]->worker;
    Suspension *suspension = &block->suspension;
    bool ran = suspension->op;
    for (uint32_t number = ran ? suspension->team : 0; number < block->team_count; number++) {
        Team *team = block->teams[number];
        const Op *op = suspension->op;
        uint32_t were_alive = op ? suspension->were_alive : team->alive.members;
        if (op) {
            suspension->op = NULL;
        } else if (were_alive & ~(block->held >> team->identity.first)) {
            block->turns++;
            op = begin_turn(team);
            ran |= op != NULL;
        } else {
            continue;
        }
        run_chain(team, op);
        if (worker->failed)
            return false;
        if (suspension->op) {
            suspension->team = number;
            suspension->were_alive = were_alive;
            return true;
        }
        end_turn(team, were_alive);
    }
    if (!ran)
        failure_by_deadlock(block);
    return ran;
}

uint64_t block_finish(const Block *block)
{
    const ExecRun *run = block->teams[0]->worker->run;
    uint64_t work[MOST_WARPS + TEAM_SIZE], total = 0;
    for (uint32_t number = 0; number < run->teams; number++) {
        const TeamIdentity *team = &block->teams[number]->identity;
        memcpy(&work[team->first], team->work, sizeof team->work);
        for (unsigned member = 0; member < TEAM_SIZE; member++)
            total += team->work[member];
    }
    // Each of the rest is a warp that broke away.
    for (uint32_t number = run->teams; number < block->team_count; number++) {
        const TeamIdentity *team = &block->teams[number]->identity;
        for (unsigned member = 0; member < TEAM_SIZE; member++) {
            work[team->first + member] += team->work[member];
            total += team->work[member];
        }
    }
    events_end_block(block, work);
    return total;
}
