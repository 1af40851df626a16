// Misuses and corners of the runtime API. Each line of output is a call and what it returned, and
// corners.txt holds what an H200 printed with CUDA 13.0. Each group has a process of its own.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
#define LAUNCH(...) show(#__VA_ARGS__, (__VA_ARGS__, cudaGetLastError()))

static void show(const char *text, cudaError_t code)
{
    printf("%s: %s\n", text, cudaGetErrorName(code));
    cudaGetLastError();
}

static void show(const char *text, long long number) { printf("%s: %lld\n", text, number); }

__device__ int variable[4];
__constant__ int constants[64];
__global__ void set(int *values, int value) { values[threadIdx.x] = value; }
__global__ void other(int *values, int value) { values[threadIdx.x] += value + constants[0]; }
__global__ void stop() { __trap(); }
static void nothing(void *) {}

static const cudaMemcpyKind up = cudaMemcpyHostToDevice, down = cudaMemcpyDeviceToHost;
static const cudaMemcpyKind within = cudaMemcpyDeviceToDevice;
static const cudaStreamCaptureMode global = cudaStreamCaptureModeGlobal;
static const cudaMemLocation gpu0 = {cudaMemLocationTypeDevice, 0};
static int *device, *pinned, *managed, *fresh, host[1024], number;
static unsigned flags;
static size_t size, pitch;
static float milliseconds;
static cudaStream_t stream, side, loose, made;
static cudaEvent_t event, later, unrecorded;
static cudaGraph_t graph, second;
static cudaGraphExec_t ready;
static cudaGraphNode_t node, next;
static cudaStreamCaptureStatus status;
static cudaMemPool_t pool;
static void *arguments[] = {&device, &number};
static cudaKernelNodeParams launch = {(void *)set, 1, 32, 0, arguments};

static void prepare()
{
    cudaMalloc(&device, 4096);
    cudaMallocHost(&pinned, 4096);
    cudaMallocManaged(&managed, 4096);
    cudaStreamCreate(&stream);
    cudaStreamCreate(&side);
    cudaStreamCreateWithFlags(&loose, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    cudaEventCreate(&later);
    cudaEventCreate(&unrecorded);
    cudaDeviceGetDefaultMemPool(&pool, 0);
    set<<<1, 32>>>(device, 0);
    cudaDeviceSynchronize();
}

static void allocations()
{
    cudaPitchedPtr box;
    cudaPointerAttributes attributes;
    SHOW(cudaMallocManaged(&fresh, 0));
    SHOW(cudaMallocManaged(&fresh, 4, 0));
    SHOW(cudaMallocManaged(&fresh, 4, cudaMemAttachSingle));
    SHOW(cudaMallocManaged((void **)nullptr, 4));
    SHOW(cudaMallocHost(&fresh, 0));
    SHOW(cudaMallocHost((void **)nullptr, 4));
    SHOW(cudaHostAlloc(&fresh, 4, 64));
    SHOW(cudaMallocPitch(&fresh, &pitch, 0, 4));
    SHOW(pitch);
    SHOW(cudaMallocPitch(&fresh, &pitch, 4, 0));
    SHOW(pitch);
    SHOW(cudaMallocPitch(&fresh, nullptr, 4, 4));
    SHOW(cudaMallocPitch(&fresh, &pitch, 1ull << 30, 1ull << 30));
    SHOW(cudaMalloc3D(&box, make_cudaExtent(4, 4, 0)));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(device));
    SHOW(cudaFreeHost(managed));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeHost(pinned + 1));
    SHOW(cudaGetSymbolAddress((void **)&fresh, variable));
    SHOW(cudaFree(fresh));
    SHOW(cudaGetSymbolAddress((void **)&fresh, (const void *)host));
    SHOW(cudaGetSymbolAddress((void **)&fresh, (const void *)nullptr));
    SHOW(cudaGetSymbolSize(&size, (const void *)set));
    SHOW(cudaPointerGetAttributes(&attributes, nullptr));
    SHOW(attributes.type);
    SHOW(attributes.device);
    SHOW(cudaPointerGetAttributes(nullptr, device));
    SHOW(cudaMemGetInfo(nullptr, nullptr));
}

static void host_memory()
{
    SHOW(cudaHostRegister(nullptr, 4, 0));
    SHOW(cudaHostRegister(host, 0, 0));
    SHOW(cudaHostRegister(host, 64, 64));
    SHOW(cudaHostRegister(device, 64, 0));
    SHOW(cudaHostRegister(pinned, 64, 0));
    SHOW(cudaHostRegister(managed, 64, 0));
    SHOW(cudaHostUnregister(nullptr));
    SHOW(cudaHostUnregister(pinned));
    SHOW(cudaHostUnregister(device));
    SHOW(cudaHostGetFlags(&flags, host));
    SHOW(cudaHostGetFlags(&flags, device));
    SHOW(cudaHostGetFlags(&flags, pinned));
    SHOW(flags);
    SHOW(cudaHostGetDevicePointer((void **)&fresh, pinned, 1));
    SHOW(cudaHostGetDevicePointer((void **)&fresh, device, 0));
    SHOW(cudaHostGetDevicePointer((void **)&fresh, managed, 0));
    SHOW(cudaHostRegister(host, 256, 0));
    SHOW(cudaHostRegister(host + 32, 256, 0));
    SHOW(cudaHostRegister(host + 128, 256, 0));
    SHOW(cudaHostUnregister(host + 1));
    SHOW(cudaFreeHost(host));
    SHOW(cudaMemcpy(device, host, 400, up));
    SHOW(cudaHostUnregister(host));
}

