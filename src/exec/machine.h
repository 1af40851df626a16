// The state of a running launch: workers, their blocks, and those blocks' teams and warps.
#pragma once

#include "exec/code.h"
#include "exec/pattern.h"
#include "support/text.h"

#include <pthread.h>

enum { WORK_BETWEEN_PAUSES = 1 << 20, BARRIERS = 16, SPIN_COUNTERS = 8, CACHE_LINE = 64 };
enum { MOST_WARPS = EXEC_MOST_THREADS / WARP_SIZE }; // in a block

// Lanes of a team that are at the same place, and could run.
typedef struct Part {
    const Op *op;
    TeamMask mask;
    uint16_t depth;   // of calls
    bool has_yielded; // it was spinning, and sits out the rest of the team's turn
} Part;

// Lanes of a warp that wait for others: of the warp at a .sync, or of the block at a barrier.
typedef struct Waiter {
    const Op *op;
    LaneMask mask;
    uint16_t depth;
    uint8_t barrier; // or NO_BARRIER
} Waiter;

enum { NO_BARRIER = BARRIERS };

typedef struct Block Block;
typedef struct Worker Worker;

typedef struct Warp {
    Team *team, *own_team; // the second is room for when the first breaks up
    Worker *worker;
    char *local;
    LaneMask carry;
    uint8_t member, waiter_count;
    Waiter waiters[WARP_SIZE];
    uint32_t stack_top[WARP_SIZE];
    _Alignas(64) uint64_t scratch[WARP_SIZE]; // for a sink, or the plain path's addresses
    // The slots follow.
} Warp;

// A stretch in which a warp only waits, and nothing that it does is counted.
typedef struct Quiet {
    uint64_t since;      // the team's work at its start
    uint8_t watch_count; // to be put back
    bool is_on;
} Quiet;

// The search for a cycle in the states that a loop's turns end in, each kept as a hash.
typedef struct Cycle {
    uint64_t previous, mark;
    uint32_t since_mark, patience; // turns; once it has had those, the mark moves up
    uint32_t period;               // zero until a cycle is found
} Cycle;

struct Team {
    _Alignas(64) TeamMask mask; // the running part
    uint16_t running_warps;
    bool is_whole; // each of those runs all 32 lanes
    uint8_t watch_count;
    char *cells;             // the warp whose slots hold them
    const Op *horizon;       // the running part gives way on reaching it, where another waits
    uint64_t work, pause_at; // instructions that any warp ran; and when to see whether to stop
    _Alignas(64) Warp *warps[TEAM_SIZE];
    TeamIdentity identity;
    ExecCount *tallies;
    Port *ports;
    char *shared;
    Block *block;
    Worker *worker;
    ExecWatch *watches;
    TeamMask all, alive, unguarded; // that last is the running part, while a guard narrows it
    uint32_t waiting, arrived; // members with waiters; and those whose barrier has counted them
    uint16_t depth, part_count;
    bool must_break_up; // when its turn ends
    uint64_t work_at_barrier[TEAM_SIZE], clock_reads[TEAM_SIZE];
    uint64_t uncounted_work; // in loops that only wait
    uint32_t spins[SPIN_COUNTERS];
    int32_t idle_turns; // of a spinning loop, in a row; -1 in a turn that has done work
    Quiet quiet;
    uint64_t round_trips; // fences and waits that reach beyond the block
    Cycle cycle;
    Part parts[]; // room for one a lane
};

typedef struct Barrier {
    uint32_t arrived, expected; // warps; none expected means all that have not exited
    uint32_t waiting;           // a bit for each warp
    uint32_t voters, ayes;      // lanes, for bar.red
    uint64_t work, longest;     // of the waiting warps, since their last barrier
    ExecCount *tally;
} Barrier;

struct Block {
    Dim3 position;
    uint32_t live_warps;
    uint32_t held, busy_barriers; // a bit for each warp that a barrier holds, and for each barrier
    uint64_t turns;               // begun so far, which orders what it prints
    uint64_t stalls;              // turns that ended with a warp spinning
    uint64_t round_trips;         // of its busiest team
    Barrier barriers[BARRIERS];
    char *shared;
    uint32_t team_count; // those that it started with, then those that they broke into
    Team *teams[MOST_WARPS + MOST_WARPS / TEAM_SIZE];
    Block *next; // in the worker's list
};

