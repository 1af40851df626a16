// What OpenCL C needs, beyond clang and libclc, to become PTX that ptxas accepts.
#pragma once

#include "support/array.h"
#include "support/dim3.h"

// Macros for the built-in functions that libclc leaves undefined or clang cannot compile.
void opencl_add_macros(Arena *arena, Strings *flags);
const char *opencl_repair_ptx(Arena *arena, const char *ptx);
// From LLVM IR; zeros if the kernel has no reqd_work_group_size.
Dim3 opencl_required_block(Arena *arena, const char *ir, const char *symbol);