static void copies()
{
    SHOW(cudaMemcpy2D(device, 16, host, 16, 64, 1, up));
    SHOW(cudaMemcpy2D(device, 64, host, 16, 64, 1, up));
    SHOW(cudaMemcpy2D(device, 0, host, 0, 64, 1, up));
    SHOW(cudaMemcpy2D(device, 16, host, 64, 64, 2, up));
    SHOW(cudaMemcpy2D(device, 64, host, 16, 64, 2, up));
    SHOW(cudaMemcpy2D(device, 0, host, 0, 64, 2, up));
    SHOW(cudaMemcpy2D(device, 16, host, 16, 64, 0, up));
    SHOW(cudaMemcpy2D(device, 1ull << 32, host, 64, 64, 1, up));
    SHOW(cudaMemcpy2DAsync(host, 16, device, 16, 64, 1, down, stream));
    SHOW(cudaMemcpy2D(device, 16, device + 64, 16, 64, 1, within));
    SHOW(cudaMemset2D(device, 16, 0, 64, 1));
    SHOW(cudaMemset2D(device, 16, 0, 64, 2));
    SHOW(cudaMemset2D(nullptr, 16, 0, 0, 2));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemset(nullptr, 0, 4));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemset(device + 1023, 0, 8));
    SHOW(cudaMemcpy(device, host, 0, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy(device, device + 64, 4, up));
    SHOW(cudaMemcpy(device, device + 64, 4, down));
    SHOW(cudaMemcpy(device, host, 4, down));
    SHOW(cudaMemcpy(device, host, 4, within));
    SHOW(cudaMemcpy(host, device, 4, within));
    SHOW(cudaMemcpy(pinned, device, 4, up));
    SHOW(cudaMemcpy(pinned, device, 4, within));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(host, host + 8, 4, up));
    SHOW(cudaMemcpy(host, host + 8, 4, down));
    SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyDefault));
    SHOW(cudaMemcpy(device, device, 4, within));
    SHOW(cudaMemcpy(device + 1023, host, 8, up));
    SHOW(cudaMemcpy(nullptr, device, 4, down));
    SHOW(cudaMemcpyPeer(device, 0, device + 8, 0, 4));
    SHOW(cudaMemcpyPeer(device, 99, device + 8, 0, 4));
    SHOW(cudaMemcpyPeer(device, 99, device + 8, 0, 0));
    SHOW(cudaMemcpyToSymbol(variable, host, 0, 99));
    SHOW(cudaMemcpyToSymbol(variable, host, 4, 0, down));
    SHOW(cudaMemcpyToSymbol(variable, host, 4, 0, cudaMemcpyDefault));
    SHOW(cudaMemcpyToSymbol((const void *)nullptr, host, 4));
    SHOW(cudaMemcpyToSymbol((const void *)device, host, 4));
    SHOW(cudaMemcpyToSymbol((const void *)host, host, 0));
    SHOW(cudaMemcpyFromSymbol(host, variable, 4, 0, up));
    SHOW(cudaMemcpyFromSymbol(host, variable, 4, 16));
    SHOW(cudaMemcpy3D(nullptr));
    cudaMemcpy3DParms box = {};
    SHOW(cudaMemcpy3D(&box));
    box.srcPtr = make_cudaPitchedPtr(host, 16, 16, 4), box.extent = make_cudaExtent(16, 4, 2), box.kind = up;
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 8, 8, 4);
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 16, 16, 2);
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 8, 8, 4), box.extent = make_cudaExtent(16, 1, 1);
    SHOW(cudaMemcpy3D(&box));
    box.dstPtr = make_cudaPitchedPtr(device, 16, 16, 0), box.extent = make_cudaExtent(16, 4, 1);
    SHOW(cudaMemcpy3D(&box));
    box.extent.depth = 2;
    SHOW(cudaMemcpy3D(&box));
    SHOW(cudaMemset3D(make_cudaPitchedPtr(device, 16, 16, 0), 0, make_cudaExtent(16, 4, 1)));
    SHOW(cudaMemset3D(make_cudaPitchedPtr(device, 16, 16, 2), 0, make_cudaExtent(16, 4, 2)));
    SHOW(cudaMemset3D(make_cudaPitchedPtr(device, 8, 8, 4), 0, make_cudaExtent(16, 4, 2)));
}

