// What a launch tells those who watch it: each warp's memory accesses, block by block.
#pragma once

#include "exec/memory.h"
#include "ptx/ptx.h"

typedef uint32_t LaneMask;
#define ALL_LANES UINT32_MAX

#define EACH_LANE(lane) for (unsigned lane = 0; lane < WARP_SIZE; lane++)
#define EACH_ACTIVE_LANE(lane, mask)                                         \
    for (unsigned lane, lane##_rest = (mask);                                \
         lane##_rest && (lane = (unsigned)__builtin_ctz(lane##_rest), true); \
         lane##_rest &= lane##_rest - 1)

typedef enum AccessKind {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,  // atom, red and mbarrier
    ACCESS_TEXTURE, // one texel a lane; a filtered sample reports each texel it reads
    ACCESS_SURFACE_LOAD,
    ACCESS_SURFACE_STORE,
} AccessKind;

// How a warp's addresses lie relative to the lowest. Nearly every access repeats an earlier
// pattern, so each worker keeps recent ones, and the first observer can leave results in them.
typedef struct LanePattern {
    _Alignas(64) uint32_t offsets[WARP_SIZE]; // zero for a lane that takes no part
    union {
        struct {
            LaneMask mask;
            uint32_t serial;
        };
        uint64_t stamp; // no other pattern of this worker has had the same
    };
    uint32_t span;  // from the lowest byte to just past the highest
    uint16_t width; // bytes a lane
    uint8_t space;  // PtxSpace
    uint8_t anchor; // a lane at offset zero
    uint8_t shape;  // the executor's own
    // Zeroed when the pattern is new. Patterns are shared between instructions, kernels and
    // launches that have the same offsets, mask, width and space.
    uint64_t memo[21];
} LanePattern;

typedef struct WarpIdentity {
    uint64_t block; // in the grid, x fastest
    uint32_t index; // in the block: lane l is thread 32 * index + l
    uint64_t work;  // PTX instructions it has run so far, to the last branch
} WarpIdentity;

// Lane l touches `pattern->width` bytes at `base + pattern->offsets[l]`. Shared addresses count
// from the block's window and local ones from the thread's stack. Parameters are not reported, nor
// is an instruction whose guard leaves no lane. Hooks run after the bounds check, before the bytes
// move.
typedef struct ExecAccess {
    uint64_t base;
    LanePattern *pattern;
    const Buffer *buffer; // null for shared and local memory
    const WarpIdentity *warp;
    uint32_t instruction; // listing index
    uint8_t space;        // PtxSpace: global, shared, local or const, never generic
    uint8_t kind;         // AccessKind
    bool continues;       // more lanes of the previous request, which lie in another buffer
} ExecAccess;

// Some accesses of one instruction, summed.
typedef struct ExecExtent {
    const Buffer *buffer;
    AccessKind kind;
    uint64_t start, end; // device addresses
    uint64_t bytes;      // over all lanes
} ExecExtent;

typedef struct ExecWatch {
    void (*access)(void *state, const ExecAccess *access); // null to ignore the block
    void *state;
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
