// Observers: how code outside the executor learns what a launch does.
//
// A launch takes a list of ExecObserver, at the end of this file. Each has an optional hook for
// each event: memory accesses, atomics, fences, barriers, warp synchronisation, asynchronous copies
// and barrier objects. Every execution path reports the same events, and reports those of one warp
// in program order. The warps of a block take turns, in an order that the barriers allow. Lanes of
// a warp that have diverged take turns too.
//
// An instruction is named by its listing index. One whose guard leaves no lane reports nothing.
// A shared address counts from the block's window, and a local one from the thread's stack.
#pragma once

#include "exec/memory.h"
#include "ptx/ptx.h"
#include "support/lanes.h"

// A team is up to this many neighbouring warps of a block, its members, which run in step.
enum { TEAM_SIZE = 8 };
#define EACH_MEMBER(member, members) EACH_ACTIVE_LANE (member, members)

typedef struct TeamMask {
    LaneMask of[TEAM_SIZE];
    uint16_t members; // a bit for each member that has any lanes
    uint16_t count;   // of lanes
} TeamMask;

typedef struct WarpIdentity {
    uint64_t block; // in the grid, x fastest
    uint32_t index; // in the block: lane l is thread 32 * index + l
    uint64_t work;  // PTX instructions that the warp has run so far, up to its last branch
} WarpIdentity;

typedef struct TeamIdentity {
    uint64_t work[TEAM_SIZE];
    uint64_t block;
    uint32_t first; // the index of member 0
} TeamIdentity;

static inline WarpIdentity identity_of_member(const TeamIdentity *team, unsigned member)
{
    return (WarpIdentity){team->block, team->first + member, team->work[member]};
}

// The PTX memory model's ordering of an instruction, with its defaults filled in.
typedef enum ExecOrdering {
    EXEC_ORDER_WEAK,  // an ordinary load or store
    EXEC_ORDER_ASYNC, // part of an asynchronous copy, so unordered until a wait covers it
    EXEC_ORDER_VOLATILE,
    EXEC_ORDER_RELAXED,
    EXEC_ORDER_ACQUIRE,
    EXEC_ORDER_RELEASE,
    EXEC_ORDER_ACQ_REL,
    EXEC_ORDER_SC, // fence.sc and membar
} ExecOrdering;

// The threads for which an ordering holds.
typedef enum ExecScope {
    EXEC_SCOPE_BLOCK,
    EXEC_SCOPE_CLUSTER,
    EXEC_SCOPE_DEVICE,
    EXEC_SCOPE_SYSTEM,
} ExecScope;

// ---- Memory accesses

typedef enum AccessKind {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,  // atom, red and mbarrier
    ACCESS_TEXTURE, // one texel a lane; a filtered sample reports each texel it reads
    ACCESS_SURFACE_LOAD,
    ACCESS_SURFACE_STORE,
} AccessKind;

static inline bool access_modifies(AccessKind kind)
{
    return kind == ACCESS_STORE || kind == ACCESS_ATOMIC || kind == ACCESS_SURFACE_STORE;
}

// How a warp's addresses lie relative to the lowest. Nearly every access repeats an earlier
// pattern, so each worker keeps those it meets, for all instructions, kernels and launches. A kept
// pattern has a memo, in which one observer can cache its results: see `ExecObserver.memo_owner`.
typedef struct LanePattern {
    _Alignas(64) uint32_t offsets[WARP_SIZE]; // zero for a lane that takes no part
    LaneMask mask;
    uint32_t span;  // from the lowest byte to just past the highest
    uint16_t width; // bytes a lane
    uint8_t space;  // PtxSpace
    uint8_t anchor; // a lane at offset zero
    bool is_row;    // its lanes are known to lie side by side, with gaps for the absent ones
    bool is_kept;
    // Only the executor reads these: see PatternShape.
    uint8_t shape;
    uint16_t near_bytes;
    int32_t halves[2];
    _Alignas(16) unsigned char memo[512];
} LanePattern;

// How a team's addresses lie: its members' patterns, and where each of those starts.
typedef struct TeamPattern {
    _Alignas(64) TeamMask mask;
    uint32_t span;
    uint64_t stamp; // unique among this worker's patterns; zero once the pattern is forgotten
    uint16_t width;
    uint8_t space;
    uint8_t anchor; // a member that starts at zero
    uint8_t shape;
    bool is_kept;
    uint16_t near_bytes;
    struct TeamPattern *next; // that last followed it in some instruction, or null
    _Alignas(64) int32_t halves[TEAM_SIZE][2];
    uint32_t starts[TEAM_SIZE];
    LanePattern *of[TEAM_SIZE];
    _Alignas(64) unsigned char memo[3008];
} TeamPattern;

