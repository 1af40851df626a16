// The shape of a grid or a block, or a position in one.
#pragma once

#include <stdint.h>

enum { WARP_SIZE = 32 };

typedef struct Dim3 {
    uint32_t x, y, z;
} Dim3;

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
