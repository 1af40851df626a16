// The part that repairs share when they give each block a larger tile of the output.
#pragma once

#include "rules/kernel/shared/sketch.h"

typedef struct TileGrowth {
    double outputs; // times as many, in a block
    double fetches; // times fewer, of data that other blocks fetch too
} TileGrowth;

// Prices the fewer blocks, their copies into shared memory, and their bookkeeping. It leaves the
// arithmetic, the loads from shared memory and the blamed sites as they are.
void tiling_grow(Sketch *sketch, TileGrowth growth);
// Whether a block can be launched with the sketch's resources, and with no more shared memory than
// it gets unasked or has now.
bool tiling_fits(const Sketch *sketch);
