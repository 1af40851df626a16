// What the runtime keeps for each thread, and how a call enters the core.
#include "standin/cudart/front.h"

_Thread_local int current_gpu;
_Thread_local cudaError_t last_error;

cudaError_t front_enter(const char *function, const void *return_address, CallNeeds needs)
{
    standin_enter(function, return_address, code_name);
    if (needs == NEED_LOCK)
        return cudaSuccess;
    TRY_CORE(standin_start());
    return needs == NEED_DEVICE ? translate(standin_gpu(current_gpu)->fault) : cudaSuccess;
}

Stream *front_stream(cudaStream_t handle)
{
    if (handle == cudaStreamLegacy)
        return standin_stream_legacy(current_gpu);
    if (handle == cudaStreamPerThread)
        return standin_stream_of_thread(current_gpu);
    return standin_object_find(handle, OBJECT_STREAM);
}
