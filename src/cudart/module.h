// The program's device code. It registers every kernel and variable at start-up, by the address of
// a twin on the host; a module is unpacked and parsed only when one of them is first used.
#pragma once

#include "cudart/runtime.h"

typedef struct Module Module;

// A kernel on one GPU.
typedef struct Kernel {
    const void *host_function;
    int gpu;
    SessionKernel *loaded;
    uint32_t log_number;
    unsigned ptx_architecture;
    uint32_t most_dynamic_shared;
    int carve_out;
} Kernel;

// These end the process if the code cannot be run on the CPU.
cudaError_t module_kernel(const void *host_function, int gpu, Kernel **kernel);
cudaError_t module_variable(const void *host_variable, Buffer **buffer); // on the current GPU
// The address of `size` bytes at an offset in a variable.
cudaError_t module_variable_part(const void *host_variable, size_t offset, size_t size,
                                 void **part);

uint32_t module_most_threads(const Kernel *kernel); // in a block, by its bounds and its registers
uint32_t module_resident_blocks(const Kernel *kernel, uint64_t threads, size_t dynamic_shared);
