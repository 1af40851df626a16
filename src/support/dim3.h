// CUDA's dim3: the shape of a grid or a block, or a position in one.
#pragma once

#include "support/error.h"

#include <stdint.h>

enum { WARP_SIZE = 32, LARGEST_GRID_X = INT32_MAX, LARGEST_GRID_YZ = 65535 };

typedef struct Dim3 {
    uint32_t x, y, z;
} Dim3;

// Accepts "256", "32x8" or "32,8,2".
bool dim3_parse(const char *text, Dim3 *shape, Error *error);

static inline uint64_t dim3_volume(Dim3 shape)
{
    return (uint64_t)shape.x * shape.y * shape.z;
}

// The position that comes `index`-th, with x changing fastest.
static inline Dim3 dim3_position(Dim3 shape, uint64_t index)
{
    return (Dim3){(uint32_t)(index % shape.x), (uint32_t)(index / shape.x % shape.y),
                  (uint32_t)(index / shape.x / shape.y)};
}
