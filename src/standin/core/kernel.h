// A kernel as loaded on one GPU: its settings, and how much of the GPU it may use. module.h finds
// one by name.
#pragma once

#include "analysis/session.h"

// How much dynamic shared memory a launch may ask for. The two values after SHARED_OPT_IN allow an
// oversized kind, which no device here has, so they act as it does.
typedef enum SharedMode {
    SHARED_AS_SET, // by the kernel's own settings
    SHARED_PORTABLE,
    SHARED_OPT_IN,
    SHARED_MODE_COUNT = SHARED_OPT_IN + 3,
} SharedMode;

enum { DEFAULT_CARVE_OUT = -1 };

typedef struct GpuKernel {
    struct GpuModule *module;
    int gpu;
    SessionKernel *loaded; // its name, parameters and resources
    uint32_t log_number;
    unsigned ptx_architecture;
    const void *handle; // free for a front: what the program knows the kernel by
    // What the program may set.
    uint32_t most_dynamic_shared;
    SharedMode shared_mode;
    // These are kept only for it to read back.
    int carve_out, cluster_policy, allows_large_clusters;
} GpuKernel;

// In a block: bytes of dynamic shared memory, and threads (by its bounds and its registers).
uint32_t standin_kernel_most_shared(const GpuKernel *kernel, SharedMode mode);
uint32_t standin_kernel_most_threads(const GpuKernel *kernel);
// How many blocks one multiprocessor holds at once; 0 if such a launch would be refused.
uint32_t standin_kernel_resident_blocks(const GpuKernel *kernel, uint64_t threads,
                                        size_t dynamic_shared, SharedMode mode);
// The most dynamic shared memory with which a multiprocessor still holds that many blocks.
size_t standin_kernel_shared_for(const GpuKernel *kernel, uint64_t threads, uint32_t blocks);
