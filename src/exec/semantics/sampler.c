// A texture's addressing, filtering and format conversion, to match recordings of the H100.
// Positions are fixed-point numbers with eight fractional bits.
#include "exec/semantics/sampler.h"

#include "exec/semantics/meaning.h"

#include <math.h>

enum { ONE = 256, QUAD = 4 };

// A normalised coordinate is cut to a whole number of these before it is scaled.
static const double normalised_steps = 0x1p21;

// The two texels on either side of a position; -1 is the border.
typedef struct TexelPair {
    int64_t texels[2];
    unsigned fraction; // the second one's share of ONE
} TexelPair;

static TextureAddressing addressing_of(const Texture *texture, const TextureSample *sample,
                                       unsigned axis)
{
    TextureAddressing addressing = texture->addressing[axis];
    if (texture->linear_memory)
        return TEXTURE_BORDER;
    if (sample->is_cube || (addressing != TEXTURE_BORDER && !texture->normalised_coordinates))
        return TEXTURE_CLAMP;
    return addressing;
}

INLINE int64_t address(TextureAddressing addressing, int64_t index, int64_t size)
{
    if (index >= 0 && index < size)
        return index;
    int64_t period = addressing == TEXTURE_MIRROR ? 2 * size : size;
    int64_t phase = (index % period + period) % period;
    switch (addressing) {
    case TEXTURE_BORDER: return -1;
    case TEXTURE_CLAMP: return index < 0 ? 0 : size - 1;
    default: return phase < size ? phase : period - 1 - phase;
    }
}

INLINE int64_t floor_to_integer(double value)
{
    if (!(fabs(value) < 0x1p40))
        return isnan(value) ? 0 : (int64_t)copysign(0x1p40, value);
    int64_t whole = (int64_t)value;
    return whole - ((double)whole > value);
}

INLINE TexelPair locate(const Texture *texture, const TextureSample *sample, unsigned axis,
                        uint32_t size, bool filters)
{
    double position = sample->coordinates[axis];
    if (texture->normalised_coordinates || sample->is_cube)
        position = (double)floor_to_integer(position * normalised_steps) / normalised_steps * size;
    int64_t fixed =
        filters ? floor_to_integer((position - 0.5) * ONE + 0.5) : floor_to_integer(position) * ONE;
    int64_t index = (fixed >> 8) + sample->offsets[axis];
    TextureAddressing addressing = addressing_of(texture, sample, axis);
    TexelPair located = {{address(addressing, index, size)}, fixed & (ONE - 1)};
    located.texels[1] = filters ? address(addressing, index + 1, size) : 0;
    if (addressing == TEXTURE_CLAMP && located.texels[0] == located.texels[1])
        located.fraction = 0;
    return located;
}

// Turns a direction into a position on the face that it points at.
static TextureSample project_on_cube(const TextureSample *sample)
{
    const float *direction = sample->coordinates;
    float x = direction[0], y = direction[1], z = direction[2];
    unsigned major = fabsf(z) >= fmaxf(fabsf(x), fabsf(y)) ? 2 : fabsf(y) >= fabsf(x);
    unsigned face = 2 * major + (direction[major] < 0);
    const float across[] = {-z, z, x, x, x, -x}, down[] = {-y, -y, z, -z, -y, -y};
    float scale = 0.5F / fabsf(direction[major]);
    TextureSample flat = *sample;
    flat.dimensions = 2;
    flat.coordinates[0] = across[face] * scale + 0.5F;
    flat.coordinates[1] = down[face] * scale + 0.5F;
    flat.layer = sample->layer * TEXTURE_CUBE_FACES + face;
    return flat;
}

// A share is divided along z, then x, then y, and is a whole number after each step.
INLINE unsigned corner_weight(const TexelPair axes[3], unsigned corner, unsigned share)
{
    static const unsigned order[] = {2, 0, 1};
#pragma GCC unroll 3
    for (unsigned i = 0; i < 3; i++) {
        unsigned axis = order[i], ties_go_down = axis == 1 && !(corner & 1);
        unsigned second = (share * axes[axis].fraction + ONE / 2 - ties_go_down) / ONE;
        share = corner >> axis & 1 ? second : share - second;
    }
    return share;
}

