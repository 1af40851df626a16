// Occupancy: how many blocks of a kernel fit on one SM, which resource stops there being more, and
// the smallest change that would let more in.
#pragma once

#include "device/device.h"
#include "support/arena.h"

typedef struct OccupancyRequest {
    uint32_t threads;      // in a block
    uint32_t registers;    // for a thread; 0 if unknown
    uint32_t shared_bytes; // of a block, static and dynamic, without the system's reserve
    uint32_t barriers;     // the named barriers that a block uses; 0 or 1 for most kernels
} OccupancyRequest;

// A resource that limits resident blocks. Of two that allow equally few, the earlier is named.
typedef enum Limiter {
    LIMITER_WARPS,
    LIMITER_BLOCKS,
    LIMITER_REGISTERS,
    LIMITER_SHARED,
    LIMITER_BARRIERS,
    LIMITER_COUNT,
} Limiter;

typedef struct Occupancy {
    uint32_t blocks, warps; // resident on one SM; 0 if the kernel cannot be launched
    double percent;         // of the most warps that an SM holds
    Limiter limiter;
    uint32_t limits[LIMITER_COUNT]; // the blocks that each alone allows; UINT32_MAX for any number
    uint32_t shared_bytes;          // what a block really takes, rounded and with the reserve
} Occupancy;

Occupancy occupancy_of(const Device *device, OccupancyRequest request);
const char *occupancy_limiter_name(Limiter limiter); // "registers", "shared memory", ...
// The bytes of an SM's L1 that hold data, when its blocks take `shared_bytes` between them.
double occupancy_l1_bytes(const Device *device, double shared_bytes);

// The nearest request that has more resident warps: fewer registers, less shared memory, or both
// where both limit; otherwise another block size. False if there is none.
bool occupancy_next_step(const Device *device, OccupancyRequest request, OccupancyRequest *next);
// A step in words, such as "72 to 64 registers: 3 to 4 blocks".
const char *occupancy_describe_step(Arena *arena, const Device *device, OccupancyRequest from,
                                    OccupancyRequest to);
