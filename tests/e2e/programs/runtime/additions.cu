// What CUDA 13.1 to 13.5 added. So that an older toolkit can build this, functions are looked up by
// name and constants are numbers. With the argument "green", it makes a call that is not supported.
#include "check.h"
#include <dlfcn.h>

template <class... Arguments> static cudaError_t call(const char *name, Arguments... arguments)
{
    return ((cudaError_t(*)(Arguments...))dlsym(RTLD_DEFAULT, name))(arguments...);
}

__global__ void add(int *values, int amount) { values[TID] += amount; }

static int attribute(int number)
{
    int value = -7;
    OK(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)number, 0));
    return value;
}

CASE(attributes)
{
    EXPECT(attribute(148) == 0 && attribute(150) == 0 && attribute(151) == 0); // features that are absent
    EXPECT(attribute(149) == 1 && attribute(157) == attribute(cudaDevAttrMultiProcessorCount)); // locality domains
    cudaMemPool_t pool;
    int type = 0, domain = 0;
    size_t parameters = 0;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)12, &type));
    OK(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)15, &domain));
    OK(call("cudaFuncGetParamCount", add, &parameters));
    EXPECT(type == cudaMemLocationTypeDevice && domain == -1 && parameters == 2);
    EXPECT(!strcmp(cudaGetErrorName((cudaError_t)917), "cudaErrorStreamDetached"));
}

CASE(shared_memory_modes)
{
    int *values = upload(sequence(32));
    cudaLaunchAttribute mode = {(cudaLaunchAttributeID)18};
    cudaLaunchConfig_t large = {1, 32, 100 << 10, 0, &mode, 1};
    FAILS(cudaErrorInvalidValue, cudaLaunchKernelEx(&large, add, values, 1));
    mode.val.priority = 2; // up to what a kernel can opt in to
    OK(cudaLaunchKernelEx(&large, add, values, 1));
    OK(cudaFuncSetAttribute(add, (cudaFuncAttribute)16, 2));
    add<<<1, 32, 100 << 10>>>(values, 1);
    mode.val.priority = 1; // only what every device has
    FAILS(cudaErrorInvalidValue, cudaLaunchKernelEx(&large, add, values, 1));
    EXPECT(download(values, 32) == sequence(32, 2));
#if CUDART_VERSION >= 13050
    cudaFuncAttributes kernel;
    OK(cudaFuncGetAttributes(&kernel, add));
    EXPECT(kernel.sharedMemoryMode == cudaSharedMemoryModeAllowNonPortable);
#endif
}

CASE(copies_in_the_stream_of_a_context)
{
    void *context;
    cudaStream_t stream;
    int gpu = -1, *values = upload(sequence(32)), back[4] = {};
    static int source[32];
    OK(call("cudaDeviceGetExecutionCtx", &context, 0));
    OK(call("cudaExecutionCtxGetDevice", &gpu, context));
    OK(call("cudaExecutionCtxStreamCreate", &stream, context, 0, 0));
    OK(call("cudaLaunchHostFunc_v2", stream, +[](void *) { source[9] = 90; }, nullptr, 1));
    cudaMemcpyAttributes in_turn = {cudaMemcpySrcAccessOrderStream};
    OK(call("cudaMemcpyWithAttributesAsync", values, source, sizeof source, &in_turn, stream));
    add<<<1, 32, 0, stream>>>(values, 1);
    cudaMemcpy3DBatchOp corner = {};
    corner.src.type = corner.dst.type = cudaMemcpyOperandTypePointer;
    corner.src.op.ptr.ptr = values, corner.src.op.ptr.rowLength = 32, corner.dst.op.ptr.ptr = back;
    corner.extent = make_cudaExtent(8, 2, 1), corner.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    OK(call("cudaMemcpy3DWithAttributesAsync", &corner, 0ull, stream));
    OK(call("cudaExecutionCtxSynchronize", context));
    EXPECT(gpu == 0 && back[0] == 1 && back[3] == 91);
}

CASE(graph_queries)
{
    cudaGraph_t graph, other, holder;
    cudaGraphNode_t first, second;
    cudaGraphNodeParams read = {};
    cudaMemsetParams set = {upload(sequence(32)), 0, 7, 4, 32, 1};
    unsigned ids[2], local;
    unsigned long long tools;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphCreate(&other, 0));
    OK(cudaGraphAddEmptyNode(&first, graph, nullptr, 0));
    OK(cudaGraphAddMemsetNode(&second, graph, &first, 1, &set));
    OK(call("cudaGraphGetId", graph, &ids[0]));
    OK(call("cudaGraphGetId", other, &ids[1]));
    OK(call("cudaGraphNodeGetContainingGraph", second, &holder));
    OK(call("cudaGraphNodeGetLocalId", second, &local));
    OK(call("cudaGraphNodeGetToolsId", second, &tools));
    OK(call("cudaGraphNodeGetParams", second, &read));
    EXPECT(ids[0] != ids[1] && holder == graph && local == 1 && tools == ((unsigned long long)ids[0] << 32 | 1));
    EXPECT(read.type == cudaGraphNodeTypeMemset && read.memset.dst == set.dst && read.memset.value == 7);
}

int main(int argc, char **argv)
{
    int runtime, driver;
    if (argc == 1)
        return run_cases(argc, argv);
    if (!strcmp(argv[1], "green"))
        call("cudaGreenCtxCreate");
    cudaRuntimeGetVersion(&runtime);
    cudaDriverGetVersion(&driver);
    printf("%d %d %d\n", CUDART_VERSION, runtime, driver);
}
