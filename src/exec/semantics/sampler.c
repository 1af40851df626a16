// Addressing, filtering and format conversion, as the H100's recordings show them. Positions are
// fixed-point numbers with eight fractional bits.
#include "exec/semantics/sampler.h"

#include "exec/semantics/meaning.h"

#include <math.h>

enum { ONE = 256 };

// The two texels on either side of a position; -1 is the border.
typedef struct Axis {
    int64_t texels[2];
    unsigned fraction; // the second one's share of ONE
} Axis;

static TextureAddressing addressing_of(const Texture *texture, const Sample *sample, unsigned axis)
{
    TextureAddressing addressing = texture->addressing[axis];
    if (texture->linear_memory)
        return TEXTURE_BORDER;
    if (sample->is_cube || (addressing != TEXTURE_BORDER && !texture->normalised_coordinates))
        return TEXTURE_CLAMP;
    return addressing;
}

static int64_t address(TextureAddressing addressing, int64_t index, int64_t size)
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

static int64_t floor_to_integer(double value)
{
    if (!(fabs(value) < 0x1p50))
        return isnan(value) ? 0 : (int64_t)copysign(0x1p50, value);
    int64_t whole = (int64_t)value;
    return whole - ((double)whole > value);
}

static Axis locate(const Texture *texture, const Sample *sample, unsigned axis, uint32_t size,
                   bool filters)
{
    double position = sample->coordinates[axis];
    if (texture->normalised_coordinates || sample->is_cube)
        position *= size;
    int64_t fixed =
        filters ? floor_to_integer((position - 0.5) * ONE + 0.5) : floor_to_integer(position) * ONE;
    int64_t index = (fixed >> 8) + sample->offsets[axis];
    TextureAddressing addressing = addressing_of(texture, sample, axis);
    return (Axis){
        {address(addressing, index, size), filters ? address(addressing, index + 1, size) : 0},
        fixed & (ONE - 1)};
}

// Turns a direction into a position on the face that it points at.
static Sample project_on_cube(const Sample *sample)
{
    const float *direction = sample->coordinates;
    float x = direction[0], y = direction[1], z = direction[2];
    unsigned major = fabsf(z) >= fmaxf(fabsf(x), fabsf(y)) ? 2 : fabsf(y) >= fabsf(x);
    unsigned face = 2 * major + (direction[major] < 0);
    const float across[] = {-z, z, x, x, x, -x}, down[] = {-y, -y, z, -z, -y, -y};
    float scale = 0.5F / fabsf(direction[major]);
    Sample flat = *sample;
    flat.dimensions = 2;
    flat.coordinates[0] = across[face] * scale + 0.5F;
    flat.coordinates[1] = down[face] * scale + 0.5F;
    flat.layer = sample->layer * TEXTURE_CUBE_FACES + face;
    return flat;
}

static unsigned level_taps(const Texture *texture, const Sample *sample, unsigned level_index,
                           float share, Tap *taps)
{
    const TextureLevel *level = &texture->levels[level_index];
    const uint32_t sizes[] = {level->width, level->height, level->depth};
    const size_t pitches[] = {texture_texel_size(texture), level->row_pitch, level->slice_pitch};
    bool filters = (texture->filter && !sample->by_index) || sample->gathers;
    Axis axes[3] = {[2] = {{MIN(sample->layer, level->depth - 1)}}};
    for (unsigned axis = 0; axis < sample->dimensions; axis++)
        axes[axis] = locate(texture, sample, axis, sizes[axis], filters);
    unsigned count = filters ? 1U << sample->dimensions : 1;
    for (unsigned corner = 0; corner < count; corner++) {
        Tap tap = {level->texels, share};
        for (unsigned axis = 0; axis < 3; axis++) {
            unsigned side = corner >> axis & 1;
            int64_t texel = axes[axis].texels[side];
            tap.texel = tap.texel && texel >= 0 ? tap.texel + texel * pitches[axis] : NULL;
            tap.weight *= (float)(side ? axes[axis].fraction : ONE - axes[axis].fraction) / ONE;
        }
        taps[corner] = tap;
    }
    return count;
}

float sampler_level(const Texture *texture, unsigned dimensions, const float *across,
                    const float *down)
{
    const TextureLevel *base = &texture->levels[0];
    const float sizes[] = {base->width, base->height, base->depth};
    float width = 0, height = 0;
    for (unsigned axis = 0; axis < dimensions; axis++) {
        width = hypotf(width, across[axis] * sizes[axis]);
        height = hypotf(height, down[axis] * sizes[axis]);
    }
    return log2f(fmaxf(width, height));
}

unsigned sampler_taps(const Texture *texture, const Sample *sample, Tap taps[SAMPLER_MOST_TAPS])
{
    Sample flat = *sample;
    if (sample->is_cube) {
        flat.layer = MIN(flat.layer, MAX(texture->levels[0].depth / TEXTURE_CUBE_FACES, 1) - 1);
        flat = project_on_cube(&flat);
    }
    unsigned last = texture->level_count - 1;
    if (last == 0 || sample->gathers)
        return level_taps(texture, &flat, 0, 1, taps);
    float level =
        fminf(fmaxf(sample->level + texture->level_bias, texture->level_min), texture->level_max);
    unsigned fixed = (unsigned)(fminf(fmaxf(level, 0), (float)last) * ONE);
    if (!texture->filter_levels)
        return level_taps(texture, &flat, (fixed + ONE / 2) / ONE, 1, taps);
    float share = (float)(fixed % ONE) / ONE;
    unsigned count = level_taps(texture, &flat, fixed / ONE, 1 - share, taps);
    return count + level_taps(texture, &flat, MIN(fixed / ONE + 1, last), share, taps + count);
}

static uint32_t read_channel(const Texture *texture, const uint8_t *texel, unsigned channel)
{
    if (!texel)
        return texture->linear_memory ? 0 : float_bits(texture->border[channel]);
    unsigned bits = 8 * texture->channel_size;
    bool is_signed = texture->kind == TEXTURE_SIGNED;
    uint32_t raw = 0;
    for (unsigned i = 0; i < texture->channel_size; i++)
        raw |= (uint32_t)texel[channel * texture->channel_size + i] << (8 * i);
    if (texture->kind == TEXTURE_FLOAT)
        return bits == 16 ? float_bits(half_to_float(raw)) : raw;
    int64_t integer = (int64_t)extend(raw, bits, is_signed);
    if (!texture->normalised_values || bits == 32)
        return (uint32_t)integer;
    float value = fmaxf((float)integer / (float)low_mask(bits - is_signed), -1);
    if (texture->srgb && channel < 3)
        value = value <= 0.04045F ? value / 12.92F : powf((value + 0.055F) / 1.055F, 2.4F);
    return float_bits(value);
}

void sampler_blend(const Texture *texture, const Tap *taps, unsigned count, uint32_t channels[4])
{
    memset(channels, 0, 4 * sizeof *channels);
    for (unsigned channel = 0; channel < texture->channels; channel++) {
        double sum = 0;
        for (unsigned i = 0; i < count && count > 1; i++)
            if (taps[i].weight > 0)
                sum += (double)taps[i].weight *
                       float_of(read_channel(texture, taps[i].texel, channel));
        channels[channel] =
            count > 1 ? float_bits((float)sum) : read_channel(texture, taps[0].texel, channel);
    }
}
