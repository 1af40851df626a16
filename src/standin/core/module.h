// Modules: the program's device code, with its kernels and variables. A module is parsed and
// loaded on a GPU only when it is first used there, and lasts as long as the process. If it cannot
// run on the CPU, that first use ends the process.
#pragma once

#include "standin/core/kernel.h"
#include "standin/core/sessions.h"
#include "standin/core/status.h"

typedef struct GpuModule GpuModule;

// From the wrapper that nvcc puts around a fatbin in a program. It is not read until it is loaded,
// so this may be called before standin_start.
GpuModule *standin_module_register(const void *wrapper);
// From images that link together, each a PTX text, a fatbin or a wrapper. Fails if one is damaged.
GpuModule *standin_module_read(const void *const *images, size_t count, Error *error);
// Makes all GPUs share one buffer for a managed variable. Call it before the module is loaded,
// which writes the buffer's address to `address`. `name` must last as long as the module.
void standin_module_share(GpuModule *module, const char *name, void **address);

// Loads it on the GPU, unless that is done. After a reset, gives its variables their first values
// again: so a front that remembers a kernel calls this before each use.
const PtxModule *standin_module_load(GpuModule *module, int gpu);
// Gives the same kernel every time. Fails only if there is none of that name.
GpuKernel *standin_module_kernel(GpuModule *module, int gpu, const char *name, Error *error);
Status standin_module_variable(GpuModule *module, int gpu, const char *name, Buffer **buffer);
uint32_t standin_module_constant_bytes(GpuModule *module, int gpu);

// The kernel as any of its GPU's sessions knows it.
SessionKernel *module_kernel_in(const GpuKernel *kernel, const GpuSession *session);
