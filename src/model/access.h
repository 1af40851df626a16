// How the hardware serves one access by a warp. These are pure functions of the lanes' addresses,
// so a rule can ask what another padding or block shape would cost. `bytes` is a lane's, 1 to 16.
#pragma once

#include "support/dim3.h"

#include <stdbool.h>

enum { SECTOR_BYTES = 32, LINE_BYTES = 128, SECTORS_PER_LINE = 4, BANK_COUNT = 32, BANK_BYTES = 4 };

typedef struct AccessLine {
    uint64_t number;  // its address over LINE_BYTES
    uint8_t sectors;  // a bit for each that is touched
    uint8_t complete; // and for each whose every byte is
} AccessLine;

typedef struct GlobalAccess {
    uint32_t sectors, ideal_sectors, partial_sectors;
    uint32_t wavefronts; // through the L1's data banks
    uint32_t line_count;
    AccessLine lines[WARP_SIZE];
} GlobalAccess;

typedef struct SharedAccess {
    uint32_t wavefronts, ideal_wavefronts;
} SharedAccess;

// Lanes that name one address: constant loads and atomics serve them in turns.
typedef struct AccessCollisions {
    uint32_t distinct; // addresses
    uint32_t most;     // lanes on one address
    uint32_t sectors;  // summed over the turns of an atomic
} AccessCollisions;

void access_global(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                   GlobalAccess *access);
SharedAccess access_shared(const uint64_t addresses[WARP_SIZE], uint32_t mask, uint32_t bytes,
                           bool is_load);
AccessCollisions access_collisions(const uint64_t addresses[WARP_SIZE], uint32_t mask);
