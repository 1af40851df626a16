// Work that waits for what the program does next: host functions, and kernels that poll.
#include "check.h"
#include <atomic>
#include <condition_variable>
#include <cuda/atomic>
#include <mutex>
#include <random>
#include <thread>

typedef volatile int Flag;

__device__ int bell;
__global__ void add(int *values, int amount) { values[TID] += amount; }
__global__ void raise_flag(Flag *flag) { *flag = 1; }
__global__ void ring() { atomicExch(&bell, 1); }
__global__ void fetch(cudaTextureObject_t texture, int *out) { out[TID] = tex1Dfetch<int>(texture, TID); }

__global__ void add_when_told(Flag *go, int *values)
{
    while (!*go) {}
    values[TID] += *go;
}

__global__ void add_when_rung(int *values)
{
    while (!atomicAdd(&bell, 0)) __nanosleep(100);
    values[TID] += 1;
}

__global__ void add_when_notified(int *go, int *values)
{
    if (!threadIdx.x) cuda::atomic_ref<int, cuda::thread_scope_system>(*go).wait(0);
    __syncthreads();
    values[TID] += 1;
}

// Takes every second turn, and gives the other to whoever else counts.
__global__ void take_turns(Flag *turn, int first, int end)
{
    for (int mine = first; mine < end; mine += 2) {
        while (*turn != mine) {}
        *turn = mine + 1;
        __threadfence_system();
    }
}

// Each thread waits for the slots of its own row in turn, with no volatile load.
__global__ void read_mail(int *rows, int slots, Flag *done, int *sums)
{
#pragma unroll 1
    for (int slot = 0; slot < slots; slot++) {
        int letter;
        do __threadfence_system();
        while (!(letter = rows[TID * slots + slot]));
        sums[TID] += letter;
        __syncthreads();
        *done = slot + 1;
    }
}

__global__ void work_until_told(Flag *stop, Flag *rounds)
{
    while (!*stop) *rounds = *rounds | 1;
}

__global__ void note_turn(int *next, int *turn) { *turn = atomicAdd_system(next, 1); }

__global__ void note_turn_by_swapping(int *next, int *turn)
{
    int seen;
    do seen = *(Flag *)next;
    while (atomicCAS_system(next, seen, seen + 1) != seen);
    *turn = seen;
}

// Holds up a stream until it is opened.
struct Gate {
    std::mutex mutex;
    std::condition_variable changed;
    bool is_open = false;

    static void pass(void *gate)
    {
        Gate &self = *(Gate *)gate;
        std::unique_lock<std::mutex> lock(self.mutex);
        self.changed.wait(lock, [&] { return self.is_open; });
    }

    static void open(void *gate)
    {
        Gate &self = *(Gate *)gate;
        std::lock_guard<std::mutex> lock(self.mutex);
        self.is_open = true;
        self.changed.notify_all();
    }
};

static cudaStream_t first, second, apart;

// A GPU loads a kernel on first use, which waits for those that are running.
static void prepare()
{
    cudaFuncAttributes unused;
    for (const void *kernel : {(void *)add, (void *)raise_flag, (void *)ring, (void *)fetch, (void *)take_turns,
                               (void *)note_turn, (void *)note_turn_by_swapping})
        cudaFuncGetAttributes(&unused, kernel);
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
}

static int *pinned_zeros()
{
    int *zeros;
    OK(cudaMallocHost(&zeros, 256));
    return (int *)memset(zeros, 0, 256);
}

template <class T> static T *settled(T *device)
{
    OK(cudaDeviceSynchronize());
    return device;
}

static int *counting() { return settled(upload(sequence(32))); }
static int *device_flag() { return settled(upload(std::vector<int>(1))); }

CASE(a_host_function_takes_a_lock_that_the_caller_holds)
{
    int *values = counting();
    for (int round = 0; round < 50; round++) {
        Gate gate;
        std::unique_lock<std::mutex> lock(gate.mutex);
        add<<<1, 32, 0, first>>>(values, 1);
        if (round % 2)
            OK(cudaLaunchHostFunc(first, Gate::open, &gate));
        else
            OK(cudaStreamAddCallback(first, [](cudaStream_t, cudaError_t, void *to) { Gate::open(to); }, &gate, 0));
        gate.changed.wait(lock, [&] { return gate.is_open; });
    }
    EXPECT(download(values, 32) == sequence(32, 50));
}

