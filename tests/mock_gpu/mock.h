// A pretend GPU, so that tracing, capture, replay and tuning are tested on any machine. One library
// stands for the driver, CUPTI, NVML and a little of the runtime. Kernels run on warplint's
// executor, and take the time that its model gives them on the small device in device.json.
#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#include <cupti.h>
#pragma GCC visibility pop

#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

// Tell the subscriber of a call to the driver; `arguments` is CUPTI's struct of them.
void mock_enter(const char *name, const void *arguments);
CUresult mock_leave(const char *name, const void *arguments, CUresult result);
// Passes time on the device, and records the work that took it.
void mock_kernel_ran(CUpti_ActivityKernel9 kernel, double us);
void mock_copy_ran(CUpti_ActivityMemcpy5 copy, double us);
void mock_peer_copy_ran(CUpti_ActivityMemcpyPtoP4 copy, double us);
double mock_now_us(void);
const char *mock_symbol(CUfunction function);
CUdeviceptr mock_allocate(size_t size);

// mapping.c
bool mock_is_reserved(CUdeviceptr address);
CUresult mock_chunk(CUdeviceptr *start, size_t *size, CUdeviceptr address);
bool mock_may_read(CUdeviceptr address, size_t size);

#define TRACED(name, result, ...)                  \
    do {                                           \
        const name##_params given = {__VA_ARGS__}; \
        mock_enter(#name, &given);                 \
        return mock_leave(#name, &given, result);  \
    } while (0)