static void managed_memory()
{
    SHOW(cudaMemPrefetchAsync(managed, 0, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, gpu0, 1));
    SHOW(cudaMemPrefetchAsync(managed, 1 << 24, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(device, 4096, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(pinned, 4096, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, {cudaMemLocationTypeDevice, 99}, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, {cudaMemLocationTypeInvalid, 0}, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4096, {cudaMemLocationTypeHost, 0}, 0));
    SHOW(cudaMemAdvise(device, 4096, cudaMemAdviseSetReadMostly, gpu0));
    SHOW(cudaMemAdvise(managed, 0, cudaMemAdviseSetReadMostly, gpu0));
    SHOW(cudaMemAdvise(managed, 4096, (cudaMemoryAdvise)99, gpu0));
    SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 99}));
    SHOW(cudaMemRangeGetAttribute(host, 8, cudaMemRangeAttributeReadMostly, managed, 4096));
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributeReadMostly, device, 4096));
    SHOW(cudaMemRangeGetAttribute(host, 4, (cudaMemRangeAttribute)99, managed, 4096));
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributeLastPrefetchLocationType, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributePreferredLocationType, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetPreferredLocation, gpu0));
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributePreferredLocationType, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaMemRangeGetAttribute(host, 4, cudaMemRangeAttributePreferredLocationId, managed, 4096));
    SHOW(host[0]);
    SHOW(cudaStreamAttachMemAsync(stream, device, 0, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 8, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(stream, managed + 1, 0, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(cudaStreamLegacy, managed, 0, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 4096, cudaMemAttachSingle));
    SHOW(cudaMallocManaged(&fresh, 100));
    SHOW(cudaStreamAttachMemAsync(stream, fresh, 100, cudaMemAttachSingle));
    SHOW(cudaMemPrefetchAsync(fresh, 128, gpu0, 0));
    SHOW(cudaMemPrefetchAsync(host, 128, gpu0, 0));
}

static void pools()
{
    cudaMemPool_t own;
    cudaMemPoolProps properties = {};
    cudaMemAccessFlags access;
    cudaMemLocation place = gpu0;
    unsigned long long bytes = 5;
    SHOW(cudaMallocAsync(&fresh, 0, stream));
    SHOW(cudaMallocAsync((void **)nullptr, 4, stream));
    SHOW(cudaMallocAsync(&fresh, 1ull << 50, stream));
    SHOW(cudaMallocFromPoolAsync(&fresh, 4, nullptr, stream));
    SHOW(cudaFreeAsync(host, stream));
    SHOW(cudaFreeAsync(pinned, stream));
    SHOW(cudaFreeAsync(managed, stream));
    SHOW(cudaFreeAsync(device + 1, stream));
    SHOW(cudaFreeAsync(device, stream));
    SHOW(cudaMallocAsync(&fresh, 64, stream));
    SHOW(cudaFreeAsync(fresh, stream));
    SHOW(cudaFreeAsync(fresh, stream));
    SHOW(cudaMallocAsync(&fresh, 64, stream));
    SHOW(cudaFree(fresh));
    SHOW(cudaFreeAsync(nullptr, stream));
    SHOW(cudaMemPoolDestroy(pool));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    SHOW(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)99, &bytes));
    SHOW(cudaMemPoolGetAccess(&access, pool, &place));
    SHOW(access);
    cudaMemAccessDesc none = {gpu0, cudaMemAccessFlagsProtNone};
    SHOW(cudaMemPoolSetAccess(pool, &none, 1));
    SHOW(cudaDeviceGetDefaultMemPool(&own, 99));
    SHOW(cudaDeviceSetMemPool(99, pool));
    SHOW(cudaDeviceSetMemPool(0, nullptr));
    SHOW(cudaMemPoolCreate(&own, &properties));
    properties.location = gpu0;
    SHOW(cudaMemPoolCreate(&own, &properties));
    properties.allocType = cudaMemAllocationTypePinned, properties.location.id = 99;
    SHOW(cudaMemPoolCreate(&own, &properties));
    SHOW(cudaMemGetDefaultMemPool(&own, &place, cudaMemAllocationTypePinned));
    SHOW(own == pool);
}

static void streams_and_events()
{
    cudaEvent_t special;
    cudaStreamAttrValue value = {};
    SHOW(cudaStreamCreate(nullptr));
    SHOW(cudaStreamCreateWithFlags(&made, 2));
    SHOW(cudaStreamCreateWithPriority(&made, 0, 100));
    SHOW(cudaStreamGetPriority(made, &number));
    SHOW(number);
    SHOW(cudaStreamDestroy(0));
    SHOW(cudaStreamDestroy(cudaStreamLegacy));
    SHOW(cudaStreamDestroy(cudaStreamPerThread));
    SHOW(cudaStreamGetFlags(stream, nullptr));
    SHOW(cudaStreamGetFlags(cudaStreamPerThread, &flags));
    SHOW(flags);
    SHOW(cudaStreamGetAttribute(stream, (cudaStreamAttrID)30, &value));
    SHOW(cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &value));
    SHOW(cudaStreamWaitEvent(stream, nullptr));
    SHOW(cudaStreamWaitEvent(stream, unrecorded));
    SHOW(cudaStreamWaitEvent(stream, event, 8));
    SHOW(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
    SHOW(cudaEventRecordWithFlags(event, stream, 8));
    SHOW(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    SHOW(cudaLaunchHostFunc(stream, nullptr, nullptr));
    SHOW(cudaStreamAddCallback(stream, nullptr, nullptr, 0));
    SHOW(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 1));
    SHOW(cudaEventCreate(nullptr));
    SHOW(cudaEventCreateWithFlags(&special, 16));
    SHOW(cudaEventCreateWithFlags(&special, cudaEventInterprocess));
    SHOW(cudaEventCreateWithFlags(&special, cudaEventInterprocess | cudaEventDisableTiming));
    SHOW(cudaEventDestroy(nullptr));
    SHOW(cudaEventQuery(nullptr));
    SHOW(cudaEventSynchronize(nullptr));
    SHOW(cudaEventSynchronize(unrecorded));
    SHOW(cudaEventRecord(event, stream));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaEventElapsedTime(nullptr, event, event));
    SHOW(cudaEventElapsedTime(&milliseconds, event, nullptr));
    SHOW(cudaEventElapsedTime(&milliseconds, event, unrecorded));
    SHOW(cudaEventElapsedTime(&milliseconds, event, event));
    SHOW(milliseconds == 0);
}