// One warp's access, reported after the bounds check and before the bytes move. Lane l touches
// `pattern->width` bytes at `base + pattern->offsets[l]`. Of the reads of parameters, only those
// that a kernel indexes are reported, as constant memory with no buffer.
typedef struct ExecAccess {
    uint64_t base;
    LanePattern *pattern;
    const Buffer *buffer; // null for shared and local memory
    WarpIdentity warp;
    uint32_t instruction;
    uint8_t space;    // PtxSpace: global, shared, local or const, never generic
    uint8_t kind;     // AccessKind
    bool continues;   // these are more lanes of the previous request, which lie in another buffer
    uint8_t ordering; // ExecOrdering
} ExecAccess;

// One access by each of some members of a team.
typedef struct ExecTeamAccess {
    uint64_t base;
    TeamPattern *pattern;
    const Buffer *buffer;
    const TeamIdentity *team;
    uint32_t instruction;
    uint8_t space, kind;
    bool continues;
    uint8_t ordering;
} ExecTeamAccess;

static inline ExecAccess access_of_member(const ExecTeamAccess *access, unsigned member)
{
    return (ExecAccess){access->base + access->pattern->starts[member],
                        access->pattern->of[member],
                        access->buffer,
                        identity_of_member(access->team, member),
                        access->instruction,
                        access->space,
                        access->kind,
                        access->continues,
                        access->ordering};
}

// Some accesses of one instruction to one buffer, summed.
typedef struct ExecExtent {
    const Buffer *buffer;
    AccessKind kind;
    uint64_t start, end; // device addresses
    uint64_t bytes;      // over all lanes
} ExecExtent;

// An access that can synchronise threads: an atom, red or sured, or a load or store that is
// volatile or names an ordering. It is reported as an access first, and then as this.
typedef struct ExecAtomic {
    ExecAccess access;
    PtxModifier operation; // PTX_MOD_ADD, PTX_MOD_CAS and so on; PTX_MOD_NONE for a load or store
    ExecScope scope;
} ExecAtomic;

// ---- Synchronisation

typedef struct ExecFence {
    WarpIdentity warp;
    uint32_t instruction;
    LaneMask lanes;
    ExecOrdering ordering;
    ExecScope scope;
    bool is_proxy; // it orders one thread's accesses by different routes, and not threads
} ExecFence;

// A warp is counted at one of its block's barriers. That happens once all its live lanes have come;
// if they came by different branches, `instruction` is one of the barriers that they stand at.
typedef struct ExecBarrierArrival {
    WarpIdentity warp;
    uint32_t instruction;
    LaneMask lanes;
    unsigned barrier; // from 0 to 15
    bool waits;       // false for bar.arrive
} ExecBarrierArrival;

// A barrier is complete: because of the latest arrival, or because the missing warps have exited.
typedef struct ExecBarrierRelease {
    uint64_t block;
    unsigned barrier;
    uint32_t arrived, released; // a bit for each warp that came, and for each of those that waited
} ExecBarrierRelease;

// Lanes of a warp meet at bar.warp.sync, or at another .sync or .aligned instruction such as a
// shuffle, a vote or a matrix product. Lanes that name different masks are reported apart. Lanes
// that meet from different branches are reported once, with the instruction of one branch.
typedef struct ExecWarpSync {
    WarpIdentity warp;
    uint32_t instruction;
    LaneMask lanes;     // that came
    LaneMask named;     // the instruction's mask, or all lanes if it takes none
    bool orders_memory; // only bar.warp.sync does
} ExecWarpSync;

// ---- Asynchronous copies and barrier objects, which are reported a thread at a time

// How a thread learns that its copy is done.
typedef enum ExecCompletion {
    EXEC_BY_GROUP,      // cp.async
    EXEC_BY_BULK_GROUP, // cp.async.bulk with .bulk_group; these groups are numbered apart
    EXEC_BY_MBARRIER,   // cp.async.bulk with a barrier object, whose event comes next
} ExecCompletion;

// The executor copies at once, so the bytes have moved, and were reported as accesses with
// EXEC_ORDER_ASYNC. Those of a bulk copy are spread over the warp, 16 bytes to a lane.
typedef struct ExecAsyncCopy {
    WarpIdentity warp;
    uint32_t instruction;
    unsigned lane;
    uint64_t destination, source;
    PtxSpace destination_space, source_space;
    uint32_t size, source_size; // bytes written, and bytes read; zeros fill the rest
    ExecCompletion completion;
    uint32_t group; // that the copy joins. Each thread numbers its groups from 0.
} ExecAsyncCopy;

// A commit or a wait. It covers the thread's groups that are numbered below `end`, so a commit
// closes group `end - 1`. cp.async.wait_all is a commit and then a wait.
typedef struct ExecAsyncGroups {
    WarpIdentity warp;
    uint32_t instruction;
    unsigned lane;
    ExecCompletion completion;
    uint32_t end;
    bool only_reads; // a wait with .read: the sources may be reused, but the writes may be pending
} ExecAsyncGroups;

