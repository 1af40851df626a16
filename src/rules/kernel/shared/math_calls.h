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

// How many sites from a function's constant can still be of the same call.
enum { MATH_REACH = 96 };

// The instructions of what takes a long sequence's place.
typedef struct ShortForm {
    double plain;   // on an arithmetic pipe
    double special; // on the special-function unit
} ShortForm;

// The call in which this site is the one instruction that uses the function's constant. A call that
// an earlier repair has replaced is none.
MathCall math_call_at(const Sketch *sketch, const SketchSite *site);
// An entry for each site, all null. Set those of the calls to replace.
const ShortForm **math_no_replacements(const Sketch *sketch);
// Takes those calls out of their lines' instructions, puts the short forms in, and blames them.
void math_replace_calls(Sketch *sketch, const ShortForm **replacements);
// Replaces and blames one PTX instruction's whole sequence, unless it is as short already.
void math_shorten(Sketch *sketch, SketchSite *site, ShortForm form);