INLINE unsigned corner_taps(const Texture *texture, const TextureSample *sample,
                            const TextureLevel *level, unsigned share, bool filters, TexelTap *taps)
{
    const uint32_t sizes[] = {level->width, level->height, level->depth};
    const size_t pitches[] = {texture_texel_size(texture), level->row_pitch, level->slice_pitch};
    TexelPair axes[3];
#pragma GCC unroll 3
    for (unsigned axis = 0; axis < 3; axis++)
        axes[axis] = axis < sample->dimensions
                         ? locate(texture, sample, axis, sizes[axis], filters)
                         : (TexelPair){{axis == 2 ? MIN(sample->layer, level->depth - 1) : 0}};
    unsigned count = filters ? 1U << sample->dimensions : 1;
    for (unsigned corner = 0; corner < count; corner++) {
        const uint8_t *texel = level->texels;
#pragma GCC unroll 3
        for (unsigned axis = 0; axis < 3; axis++) {
            int64_t index = corner >> axis & 1 ? axes[axis].texels[1] : axes[axis].texels[0];
            texel = index < 0 || !texel ? NULL : texel + index * pitches[axis];
        }
        taps[corner] = (TexelTap){texel, filters ? corner_weight(axes, corner, share) : share};
    }
    return count;
}

// Each of the two calls is compiled for its own case.
static unsigned level_taps(const Texture *texture, const TextureSample *sample,
                           unsigned level_index, unsigned share, TexelTap *taps)
{
    const TextureLevel *level = &texture->levels[level_index];
    if ((texture->filter && !sample->by_index) || sample->gathers)
        return corner_taps(texture, sample, level, share, true, taps);
    return corner_taps(texture, sample, level, share, false, taps);
}

float sampler_level(const Texture *texture, unsigned dimensions, const float *across,
                    const float *down)
{
    const TextureLevel *base = &texture->levels[0];
    const float sizes[] = {base->width, base->height, base->depth};
    float width = 0, height = 0;
    for (unsigned axis = 0; axis < 3 && axis < dimensions; axis++) {
        width = hypotf(width, across[axis] * sizes[axis]);
        height = hypotf(height, down[axis] * sizes[axis]);
    }
    return log2f(fmaxf(width, height)) + 0.5F / ONE;
}

unsigned sampler_taps(const Texture *texture, const TextureSample *sample,
                      TexelTap taps[SAMPLER_MOST_TAPS])
{
    TextureSample flat;
    if (sample->is_cube) {
        flat = *sample;
        flat.layer = MIN(flat.layer, MAX(texture->levels[0].depth / TEXTURE_CUBE_FACES, 1) - 1);
        flat = project_on_cube(&flat);
        sample = &flat;
    } else if (sample->dimensions == 1 && texture->addressing[1] == TEXTURE_BORDER) {
        // A line is sampled as the edge of a plane, so half of a filtered sample may be border.
        flat = *sample;
        flat.dimensions = 2;
        sample = &flat;
    }
    unsigned last = texture->level_count - 1;
    if (last == 0 || sample->gathers)
        return level_taps(texture, sample, 0, ONE, taps);
    float level =
        fminf(fmaxf(sample->level + texture->level_bias, texture->level_min), texture->level_max);
    unsigned fixed = (unsigned)(fminf(fmaxf(level, 0), (float)last) * ONE);
    if (!texture->filter_levels)
        return level_taps(texture, sample, (fixed + ONE / 2) / ONE, ONE, taps);
    unsigned share = fixed % ONE;
    unsigned count = level_taps(texture, sample, fixed / ONE, ONE - share, taps);
    return count + level_taps(texture, sample, MIN(fixed / ONE + 1, last), share, taps + count);
}

static bool is_normalised(const Texture *texture)
{
    return texture->normalised_values && texture->kind != TEXTURE_FLOAT &&
           texture->channel_size < 4;
}

// The integer that stands for 1 in a normalised channel of that many bits.
static int64_t full_scale(const Texture *texture, unsigned bits)
{
    return (int64_t)low_mask(bits - (texture->kind == TEXTURE_SIGNED));
}

