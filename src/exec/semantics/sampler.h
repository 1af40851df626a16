// The arithmetic of the texture unit: which texels a sample reads, and how it blends them.
#pragma once

#include "exec/texture.h"

enum { SAMPLER_MOST_TAPS = 16 }; // eight corners, on two levels

typedef struct Sample {
    unsigned dimensions; // 1, 2 or 3; a cube has 3 coordinates
    bool is_cube, gathers;
    bool by_index; // the position is in `offsets` alone
    float coordinates[3];
    int32_t offsets[3]; // in texels
    uint32_t layer;
    float level;
} Sample;

typedef struct Tap {
    const uint8_t *texel; // null on the border
    unsigned weight;      // a sample's weights add up to 256
} Tap;

// The mip level at which a pixel with these gradients covers one texel.
float sampler_level(const Texture *texture, unsigned dimensions, const float *across,
                    const float *down);
// Gives their number, which is the same for all samples of an instruction from one texture.
unsigned sampler_taps(const Texture *texture, const Sample *sample, Tap taps[SAMPLER_MOST_TAPS]);
// The four channels of a sample, as the bits of floats or integers.
void sampler_blend(const Texture *texture, const Tap *taps, unsigned count, uint32_t channels[4]);