static void calls_from_a_host_function()
{
    cudaLaunchHostFunc(stream, [](void *) {
        SHOW(cudaGetDevice(&number));
        SHOW(cudaGetDeviceCount(&number));
        SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
        SHOW(cudaSetDevice(0));
        SHOW(cudaMalloc(&fresh, 4));
        SHOW(cudaStreamQuery(loose));
        SHOW(cudaEventRecord(event, loose));
        SHOW(cudaMemsetAsync(device, 0, 4, loose));
        LAUNCH(set<<<1, 32, 0, loose>>>(device, 1));
        SHOW(cudaEventDestroy(later));
        SHOW(cudaStreamSynchronize(stream));
        SHOW(cudaFree(managed));
    }, nullptr);
    SHOW(cudaDeviceSynchronize());
}

// Shows a call made during a capture of `stream`, and then how the capture ends.
#define CAPTURING(...)                        \
    cudaStreamBeginCapture(stream, global);   \
    show(#__VA_ARGS__, (__VA_ARGS__));        \
    show("    and the capture", cudaStreamEndCapture(stream, &graph))

static void calls_in_a_capture()
{
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    unsigned long long id;
    int *ordered, *spare;
    cudaMalloc(&spare, 4);
    cudaMallocAsync(&ordered, 4, stream);
    cudaEventRecord(later, side);
    cudaDeviceSynchronize();
    cudaGraphCreate(&second, 0);
    cudaGraphAddKernelNode(&node, second, nullptr, 0, &launch);
    cudaGraphInstantiate(&ready, second, 0);
    CAPTURING(cudaStreamIsCapturing(cudaStreamLegacy, &status));
    CAPTURING(cudaStreamGetCaptureInfo(cudaStreamLegacy, &status));
    CAPTURING(cudaStreamIsCapturing(side, &status));
    CAPTURING(cudaFreeAsync(device, stream));
    CAPTURING(cudaFreeAsync(ordered, stream));
    CAPTURING(cudaGraphLaunch(ready, stream));
    CAPTURING(cudaGraphLaunch(ready, side));
    CAPTURING(cudaGraphUpload(ready, stream));
    CAPTURING(cudaStreamBeginCapture(stream, global));
    CAPTURING(cudaStreamQuery(stream));
    CAPTURING(cudaStreamQuery(side));
    CAPTURING(cudaStreamSynchronize(side));
    CAPTURING(cudaStreamSynchronize(loose));
    CAPTURING(cudaStreamSynchronize(cudaStreamLegacy));
    CAPTURING(cudaDeviceSynchronize());
    CAPTURING(cudaEventQuery(later));
    CAPTURING(cudaEventSynchronize(later));
    CAPTURING(cudaEventElapsedTime(&milliseconds, later, later));
    CAPTURING(cudaStreamWaitEvent(stream, later));
    CAPTURING(cudaStreamWaitEvent(stream, unrecorded));
    CAPTURING(cudaStreamWaitEvent(stream, later, cudaEventWaitExternal));
    CAPTURING(cudaMalloc(&fresh, 4));
    CAPTURING(cudaMalloc(&fresh, 0));
    CAPTURING(cudaMallocHost(&fresh, 4));
    CAPTURING(cudaMallocManaged(&fresh, 4));
    CAPTURING(cudaMallocArray(&array, &format, 4));
    CAPTURING(cudaMallocAsync(&fresh, 4, side));
    CAPTURING(cudaFree(spare));
    CAPTURING(cudaFree(nullptr));
    CAPTURING(cudaHostRegister(host + 512, 64, 0));
    CAPTURING(cudaMemGetInfo(&size, &size));
    CAPTURING(cudaMemcpy(device, host, 4, up));
    CAPTURING(cudaMemset(device, 0, 4));
    CAPTURING(cudaMemcpyAsync(device, host, 4, up, stream));
    CAPTURING(cudaMemcpyAsync(host, device, 4, down, stream));
    CAPTURING(cudaMemcpyAsync(host, device, 4, down, side));
    CAPTURING(cudaMemcpyAsync(device, nullptr, 4, up, stream));
    CAPTURING(cudaMemcpyPeerAsync(device, 0, device + 8, 0, 4, stream));
    CAPTURING(cudaMemPrefetchAsync(managed, 4096, gpu0, 0, stream));
    CAPTURING(cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachGlobal));
    CAPTURING(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0));
    CAPTURING(cudaLaunchHostFunc(stream, nothing, nullptr));
    CAPTURING(cudaStreamGetFlags(stream, &flags));
    CAPTURING(cudaStreamGetPriority(stream, &number));
    CAPTURING(cudaStreamGetId(stream, &id));
    CAPTURING(cudaStreamCreate(&made));
    CAPTURING(cudaStreamEndCapture(side, &second));
    CAPTURING((set<<<1, 32>>>(device, 1), cudaGetLastError()));
    CAPTURING((set<<<0, 32, 0, stream>>>(device, 1), cudaGetLastError()));
    CAPTURING((cudaEventRecord(event, stream), cudaEventQuery(event)));
    CAPTURING((cudaEventRecord(event, stream), cudaEventSynchronize(event)));
    CAPTURING((cudaEventRecord(event, stream), cudaEventElapsedTime(&milliseconds, later, event)));
    CAPTURING((cudaEventRecord(event, stream), cudaStreamWaitEvent(cudaStreamLegacy, event)));
    CAPTURING((cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event)));
    CAPTURING((cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event), cudaStreamEndCapture(side, &second)));
    CAPTURING((cudaEventRecord(event, stream)));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaEventElapsedTime(&milliseconds, later, event));
    SHOW(cudaStreamWaitEvent(side, event));
    SHOW(cudaEventRecord(event, side));
    SHOW(cudaEventSynchronize(event));
    CAPTURING((cudaMemcpyAsync(device, host, 0, up, stream), cudaMemsetAsync(device, 0, 0, stream)));
    SHOW(cudaGraphGetNodes(graph, nullptr, &size));
    SHOW(size);
    SHOW(cudaStreamBeginCapture(stream, (cudaStreamCaptureMode)9));
    SHOW(cudaStreamIsCapturing(stream, nullptr));
    SHOW(cudaStreamBeginCapture(loose, global));
    SHOW(cudaStreamIsCapturing(cudaStreamLegacy, &status));
    LAUNCH(set<<<1, 32>>>(device, 1));
    SHOW(cudaMemcpy(host, device, 4, down));
    SHOW(cudaStreamEndCapture(loose, &graph));
    SHOW(cudaStreamBeginCapture(loose, cudaStreamCaptureModeRelaxed));
    SHOW(cudaMalloc(&fresh, 4));
    SHOW(cudaStreamSynchronize(side));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaStreamEndCapture(loose, &graph));
    SHOW(cudaStreamBeginCapture(stream, global));
    std::thread([] { SHOW(cudaStreamEndCapture(stream, &graph)); }).join();
    SHOW(cudaStreamIsCapturing(stream, &status));
    SHOW(status);
    SHOW(cudaStreamBeginCapture(stream, global));
    SHOW(cudaStreamEndCapture(stream, nullptr));
    SHOW(cudaStreamIsCapturing(stream, &status));
    SHOW(status);
}

