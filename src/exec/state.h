// The state of a running launch, which all of the executor's files share. An ExecRun has workers,
// one to a thread. A worker holds one block, or several if they wait for each other. A block has
// teams, a team has warps, and a warp's registers lie in slots just after its struct.
//
// The files that work on it stand in layers, and each calls only those in rows below its own:
//
//   launch                       a launch from start to end
//   pool                         the threads that help with it
//   worker, order                one thread's share of the blocks; whether there may be several
//   round                        the rounds of a block that may spin
//   block                        one block, in rounds of a turn for each team
//   compiled/                    the handlers that are compiled while a kernel runs
//   isa/                         the vector handlers
//   recover                      what becomes of an access that those cannot make
//   barrier, call, general,      the other handlers
//     inputs, plain, wait
//   team                         which lanes run next
//   meet, access                 lanes that wait for each other; the general memory access
//   events, failure, printed,    what a launch tells the outside; and bookkeeping
//     parts, pattern, rows, sums,
//     tiles
//
// The instructions' meanings, in semantics/, are called through a Semantic, and call back only the
// services that semantics.h lists.
#pragma once

#include "exec/code.h"
#include "exec/pattern.h"
#include "exec/tiles.h"

#include <pthread.h>

enum { WORK_BETWEEN_PAUSES = 1 << 20 }; // instructions, after which a team's turn ends
enum { BARRIERS = 16, SPIN_COUNTERS = 8, CACHE_LINE = 64 };
enum { MOST_WARPS = EXEC_MOST_THREADS / WARP_SIZE }; // in a block

_Static_assert(MOST_WARPS <= 32, "a set of a block's warps is one 32-bit word");

// Lanes of a team that are at the same place, and could run.
typedef struct Part {
    const Op *op;
    TeamMask mask;
    uint16_t depth;   // of calls
    bool has_yielded; // it was spinning, and sits out the rest of the team's turn
} Part;

// Lanes of a warp that wait: for the rest of the warp at a .sync, or for the block at a barrier.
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
    Team *team;
    Team *own_team; // room for a team of its own, in case its team breaks up
    Worker *worker;
    char *local;    // its lanes' stacks, one after another
    LaneMask carry; // the flags of add.cc and the like
    uint8_t member, waiter_count;
    Waiter waiters[WARP_SIZE];
    uint32_t stack_top[WARP_SIZE];
    _Alignas(64) uint64_t scratch[WARP_SIZE]; // for a sink, or the plain path's addresses
    // The warp's slots follow this struct in memory.
} Warp;

_Static_assert(sizeof(Warp) % 64 == 0, "handlers take every slot to be aligned to 64 bytes");

// A stretch of time in which a warp only polls memory, and nothing that it does is counted.
typedef struct Quiet {
    uint64_t since; // the team's work at its start
    bool is_on;
} Quiet;

// Brent's search for a cycle in the states that a polling loop comes round in, each kept as a hash.
typedef struct Cycle {
    uint64_t previous, mark;
    uint32_t since_mark, patience; // times round; the mark moves up when patience runs out
    uint32_t period;               // zero until a cycle is found
} Cycle;

// Warps that run in step. "Work" is a number of PTX instructions, and a "turn" is the time for
// which a team runs before the block's next team does. The most used fields come first.
struct Team {
    _Alignas(64) TeamMask mask; // the running part
    uint16_t running_warps;     // the members that have lanes in `mask`
    bool is_whole;              // each of those runs all 32 lanes
    uint8_t wanted;             // the launch's WantedEvents
    char *cells;                // the warp among whose slots the team's cells lie
    const Op *horizon;          // the nearest place where another part waits to be joined
    uint64_t work;              // that any of its warps has done
    uint64_t pause_at;          // the work at which its turn ends, so that it can be stopped
    _Alignas(64) Warp *warps[TEAM_SIZE];
    _Alignas(64) uint64_t work_at_barrier[TEAM_SIZE];
    uint64_t clock_reads[TEAM_SIZE];
    _Alignas(64) TeamIdentity identity;
    ExecCount *tallies;
    Port *ports;
    char *shared;
    Block *block;
    Worker *worker;
    ExecWatch watch; // where its accesses are reported; with no hook, nowhere
    TeamMask all, alive;
    TeamMask unguarded; // the running part, while a guard narrows `mask`
    uint32_t waiting;   // members that have waiters
    uint32_t arrived;   // members that a barrier has counted
    uint16_t depth;     // of the running part, in calls
    uint16_t part_count;
    bool must_break_up; // when its turn ends
    // For loops that poll memory: see wait.c.
    uint64_t uncounted_work;       // done while it was quiet
    uint32_t spins[SPIN_COUNTERS]; // times round each loop since it was entered
    int32_t idle_turns;            // times round in a row with no work; -1 once this one has some
    Quiet quiet;
    uint64_t round_trips; // fences and waits that reach beyond the block
    Cycle cycle;
    Part parts[]; // those that are not running, in the order of parts.h; room for one a lane
};

// The work that some warps have done since their last barrier.
typedef struct Stint {
    uint64_t total, longest;
} Stint;

typedef struct Barrier {
    uint32_t arrived, expected; // warps; none expected means all that have not exited
    uint32_t waiting;           // a bit for each warp
    uint32_t voters, ayes;      // lanes, for bar.red
    uint32_t reported;          // a bit for each warp whose arrival observers were told of
    Stint stint;                // of the waiting warps
    ExecCount *tally;
} Barrier;

// An observer that watches a block.
typedef struct Listener {
    const ExecObserver *observer;
    ExecWatch watch;
} Listener;

// How many groups of copies each lane of a warp has committed: of cp.async, and of cp.async.bulk.
typedef uint32_t CommitCounts[2][WARP_SIZE];

