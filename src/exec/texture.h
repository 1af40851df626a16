// A texture or a surface: where its texels are, and how they are read. Whoever creates one fills
// this in and registers it with exec/memory.h, which gives the 64-bit handle that kernels hold.
// The enums have the values of their CUDA namesakes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TEXTURE_MAX_LEVELS = 18, TEXTURE_CUBE_FACES = 6 };

typedef enum TextureKind { TEXTURE_SIGNED, TEXTURE_UNSIGNED, TEXTURE_FLOAT } TextureKind;

typedef enum TextureAddressing {
    TEXTURE_WRAP, // wrap and mirror act as clamp unless coordinates are normalised
    TEXTURE_CLAMP,
    TEXTURE_MIRROR,
    TEXTURE_BORDER,
} TextureAddressing;

// One mip level. Texel (x, y, z) is at `texels + z * slice_pitch + y * row_pitch + x * its size`.
// Layers and cube faces are slices: face f of layer l is slice 6 * l + f.
typedef struct TextureLevel {
    uint8_t *texels;
    uint32_t width, height, depth; // each at least 1; `depth` counts all slices
    size_t row_pitch, slice_pitch;
} TextureLevel;

// The instruction says whether slices are depth, layers or faces. A surface needs only the format
// and one level.
typedef struct Texture {
    TextureKind kind;
    uint8_t channels;     // 1, 2 or 4
    uint8_t channel_size; // 1, 2 or 4 bytes; a float of 2 bytes is a half
    bool linear_memory;   // cudaResourceTypeLinear: read by index, and zero out of range

    TextureLevel levels[TEXTURE_MAX_LEVELS];
    uint32_t level_count; // at least 1

    TextureAddressing addressing[3];
    float border[4];
    bool normalised_coordinates;
    bool normalised_values; // cudaReadModeNormalizedFloat
    bool srgb;
    bool filter;        // between texels
    bool filter_levels; // between mip levels
    float level_bias, level_min, level_max;
} Texture;

static inline size_t texture_texel_size(const Texture *texture)
{
    return (size_t)texture->channels * texture->channel_size;
}
