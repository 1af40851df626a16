// Waits that nothing ends, and programs that end while work waits. The argument chooses.
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <unistd.h>

__global__ void count(int *values) { values[threadIdx.x]++; }

__global__ void await(volatile int *go, int *done)
{
    while (!*go) {} // the wait
    *done = 1;
}

__global__ void overrun(int *values) { values[1 << 20] = 1; } // the overrun

static std::mutex mutex;
static void take_lock(void *) { std::lock_guard<std::mutex> lock(mutex); }

int main(int, char **argv)
{
    std::string how = argv[1];
    int *values, *flags;
    cudaStream_t first, second;
    cudaMalloc(&values, 128); // the buffer
    cudaMallocHost(&flags, 8);
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    count<<<1, 32>>>(values);
    if (how == "lock" || how == "join" || how == "left-queued") {
        mutex.lock();
        cudaLaunchHostFunc(first, take_lock, nullptr); // the host function
        count<<<1, 32, 0, first>>>(values);
        if (how == "join")
            std::thread(cudaDeviceSynchronize).join();
        if (how == "left-queued")
            return 0;
    } else if (how == "no-last-wait") {
        cudaLaunchHostFunc(first, take_lock, nullptr);
        count<<<1, 32, 0, first>>>(values);
        return 0;
    } else if (how == "callback-after-fault") {
        mutex.lock();
        cudaLaunchHostFunc(first, take_lock, nullptr);
        overrun<<<1, 1, 0, first>>>(values);
        cudaLaunchHostFunc(first, [](void *) { puts("host function"); }, nullptr);
        cudaStreamAddCallback(first, [](cudaStream_t, cudaError_t code, void *) { puts(cudaGetErrorName(code)); }, nullptr, 0);
        mutex.unlock();
    } else if (how == "crash") {
        cudaLaunchHostFunc(first, [](void *nowhere) { *(volatile int *)nowhere = 1; }, nullptr);
    } else if (how == "no-peer" || how == "peer") {
        cudaSetDevice(1);
        count<<<1, 32, 0, how == "peer" ? first : 0>>>(values); // the other GPU
        puts(cudaGetErrorName(cudaGetLastError()));
        if (how == "peer" && !cudaDeviceEnablePeerAccess(0, 0))
            count<<<1, 32>>>(values);
    } else {
        await<<<1, 1, 0, first>>>(flags, flags + 1);
        if (how == "each-other")
            await<<<1, 1, 0, second>>>(flags + 1, flags);
        if (how == "same-stream")
            cudaMemsetAsync(flags, 1, 4, first);
        if (how == "fault")
            overrun<<<1, 1, 0, second>>>(values);
        while (how == "query" && cudaStreamQuery(first) == cudaErrorNotReady)
            usleep(10000);
        if (how == "helped-late")
            std::thread([=] { sleep(12), *(volatile int *)flags = 1; }).detach();
        if (how == "sleep")
            pause();
        if (how == "left-running")
            return 0;
    }
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