// What a kernel printed, to be put in the order that warps running one by one would give.
typedef struct Printed {
    uint64_t order[4]; // block, turn, warp, and call
    const char *text;
    size_t size;
} Printed;

typedef struct Run {
    ExecKernel *kernel;
    const ExecLaunch *launch;
    uint32_t warps, teams, shared_size; // of a block
    uint32_t team_size;
    uint64_t block_count, serial, first_pause;
    unsigned jobs;
    bool has_helpers;
    bool has_rivals; // helpers, or another launch, may write to device memory at the same time
    uint64_t grid_workspace; // the address of what a grid-wide barrier counts in

    _Alignas(64) atomic_uint_fast64_t next_block;
    _Alignas(64) atomic_uint_fast64_t failed_block; // the lowest, or UINT64_MAX

    pthread_mutex_t lock; // guards the rest
    ExecResult *result;
    Error *error;
    uint64_t work;
    Arena arena;
    ARRAY(Printed) printed;
} Run;

typedef struct KeptSums {
    Arena arena;
    const Buffer *buffer; // that they belong in, or null
    uint64_t start, size; // the part of it
    char *bytes;
    unsigned width;
    bool is_decided; // a launch keeps sums for one buffer at most
} KeptSums;

// How a worker's warps have spun in its latest round.
typedef struct Stall {
    const Op *op; // the first latch that yielded, or null
    Warp *warp;
    unsigned lane;
    bool may_time_out, gives_turns;
} Stall;

struct Worker {
    PatternTable patterns;
    KeptSums sums;
    LaneRow rows[PTX_MOST_OPERANDS];
    Run *run;
    unsigned index;
    bool failed, is_spare;
    Stall stall;
    Worker *next_spare;
    _Alignas(512) char grid_workspace[64];
    // Kept between launches, so that one like the last allocates nothing.
    Arena arena;
    ExecCount *tallies, *unread_tallies; // the second are for quiet warps
    Port *ports;
    ARRAY(char *) rooms; // one for each block that it has held at once
    size_t tally_capacity, port_capacity, room_size;
    // The instruction being run by a Semantic.
    const Op *op;
};

static inline uint32_t *narrow(Warp *warp, Slot slot)
{
    return __builtin_assume_aligned((char *)warp + slot, 64);
}

static inline uint64_t *wide(Warp *warp, Slot slot)
{
    return __builtin_assume_aligned((char *)warp + slot, 64);
}

static inline uint64_t *cell(const Team *team, Slot slot)
{
    return (uint64_t *)(team->cells + slot);
}

static inline uint32_t warp_index(const Warp *warp)
{
    return warp->team->identity.first + warp->member;
}

static inline LaneMask warp_alive(const Warp *warp)
{
    return warp->team->alive.of[warp->member];
}

static inline LaneMask warp_running(const Warp *warp)
{
    return warp->team->mask.of[warp->member];
}

// Last first, so that one can be removed on the way.
#define EACH_WAITER(waiter, warp) \
    for (Waiter *waiter = (warp)->waiters + (warp)->waiter_count; waiter-- > (warp)->waiters;)

static inline uint64_t value_read(Warp *warp, const Value *value, unsigned lane)
{
    uint64_t bits =
        value->is_wide ? wide(warp, value->slot)[lane] : narrow(warp, value->slot)[lane];
    return ((bits ^ value->flip) + value->offset) & value->keep;
}

static inline void value_write(Warp *warp, const Value *value, unsigned lane, uint64_t bits)
{
    if (value->is_wide)
        wide(warp, value->slot)[lane] = bits;
    else
        narrow(warp, value->slot)[lane] =
            (uint32_t)(value->is_predicate ? -(bits & 1) : bits & value->keep);
}

