// Launches a kernel three times, and then meets the end that its argument names.
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void talk() { printf("kernel\n"); }
__global__ void insist(int *total) { assert(*total == 0); }
__global__ void overrun(int *total) { total[1 << 20] = 1; }
__global__ void spin(volatile int *total) { while (*total) {} }
__global__ void stall() { asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 32)); }

static int *total;

static void show(cudaError_t code) { printf("%s\n", cudaGetErrorName(code)); }
static int recurse(volatile char *above) { volatile char frame[256] = {*above}; return recurse(frame) + frame[1]; }

static struct Late {
    bool wanted;
    ~Late() { if (wanted) count<<<1, 1>>>(total); }
} late;

static void work()
{
    cudaMalloc(&total, sizeof(int));
    for (int i = 0; i < 3; i++) count<<<1, 1>>>(total);
    cudaDeviceSynchronize();
}

static void use_driver()
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    ((int (*)(unsigned))dlsym(driver, "cuInit"))(0); // driver
}

static void use_cublas()
{
    void *library = dlopen(getenv("CUBLAS"), RTLD_NOW), *handle;
    ((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&handle); // cublas
}

static void use_little_memory()
{
    char *vast;
    rusage usage;
    show(cudaMalloc(&vast, 60ull << 30));
    show(cudaMemset(vast, 0, 60ull << 30));
    count<<<1, 1>>>((int *)(vast + (30ull << 30)));
    getrusage(RUSAGE_SELF, &usage);
    printf("%s\n", usage.ru_maxrss < 1 << 20 ? "under 1 GiB" : "too much");
}

static void abandon_a_capture()
{
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    show(cudaStreamDestroy(stream));
    show(cudaGetLastError());
    show(cudaDeviceSynchronize());
}

// Launches a graph's copy before and after one of its ends is given up.
template <class GiveUp> static void outlive(void *to, void *from, size_t size, GiveUp give_up)
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t ready;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to, from, size, cudaMemcpyDefault);
    cudaGraphInstantiate(&ready, graph, 0);
    show(cudaGraphLaunch(ready, 0));
    give_up();
    show(cudaGraphLaunch(ready, 0));
}

static void copy_freed_memory()
{
    const size_t size = 4 << 20;
    void *kept, *device, *pinned, *registered = calloc(size, 1);
    cudaMalloc(&kept, size);
    cudaMalloc(&device, size);
    cudaMallocHost(&pinned, size);
    cudaHostRegister(registered, size, 0);
    outlive(device, kept, size, [&] { cudaFree(device); });
    outlive(kept, pinned, size, [&] { cudaFreeHost(pinned); });
    outlive(kept, registered, size, [&] { cudaHostUnregister(registered); });
}

int main(int argc, char **argv)
{
    std::string end = argc > 1 ? argv[1] : "";
    setbuf(stdout, nullptr);
    if (end == "fork-first" && fork() > 0) wait(nullptr);
    if (end == "own-handler") signal(SIGTERM, [](int) { _exit(0); });
    work();

    if (end == "_exit") _exit(0);
    if (end == "exec") execlp("true", "true", nullptr);
    if (end == "kill") raise(SIGKILL);
    if (end == "own-handler") raise(SIGTERM);
    if (end == "abort") abort();
    if (end == "stack") return recurse(argv[0]);
    if (end == "bad-host-pointer") cudaMemcpy(total, (void *)64, 4, cudaMemcpyHostToDevice);
    if (end == "fork-after" && (fork() ? wait(nullptr) < 0 : (show(cudaMalloc(&total, 4)), true))) return 0;
    if (end == "destructor") late.wanted = true;
    if (end == "busy-thread") std::thread([] { spin<<<1, 1>>>(total); }).detach(), usleep(300000);
    if (end == "print") talk<<<1, 1>>>(), puts("host"), cudaDeviceSynchronize(), puts("after");
    if (end == "refused") count<<<1, 2048>>>(total);
    if (end == "vast") use_little_memory();
    if (end == "freed-copy") copy_freed_memory();
    if (end == "abandoned-capture") abandon_a_capture();
    if (end == "driver") use_driver();
    if (end == "cublas") use_cublas();
    if (end == "unsupported") cudaIpcGetMemHandle(nullptr, total), puts("carried on"); // unsupported
    if (end == "assert") insist<<<1, 1>>>(total), show(cudaDeviceSynchronize());
    if (end == "deadlock") stall<<<1, 64>>>(), show(cudaDeviceSynchronize());
    if (end == "sticky") {
        int device;
        overrun<<<1, 1>>>(total);
        show(cudaPeekAtLastError());
        show(cudaDeviceSynchronize());
        show(cudaGetLastError());
        show(cudaGetLastError());
        show(cudaMalloc(&total, 4));
        show(cudaGetDevice(&device));
    }
}