static void more_calls_in_a_capture()
{
    cudaStreamAttrValue value = {};
    cudaFuncAttributes attributes;
    cudaTextureObject_t texture;
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    cudaTextureDesc sampling = {};
    resource.res.linear = {device, cudaCreateChannelDesc<int>(), 64};
    cudaMallocAsync(&fresh, 4, side);
    cudaGraphCreate(&second, 0);
    CAPTURING(cudaFreeAsync(fresh, side));
    CAPTURING(cudaEventQuery(unrecorded));
    CAPTURING(cudaEventRecord(later, side));
    CAPTURING(cudaStreamGetDevice(stream, &number));
    CAPTURING(cudaStreamGetFlags(side, &flags));
    CAPTURING(cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &value));
    CAPTURING(cudaFuncGetAttributes(&attributes, other));
    CAPTURING(cudaGraphInstantiate(&ready, second, 0));
    CAPTURING(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    CAPTURING(cudaMemPrefetchAsync(managed, 4096, gpu0, 0, side));
    CAPTURING(cudaMemcpyToSymbolAsync(variable, pinned, 4, 0, up, stream));
    CAPTURING(cudaMemcpyAsync(host, pinned, 4, cudaMemcpyHostToHost, stream));
    CAPTURING(cudaFreeHost(nullptr));
    CAPTURING(cudaFreeArray(nullptr));
    CAPTURING(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    CAPTURING(cudaStreamDestroy(loose));
    for (cudaStreamCaptureMode mode : {global, cudaStreamCaptureModeThreadLocal}) {
        SHOW(cudaStreamBeginCapture(stream, mode));
        std::thread([] { SHOW(cudaStreamSynchronize(side)); }).join();
        SHOW(cudaStreamEndCapture(stream, &graph));
    }
    SHOW(cudaStreamBeginCapture(stream, global));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaStreamIsCapturing(stream, &status));
    SHOW(status);
    SHOW(cudaEventRecord(event, stream));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaMalloc(&fresh, 4));
    LAUNCH(set<<<1, 32, 0, stream>>>(device, 1));
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(graph == nullptr);
}

