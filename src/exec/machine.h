// The state of a running launch: workers, their blocks, and those blocks' warps.
#pragma once

#include "exec/code.h"
#include "support/text.h"

#include <pthread.h>

enum { WORK_BETWEEN_PAUSES = 1 << 20, BARRIERS = 16, SPIN_COUNTERS = 8, PATTERN_TABLE = 256 };

typedef enum PartState {
    PART_READY,
    PART_YIELDED,    // it was spinning, and sits out the rest of the warp's turn
    PART_AT_SYNC,    // for other lanes of its warp
    PART_AT_BARRIER, // for other warps
} PartState;

// Lanes of a warp that are at the same place, and not running.
typedef struct Part {
    const Op *op;
    LaneMask mask;
    uint16_t depth; // of calls
    uint8_t state;  // PartState
    uint8_t barrier;
} Part;

typedef struct Block Block;
typedef struct Worker Worker;

struct Warp {
    // The running part gives way on reaching `horizon`, where another part waits.
    const Op *horizon;
    uint64_t pause_at; // the work at which it looks up, to see whether to stop
    WarpIdentity identity;
    ExecCount *tallies;
    Site *sites;
    ExecWatch watches[EXEC_MOST_OBSERVERS];
    char *shared, *local;
    LaneMask mask, alive, carry;
    uint16_t depth;
    uint8_t part_count;
    uint64_t work_at_barrier, clock_reads;
    Block *block;
    Worker *worker;
    Part parts[WARP_SIZE];
    uint32_t spins[SPIN_COUNTERS];
    uint32_t stack_top[WARP_SIZE];
    _Alignas(64) uint64_t scratch[WARP_SIZE]; // takes a result before it is merged, or a sink's
    // The slots follow.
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
    uint32_t runnable, busy_barriers; // a bit for each warp, and for each barrier
    uint64_t stalls;                  // turns that ended with a warp spinning
    Barrier barriers[BARRIERS];
    char *shared;
    Warp *warps[EXEC_MOST_THREADS / WARP_SIZE];
    Block *next; // in the worker's list
};

// What a kernel printed, to be put in block order.
typedef struct Printed {
    uint64_t block, serial;
    const char *text;
    size_t size;
} Printed;

typedef struct Run {
    ExecKernel *kernel;
    const ExecLaunch *launch;
    uint32_t warps, shared_size; // of a block
    uint64_t block_count, batch, serial, first_pause;
    unsigned jobs;
    bool has_helpers;
    uint64_t grid_workspace; // the address of what a grid-wide barrier counts in

    _Alignas(64) atomic_uint_fast64_t next_block;
    atomic_uint_fast64_t extra_blocks;              // held by workers beside their first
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

struct Worker {
    LanePattern patterns[PATTERN_TABLE];
    LanePattern draft;
    uint32_t pattern_serial;
    KeptSums sums;
    LaneRow rows[PTX_MOST_OPERANDS];
    Run *run;
    unsigned index;
    bool failed;
    ExecCount *tallies;
    Site *sites;
    // Kept between launches, so that a small one allocates nothing.
    Arena arena;
    char *room;
    size_t room_size;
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

static inline uint64_t *cell(Warp *warp, Slot slot)
{
    return (uint64_t *)((char *)warp + slot);
}

static inline unsigned first_lane(LaneMask mask)
{
    return (unsigned)__builtin_ctz(mask);
}

static inline unsigned lane_count(LaneMask mask)
{
#ifdef __POPCNT__
    return (unsigned)__builtin_popcount(mask);
#else
    return mask == ALL_LANES ? WARP_SIZE : (unsigned)__builtin_popcount(mask);
#endif
}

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
static inline ExecCount *count_block(Warp *warp, const Op *op, LaneMask mask)
{
    ExecCount *tally = &warp->tallies[op->tally];
    tally->warps++;
    tally->lanes += lane_count(mask);
    warp->identity.work += op->length;
    return tally;
}

#define NO_HORIZON ((const Op *)UINTPTR_MAX)

// warp.c: which lanes run next.
void warp_park(Warp *warp, const Op *op, LaneMask mask, PartState state);
const Op *warp_resume(Warp *warp);
const Op *warp_give_way(Warp *warp, const Op *next);
const Op *warp_diverge(Warp *warp, const Op *op, LaneMask taken);
// Ends the launch, and gives null.
__attribute__((format(printf, 5, 6))) const Op *
warp_fail(Warp *warp, const Op *op, unsigned lane, ExecStatus status, const char *format, ...);
Handler warp_exit, warp_jump_table, warp_enter_spin, warp_spin, warp_trap, warp_refuse;
Handler warp_run_scalars, warp_breathe, warp_end_guard, warp_fence, warp_end_prologue;

static inline const Op *warp_go_to(Warp *warp, const Op *next)
{
    if (__builtin_expect(next >= warp->horizon || warp->identity.work >= warp->pause_at, 0))
        return warp_give_way(warp, next);
    return next;
}

// plain.c: any instruction, through its Semantic.
Handler plain_run;
bool plain_meet(Warp *warp);

// barrier.c
Handler barrier_wait, barrier_wait_for_all;
bool barrier_choose(const PtxInstruction *instruction, Semantic *semantic);
void barrier_check_arrival(Warp *warp);
void barrier_release_finished(Block *block);

// call.c
enum { FRAME_HEADER = 8 };
Handler call_enter, call_return, call_builtin;

// inputs.c
void inputs_fill(Warp *warp, const Input *inputs, size_t count);
void inputs_fill_block(Block *block, uint32_t warps, const Input *inputs, size_t count);
bool special_is_per_block(PtxSpecial special);
bool special_is_clock(PtxSpecial special);
Handler inputs_read_clock, inputs_load_parameter;

// launch.c
void run_flush_printed(Run *run);

// block.c
void worker_run(Worker *worker, Run *run);

// pool.c: worker 0 is the launching thread.
Worker *pool_acquire(void);
void pool_call_helpers(Run *run);
void pool_wait_for_helpers(void);
void pool_release(void);