// A channel as it is stored, extended. The border's colour is first put in the texture's format.
INLINE int64_t read_stored(const Texture *texture, const uint8_t *texel, unsigned channel)
{
    unsigned size = texture->channel_size;
    bool is_signed = texture->kind == TEXTURE_SIGNED;
    float border = texture->linear_memory ? 0 : texture->border[channel];
    uint32_t bits = 0;
    if (texel && size == sizeof bits) {
        memcpy(&bits, texel + channel * sizeof bits, sizeof bits);
    } else if (texel) {
        for (unsigned i = 0; i < size; i++)
            bits |= (uint32_t)texel[channel * size + i] << (8 * i);
    } else if (is_normalised(texture)) {
        border = fminf(fmaxf(border, is_signed ? -1 : 0), 1);
        bits = lrintf(border * (float)full_scale(texture, 8 * size));
    } else {
        bits = texture->kind == TEXTURE_FLOAT && size == 2 ? half_from_float(border)
                                                           : float_bits(border);
    }
    return (int64_t)extend(bits, 8 * size, is_signed);
}

static bool is_srgb(const Texture *texture, unsigned channel)
{
    return texture->srgb && channel < 3 && is_normalised(texture);
}

// The hardware's sRGB table has 8 significant bits, and is within 1% of this formula.
INLINE uint32_t read_channel(const Texture *texture, const uint8_t *texel, unsigned channel)
{
    int64_t stored = read_stored(texture, texel, channel);
    if (texture->kind == TEXTURE_FLOAT && texture->channel_size == 2)
        return float_bits(half_to_float(stored));
    if (!is_normalised(texture))
        return (uint32_t)stored;
    float value = fmaxf((float)stored / (float)full_scale(texture, 8 * texture->channel_size), -1);
    if (is_srgb(texture, channel) && texel)
        value = value <= 0.04045F ? value / 12.92F : powf((value + 0.055F) / 1.055F, 2.4F);
    return float_bits(value);
}

// Integers are blended to 16 bits. Bytes are widened by repeating their bits.
static float blend_integers(const Texture *texture, const TexelTap *taps, unsigned count,
                            unsigned channel)
{
    int64_t sum = 0, least = -full_scale(texture, 8 * texture->channel_size);
    for (unsigned i = 0; i < count; i++) {
        int64_t stored = read_stored(texture, taps[i].texel, channel);
        sum += taps[i].weight * MAX(stored, least);
    }
    if (texture->channel_size == 2)
        sum = (sum + ONE / 2) >> 8;
    else if (texture->kind == TEXTURE_SIGNED)
        sum += ((sum >> 4) * 257 + 1024) >> 11;
    else
        sum += (sum + ONE / 2) >> 8;
    return (float)sum / (float)full_scale(texture, 16);
}

// Up to four floats are aligned to the largest, and cut 4 bits below its last.
static double sum_quad(const Texture *texture, const FloatFormat *format, const TexelTap *taps,
                       unsigned count, unsigned channel)
{
    float values[QUAD];
    int32_t largest = 0;
    for (unsigned i = 0; i < count; i++) {
        values[i] = taps[i].weight ? float_of(read_channel(texture, taps[i].texel, channel)) : 0;
        largest = MAX(largest, float_magnitude(values[i]));
    }
    double unit =
        double_of((uint64_t)((largest >> 23) - 127 - format->fraction_bits - 4 + 1023) << 52);
    double scale = 1 / unit, sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += taps[i].weight *
               (isfinite(values[i]) ? (double)(int64_t)(values[i] * scale) : values[i]);
    return sum * unit;
}

static float blend_floats(const Texture *texture, const TexelTap *taps, unsigned count,
                          unsigned channel)
{
    const FloatFormat *format = format_of(texture->channel_size == 4 ? PTX_F32 : PTX_F16);
    double sum = 0;
    for (unsigned first = 0; first < count; first += QUAD)
        sum += sum_quad(texture, format, taps + first, MIN(count - first, QUAD), channel);
    return (float)format_decode(format, format_encode(format, sum / ONE, ROUND_AWAY));
}

void sampler_blend(const Texture *texture, const TexelTap *taps, unsigned count,
                   uint32_t channels[4])
{
    memset(channels, 0, 4 * sizeof *channels);
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        if (count == 1)
            channels[channel] = read_channel(texture, taps[0].texel, channel);
        else if (is_normalised(texture) && !is_srgb(texture, channel))
            channels[channel] = float_bits(blend_integers(texture, taps, count, channel));
        else
            channels[channel] = float_bits(blend_floats(texture, taps, count, channel));
    }
}
