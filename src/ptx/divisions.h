// nvcc tests the high halves of a 64-bit division's operands, and divides in 32 bits if they are
// zero. This finds that test.
#pragma once

#include "ptx/values.h"

// The steps of the test; `both` is PTX_NO_STEP where only one operand can be large.
typedef struct PtxWidthTest {
    uint32_t both, mask, comparison, branch;
} PtxWidthTest;

// Whether a step is such a 32-bit division.
bool ptx_width_test(const PtxValues *values, uint32_t division, PtxWidthTest *test);
