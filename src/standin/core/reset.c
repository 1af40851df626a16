// Destroys what a GPU holds. Default streams and module variables are made anew on their next use,
// when they find that the count of resets has changed.
#include "standin/core/reset.h"

#include "standin/core/allocation.h"
#include "standin/core/capture.h"
#include "standin/core/gpu.h"
#include "standin/core/printed.h"
#include "standin/core/require.h"
#include "standin/core/runner.h"
#include "standin/core/view.h"

Status standin_reset(int gpu)
{
    TRY(capture_forbid_on(gpu));
    runner_wait_for_gpu(gpu);
    printed_flush();
    view_destroy_all(gpu);
    object_free_all(OBJECT_MIPMAP, gpu);
    object_free_all(OBJECT_ARRAY, gpu);
    allocation_free_all(gpu);
    object_free_all(OBJECT_STREAM, gpu);
    object_free_all(OBJECT_MARK, gpu);
    object_free_all(OBJECT_POOL, gpu);
    GpuState *state = standin_gpu(gpu);
    *state = (GpuState){state->fault, state->used_bytes, state->resets + 1};
    return STATUS_OK;
}