static void graphs()
{
    cudaGraphExecUpdateResultInfo update;
    cudaGraphNode_t empty, filled;
    cudaHostNodeParams call = {};
    cudaMemsetParams fill = {device, 0, 0, 3, 4, 1};
    cudaKernelNodeParams bad = launch;
    SHOW(cudaGraphCreate(&graph, 1));
    SHOW(cudaGraphCreate(&graph, 0));
    SHOW(cudaGraphCreate(&second, 0));
    SHOW(cudaGraphInstantiate(&ready, graph, 0));
    SHOW(cudaGraphLaunch(ready, stream));
    SHOW(cudaGraphInstantiate(&ready, graph, 1 << 10));
    SHOW(cudaGraphInstantiate(&ready, graph, cudaGraphInstantiateFlagUpload));
    SHOW(cudaGraphInstantiate(&ready, nullptr, 0));
    SHOW(cudaGraphLaunch(nullptr, stream));
    SHOW(cudaGraphDestroy(nullptr));
    SHOW(cudaGraphExecDestroy(nullptr));
    SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
    SHOW(cudaGraphAddKernelNode(&next, graph, nullptr, 1, &launch));
    SHOW(cudaGraphAddKernelNode(&next, second, &node, 1, &launch));
    cudaGraphNode_t twice[] = {node, node};
    SHOW(cudaGraphAddEmptyNode(&empty, graph, twice, 2));
    SHOW((bad.blockDim = 2048, cudaGraphAddKernelNode(&next, graph, nullptr, 0, &bad)));
    SHOW((bad = launch, bad.func = nullptr, cudaGraphAddKernelNode(&next, graph, nullptr, 0, &bad)));
    SHOW((bad = launch, bad.kernelParams = nullptr, cudaGraphAddKernelNode(&next, graph, nullptr, 0, &bad)));
    SHOW(cudaGraphAddHostNode(&next, graph, nullptr, 0, &call));
    SHOW(cudaGraphAddMemsetNode(&next, graph, nullptr, 0, &fill));
    SHOW((fill.elementSize = 4, fill.width = 0, cudaGraphAddMemsetNode(&next, graph, nullptr, 0, &fill)));
    SHOW(cudaGraphAddMemcpyNode1D(&next, graph, nullptr, 0, device, host, 0, up));
    SHOW(cudaGraphAddEventRecordNode(&next, graph, nullptr, 0, nullptr));
    SHOW(cudaGraphHostNodeGetParams(node, &call));
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
    SHOW(cudaGraphAddEmptyNode(&empty, graph, &node, 1));
    SHOW(cudaGraphAddDependencies(graph, &node, &empty, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &node, &node, nullptr, 1));
    SHOW(cudaGraphRemoveDependencies(graph, &empty, &node, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &empty, &node, nullptr, 1));
    SHOW(cudaGraphInstantiate(&ready, graph, 0));
    SHOW(cudaGraphRemoveDependencies(graph, &empty, &node, nullptr, 1));
    SHOW(cudaGraphInstantiate(&ready, graph, 0));
    SHOW(cudaGraphNodeSetEnabled(ready, empty, 0));
    SHOW(cudaGraphNodeGetEnabled(ready, empty, &flags));
    SHOW(cudaGraphNodeFindInClone(&next, node, second));
    SHOW((bad = launch, bad.func = (void *)other, cudaGraphExecKernelNodeSetParams(ready, node, &bad)));
    SHOW(cudaGraphExecKernelNodeSetParams(ready, empty, &launch));
    SHOW(cudaGraphExecUpdate(ready, second, &update));
    SHOW(update.result);
    SHOW((fill.width = 4, cudaGraphAddMemsetNode(&filled, second, nullptr, 0, &fill)));
    SHOW(cudaGraphAddEmptyNode(&next, second, &filled, 1));
    SHOW(cudaGraphExecUpdate(ready, second, &update));
    SHOW(update.result);
    SHOW(cudaGraphExecUpdate(ready, graph, nullptr));
    SHOW(cudaGraphAddChildGraphNode(&next, graph, nullptr, 0, second));
    SHOW(cudaGraphChildGraphNodeGetGraph(next, &second));
    SHOW(cudaGraphDestroy(second));
}

