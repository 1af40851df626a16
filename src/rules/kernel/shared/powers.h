// Calls of `pow` and `powf`: their operands, and which could be products or exponentials.
#pragma once

#include "rules/kernel/shared/math_calls.h"

// The exponent of a power: a literal, or else a value, or else neither.
typedef struct PowerExponent {
    bool is_literal;
    double literal;
    uint32_t value;
} PowerExponent;

PowerExponent power_exponent(const Sketch *sketch, const SketchSite *call); // of either power
// What a power with this exponent would be as products, and perhaps a root and a reciprocal; null
// unless it is small, and whole or half.
const ShortForm *power_as_product(const Sketch *sketch, double exponent);
// The same for a site that is a power with a literal exponent; null for any other.
const ShortForm *power_product_at(const Sketch *sketch, const SketchSite *site);
// The base of a power whose exponent is no literal; NaN if that is none, or the site no power.
double power_literal_base(const Sketch *sketch, const SketchSite *site);
bool power_is_natural(double base); // e, to a float's precision
// What a power of 2, e or 10 would be as an exponential, or one of -1 as a sign; null for any other
// site.
const ShortForm *power_exponential_at(const Sketch *sketch, const SketchSite *site);
// Whether `__powf`, which has no value for a negative base, could fail where this `powf` does not.
bool power_needs_signed_base(const Sketch *sketch, const SketchSite *call);
// For each site, whether it handles a float as a double only for the sake of such a power.
const bool *power_widened_for_products(const Sketch *sketch);