CASE(later_work_waits_for_a_host_function)
{
    Gate gate;
    cudaEvent_t start, passed;
    float milliseconds;
    int *values = counting(), *others = counting(), *seen = pinned_zeros(), pageable[32] = {100};
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&passed));
    OK(cudaEventRecord(start, first));
    OK(cudaLaunchHostFunc(first, Gate::pass, &gate));
    OK(cudaMemcpyAsync(values, pageable, 4, cudaMemcpyHostToDevice, first));
    pageable[0] = 0; // it has been read by now
    add<<<1, 32, 0, first>>>(values, 1);
    OK(cudaEventRecord(passed, first));
    OK(cudaStreamWaitEvent(second, passed));
    OK(cudaMemcpyAsync(seen, values, 128, cudaMemcpyDeviceToHost, second));
    add<<<1, 32, 0, apart>>>(others, 5);
    OK(cudaMemcpyAsync(pageable, others, 128, cudaMemcpyDeviceToHost, apart));
    OK(cudaStreamSynchronize(apart));
    EXPECT(pageable[31] == 36 && seen[0] == 0);
    EXPECT(cudaStreamQuery(first) == cudaErrorNotReady && cudaStreamQuery(second) == cudaErrorNotReady);
    EXPECT(cudaStreamQuery(cudaStreamLegacy) == cudaErrorNotReady && cudaEventQuery(passed) == cudaErrorNotReady);
    EXPECT(cudaEventElapsedTime(&milliseconds, start, passed) == cudaErrorNotReady);
    OK(cudaGetLastError());
    Gate::open(&gate);
    while (cudaStreamQuery(second) == cudaErrorNotReady) {}
    OK(cudaEventElapsedTime(&milliseconds, start, passed));
    EXPECT(seen[0] == 101 && seen[31] == 32);
}

CASE(the_legacy_stream_takes_turns_with_blocking_ones)
{
    Gate gate;
    int *values = counting(), *seen = pinned_zeros();
    OK(cudaLaunchHostFunc(first, Gate::pass, &gate));
    OK(cudaMemsetAsync(values, 0, 128, first));
    add<<<1, 32, 0, cudaStreamLegacy>>>(values, 3);
    OK(cudaMemcpyAsync(seen, values, 128, cudaMemcpyDeviceToHost, second));
    OK(cudaStreamSynchronize(apart));
    EXPECT(seen[31] == 0);
    std::thread opener(Gate::open, &gate);
    OK(cudaStreamSynchronize(second));
    opener.join();
    EXPECT(seen[31] == 3);
}

CASE(queued_work_outlives_its_handles)
{
    Gate gate;
    cudaStream_t brief;
    cudaEvent_t done;
    cudaTextureObject_t texture;
    int *values = counting(), *out = counting(), *scratch;
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    cudaTextureDesc sampling = {};
    resource.res.linear = {values, cudaCreateChannelDesc<int>(), 128};
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    OK(cudaStreamCreate(&brief));
    OK(cudaEventCreate(&done));
    OK(cudaMallocAsync(&scratch, 128, brief));
    OK(cudaLaunchHostFunc(brief, Gate::pass, &gate));
    fetch<<<1, 32, 0, brief>>>(texture, scratch);
    add<<<1, 32, 0, brief>>>(scratch, 7);
    OK(cudaMemcpyAsync(out, scratch, 128, cudaMemcpyDeviceToDevice, brief));
    OK(cudaFreeAsync(scratch, brief));
    OK(cudaEventRecord(done, brief));
    OK(cudaEventDestroy(done));
    OK(cudaStreamDestroy(brief));
    OK(cudaDestroyTextureObject(texture));
    Gate::open(&gate);
    EXPECT(download(settled(out), 32) == sequence(32, 7));
}

