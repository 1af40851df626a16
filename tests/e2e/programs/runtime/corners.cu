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

#include "corners_memory.cuh"
#include "corners_streams.cuh"
#include "corners_graphs.cuh"
#include "corners_devices.cuh"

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
