// What a launch tells those who watch it: each warp's memory accesses, block by block.
#pragma once

#include "exec/memory.h"
#include "ptx/ptx.h"
#include "support/lanes.h"

// A team is up to this many neighbouring warps of a block, its members, which run in step.
enum { TEAM_SIZE = 8 };
#define EACH_MEMBER(member, members) EACH_ACTIVE_LANE (member, members)

typedef struct TeamMask {
    LaneMask of[TEAM_SIZE];
    uint16_t members; // a bit for each that has any lanes
    uint16_t count;   // of lanes
} TeamMask;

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
// pattern, so each worker keeps those it meets, for all instructions, kernels and launches. The
// first observer can leave results in a kept pattern's memo, which starts zeroed.
typedef struct LanePattern {
    _Alignas(64) uint32_t offsets[WARP_SIZE]; // zero for a lane that takes no part
    LaneMask mask;
    uint32_t span;  // from the lowest byte to just past the highest
    uint16_t width; // bytes a lane
    uint8_t space;  // PtxSpace
    uint8_t anchor; // a lane at offset zero
    uint8_t shape;  // the executor's own
    bool is_kept;
    bool has_recurred; // since it was kept
    _Alignas(16) unsigned char memo[512];
} LanePattern;

// The same for a team: its members' patterns, and where each starts.
typedef struct TeamPattern {
    _Alignas(64) TeamMask mask;
    uint32_t span;
    uint64_t stamp; // no other pattern of this worker has had the same; zero once it is forgotten
    uint16_t width;
    uint8_t space;
    uint8_t anchor; // a member that starts at zero
    uint8_t shape;
    bool is_kept;
    _Alignas(64) uint32_t halves[TEAM_SIZE][2]; // the offsets of each member's lanes 0 and 16
    uint32_t starts[TEAM_SIZE];
    LanePattern *of[TEAM_SIZE];
    _Alignas(64) unsigned char memo[1408];
} TeamPattern;

typedef struct WarpIdentity {
    uint64_t block; // in the grid, x fastest
    uint32_t index; // in the block: lane l is thread 32 * index + l
    uint64_t work;  // PTX instructions it has run so far, to the last branch
} WarpIdentity;

typedef struct TeamIdentity {
    uint64_t work[TEAM_SIZE];
    uint64_t block;
    uint32_t first; // the index of member 0
} TeamIdentity;

// Lane l touches `pattern->width` bytes at `base + pattern->offsets[l]`. Shared addresses count
// from the block's window and local ones from the thread's stack. Parameters are not reported, nor
// is an instruction whose guard leaves no lane, nor a repeated poll in a loop that only waits.
// Hooks run after the bounds check, before the bytes move.
typedef struct ExecAccess {
    uint64_t base;
    LanePattern *pattern;
    const Buffer *buffer; // null for shared and local memory
    WarpIdentity warp;
    uint32_t instruction; // listing index
    uint8_t space;        // PtxSpace: global, shared, local or const, never generic
    uint8_t kind;         // AccessKind
    bool continues;       // more lanes of the previous request, which lie in another buffer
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
} ExecTeamAccess;

static inline ExecAccess access_of_member(const ExecTeamAccess *access, unsigned member)
{
    const TeamIdentity *team = access->team;
    return (ExecAccess){access->base + access->pattern->starts[member],
                        access->pattern->of[member],
                        access->buffer,
                        {team->block, team->first + member, team->work[member]},
                        access->instruction,
                        access->space,
                        access->kind,
                        access->continues};
}

// Some accesses of one instruction, summed.
typedef struct ExecExtent {
    const Buffer *buffer;
    AccessKind kind;
    uint64_t start, end; // device addresses
    uint64_t bytes;      // over all lanes
} ExecExtent;

// It has one of the two hooks, or neither to ignore the block. The second can be far quicker.
typedef struct ExecWatch {
    void (*access)(void *state, const ExecAccess *access);
    void *state;
    void (*team_access)(void *state, const ExecTeamAccess *access);
} ExecWatch;

// Called on the worker's thread; `worker` is below the launch's jobs. A worker takes blocks in
// rising order, and interleaves them only when they wait for each other.
typedef struct ExecObserver {
    void *context;
    ExecWatch (*begin_block)(void *context, unsigned worker, uint64_t block);
    // Optional. `work` holds the PTX instructions that each warp ran.
    void (*end_block)(void *context, unsigned worker, uint64_t block, const uint64_t *work,
                      unsigned warps);
    // Optional, and far cheaper than watching. Together the extents cover every access to a buffer.
    void (*extent)(void *context, unsigned worker, const ExecExtent *extent);
} ExecObserver;