static void graphs_with_memory()
{
    cudaGraphExec_t again;
    cudaGraph_t parent;
    cudaStreamBeginCapture(stream, global);
    cudaMallocAsync(&fresh, 128, stream);
    cudaStreamEndCapture(stream, &graph);
    SHOW(cudaGraphClone(&second, graph));
    SHOW(cudaGraphCreate(&parent, 0));
    SHOW(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, graph));
    SHOW(cudaGraphAddMemFreeNode(&node, parent, nullptr, 0, device));
    SHOW((size = 1, cudaGraphGetNodes(graph, &node, &size)));
    SHOW(cudaGraphDestroyNode(node));
    SHOW(cudaGraphInstantiate(&ready, graph, 0));
    SHOW(cudaGraphInstantiate(&again, graph, 0));
    SHOW(cudaGraphLaunch(ready, stream));
    SHOW(cudaGraphLaunch(ready, stream));
    SHOW(cudaFreeAsync(fresh, stream));
    SHOW(cudaGraphLaunch(ready, stream));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaFree(fresh));
    SHOW(cudaFree(fresh));
    SHOW(cudaGraphExecDestroy(ready));
    SHOW(cudaGraphInstantiate(&ready, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
    SHOW(cudaGraphLaunch(ready, stream));
    SHOW(cudaGraphLaunch(ready, stream));
    SHOW(cudaGraphAddMemFreeNode(&node, parent, nullptr, 0, fresh));
    SHOW(cudaGraphAddMemFreeNode(&next, parent, &node, 1, fresh));
    SHOW(cudaGraphInstantiate(&again, parent, 0));
    SHOW(cudaGraphLaunch(again, stream));
    SHOW(cudaGraphLaunch(again, stream));
    SHOW(cudaStreamSynchronize(stream));
    cudaStreamBeginCapture(stream, global);
    cudaMallocAsync(&fresh, 128, stream);
    SHOW(cudaFreeAsync(fresh, stream));
    SHOW(cudaFreeAsync(fresh, stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaFree(fresh));
    SHOW(cudaGraphInstantiate(&ready, graph, 0));
    SHOW(cudaGraphLaunch(ready, stream));
    SHOW(cudaGraphLaunch(ready, side));
    SHOW(cudaDeviceSynchronize());
}

static void kernels()
{
    cudaFuncAttributes attributes;
    cudaLaunchConfig_t config = {1, 32};
    LAUNCH(set<<<1, 0>>>(device, 1));
    LAUNCH(set<<<1, dim3(1, 1, 65)>>>(device, 1));
    LAUNCH(set<<<1u << 31, 1>>>(device, 1));
    LAUNCH(set<<<1, 1, 49153>>>(device, 1));
    SHOW(cudaLaunchKernel((const void *)host, 1, 1, arguments, 0, 0));
    SHOW(cudaLaunchKernel((const void *)set, 1, 1, nullptr, 0, 0));
    SHOW((config.gridDim = 0, cudaLaunchKernelExC(&config, (const void *)set, arguments)));
    SHOW(cudaLaunchCooperativeKernel((const void *)set, 0, 1, arguments, 0, 0));
    SHOW(cudaFuncGetAttributes(nullptr, set));
    SHOW(cudaFuncGetAttributes(&attributes, (const void *)nullptr));
    SHOW(cudaFuncGetAttributes(&attributes, (const void *)host));
    SHOW(cudaFuncGetAttributes(&attributes, other));
    SHOW(attributes.constSizeBytes);
    SHOW(attributes.maxDynamicSharedSizeBytes);
    SHOW(attributes.preferredShmemCarveout);
    SHOW(attributes.cacheModeCA);
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeClusterSchedulingPolicyPreference, 1));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeClusterDimMustBeSet, 0));
    SHOW(cudaFuncSetAttribute(set, (cudaFuncAttribute)99, 0));
    SHOW(cudaFuncSetCacheConfig(set, (cudaFuncCache)9));
    SHOW(cudaFuncGetParamInfo((const void *)set, 2, &size, &pitch));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, set, 0, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, set, 2048, 0));
    SHOW(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, set, 32, 100 << 10));
    SHOW(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, set, 32, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, set, 32, 0, 4));
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, set, 99, 1024));
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, set, 0, 32));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeMaxDynamicSharedMemorySize, 16));
    LAUNCH(set<<<1, 1, 32>>>(device, 1));
}

