// The program's kernels and variables. Code that nvcc generates registers each at start-up, under
// the address of a twin on the host, and the runtime's functions name it by that address.
#pragma once

#include "standin/cudart/front.h"

// Declares a variable for a kernel, or returns the runtime's code.
#define KERNEL(variable, function) \
    GpuKernel *variable;           \
    TRY(symbols_kernel(function, &variable))

// Each finds one on the current GPU, and ends the process if its code cannot run on the CPU.
cudaError_t symbols_kernel(const void *host_function, GpuKernel **kernel);
cudaError_t symbols_variable(const void *host_variable, Buffer **buffer);
// The address of `size` bytes at an offset in a variable.
cudaError_t symbols_variable_part(const void *host_variable, size_t offset, size_t size,
                                  void **part);

// As cudaRuntimeGetVersion gives it: that of the newest compiler that built any of the code.
int symbols_toolkit_version(void);
