// The ways to start a kernel, a graph or a host function.
#include "standin/cudart/graph.h"
#include "standin/cudart/launch.h"

static cudaError_t submit_from(uint32_t site, const LaunchRequest *request, cudaStream_t handle)
{
    Work work = {.site = site};
    STREAM(stream, handle);
    REQUIRE(stream->object.gpu == caller.gpu, cudaErrorInvalidResourceHandle);
    REQUIRE(!runtime_gpu()->fault, runtime_gpu()->fault);
    cudaError_t outcome = launch_prepare(request, caller.gpu, &work);
    if (outcome && stream->origin)
        stream->origin->is_invalidated = true;
    return outcome ? outcome : stream_submit(stream, &work);
}

static cudaError_t submit(const LaunchRequest *request, cudaStream_t handle)
{
    uint32_t site = launch_take_site();
    cudaError_t outcome = submit_from(site, request, handle);
    bool has_work = request->grid.x && request->grid.y && request->grid.z;
    return has_work ? launch_note_refusal(site, outcome) : outcome;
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
    return cudaLaunchKernel(kernel, grid, block, arguments, dynamic_shared, stream);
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
        launch_read_attribute(config->attrs[i].id, &config->attrs[i].val, &request.options);
    return submit(&request, config->stream);
}

static cudaError_t submit_graph(cudaGraphExec_t handle, cudaStream_t stream)
{
    STREAM(target, stream);
    EXECUTABLE(graph, handle);
    TRY(stream_forbid_capture(target));
    TRY(graph_check_memory(graph));
    return stream_submit(target, &(Work){cudaGraphNodeTypeGraph, runtime_site(), .graph = graph});
}

EXPORT cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    ENTER();
    return launch_note_refusal(runtime_site(), submit_graph(graphExec, stream));
}

EXPORT cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    ENTER();
    STREAM(target, stream);
    EXECUTABLE(graph, graphExec);
    return stream_forbid_capture(target);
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
    return stream_submit(target,
                         &(Work){cudaGraphNodeTypeHost, runtime_site(), .host = {{fn, userData}}});
}

EXPORT cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                         void *userData, unsigned flags)
{
    ENTER();
    STREAM(target, stream);
    VALID(callback && !flags);
    TRY(stream_forbid_capture(target));
    HostWork host = {{NULL, userData}, callback, stream};
    return stream_submit(target, &(Work){cudaGraphNodeTypeHost, runtime_site(), .host = host});
}