CASE(host_functions_run_one_at_a_time_on_another_thread)
{
    static std::atomic<int> inside, overlaps, calls, on_caller;
    static std::thread::id caller = std::this_thread::get_id();
    for (int i = 0; i < 200; i++)
        OK(cudaLaunchHostFunc(i % 2 ? first : apart, [](void *) {
            overlaps += inside++;
            on_caller += std::this_thread::get_id() == caller;
            std::this_thread::yield();
            calls++, inside--;
        }, nullptr));
    OK(cudaDeviceSynchronize());
    EXPECT(calls == 200 && !overlaps && !on_caller);
}

CASE(a_graph_waits_for_its_host_node)
{
    Gate gate;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    int *values = counting(), *seen = pinned_zeros();
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    OK(cudaLaunchHostFunc(first, Gate::pass, &gate));
    add<<<1, 32, 0, first>>>(values, 1);
    OK(cudaMemcpyAsync(seen, values, 128, cudaMemcpyDeviceToHost, first));
    OK(cudaStreamEndCapture(first, &graph));
    OK(cudaGraphInstantiate(&ready, graph, 0));
    OK(cudaGraphLaunch(ready, first));
    OK(cudaGraphLaunch(ready, apart)); // one graph's launches take turns
    OK(cudaGraphExecDestroy(ready));
    OK(cudaGraphDestroy(graph));
    EXPECT(cudaStreamQuery(apart) == cudaErrorNotReady && seen[0] == 0);
    Gate::open(&gate);
    OK(cudaStreamSynchronize(apart));
    EXPECT(seen[0] == 2);
}

CASE(a_kernel_waits_for_mapped_or_managed_memory)
{
    int *managed, *values = settled(upload(sequence(256)));
    OK(cudaMallocManaged(&managed, 4));
    for (Flag *go : {pinned_zeros(), managed}) {
        *go = 0;
        add_when_told<<<4, 64, 0, first>>>(go, values);
        add<<<4, 64, 0, first>>>(values, 1);
        EXPECT(cudaStreamQuery(first) == cudaErrorNotReady);
        *go = 4;
        OK(cudaStreamSynchronize(first));
    }
    Flag *go = pinned_zeros();
    add_when_notified<<<4, 64>>>((int *)go, values);
    *go = 1;
    EXPECT(download(values, 256) == sequence(256, 11));
}

CASE(a_kernel_waits_for_another_stream)
{
    int *values = counting(), *one = pinned_zeros(), *go = device_flag();
    *one = 1;
    for (int way = 0; way < 3; way++) {
        OK(cudaMemset(go, 0, 4));
        add_when_told<<<1, 32, 0, first>>>(go, values);
        if (way == 0) OK(cudaMemcpyAsync(go, one, 4, cudaMemcpyHostToDevice, second));
        if (way == 1) OK(cudaMemsetAsync(go, 1, 1, second));
        if (way == 2) raise_flag<<<1, 1, 0, second>>>(go);
        OK(cudaDeviceSynchronize());
    }
    add_when_rung<<<1, 32, 0, first>>>(values);
    ring<<<1, 1, 0, second>>>();
    EXPECT(download(values, 32) == sequence(32, 4));
}

CASE(a_kernel_waits_for_a_host_function_or_another_thread)
{
    int *values = counting(), *go = pinned_zeros();
    add_when_told<<<1, 32, 0, first>>>(go, values);
    OK(cudaLaunchHostFunc(second, [](void *flag) { *(Flag *)flag = 1; }, go));
    add_when_told<<<1, 32, 0, first>>>(go + 1, values);
    std::thread late([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(400));
        *(Flag *)(go + 1) = 1;
    });
    EXPECT(download(values, 32) == sequence(32, 2));
    late.join();
}

CASE(a_kernel_takes_turns_with_the_host)
{
    Flag *turn = pinned_zeros();
    take_turns<<<1, 1>>>(turn, 0, 100);
    for (int mine = 1; mine < 100; mine += 2) {
        while (*turn != mine) std::this_thread::yield();
        *turn = mine + 1;
    }
    OK(cudaDeviceSynchronize());
    EXPECT(*turn == 100);
}

