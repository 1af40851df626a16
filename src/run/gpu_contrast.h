// Measures on the real GPU whether one build of a program is faster than another.
#pragma once

#include "gpu/statistics.h"
#include "process/child.h"

// Runs two builds of a program in turn, several times, and compares their time on the GPU in
// microseconds: that of the kernel with this symbol or, for null, of all kernels and copies.
bool gpu_contrast(Arena *arena, const ProcessRequest *before, const ProcessRequest *after,
                  const char *kernel, Contrast *contrast, Error *error);
