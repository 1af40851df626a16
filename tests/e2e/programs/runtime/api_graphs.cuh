static void run_graph(cudaGraphExec_t ready, cudaStream_t stream = 0)
{
    OK(cudaGraphLaunch(ready, stream));
    OK(cudaStreamSynchronize(stream));
}

CASE(built_graph)
{
    int *values = upload(sequence(32)), *host, amount = 3, calls = 0;
    OK(cudaMallocHost(&host, 128));
    void *arguments[] = {&values, &amount};
    cudaKernelNodeParams launch = {(void *)scale, 1, 32, 0, arguments};
    cudaMemsetParams set = {values, 0, 2, 4, 32, 1};
    cudaHostNodeParams call = {count_call, &calls};
    cudaGraph_t graph, clone;
    cudaGraphExec_t ready;
    cudaGraphNode_t scaled, cleared, copied, called, roots[4];
    size_t count = 4;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&scaled, graph, nullptr, 0, &launch));
    OK(cudaGraphAddMemsetNode(&cleared, graph, nullptr, 0, &set)); // added later, runs first
#if CUDART_VERSION >= 13000
    OK(cudaGraphAddDependencies(graph, &cleared, &scaled, nullptr, 1));
#else
    OK(cudaGraphAddDependencies(graph, &cleared, &scaled, 1));
#endif
    OK(cudaGraphAddMemcpyNode1D(&copied, graph, &scaled, 1, host, values, 128, cudaMemcpyDeviceToHost));
    OK(cudaGraphAddHostNode(&called, graph, &copied, 1, &call));
    OK(cudaGraphGetRootNodes(graph, roots, &count));
    EXPECT(count == 1 && roots[0] == cleared);
    amount = 5; // the node has its own copy
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphInstantiate(&ready, graph, 0));
    EXPECT(calls == 0);
    run_graph(ready);
    EXPECT(host[31] == 6 && calls == 1);
    OK(cudaGraphExecKernelNodeSetParams(ready, scaled, &launch));
    run_graph(ready);
    EXPECT(host[31] == 10);
    OK(cudaGraphNodeSetEnabled(ready, scaled, 0));
    run_graph(ready);
    EXPECT(host[31] == 2);
    OK(cudaGraphExecDestroy(ready));
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddChildGraphNode(&called, graph, nullptr, 0, clone));
    OK(cudaGraphInstantiate(&ready, graph, 0));
    run_graph(ready);
    EXPECT(host[31] == 6 && calls == 4);
    OK(cudaGraphExecChildGraphNodeSetParams(ready, called, clone));
    OK(cudaGraphDestroy(clone));
    run_graph(ready);
    EXPECT(host[31] == 6 && calls == 5);
}

CASE(captured_graph)
{
    int *values = upload(sequence(64));
    cudaStream_t origin, side;
    cudaEvent_t fork, join;
    cudaGraphExec_t ready = nullptr;
    OK(cudaStreamCreate(&origin));
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreate(&fork));
    OK(cudaEventCreate(&join));
    for (int amount : {1, 10}) {
        cudaGraph_t graph;
        cudaStreamCaptureStatus status;
        cudaGraphExecUpdateResultInfo update;
        size_t nodes;
        int *scratch;
        OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
        OK(cudaEventRecord(fork, origin));
        OK(cudaStreamWaitEvent(side, fork));
        OK(cudaStreamIsCapturing(side, &status));
        add<<<1, 32, 0, origin>>>(values, amount);
        add<<<1, 32, 0, side>>>(values + 32, 2 * amount);
        OK(cudaEventRecord(join, side));
        OK(cudaStreamWaitEvent(origin, join));
        scale<<<2, 32, 0, origin>>>(values, 2);
        OK(cudaStreamEndCapture(origin, &graph));
        OK(cudaGraphGetNodes(graph, nullptr, &nodes));
        EXPECT(nodes == 3 && status == cudaStreamCaptureStatusActive);
        OK(ready ? cudaGraphExecUpdate(ready, graph, &update) : cudaGraphInstantiate(&ready, graph, 0));
        OK(cudaGraphDestroy(graph));
        run_graph(ready, origin);
        if (amount == 1) continue;
        OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
        OK(cudaMallocAsync(&scratch, 4, origin));
        OK(cudaMemcpyAsync(scratch, values, 4, cudaMemcpyDeviceToDevice, origin));
        OK(cudaMemcpyAsync(values + 1, scratch, 4, cudaMemcpyDeviceToDevice, origin));
        OK(cudaFreeAsync(scratch, origin));
        OK(cudaStreamEndCapture(origin, &graph));
        EXPECT(cudaGraphExecUpdate(ready, graph, &update) == cudaErrorGraphExecUpdateFailure);
        cudaGetLastError();
        OK(cudaGraphInstantiate(&ready, graph, 0));
        run_graph(ready, origin);
        run_graph(ready, origin);
    }
    std::vector<int> result = download(values, 64);
    EXPECT(result[0] == 24 && result[1] == 24 && result[32] == 176);
}

CASE(broken_capture)
{
    cudaStream_t stream, side;
    cudaEvent_t fork;
    cudaGraph_t graph;
    int *values = upload(sequence(32));
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamCreate(&side));
    OK(cudaEventCreate(&fork));
    FAILS(cudaErrorIllegalState, cudaStreamEndCapture(stream, &graph));
    FAILS(cudaErrorStreamCaptureUnsupported, cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    FAILS(cudaErrorStreamCaptureUnsupported, cudaStreamSynchronize(stream));
    FAILS(cudaErrorStreamCaptureInvalidated, cudaMemsetAsync(values, 0, 4, stream));
    FAILS(cudaErrorStreamCaptureInvalidated, cudaStreamEndCapture(stream, &graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(fork, stream));
    OK(cudaStreamWaitEvent(side, fork));
    add<<<1, 32, 0, side>>>(values, 1);
    FAILS(cudaErrorStreamCaptureUnjoined, cudaStreamEndCapture(stream, &graph));
    EXPECT(download(values, 32) == sequence(32));
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    OK(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    add<<<1, 32>>>(values, 1);
    OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    EXPECT(download(values, 32) == sequence(32));
#endif
}
