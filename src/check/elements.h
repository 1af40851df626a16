// Fits a stated array to the pointer that takes it. NumPy's default types have 8 bytes and most
// kernels' have 4, and a kernel that read the bytes as they are would compute on nonsense.
#pragma once

#include "check/npy.h"
#include "check/usage.h"

// `declaration` is the parameter's, as in "const float *in", or null. `*remark` is left null if the
// array suits as it is. Fails if a declared type cannot hold one of the values.
bool elements_fit(Arena *arena, const InputSlot *slot, const char *declaration, NpyArray *array,
                  const char **remark, Error *error);
