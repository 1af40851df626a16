// Launches that repeat, or only seem to. Each case has kernels of its own, and prints what they
// computed. With no argument it runs all the cases that succeed.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <thread>

enum { N = 8192, BYTES = N * sizeof(int), TURNS = 24, ODD_PLACE = 4321 };

#define KERNEL(name, ...)                              \
    __global__ void name(const int *in, int *out)      \
    {                                                  \
        int i = blockIdx.x * blockDim.x + threadIdx.x; \
        __VA_ARGS__;                                   \
    }
#define COPY_KERNEL(name) KERNEL(name, out[i] = in[i] + 1)
#define LAUNCH(kernel, ...) kernel<<<N / 256, 256>>>(__VA_ARGS__)
#define EACH_TURN for (int turn = 0; turn < TURNS; turn++)

static int host[N], *a, *b, *c;

static void show(const char *name, const int *words, int count = N)
{
    static int fetched[N];
    cudaMemcpy(fetched, words, count * sizeof *words, cudaMemcpyDefault);
    unsigned sum = 0;
    for (int i = 0; i < count; i++)
        sum = sum * 31 + fetched[i];
    printf("%s %08x\n", name, sum);
}

static void poke(int *word, int value) { cudaMemcpy(word, &value, sizeof value, cudaMemcpyHostToDevice); }

// ---- What benchmarks do

COPY_KERNEL(in_a_loop)
COPY_KERNEL(first_of_cycle)
COPY_KERNEL(second_of_cycle)
KERNEL(after_memset, out[i] += in[i])
KERNEL(after_upload, out[i] = out[i] * 3 + in[i])
KERNEL(counting, atomicAdd(out + in[i] % 7, 1))
KERNEL(settling, out[i] >>= 8)
COPY_KERNEL(overwritten)
KERNEL(overwriting, out[i] = -in[i])
COPY_KERNEL(in_a_graph)
COPY_KERNEL(back_and_forth)
KERNEL(timed, long long start = clock64(); unsigned sm; unsigned long long now;
       asm volatile("mov.u32 %0, %%smid;" : "=r"(sm)); asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
       out[i] = in[i] + sm + now + (clock64() - start))
KERNEL(seldom_printing, if (in[i] < 0) printf("negative\n"); out[i] = in[i])
KERNEL(swapping, int old = *out, seen; do old = atomicCAS(out, seen = old, max(old, in[i])); while (old != seen))

static void benchmarks()
{
    EACH_TURN LAUNCH(in_a_loop, a, b);
    show("loop", b);
    EACH_TURN LAUNCH(first_of_cycle, a, b), LAUNCH(second_of_cycle, b, c);
    show("cycle", c);
    EACH_TURN cudaMemset(b, 1, BYTES), LAUNCH(after_memset, a, b), show("memset", b);
    EACH_TURN cudaMemcpy(b, host, BYTES, cudaMemcpyHostToDevice), LAUNCH(after_upload, a, b), show("upload", b);
    EACH_TURN cudaMemset(c, 0, 28), LAUNCH(counting, a, c), show("atomics", c, 7);
    EACH_TURN LAUNCH(settling, a, b), show("fixed point", b);
    EACH_TURN LAUNCH(overwritten, a, b), show("overwritten", b), LAUNCH(overwriting, a, b), show("overwriting", b);
    EACH_TURN {
        cudaMemcpy(b, host, BYTES, cudaMemcpyHostToDevice);
        for (int step = 0; step < 3; step++)
            LAUNCH(back_and_forth, b, c), LAUNCH(back_and_forth, c, b);
        show("back and forth", b);
    }
    EACH_TURN LAUNCH(timed, a, b), show("clocks", b);
    EACH_TURN LAUNCH(seldom_printing, a, b);
    EACH_TURN LAUNCH(swapping, a, c);
    show("swaps", c, 1);

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(b, 0, BYTES, stream);
    in_a_graph<<<N / 256, 256, 0, stream>>>(a, b);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph, 0);
    EACH_TURN cudaGraphLaunch(ready, stream), show("graph", b);
}

// ---- One word changes, late in the loop

