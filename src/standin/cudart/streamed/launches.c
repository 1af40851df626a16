// The ways to start a kernel, a graph or a host function.
#include "standin/core/capture.h"
#include "standin/core/executable.h"
#include "standin/core/submit.h"
#include "standin/cudart/chevrons.h"
#include "standin/cudart/describe.h"

static cudaError_t submit_from(uint32_t site, const LaunchRequest *request, cudaStream_t handle)
{
    STREAM(stream, handle);
    REQUIRE(stream->object.gpu == current_gpu, cudaErrorInvalidResourceHandle);
    TRY_CORE(standin_gpu(stream->object.gpu)->fault);
    Work work;
    cudaError_t refusal = describe_launch(request, site, &work);
    if (!refusal)
        return translate(standin_submit(stream, &work));
    standin_capture_invalidate(stream);
    return refusal;
}

static cudaError_t submit(const LaunchRequest *request, cudaStream_t handle)
{
    uint32_t site = chevrons_take_site();
    cudaError_t outcome = submit_from(site, request, handle);
    bool has_work = request->grid.x && request->grid.y && request->grid.z;
    return has_work ? chevrons_note_refusal(site, outcome) : outcome;
}

EXPORT cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                    size_t sharedMem, cudaStream_t stream)
{
    ENTER_QUERY();
    return submit(&(LaunchRequest){func, gridDim, blockDim, sharedMem, args}, stream);
}

// What <<<>>> calls in CUDA 13. The kernel's handle is its host function.
EXPORT __typeof__(cudaLaunchKernel) launch_by_handle __asm__("__cudaLaunchKernel" STREAM_SUFFIX);
cudaError_t launch_by_handle(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t dynamic_shared, cudaStream_t stream)
{
    ENTER_AS("cudaLaunchKernel", NEED_SETTINGS);
    return submit(&(LaunchRequest){kernel, grid, block, dynamic_shared, arguments}, stream);
}

EXPORT cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim,
                                               void **args, size_t sharedMem, cudaStream_t stream)
{
    ENTER();
    return submit(&(LaunchRequest){func, gridDim, blockDim, sharedMem, args, {true}}, stream);
}

EXPORT cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func,
                                       void **args)
{
    ENTER();
    VALID(config && (config->attrs || !config->numAttrs));
    LaunchRequest request = {func, config->gridDim, config->blockDim, config->dynamicSmemBytes,
                             args};
    for (unsigned i = 0; i < config->numAttrs; i++)
        describe_launch_attribute(config->attrs[i].id, &config->attrs[i].val, &request.options);
    return submit(&request, config->stream);
}

static cudaError_t submit_graph(cudaGraphExec_t handle, cudaStream_t stream)
{
    STREAM(target, stream);
    EXECUTABLE(graph, handle);
    return translate(standin_executable_launch(graph, target));
}

EXPORT cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    ENTER();
    return chevrons_note_refusal(standin_site(), submit_graph(graphExec, stream));
}

EXPORT cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    ENTER();
    STREAM(target, stream);
    EXECUTABLE(graph, graphExec);
    return translate(standin_capture_forbid(target));
}

EXPORT cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                                  cudaGraphInstantiateParams *instantiateParams)
{
    ENTER();
    VALID(instantiateParams);
    cudaError_t outcome = cudaGraphInstantiate(
        pGraphExec, graph, instantiateParams->flags & ~(uint64_t)cudaGraphInstantiateFlagUpload);
    instantiateParams->errNode_out = NULL;
    instantiateParams->result_out =
        outcome ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return outcome;
}

EXPORT cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    ENTER();
    STREAM(target, stream);
    VALID(fn);
    Work work = describe_host_function(fn, userData);
    return translate(standin_submit(target, &work));
}

EXPORT cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                         void *userData, unsigned flags)
{
    ENTER();
    STREAM(target, stream);
    VALID(callback && !flags);
    TRY_CORE(standin_capture_forbid(target));
    Work work = describe_callback(callback, stream, userData);
    return translate(standin_submit(target, &work));
}