CASE(a_kernel_waits_for_each_word_of_its_rows)
{
    enum { SLOTS = 32 };
    Flag *rows, *done = pinned_zeros();
    int *sums = pinned_zeros();
    OK(cudaMallocHost(&rows, 32 * SLOTS * sizeof(int)));
    memset((void *)rows, 0, 32 * SLOTS * sizeof(int));
    read_mail<<<1, 32>>>((int *)rows, SLOTS, done, sums);
    for (int slot = 0; slot < SLOTS; slot++) {
        for (int row = 0; row < 32; row++) rows[row * SLOTS + slot] = row + 1;
        while (*done <= slot) std::this_thread::yield();
    }
    OK(cudaDeviceSynchronize());
    EXPECT(sums[0] == SLOTS && sums[31] == 32 * SLOTS);
}

CASE(two_launches_of_a_kernel_take_turns)
{
    int *turn = device_flag();
    take_turns<<<1, 1, 0, first>>>(turn, 0, 100);
    take_turns<<<1, 1, 0, second>>>(turn, 1, 100);
    EXPECT(download(turn, 1)[0] == 100);
}

CASE(a_kernel_waits_for_another_branch_of_its_graph)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaGraphNode_t node;
    int *values = counting(), *go = device_flag();
    void *arguments[] = {&go, &values};
    cudaKernelNodeParams waits = {(void *)add_when_told, 1, 32, 0, arguments};
    cudaKernelNodeParams tells = {(void *)raise_flag, 1, 1, 0, arguments};
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &waits));
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &tells));
    OK(cudaGraphInstantiate(&ready, graph, 0));
    OK(cudaGraphLaunch(ready, first));
    EXPECT(download(values, 32) == sequence(32, 1));
}

CASE(a_kernel_works_until_it_is_told_to_stop)
{
    Flag *flags = pinned_zeros();
    work_until_told<<<1, 1, 0, first>>>(flags, flags + 16);
    while (!flags[16]) std::this_thread::yield();
    flags[0] = 1;
    OK(cudaDeviceSynchronize());
}

// Each step notes its turn. Steps are host functions, kernels and kernels that poll, and a gate holds
// up one stream for a while. No step may come before one that its stream or an event put ahead of it.
CASE(random_work_keeps_the_order_of_streams_and_events)
{
    enum { STEPS = 300, STREAMS = 4 };
    static int *turns, *next;
    OK(cudaMallocManaged(&turns, (STEPS + 1) * sizeof(int)));
    next = turns + STEPS;
    const cudaStream_t streams[STREAMS] = {cudaStreamLegacy, first, second, apart};
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    for (unsigned seed = 1; seed <= 5; seed++) {
        std::mt19937 random(seed);
        std::vector<std::vector<int>> ahead(STEPS);
        int last[STREAMS] = {-1, -1, -1, -1};
        Gate gate;
        *next = 0;
        for (int step = 0; step < STEPS; step++) {
            int own = random() % STREAMS, other = random() % STREAMS, kind = random() % 8;
            if (step == 20) OK(cudaLaunchHostFunc(streams[own], Gate::pass, &gate));
            if (step == 200) Gate::open(&gate);
            for (int each = 0; each < STREAMS; each++)
                if (each == own || (each < 3 && own < 3 && (!each || !own))) ahead[step].push_back(last[each]);
            if (kind == 0) {
                OK(cudaEventRecord(event, streams[other]));
                OK(cudaStreamWaitEvent(streams[own], event));
                ahead[step].push_back(last[other]);
            }
            if (kind == 1)
                OK(cudaLaunchHostFunc(streams[own], [](void *turn) { *(int *)turn = __sync_fetch_and_add(next, 1); },
                                      turns + step));
            else
                (kind == 2 ? note_turn_by_swapping : note_turn)<<<1, 1, 0, streams[own]>>>(next, turns + step);
            last[own] = step;
        }
        OK(cudaDeviceSynchronize());
        EXPECT(*next == STEPS);
        for (int step = 0; step < STEPS; step++)
            for (int before : ahead[step]) EXPECT(before < 0 || turns[before] < turns[step]);
    }
}

int main(int argc, char **argv)
{
    prepare();
    return run_cases(argc, argv);
}