// Counts the basic block that a control operation ends.
static inline ExecCount *count_block(Team *team, const Op *op)
{
    ExecCount *tally = &team->tallies[op->tally];
    uint32_t length = op->length;
    tally->warps += team->running_warps;
    tally->lanes += team->mask.count;
    team->work += length;
    for (unsigned member = 0; member < TEAM_SIZE; member++)
        team->identity.work[member] += length & -(uint32_t)(team->mask.of[member] != 0);
    return tally;
}

// Call it after any change to the running part's mask.
static inline void team_count_running(Team *team)
{
    team->running_warps = (uint16_t)member_count(team->mask.members);
    team->is_whole = team->mask.count == WARP_SIZE * team->running_warps;
}

#define NO_HORIZON ((const Op *)UINTPTR_MAX)

// team.c: which lanes run next.
void team_park(Team *team, const Op *op, const TeamMask *mask);
void team_park_lanes(Warp *warp, const Op *op, LaneMask lanes, uint16_t depth);
void team_add_waiter(Warp *warp, const Op *op, uint8_t barrier); // of the warp's running lanes
void team_remove_waiter(Warp *warp, Waiter *waiter);
void team_break_up(Team *team);
const Op *team_resume(Team *team);
const Op *team_give_way(Team *team, const Op *next);
const Op *team_yield(Team *team, const Op *next); // for the rest of the team's turn
const Op *team_diverge(Team *team, const Op *op, const TeamMask *taken);
Handler team_exit, team_jump_table, team_trap, team_refuse;
Handler team_run_scalars, team_breathe, team_end_guard, team_fence, team_end_prologue;

static inline const Op *team_go_to(Team *team, const Op *next)
{
    if (__builtin_expect(next >= team->horizon || team->work >= team->pause_at, 0))
        return team_give_way(team, next);
    return next;
}

// failure.c: each ends the launch. The first gives null.
__attribute__((format(printf, 5, 6))) const Op *failure_in_lane(Warp *warp, const Op *op,
                                                                unsigned lane, ExecStatus status,
                                                                const char *format, ...);
void failure_by_deadlock(const Block *block);
void failure_by_waiting(const Stall *stall, uint64_t running, uint64_t unstarted); // blocks
void failure_by_request(const Block *block);

// wait.c: loops that poll memory, and fences.
Handler wait_enter_loop, wait_begin_turn, wait_note_work, wait_end_turn, wait_leave_loop;
Handler wait_watch_state, wait_count_fence, wait_count_wait;
uint64_t wait_counted_work(const Block *block); // stands still while all its warps only wait

// order.c: whether the launch's results can depend on the order in which its blocks run.
bool order_matters(const Run *run);

// plain.c: any instruction, through its Semantic.
Handler plain_run;
const Op *plain_run_members(Team *team, const Op *op, uint32_t members); // the rest have run it
bool plain_meet(Team *team);

// barrier.c
Handler barrier_wait, barrier_wait_for_all;
bool barrier_names_count(const PtxInstruction *instruction);
bool barrier_choose(const PtxInstruction *instruction, Semantic *semantic);
void barrier_count_arrivals(Team *team);
void barrier_wake_released(Team *team);
void barrier_release_finished(Block *block);

// call.c
enum { FRAME_HEADER = 8 };
Handler call_enter, call_return, call_builtin;

// inputs.c
void inputs_fill(Team *team, const Input *inputs, size_t count);
bool special_is_per_block(PtxSpecial special);
bool special_is_clock(PtxSpecial special);
Handler inputs_read_clock, inputs_load_parameter;

// launch.c
void run_flush_printed(Run *run);

// block.c: `room` takes block_room bytes. A round gives each team a turn, and is false on failure.
size_t block_room(const Run *run);
Block *block_build(Worker *worker, char *room);
void block_start(Block *block, uint64_t index);
bool block_run_round(Block *block);
uint64_t block_finish(const Block *block); // returns the instructions that its warps ran

// worker.c
void worker_run(Worker *worker, Run *run);

// pool.c: the launching thread has a worker numbered 0. While one launch has the pool, any other
// gets a spare worker, and no helpers.
Worker *pool_acquire(void);
void pool_call_helpers(Run *run);
void pool_wait_for_helpers(void);
void pool_release(Worker *worker);