#define LIMIT(name, value)                            \
    SHOW(cudaDeviceSetLimit(cudaLimit##name, value)); \
    SHOW(cudaDeviceGetLimit(&size, cudaLimit##name) ? -1 : (long long)size)

static void devices()
{
    char text[32];
    for (int limit = 0; limit < 8; limit++) {
        size = 0;
        SHOW(cudaDeviceGetLimit(&size, (cudaLimit)limit));
        SHOW(size);
    }
    LIMIT(DevRuntimeSyncDepth, 4);
    LIMIT(StackSize, 1001);
    LIMIT(StackSize, 1 << 20);
    LIMIT(MallocHeapSize, 16 << 20);
    LIMIT(PrintfFifoSize, 16 << 20);
    LIMIT(DevRuntimePendingLaunchCount, 4096);
    LIMIT(MaxL2FetchGranularity, 32);
    LIMIT(MaxL2FetchGranularity, 256);
    LIMIT(PersistingL2CacheSize, 1 << 30);
    LIMIT(PersistingL2CacheSize, 0);
    SHOW(cudaDeviceSetLimit((cudaLimit)99, 1));
    SHOW(cudaDeviceGetLimit(&size, (cudaLimit)10));
    SHOW(cudaDeviceGetLimit(&size, (cudaLimit)99));
    SHOW(cudaDeviceGetLimit(nullptr, cudaLimitStackSize));
    SHOW(cudaSetDevice(-1));
    SHOW(cudaGetDevice(nullptr));
    SHOW(cudaGetDeviceCount(nullptr));
    SHOW(cudaGetDeviceProperties(nullptr, 0));
    SHOW(cudaRuntimeGetVersion(nullptr));
    SHOW(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
    SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 99));
    SHOW(cudaDeviceGetAttribute(&number, (cudaDeviceAttr)0, 0));
    SHOW(cudaGetDeviceFlags(&flags));
    SHOW(flags);
    SHOW(cudaSetDeviceFlags(3));
    SHOW(cudaSetDeviceFlags(1 << 10));
    SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    SHOW(cudaGetDeviceFlags(&flags));
    SHOW(flags);
    SHOW(cudaInitDevice(99, 0, 0));
    SHOW(cudaInitDevice(0, 0, 8));
    SHOW(cudaDeviceSetCacheConfig((cudaFuncCache)9));
    SHOW(cudaDeviceCanAccessPeer(&number, 0, 0));
    SHOW(cudaDeviceCanAccessPeer(&number, 0, 99));
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    SHOW(cudaDeviceEnablePeerAccess(99, 0));
    SHOW(cudaDeviceDisablePeerAccess(0));
    SHOW(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 0));
    SHOW(cudaDeviceGetPCIBusId(text, 4, 0));
    SHOW(cudaDeviceGetByPCIBusId(&number, "nonsense"));
    SHOW(cudaDeviceGetByPCIBusId(&number, "0000:FE:1F.0"));
    SHOW(cudaDeviceGraphMemTrim(99));
    SHOW(cudaFuncSetAttribute(set, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
    SHOW((cudaSetDevice(-1), cudaDeviceReset(), cudaGetLastError()));
    SHOW(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize) ? -1 : (long long)size);
    SHOW(cudaMalloc(&fresh, 4));
    LAUNCH(set<<<1, 1, 60 << 10>>>(fresh, 1));
}

static void arrays()
{
    cudaArray_t array, unused;
    cudaMipmappedArray_t levels;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>(), three = {32, 32, 32, 0, cudaChannelFormatKindFloat};
    cudaResourceDesc resource = {};
    cudaTextureDesc sampling = {};
    SHOW(cudaMallocArray(&unused, &format, 0, 4));
    SHOW(cudaMallocArray(&unused, &three, 4, 4));
    SHOW(cudaMallocArray(&unused, nullptr, 4, 4));
    SHOW(cudaMallocArray(&unused, &format, 1 << 20, 4));
    SHOW(cudaMallocArray(&unused, &format, 4, 100000));
    SHOW(cudaMallocArray(&unused, &format, 4, 4, 1 << 12));
    SHOW(cudaMallocArray(&unused, &format, 4, 4, cudaArrayLayered));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 0, 4)));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 40000)));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 4000), cudaArrayLayered));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 12), cudaArrayCubemap));
    SHOW(cudaMallocMipmappedArray(&levels, &format, make_cudaExtent(4, 4, 0), 99));
    SHOW(cudaGetMipmappedArrayLevel(&unused, levels, 3));
    SHOW(cudaArrayGetInfo(nullptr, nullptr, nullptr, nullptr));
    SHOW(cudaMallocArray(&array, &format, 8, 8));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 64, 64, 1, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 16, 32, 2, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 16, 32, 1, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 8, host, 32, 32, 1, up));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 32, 32, 1, down));
    SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 32, 32, 1, up));
    SHOW(cudaMemcpy2DFromArray(host, 32, array, 0, 0, 32, 1, up));
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.array.array = array;
    SHOW(cudaCreateTextureObject(&texture, &resource, nullptr, nullptr));
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    resource.resType = cudaResourceTypeLinear, resource.res.linear = {device + 1, format, 64};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {device, format, 0};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {host, format, 64};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {device, format, 4, 4, 20};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.pitch2D = {device + 8, format, 4, 4, 32};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    for (int offset : {4, 8, 16, 32, 64, 128}) {
        resource.resType = cudaResourceTypeLinear, resource.res.linear = {device + offset, format, 64};
        SHOW(offset);
        SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {device + offset, format, 4, 4, 32};
        SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    }
    SHOW(cudaDestroyTextureObject(0));
    SHOW(cudaMallocArray(&unused, &format, 131072));
    SHOW(cudaMallocArray(&unused, &format, 4, 65536));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 32768)));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 0, 2048), cudaArrayLayered));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 2046), cudaArrayLayered | cudaArrayCubemap));
    SHOW(cudaMalloc3DArray(&unused, &format, make_cudaExtent(4, 4, 2052), cudaArrayLayered | cudaArrayCubemap));
}

static void after_a_fault()
{
    cudaDeviceProp properties;
    stop<<<1, 1, 0, stream>>>();
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetDevice(&number));
    SHOW(cudaSetDevice(0));
    SHOW(cudaGetDeviceProperties(&properties, 0));
    SHOW(cudaStreamQuery(side));
    SHOW(cudaEventQuery(unrecorded));
    SHOW(cudaEventDestroy(event));
    SHOW(cudaFree(device));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaMemGetInfo(&size, &size));
    SHOW(cudaLaunchHostFunc(stream, nothing, nullptr));
    LAUNCH(set<<<1, 32>>>(device, 1));
}

// This needs no GPU, so it is compared with the toolkit's own runtime and not with the recording.
static int error_texts()
{
    for (int code = 0; code <= cudaErrorApiFailureBase; code++)
        if (strncmp(cudaGetErrorName((cudaError_t)code), "cuda", 4) == 0)
            printf("%d %s: %s\n", code, cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
    printf("%s: %s\n", cudaGetErrorName((cudaError_t)-1), cudaGetErrorString((cudaError_t)-1));
    return 0;
}

#define GROUP(name) {#name, name}
static const struct {
    const char *name;
    void (*run)();
} groups[] = {GROUP(allocations), GROUP(host_memory), GROUP(copies), GROUP(managed_memory), GROUP(pools),
              GROUP(streams_and_events), GROUP(calls_from_a_host_function), GROUP(calls_in_a_capture),
              GROUP(more_calls_in_a_capture), GROUP(graphs), GROUP(graphs_with_memory), GROUP(kernels), GROUP(devices),
              GROUP(arrays), GROUP(after_a_fault)};

// Runs the group that is named, or all.
int main(int argc, char **argv)
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argc > 1 && !strcmp(argv[1], "error_texts"))
        return error_texts();
    for (const auto &group : groups) {
        if (argc > 1 && strcmp(argv[1], group.name))
            continue;
        printf("# %s\n", group.name);
        if (!fork()) {
            prepare();
            group.run();
            exit(0);
        }
        int ending;
        wait(&ending);
        if (ending)
            printf("ended with status %d\n", ending);
    }
}