// How some warps have spun in a round.
typedef struct Stall {
    const Op *op; // the end of the first loop that yielded, or null
    Warp *warp;
    unsigned lane;
    bool may_time_out, gives_turns;
} Stall;

typedef struct RoundOutcome {
    Stall stall;
    bool has_moved; // it did more than wait
    bool is_last;   // of its block
} RoundOutcome;

// What a block has run before it was due: see round.h.
typedef struct Ahead {
    uint32_t rounds; // whole ones, each with the `routine` outcome
    bool has_begun;  // one more, which has ended otherwise or is suspended
    bool is_on;      // the round that is running is not due
    RoundOutcome routine;
    uint64_t work_before; // the latest round
} Ahead;

// Where a round has stopped in the middle of a team's turn.
typedef struct Suspension {
    const Op *op; // null if it has not
    uint32_t team, were_alive;
} Suspension;

struct Block {
    Block *next; // in the worker's list
    Ahead ahead;
    Suspension suspension;
    Stall stall; // of its latest round
    Dim3 position;
    uint32_t live_warps;
    uint32_t held;          // a bit for each warp that a barrier holds
    uint32_t busy_barriers; // a bit for each barrier that some warp has reached
    uint64_t turns;         // begun so far, which orders what it prints
    uint64_t stalls;        // turns that ended with a warp spinning
    uint64_t round_trips;   // of its busiest team
    Barrier barriers[BARRIERS];
    char *shared;
    // For observers: see events.c.
    ARRAY(Listener) listeners; // with room for every observer, so it never grows
    ExecWatch watch;           // a team's, unless it is quiet
    CommitCounts *commits;     // by warp; kept only if some observer wants copies
    char *observers_room;      // each observer's `block_bytes`, one after another
    uint32_t team_count;       // those that it started with, then those that they broke into
    Team *teams[MOST_WARPS + MOST_WARPS / TEAM_SIZE];
};

// One call of printf by one warp.
typedef struct Printed {
    uint64_t order[4]; // block, turn, warp, and call
    const char *text;
    size_t size;
} Printed;

// One launch, as its workers share it.
typedef struct ExecRun {
    ExecKernel *kernel;
    const ExecLaunch *launch;
    uint32_t warps, teams, shared_size; // of a block
    uint32_t team_size;
    uint64_t block_count;
    uint64_t serial;      // the launch's number in the process, for %gridid
    uint64_t first_pause; // what a team's `pause_at` starts as
    unsigned jobs;
    const char *memo_owner; // of the observer that has one, or null
    size_t observers_room;  // bytes in each block
    uint8_t wanted;         // WantedEvents
    bool has_helpers;       // other threads than the launching one have been called
    bool has_rivals; // helpers, or another launch, may write to device memory at the same time
    uint64_t grid_workspace;      // the address of what a grid-wide barrier counts in
    const uint64_t *early_blocks; // an observer's, in rising order
    size_t early_count;

    // A core fetches lines in pairs.
    _Alignas(2 * CACHE_LINE) atomic_uint_fast64_t next_block;
    atomic_uint_fast64_t early_taken;                           // a bit for each
    _Alignas(2 * CACHE_LINE) atomic_uint_fast64_t failed_block; // the lowest, or UINT64_MAX

    pthread_mutex_t lock; // guards the rest
    ExecResult *result;
    Error *error;
    uint64_t work;
    Arena arena;
    ARRAY(Printed) printed;
} ExecRun;

// A worker's private sums for part of one buffer: see sums.h.
typedef struct KeptSums {
    Arena arena;
    const Buffer *buffer;     // that they belong in, or null
    uint64_t start, size;     // the part of the buffer
    uint64_t lowest, highest; // the bytes of that which have sums
    char *bytes;              // all zero between launches
    unsigned width;
    bool is_decided; // a launch keeps sums for one buffer at most
} KeptSums;

struct Worker {
    PatternTable patterns;
    KeptSums sums;
    Tiles tiles;
    uintptr_t lines_asked[8];        // the first of the last prefetch, by buffer
    LaneRow rows[PTX_MOST_OPERANDS]; // the operands of the Semantic being run
    ExecRun *run;
    unsigned index;
    bool failed;
    bool is_spare; // not one of the pool's own: see pool.h
    Worker *next_spare;
    _Alignas(512) char grid_workspace[64];
    // Kept between launches, so that one like the last allocates nothing.
    Arena arena;
    ExecCount *tallies;
    ExecCount *unread_tallies; // what quiet warps count in
    Port *ports;
    ARRAY(char *) rooms; // memory for as many blocks as it has ever held at once
    size_t tally_capacity, port_capacity, room_size;
    // The instruction being run by a Semantic.
    const Op *op;
};

// The lanes of a 32-bit slot, and below of a 64-bit one.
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

// Loops over a warp's waiters, last first, so that one can be removed on the way.
#define EACH_WAITER(waiter, warp) \
    for (Waiter *waiter = (warp)->waiters + (warp)->waiter_count; waiter-- > (warp)->waiters;)

static inline uint64_t value_read(Warp *warp, const SlotValue *value, unsigned lane)
{
    uint64_t bits =
        value->is_wide ? wide(warp, value->slot)[lane] : narrow(warp, value->slot)[lane];
    return ((bits ^ value->flip) + value->offset) & value->keep;
}

static inline void value_write(Warp *warp, const SlotValue *value, unsigned lane, uint64_t bits)
{
    if (value->is_wide)
        wide(warp, value->slot)[lane] = bits;
    else
        narrow(warp, value->slot)[lane] =
            (uint32_t)(value->is_predicate ? -(bits & 1) : bits & value->keep);
}
