// Times what the host pays for allocations, small copies, waits and launches, and how kernels of
// several streams overlap. Each line is a name and the median microseconds of one pass.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

using std::to_string;
const cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
static cudaStream_t streams[64];
static char *device, *pinned, *pageable;

__global__ void nothing() {}
__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {}
}

static double now_us()
{
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static double median(std::vector<double> times)
{
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

static void time_loop(std::string name, int passes, std::function<void()> pass)
{
    std::vector<double> times(7);
    for (double &time : times) {
        cudaDeviceSynchronize();
        double start = now_us();
        for (int i = 0; i < passes; i++) pass();
        cudaDeviceSynchronize();
        time = (now_us() - start) / passes;
    }
    printf("%s %.2f%s\n", name.c_str(), median(times), cudaGetLastError() ? " failed" : "");
}

static void time_pair(std::string name, std::function<void()> allocate, std::function<void()> release)
{
    std::vector<double> first(11), second(11);
    for (size_t i = 0; i < first.size(); i++) {
        double start = now_us();
        allocate();
        first[i] = now_us() - start;
        release();
        second[i] = now_us() - start - first[i];
    }
    printf("%s %.1f %.1f\n", name.c_str(), median(first), median(second));
}

static void allocations()
{
    void *p, *neighbour;
    for (size_t bytes : {256l, 1l << 16, 1l << 20, 3l << 19, 2l << 20, 4l << 20, 16l << 20, 64l << 20, 256l << 20, 1l << 30}) {
        std::string size = to_string(bytes);
        time_pair("device_" + size, [&] { cudaMalloc(&p, bytes); }, [&] { cudaFree(p); });
        time_loop("device_used_" + size, 3, [&] { cudaMalloc(&p, bytes), nothing<<<1, 1>>>(), cudaFree(p); });
        if (bytes <= 64 << 20) {
            time_pair("pinned_" + size, [&] { cudaMallocHost(&p, bytes); }, [&] { cudaFreeHost(p); });
            time_pair("managed_" + size, [&] { cudaMallocManaged(&p, bytes); }, [&] { cudaFree(p); });
        }
    }
    // A small allocation shares its page with others.
    for (size_t beside : {256l, 1l << 16, 1l << 20, 3l << 19, 5l << 19}) {
        for (size_t bytes : {256l, 1l << 16, 1l << 19, 1l << 20, 1200000l}) {
            std::string size = to_string(bytes) + "_beside_" + to_string(beside);
            cudaMalloc(&neighbour, beside);
            time_pair("device_" + size, [&] { cudaMalloc(&p, bytes); }, [&] { cudaFree(p); });
            cudaFree(neighbour);
        }
    }
    cudaMallocHost(&neighbour, 256);
    for (size_t bytes : {256l, 1l << 19})
        time_pair("pinned_beside_" + to_string(bytes), [&] { cudaMallocHost(&p, bytes); }, [&] { cudaFreeHost(p); });
    cudaMalloc(&neighbour, 256);
    time_pair("small_free_after_100us", [&] { cudaMalloc(&p, 256), spin<<<1, 1, 0, streams[0]>>>(198000); }, [&] { cudaFree(p); });
    time_pair("large_free_after_100us", [&] { cudaMalloc(&p, 4 << 20), spin<<<1, 1, 0, streams[0]>>>(198000); }, [&] { cudaFree(p); });
    time_pair("pinned_free_after_100us", [&] { cudaMallocHost(&p, 256), spin<<<1, 1, 0, streams[0]>>>(198000); }, [&] { cudaFreeHost(p); });
    time_pair("allocate_after_1000us", [&] { spin<<<1, 1, 0, streams[0]>>>(1980000), cudaMalloc(&p, 4 << 20); }, [&] { cudaFree(p); });
    for (size_t bytes : {1l << 16, 4l << 20, 64l << 20}) {
        char *buffer = (char *)calloc(bytes, 1);
        time_pair("register_" + to_string(bytes), [&] { cudaHostRegister(buffer, bytes, 0); }, [&] { cudaHostUnregister(buffer); });
    }
    cudaStream_t stream;
    cudaEvent_t event;
    time_pair("stream", [&] { cudaStreamCreate(&stream); }, [&] { cudaStreamDestroy(stream); });
    time_pair("event", [&] { cudaEventCreate(&event); }, [&] { cudaEventDestroy(event); });
}

static void pools()
{
    void *p;
    for (std::string kind : {"pool_", "kept_pool_"}) {
        for (size_t bytes : {256l, 4l << 20, 256l << 20}) {
            auto use = [&] { cudaMallocAsync(&p, bytes, streams[0]), nothing<<<1, 1, 0, streams[0]>>>(), cudaFreeAsync(p, streams[0]); };
            time_loop(kind + to_string(bytes), 200, use);
            time_loop(kind + "wait_" + to_string(bytes), 4, [&] { use(), cudaStreamSynchronize(streams[0]); });
            time_loop(kind + "copy_" + to_string(bytes), 20, [&] { use(), cudaMemcpy(pageable, device, 4, DOWN); });
        }
        cudaMemPool_t pool;
        unsigned long long all = ~0ull;
        cudaDeviceGetDefaultMemPool(&pool, 0);
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all);
    }
}

static void waits_and_copies()
{
    cudaEvent_t event;
    cudaEventCreate(&event);
    time_loop("wait_idle", 200, [] { cudaDeviceSynchronize(); });
    time_loop("mark", 200, [&] { cudaEventRecord(event); });
    time_loop("set", 200, [] { cudaMemset(device, 0, 4); });
    time_loop("copy_within", 200, [] { cudaMemcpy(device, device + 64, 4, cudaMemcpyDeviceToDevice); });
    for (long long cycles : {0, 19800}) {
        std::string launch = "launch" + to_string(cycles / 1980) + "us";
        auto go = [=] { spin<<<1, 1>>>(cycles); };
        time_loop(launch, 200, go);
        time_loop(launch + "_wait", 200, [&] { go(), cudaDeviceSynchronize(); });
        time_loop(launch + "_twice_wait", 200, [&] { go(), go(), cudaDeviceSynchronize(); });
        time_loop(launch + "_wait_stream", 200, [&] { go(), cudaStreamSynchronize(0); });
        time_loop(launch + "_wait_mark", 200, [&] { go(), cudaEventRecord(event), cudaEventSynchronize(event); });
        time_loop(launch + "_set", 200, [&] { go(), cudaMemset(device, 0, 4); });
        for (char *host : {pageable, pinned}) {
            std::string name = launch + (host == pinned ? "_pinned" : "_pageable");
            time_loop(name + "_down", 200, [&] { go(), cudaMemcpy(host, device, 4, DOWN); });
            time_loop(name + "_up", 200, [&] { go(), cudaMemcpy(device, host, 4, UP); });
            time_loop(name + "_up_async", 200, [&] { go(), cudaMemcpyAsync(device, host, 4, UP); });
            time_loop(name + "_down_async", 200, [&] { go(), cudaMemcpyAsync(host, device, 4, DOWN); });
            time_loop(name + "_down_up", 200, [&] { go(), cudaMemcpy(host, device, 4, DOWN), cudaMemcpy(device, host, 4, UP); });
        }
    }
    for (size_t bytes : {4l, 1l << 10, 1l << 14, 1l << 16, 1l << 18, 1l << 20, 1l << 23}) {
        for (char *host : {pageable, pinned}) {
            std::string name = (host == pinned ? "pinned_" : "pageable_") + to_string(bytes);
            int passes = bytes < 1 << 18 ? 100 : 5;
            time_loop("down_" + name, passes, [&] { cudaMemcpy(host, device, bytes, DOWN); });
            time_loop("up_" + name, passes, [&] { cudaMemcpy(device, host, bytes, UP); });
            time_loop("up_async_" + name, passes, [&] { cudaMemcpyAsync(device, host, bytes, UP); });
        }
    }
    for (int nodes : {1, 4, 20}) {
        cudaGraph_t graph;
        cudaGraphExec_t ready;
        cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
        for (int i = 0; i < nodes; i++) nothing<<<1, 1, 0, streams[0]>>>();
        cudaStreamEndCapture(streams[0], &graph);
        time_pair("instantiate_" + to_string(nodes), [&] { cudaGraphInstantiate(&ready, graph, 0); }, [] {});
        time_loop("graph_" + to_string(nodes), 100, [&] { cudaGraphLaunch(ready, streams[0]); });
    }
}

// Each kernel spins for 100 us a wave.
static void overlap()
{
    for (int count : {1, 2, 8, 16, 64})
        for (int blocks : {8, 132, 528, 1056, 1200})
            time_loop("streams_" + to_string(count) + "_blocks_" + to_string(blocks), 1, [=] {
                for (int s = 0; s < count; s++) spin<<<blocks, 256, 0, streams[s]>>>(198000);
            });
    for (int count : {8, 16})
        time_loop("chains_" + to_string(count), 1, [=] {
            for (int s = 0; s < count; s++)
                for (int i = 0; i < 3; i++) spin<<<8, 256, 0, streams[s]>>>(198000);
        });
    time_loop("default_between", 2, [] {
        for (int s = 0; s < 8; s++) spin<<<8, 256, 0, streams[s]>>>(198000), nothing<<<1, 1>>>();
    });
    time_loop("per_thread_between", 2, [] {
        for (int s = 0; s < 8; s++) spin<<<8, 256, 0, streams[s]>>>(198000), nothing<<<1, 1, 0, cudaStreamPerThread>>>();
    });
    time_loop("set_between", 2, [] {
        for (int s = 0; s < 8; s++) spin<<<8, 256, 0, streams[s]>>>(198000), cudaMemset(device, 0, 4);
    });
    time_loop("own_set_between", 2, [] {
        for (int s = 0; s < 8; s++) spin<<<8, 256, 0, streams[s]>>>(198000), cudaMemsetAsync(device, 0, 4, streams[s]);
    });
    time_loop("own_download_between", 2, [] {
        for (int s = 0; s < 8; s++) spin<<<8, 256, 0, streams[s]>>>(198000), cudaMemcpyAsync(pinned, device, 4, DOWN, streams[s]);
    });
    time_loop("own_copies_around", 2, [] {
        for (int s = 0; s < 8; s++) {
            cudaMemcpyAsync(device, pinned, 4096, UP, streams[s]);
            spin<<<8, 256, 0, streams[s]>>>(198000);
            cudaMemcpyAsync(pinned, device, 4096, DOWN, streams[s]);
        }
    });
}

int main()
{
    cudaMalloc(&device, 8 << 20);
    cudaMallocHost(&pinned, 8 << 20);
    pageable = (char *)calloc(8 << 20, 1);
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    spin<<<1, 1>>>(1 << 26);
    waits_and_copies();
    overlap();
    allocations();
    pools();
}
