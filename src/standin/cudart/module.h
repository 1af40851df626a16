// The program's device code. It registers every kernel and variable at start-up, by the address of
// a twin on the host; a module is unpacked and parsed only when one of them is first used.
#pragma once

#include "standin/cudart/sessions.h"

typedef struct Module Module;

// cudaSharedMemoryMode: how much dynamic shared memory a launch may ask for. No device here has
// the oversized kind that the last two allow.
typedef enum SharedMode {
    SHARED_AS_SET, // by the kernel's attribute
    SHARED_PORTABLE,
    SHARED_OPT_IN,
    SHARED_MODE_COUNT = SHARED_OPT_IN + 3,
} SharedMode;

// A kernel on one GPU.
typedef struct Kernel {
    Module *module;
    const void *host_function;
    int gpu;
    SessionKernel *loaded;
    uint32_t log_number;
    unsigned ptx_architecture;
    uint32_t most_dynamic_shared;
    int carve_out;
    SharedMode shared_mode;
    int cluster_policy, allows_large_clusters; // kept only to be read back
} Kernel;

// Declares a variable for a kernel on the current GPU, or returns CUDA's error.
#define KERNEL(variable, function) \
    Kernel *variable;              \
    TRY(module_kernel(function, caller.gpu, &variable))

// These end the process if the code cannot be run on the CPU.
cudaError_t module_kernel(const void *host_function, int gpu, Kernel **kernel);
SessionKernel *module_kernel_in(const Kernel *kernel, const GpuSession *session);
cudaError_t module_variable(const void *host_variable, Buffer **buffer); // on the current GPU
// The address of `size` bytes at an offset in a variable.
cudaError_t module_variable_part(const void *host_variable, size_t offset, size_t size,
                                 void **part);

// As cudaRuntimeGetVersion gives it: that of the newest compiler that built any of the code.
int module_toolkit_version(void);

uint32_t module_constant_bytes(const Kernel *kernel);               // of its whole module
uint32_t module_most_shared(const Kernel *kernel, SharedMode mode); // dynamic bytes, in a block
uint32_t module_most_threads(const Kernel *kernel); // in a block, by its bounds and its registers
uint32_t module_resident_blocks(const Kernel *kernel, uint64_t threads, size_t dynamic_shared);