typedef enum ExecMbarrierStep {
    EXEC_MBARRIER_INIT,
    EXEC_MBARRIER_INVALIDATE,
    EXEC_MBARRIER_ARRIVE,
    EXEC_MBARRIER_TRACK_COPIES, // cp.async.mbarrier.arrive: the phase awaits the thread's copies
    EXEC_MBARRIER_EXPECT_BYTES,
    EXEC_MBARRIER_COMPLETE_BYTES,
    EXEC_MBARRIER_WAIT, // test_wait or try_wait
} ExecMbarrierStep;

// A thread has used a barrier object in shared memory.
typedef struct ExecMbarrier {
    WarpIdentity warp;
    uint32_t instruction;
    unsigned lane;
    uint32_t address;
    ExecMbarrierStep step;
    ExecOrdering ordering; // EXEC_ORDER_ASYNC if copies take the step for the thread
    ExecScope scope;
    bool is_complete; // a wait found its phase complete, or another step completed the phase
} ExecMbarrier;

// ---- The observer

// A block, as its beginning and its end are reported.
typedef struct ExecBlock {
    uint64_t index; // in the grid, x fastest
    unsigned worker;
    void *room; // the observer's `block_bytes`: zeroed at first, and its own until the block ends
} ExecBlock;

// Accesses by one instruction that an observer only wants counted: those to `buffer` in the pattern
// with this stamp, whose `base & phases` is `phase`. Any of its hooks may read or change this.
typedef struct ExecRepeat {
    uint64_t stamp; // zero for none
    const Buffer *buffer;
    uint64_t count;
    uint64_t phases, phase;
} ExecRepeat;

// How an observer watches one block.
typedef struct ExecWatch {
    void *state; // for the block's events; null to be told of none
    // Optional: replaces the observer's `access` for this block, and can be far quicker.
    void (*team_access)(void *state, const ExecTeamAccess *access);
    // Optional, by listing index: what may be counted there in place of calling `team_access`.
    ExecRepeat *repeats;
} ExecWatch;

enum { EXEC_MOST_EARLY_BLOCKS = 64 };

// Every hook is optional, and an event that no observer has a hook for costs nothing. Hooks run on
// the workers' threads, all at once, and `worker` is below the launch's jobs. A block stays with
// one worker, which takes its blocks in rising order, after any early ones, and interleaves them
// only when they wait for each other.
typedef struct ExecObserver {
    void *context; // not null
    // Without this hook, every block is watched, and its state is `context`.
    ExecWatch (*begin_block)(void *context, const ExecBlock *block);
    // `work` holds the PTX instructions that each warp ran. A block that fails has no end.
    void (*end_block)(void *context, const ExecBlock *block, const uint64_t *work, unsigned warps);
    // A worker has run its last block, or found none to run.
    void (*end_worker)(void *context, unsigned worker);
    // Together the extents cover every access to a buffer. They are far cheaper than `access`.
    void (*extent)(void *context, unsigned worker, const ExecExtent *extent);
    // The launching thread has just called helpers, and runs no block until this returns. It is the
    // time for work that would otherwise have to be done alone, after the launch.
    void (*work_ahead)(void *context);

    // A block's events.
    void (*access)(void *state, const ExecAccess *access);
    void (*atomic)(void *state, const ExecAtomic *atomic);
    void (*fence)(void *state, const ExecFence *fence);
    void (*barrier_arrive)(void *state, const ExecBarrierArrival *arrival);
    void (*barrier_release)(void *state, const ExecBarrierRelease *release);
    void (*warp_sync)(void *state, const ExecWarpSync *sync);
    void (*async_copy)(void *state, const ExecAsyncCopy *copy);
    void (*async_commit)(void *state, const ExecAsyncGroups *groups);
    void (*async_wait)(void *state, const ExecAsyncGroups *groups);
    void (*mbarrier)(void *state, const ExecMbarrier *use);

    size_t block_bytes; // of room for what it keeps about each block that is running
    // Up to EXEC_MOST_EARLY_BLOCKS, in rising order, that helpers should run first, since the
    // observer has long work to do when they end. One observer of a launch may name some.
    const uint64_t *early_blocks;
    size_t early_count;
    // A string literal that claims the patterns' memos, which at most one observer of a launch may
    // do. A memo starts zeroed, and lasts from launch to launch until another name claims them.
    const char *memo_owner;
    // A warp that only polls memory goes quiet, and its accesses are left out, so that counts do
    // not depend on how long it waits. Set this to get them too. Other events are never left out.
    bool wants_quiet_accesses;
    // Set this to get the events of all blocks on one thread, in the order in which they happen.
    bool wants_one_worker;
} ExecObserver;
