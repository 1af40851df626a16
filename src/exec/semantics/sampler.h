// The arithmetic of the texture unit: which texels a sample reads, and how it blends them.
#pragma once

#include "exec/texture.h"

enum { SAMPLER_MOST_TAPS = 16 }; // eight corners, on two levels

// What one lane asks of a texture.
typedef struct TextureSample {
    unsigned dimensions; // 1, 2 or 3; a cube has 3 coordinates
    bool is_cube, gathers;
    bool by_index; // the position is in `offsets` alone
    float coordinates[3];
    int32_t offsets[3]; // in texels
    uint32_t layer;
    float level;
} TextureSample;

// One texel that a sample reads.
typedef struct TexelTap {
    const uint8_t *texel; // null on the border
    unsigned weight;      // a sample's weights add up to 256
} TexelTap;

// The mip level at which a pixel with these gradients covers one texel.
float sampler_level(const Texture *texture, unsigned dimensions, const float *across,
                    const float *down);
// Finds the texels that a sample reads, and returns how many. That number is the same for all of
// an instruction's samples from one texture.
unsigned sampler_taps(const Texture *texture, const TextureSample *sample,
                      TexelTap taps[SAMPLER_MOST_TAPS]);
// The four channels of a sample, as the bits of floats or integers.
void sampler_blend(const Texture *texture, const TexelTap *taps, unsigned count,
                   uint32_t channels[4]);
