// The groups of corners.cu for streams, events, host functions and capture.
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
