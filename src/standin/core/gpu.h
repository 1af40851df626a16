// The GPUs that the program sees. They are numbered from 0, all are the same kind of device, and
// each can be given access to any other's memory.
#pragma once

#include "device/device.h"
#include "profile/events.h"
#include "standin/core/status.h"

enum { MOST_GPUS = EVENT_DEVICE_LIMIT };

// Limits that every device has. A front reports them, and the core enforces them.
enum {
    MOST_BLOCK_DEPTH = 64,
    GREATEST_PRIORITY = -5, // of a stream; the least is 0
    LARGEST_LINEAR_TEXTURE = 1 << 28,
    TEXTURE_ALIGNMENT = 512,
    TEXTURE_PITCH_ALIGNMENT = 32,
};

// Limits that the program may set (see limit.h).
typedef enum GpuLimit {
    LIMIT_STACK_BYTES,
    LIMIT_PRINTED_BYTES,
    LIMIT_HEAP_BYTES,
    LIMIT_SYNC_DEPTH,
    LIMIT_PENDING_LAUNCHES,
    LIMIT_L2_FETCH_BYTES,
    LIMIT_PERSISTING_BYTES,
    LIMIT_COUNT,
} GpuLimit;

typedef struct GpuState {
    Status fault; // of a kernel; every later call that needs the GPU should return it
    uint64_t used_bytes;
    unsigned resets;
    // A reset clears the rest.
    uint32_t peers; // a bit for each GPU whose memory it may use
    size_t limits[LIMIT_COUNT];
    uint32_t set_limits;                    // a bit for each; the others have their defaults
    struct MemoryPool *default_pool, *pool; // null until needed or chosen (see pool.h)
    unsigned flags, cache_preference;       // kept only for the program to read back
} GpuState;

const Device *standin_device(void);
int standin_gpu_count(void);
GpuState *standin_gpu(int gpu);
size_t standin_gpu_most_persisting_bytes(void); // how much of L2 can be set aside

Status standin_gpu_set_peer(int gpu, int peer, bool has_access);
