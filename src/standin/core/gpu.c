// The state of each GPU, and their access to each other.
#include "standin/core/gpu.h"

#include "standin/core/require.h"
#include "standin/core/state.h"

#include <assert.h>

_Static_assert(MOST_GPUS <= 32, "a set of GPUs is a 32-bit mask");

static GpuState gpus[MOST_GPUS];

const Device *standin_device(void)
{
    return core.device;
}

int standin_gpu_count(void)
{
    return core.gpu_count;
}

GpuState *standin_gpu(int gpu)
{
    assert(gpu >= 0 && gpu < core.gpu_count);
    return &gpus[gpu];
}

size_t standin_gpu_most_persisting_bytes(void)
{
    const Device *device = core.device;
    return device->architecture >= 80 ? (size_t)(device->l2_bytes * device->l2_persisting_share)
                                      : 0;
}

Status standin_gpu_set_peer(int gpu, int peer, bool has_access)
{
    REQUIRE(peer >= 0 && peer < core.gpu_count, STATUS_BAD_GPU);
    REQUIRE(peer != gpu || !has_access, STATUS_PEER_IS_SELF);
    uint32_t *peers = &standin_gpu(gpu)->peers;
    REQUIRE((*peers >> peer & 1) != has_access,
            has_access ? STATUS_PEER_ALREADY_ENABLED : STATUS_PEER_NOT_ENABLED);
    *peers ^= 1U << peer;
    return STATUS_OK;
}
