// Draws operands. The recordings depend on every value, so a change here means recording again.
#include "operands.h"

#include "support/bits.h"

#include <string.h>

static uint64_t next(uint64_t *seed)
{
    return bits_mix(*seed += 0x9e3779b97f4a7c15U);
}

static uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static uint64_t draw_noise(const OperandClass *class, uint64_t *seed)
{
    return next(seed) & low_bits(class->part_bits);
}

static uint64_t draw_integer(const OperandClass *class, uint64_t *seed)
{
    uint64_t choice = next(seed), value = next(seed), step = (choice >> 8) % 3 - 1;
    unsigned position = (choice >> 16) % class->part_bits;
    switch (choice % 8) {
    case 0: return step;
    case 1: return (UINT64_C(1) << (class->part_bits - 1)) + step;
    case 2: return (UINT64_C(1) << position) + step;
    case 3: return value & low_bits(position);
    case 4: return -(value & low_bits(position));
    default: return value;
    }
}

// Trailing zeros or ones make ties and carries in every narrower format.
static uint64_t draw_fraction(unsigned bits, uint64_t *seed)
{
    uint64_t choice = next(seed), value = next(seed), tail = low_bits((choice >> 8) % (bits + 1));
    return (choice % 4 == 0   ? value | tail
            : choice % 4 == 1 ? value
                              : value & ~tail) &
           low_bits(bits);
}

static uint64_t compose(const OperandClass *class, uint64_t sign, uint64_t exponent,
                        uint64_t fraction)
{
    unsigned fraction_bits = class->part_bits - 1 - class->exponent_bits;
    return (sign & 1) << (class->part_bits - 1) |
           (exponent & low_bits(class->exponent_bits)) << fraction_bits |
           (fraction & low_bits(fraction_bits));
}

static uint64_t draw_float(const OperandClass *class, uint64_t *seed)
{
    uint64_t choice = next(seed), sign = choice >> 63, pick = choice >> 8 & 0xffffff;
    uint64_t top = low_bits(class->exponent_bits), bias = top / 2;
    uint64_t fraction = draw_fraction(class->part_bits - 1 - class->exponent_bits, seed);
    const uint64_t exponents[] = {0, 0, 1, bias - 1, bias, top - 1, top};
    const uint64_t fractions[] = {0, 0, 0, 1, UINT64_MAX, fraction};
    switch (choice % 8) {
    case 0:
    case 1:
    case 2: return compose(class, sign, exponents[pick % 7], fractions[pick / 7 % 6]);
    case 3: return compose(class, sign, pick, fraction);
    case 4: return compose(class, sign, bias - 28 + pick % 94, fraction);
    default: return compose(class, sign, bias - 5 + pick % 14, fraction);
    }
}

// Finite and of moderate size, so that a long sum of products still says something.
static uint64_t draw_mild(const OperandClass *class, uint64_t *seed)
{
    uint64_t choice = next(seed), bias = low_bits(class->exponent_bits - 1);
    if (choice % 16 == 0)
        return 0;
    return compose(class, choice >> 63, bias - 5 + (choice >> 8) % 8, next(seed));
}

// Of any size, but never the NaN or infinity of either 8-bit format.
static uint64_t draw_finite_byte(const OperandClass *class, uint64_t *seed)
{
    uint64_t bits = draw_noise(class, seed);
    return (bits & 0x7c) == 0x7c ? bits ^ 0x40 : bits;
}

static uint64_t draw_angle(const OperandClass *class, uint64_t *seed)
{
    float angle = (float)(int32_t)draw_integer(class, seed) * 0x1.921fb4p-30F;
    uint32_t bits;
    memcpy(&bits, &angle, sizeof bits);
    return bits;
}

static uint64_t draw_count(const OperandClass *class, uint64_t *seed)
{
    return next(seed) % 8 ? next(seed) % 70 : draw_integer(class, seed);
}

static uint64_t draw_byte(const OperandClass *class, uint64_t *seed)
{
    return draw_count(class, seed) & 0xff;
}

static uint64_t draw_few(const OperandClass *class, uint64_t *seed)
{
    uint64_t choice = next(seed) % 4;
    return choice == 3 ? UINT64_C(1) << (class->part_bits - 1) : choice;
}

static uint64_t draw_rare(const OperandClass *class, uint64_t *seed)
{
    return next(seed) % (UINT64_C(40) * class->part_bits) == 0;
}

static const OperandClass classes[] = {
    {"pred", 4, 1, 0, draw_noise},      {"rare", 4, 1, 0, draw_rare},
    {"b16", 2, 16, 0, draw_integer},    {"u16", 2, 16, 0, draw_integer},
    {"s16", 2, 16, 0, draw_integer},    {"b32", 4, 32, 0, draw_integer},
    {"u32", 4, 32, 0, draw_integer},    {"s32", 4, 32, 0, draw_integer},
    {"b64", 8, 64, 0, draw_integer},    {"u64", 8, 64, 0, draw_integer},
    {"s64", 8, 64, 0, draw_integer},    {"u16x2", 4, 16, 0, draw_integer},
    {"s16x2", 4, 16, 0, draw_integer},  {"f16", 2, 16, 5, draw_float},
    {"f16x2", 4, 16, 5, draw_float},    {"bf16", 2, 16, 8, draw_float},
    {"bf16x2", 4, 16, 8, draw_float},   {"f32", 4, 32, 8, draw_float},
    {"f64", 8, 64, 11, draw_float},     {"finite_f8", 4, 8, 4, draw_finite_byte},
    {"mild_f8", 4, 8, 4, draw_mild},    {"mild_f16", 4, 16, 5, draw_mild},
    {"mild_bf16", 4, 16, 8, draw_mild}, {"mild_f32", 4, 32, 8, draw_mild},
    {"mild_f64", 8, 64, 11, draw_mild}, {"angle", 4, 32, 8, draw_angle},
    {"count", 4, 32, 0, draw_count},    {"byte", 4, 32, 0, draw_byte},
    {"few32", 4, 32, 0, draw_few},      {"few64", 8, 64, 0, draw_few},
    {"noise", 4, 32, 0, draw_noise},
};

const OperandClass *operand_class(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (!strcmp(classes[i].name, name))
            return &classes[i];
    return NULL;
}

uint64_t operand_draw(const OperandClass *class, uint64_t *seed)
{
    unsigned bits = class->part_bits == 1 ? 1 : 8 * class->size;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < bits; shift += class->part_bits)
        value |= (class->draw(class, seed) & low_bits(class->part_bits)) << shift;
    return value;
}
