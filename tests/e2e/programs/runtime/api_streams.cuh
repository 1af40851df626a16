#include <thread>

static void count_call(void *calls) { ++*(int *)calls; }

CASE(streams_and_events)
{
    cudaStream_t first, second;
    cudaEvent_t start, stop, untimed;
    int *values = upload(sequence(32)), priority, least, greatest, calls = 0;
    unsigned flags;
    float milliseconds = 0;
    OK(cudaDeviceSynchronize());
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -100));
    OK(cudaStreamGetPriority(second, &priority));
    OK(cudaStreamGetFlags(second, &flags));
    EXPECT(priority == greatest && greatest < least && flags == cudaStreamNonBlocking);
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&stop));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    OK(cudaEventQuery(stop));
    FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, stop));
    OK(cudaEventRecord(start, first));
    add<<<1, 32, 0, first>>>(values, 1);
    OK(cudaEventRecord(untimed, first));
    OK(cudaStreamWaitEvent(second, untimed));
    scale<<<1, 32, 0, second>>>(values, 2);
    OK(cudaLaunchHostFunc(second, count_call, &calls));
    OK(cudaStreamAddCallback(second, [](cudaStream_t, cudaError_t, void *to) { count_call(to); }, &calls, 0));
    OK(cudaEventRecord(stop, second));
    OK(cudaEventSynchronize(stop));
    OK(cudaStreamQuery(second));
    OK(cudaEventElapsedTime(&milliseconds, start, stop));
    EXPECT(milliseconds > 0.002f && calls == 2 && download(values, 32)[31] == 64);
    FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, untimed));
    FAILS(cudaErrorInvalidResourceHandle, cudaEventRecord(nullptr, first));
    OK(cudaEventDestroy(start));
    OK(cudaStreamDestroy(first));
    OK(cudaStreamDestroy(second));
}

CASE(host_threads)
{
    std::vector<std::thread> threads;
    int right[4] = {};
    EXPECT(cudaSetDevice(99) == cudaErrorInvalidDevice);
    for (int &mine : right)
        threads.emplace_back([&mine] {
            bool clean = cudaGetLastError() == cudaSuccess; // each thread has its own
            int *values = upload(sequence(64));
            for (int i = 0; i < 50; i++) add<<<2, 32, 0, cudaStreamPerThread>>>(values, 1);
            cudaStreamSynchronize(cudaStreamPerThread);
            mine = clean && download(values, 64) == sequence(64, 50);
            cudaFree(values);
        });
    for (std::thread &thread : threads) thread.join();
    EXPECT(right[0] && right[1] && right[2] && right[3]);
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidDevice);
    EXPECT(cudaGetLastError() == cudaErrorInvalidDevice && cudaGetLastError() == cudaSuccess);
}

CASE(every_device)
{
    int count, current, can;
    OK(cudaGetDeviceCount(&count));
    FAILS(cudaErrorInvalidDevice, cudaSetDevice(count));
    int *home = upload(sequence(32));
    for (int device = count - 1; device >= 0; device--) {
        cudaPointerAttributes attributes;
        OK(cudaSetDevice(device));
        OK(cudaGetDevice(&current));
        int *values = upload(std::vector<int>(32));
        OK(cudaPointerGetAttributes(&attributes, values));
        OK(cudaDeviceCanAccessPeer(&can, device, 0));
        EXPECT(current == device && attributes.device == device && can == (device != 0));
        if (can) {
            OK(cudaDeviceEnablePeerAccess(0, 0));
            FAILS(cudaErrorPeerAccessAlreadyEnabled, cudaDeviceEnablePeerAccess(0, 0));
            OK(cudaMemcpyToSymbol(table, &count, 4)); // each device has its own variables
        }
        OK(cudaMemcpyPeer(values, device, home, 0, 128));
        add<<<1, 32>>>(values, 1);
        OK(cudaMemcpyPeer(home, 0, values, device, 128));
    }
    OK(cudaMemcpyFromSymbol(&current, table, 4));
    EXPECT(current == 1 && download(home, 32) == sequence(32, count));
}