#define WITH_A_CHANGE(change, launch) \
    EACH_TURN {                       \
        cudaDeviceSynchronize();      \
        if (turn == 19)               \
            change;                   \
        launch;                       \
        show(#launch, b);             \
    }

__device__ int variable, *pointer;
__constant__ int constant;
__managed__ int managed_variable;

COPY_KERNEL(of_device)
COPY_KERNEL(of_pinned)
COPY_KERNEL(of_managed)
COPY_KERNEL(of_registered)
COPY_KERNEL(to_managed)
COPY_KERNEL(spoilt_output)
COPY_KERNEL(of_new_buffer)
KERNEL(with_gaps, if (i % 2 == 0) out[i] = in[i])
KERNEL(of_variable, out[i] = variable)
KERNEL(of_constant, out[i] = constant)
KERNEL(of_managed_variable, out[i] = managed_variable)
KERNEL(through_pointer, out[i] = pointer[i])
KERNEL(to_pointer, out[i] = pointer[i])

static void changes()
{
    int *pinned, *managed, *fresh, seven = 7;
    alignas(4096) static int registered[N];
    cudaMallocHost(&pinned, BYTES), cudaMemset(pinned, 0, BYTES);
    cudaMallocManaged(&managed, BYTES), cudaMemset(managed, 0, BYTES);
    cudaHostRegister(registered, BYTES, 0);
    WITH_A_CHANGE(poke(a + ODD_PLACE, 5), LAUNCH(of_device, a, b));
    WITH_A_CHANGE(pinned[ODD_PLACE]++, LAUNCH(of_pinned, pinned, b));
    WITH_A_CHANGE(managed[ODD_PLACE]++, LAUNCH(of_managed, managed, b));
    WITH_A_CHANGE(registered[ODD_PLACE]++, LAUNCH(of_registered, registered, b));
    WITH_A_CHANGE(managed[ODD_PLACE]++, (LAUNCH(to_managed, a, managed), show("managed", managed)));
    WITH_A_CHANGE(poke(b + ODD_PLACE, -1), LAUNCH(spoilt_output, a, b));
    WITH_A_CHANGE(poke(b + ODD_PLACE, -2), (cudaMemset(b, 0, 4000), LAUNCH(with_gaps, a, b)));
    WITH_A_CHANGE(cudaMemcpyToSymbol(variable, &seven, sizeof seven), LAUNCH(of_variable, a, b));
    WITH_A_CHANGE(cudaMemcpyToSymbol(constant, &seven, sizeof seven), LAUNCH(of_constant, a, b));
    WITH_A_CHANGE(managed_variable++, LAUNCH(of_managed_variable, a, b));
    cudaMemcpyToSymbol(pointer, &c, sizeof c);
    WITH_A_CHANGE(poke(c + ODD_PLACE, -3), LAUNCH(through_pointer, a, b));
    WITH_A_CHANGE(cudaMemcpyToSymbol(pointer, &a, sizeof a), LAUNCH(to_pointer, a, b));
    cudaMalloc(&fresh, BYTES), cudaMemset(fresh, 1, BYTES);
    WITH_A_CHANGE((cudaFree(fresh), cudaMalloc(&fresh, BYTES)), LAUNCH(of_new_buffer, fresh, b));
}

// ---- Textures and surfaces

__global__ void of_texture(cudaTextureObject_t texture, int *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = tex2D<int>(texture, i % 128, i / 128);
}

__global__ void to_surface(cudaSurfaceObject_t surface, int value) { surf2Dwrite(value, surface, 4 * 77, 33); }

__global__ void adding_to_surface(cudaSurfaceObject_t surface)
{
    asm volatile("sured.b.add.2d.u32.trap [%0, {8, 3}], 1;" ::"l"(surface));
}

static cudaTextureObject_t textures()
{
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaMallocArray(&resource.res.array.array, &format, 128, N / 128, cudaArraySurfaceLoadStore);
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    cudaCreateSurfaceObject(&surface, &resource);
    WITH_A_CHANGE((to_surface<<<1, 1>>>(surface, 9)), LAUNCH(of_texture, texture, b));
    EACH_TURN adding_to_surface<<<1, 1>>>(surface);
    WITH_A_CHANGE(cudaMemcpy2DToArray(resource.res.array.array, 0, 9, host, 4, 4, 1, cudaMemcpyHostToDevice),
                  LAUNCH(of_texture, texture, b));
    return texture;
}

// ---- What memory does not show

KERNEL(printing, if (i == 0) printf("printed %d\n", in[1]))
KERNEL(allocating, if (i == 0) out[0] = malloc(1 << 20) != nullptr)
KERNEL(numbered, unsigned long long id; asm volatile("mov.u64 %0, %%gridid;" : "=l"(id)); out[i] = id)
KERNEL(growing, out[i] += in[i])

static void unrepeatable()
{
    EACH_TURN LAUNCH(printing, a, b);
    EACH_TURN LAUNCH(allocating, a, b), show("heap", b, 1);
    EACH_TURN LAUNCH(numbered, a, b), show("gridid", b, 1);
    EACH_TURN LAUNCH(growing, a, b), show("growing", b);
}

// ---- Other threads, streams and GPUs

KERNEL(signalling, if (i == 0) *(volatile int *)out = 1; for (int k = 0; k < 50; k++) ((volatile int *)in)[i])
KERNEL(waiting, while (!*(volatile int *)in) continue; out[i] = *in)
KERNEL(of_changing_level, int v = *in; for (int k = 0; k < 300; k++) v = v * v + k; out[i] = v | 1)
KERNEL(watching, out[i] = *(volatile int *)in)
COPY_KERNEL(beside_a_wait)
COPY_KERNEL(of_peer)
KERNEL(on_peer, out[ODD_PLACE] = 11)
KERNEL(over_a_reset, out[i] = variable)

static void concurrency()
{
    int *flag;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    // The thread clears each signal, most likely before the kernel has ended.
    std::atomic<int> answers(0);
    std::thread answering([&] {
        EACH_TURN {
            while (!*(volatile int *)flag)
                std::this_thread::yield();
            *(volatile int *)flag = 0;
            answers++;
        }
    });
    EACH_TURN {
        LAUNCH(signalling, a, flag);
        while (answers == turn)
            std::this_thread::yield();
    }
    answering.join();

    // The level changes while a launch runs, and then holds still for the next.
    for (int level = 1; level < 6; level++) {
        cudaMemset(b, 0, BYTES);
        std::thread changing([&] {
            while (!*(volatile int *)b)
                continue;
            *flag = level;
        });
        LAUNCH(of_changing_level, flag, b);
        changing.join();
        LAUNCH(of_changing_level, flag, b), show("level", b);
    }
    EACH_TURN LAUNCH(watching, flag, b);

    cudaStream_t one, other;
    cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    for (int turn = 0; turn < 6; turn++) {
        *flag = 0;
        waiting<<<1, 32, 0, one>>>(flag, c);
        beside_a_wait<<<N / 256, 256, 0, other>>>(a, b);
        cudaStreamSynchronize(other);
        *flag = turn + 1;
        cudaStreamSynchronize(one);
        LAUNCH(beside_a_wait, c, b), show("after a wait", b);
    }
}

static void gpus()
{
    cudaSetDevice(1), cudaDeviceEnablePeerAccess(0, 0), cudaSetDevice(0);
    WITH_A_CHANGE((cudaSetDevice(1), on_peer<<<1, 1>>>(a, c), cudaDeviceSynchronize(), cudaSetDevice(0)),
                  LAUNCH(of_peer, c, b));
    // Memory of GPU 0 outlives a reset of GPU 1, whose variables start again.
    int five = 5;
    cudaSetDevice(1);
    cudaMemcpyToSymbol(variable, &five, sizeof five);
    WITH_A_CHANGE((cudaDeviceReset(), cudaDeviceEnablePeerAccess(0, 0)), LAUNCH(over_a_reset, a, b));
    cudaSetDevice(0);
}

// ---- A write that no CUDA call makes, as an MPI library's into the buffer that it is given

COPY_KERNEL(of_message)

int main(int argc, char **argv)
{
    const char *only = argc > 1 ? argv[1] : "";
    for (int i = 0; i < N; i++)
        host[i] = i * 7919 % 100003;
    cudaMalloc(&a, BYTES), cudaMalloc(&b, BYTES), cudaMalloc(&c, BYTES);
    cudaMemcpy(a, host, BYTES, cudaMemcpyHostToDevice);
    if (!strcmp(only, "freed")) {
        WITH_A_CHANGE(cudaFree(a), LAUNCH(of_device, a, b));
    } else if (!strcmp(only, "destroyed")) {
        cudaTextureObject_t texture = textures();
        WITH_A_CHANGE(cudaDestroyTextureObject(texture), LAUNCH(of_texture, texture, b));
    } else if (!strcmp(only, "message")) {
        WITH_A_CHANGE(a[ODD_PLACE]++, LAUNCH(of_message, a, b));
    } else {
        changes(), benchmarks(), textures(), unrepeatable(), gpus(), concurrency();
    }
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
