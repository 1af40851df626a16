// Finds calls of the math library, and prices shorter code in their place.
//
// nvcc inlines the library, so a call leaves no name in the PTX. Each function is known by a
// constant that only it uses, and its instructions by the source line that they share.
#pragma once

#include "rules/kernel/shared/sketch.h"

typedef enum MathCall {
    MATH_NONE,
    MATH_POW,
    MATH_SIN_OR_COS,
    MATH_EXP,
    MATH_EXP10,
    MATH_LOG,
    MATH_LOG2,
    MATH_TANH,
    MATH_TAN,
    MATH_LOG10,
    MATH_DOUBLE_POW, // the only one on doubles
    MATH_CALL_COUNT,
} MathCall;

// The instructions of what takes a long sequence's place.
typedef struct ShortForm {
    double plain;   // on an arithmetic pipe
    double special; // on the special-function unit
} ShortForm;

// The exponent of a power: a literal, or else a value, or else neither.
typedef struct MathExponent {
    bool is_literal;
    double literal;
    uint32_t value;
} MathExponent;

// The call in which this site is the one instruction that uses the function's constant. A call that
// an earlier repair has replaced is none.
MathCall math_call_at(const Sketch *sketch, const SketchSite *site);
// An entry for each site, all null. Set those of the calls to replace.
const ShortForm **math_no_replacements(const Sketch *sketch);
// Takes those calls out of their lines' instructions, puts the short forms in, and blames them.
void math_replace_calls(Sketch *sketch, const ShortForm **replacements);
// Replaces and blames one PTX instruction's whole sequence, unless it is as short already.
void math_shorten(Sketch *sketch, SketchSite *site, ShortForm form);

MathExponent math_exponent(const Sketch *sketch, const SketchSite *call); // of either power
// What a power with this exponent would be as products, and perhaps a root and a reciprocal; null
// unless it is small, and whole or half.
const ShortForm *math_as_product(const Sketch *sketch, double exponent);
// The same for a site that is a power with a literal exponent; null for any other.
const ShortForm *math_product_at(const Sketch *sketch, const SketchSite *site);
// The base of a power whose exponent is no literal; NaN if that is none, or the site no power.
double math_literal_base(const Sketch *sketch, const SketchSite *site);
// What a power of 2 or 10 would be as `exp2` or `exp10`; null for any other site.
const ShortForm *math_exponential_at(const Sketch *sketch, const SketchSite *site);
// Whether `__powf`, which has no value for a negative base, could fail where this `powf` does not.
bool math_needs_signed_base(const Sketch *sketch, const SketchSite *call);
// For each site, whether it handles a float as a double only for the sake of such a power.
const bool *math_widened_for_products(const Sketch *sketch);
