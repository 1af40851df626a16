// A slow and a repaired program for each whole-program rule, as shown on its page in docs/rules.
// Usage: program NAME [REPEATS], where NAME is such as small_copies_slow or small_copies_fast.
// It prints a checksum, which is the same for both of a pair. With REPEATS it also prints the
// median wall time, which is where the pages' figures come from.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))

const int N = 1 << 21, BYTES = N * sizeof(float), BLOCKS = N / 256;
const cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

// Each example finds 0, 1, 2, ... in `in`, `host` and `pageable`, and leaves its result in `out`.
static float *in, *middle, *out, *host, *managed;
static std::vector<float> pageable(N);
static cudaStream_t streams[8];

__global__ void halve(const float *from, float *to) { to[THREAD] = from[THREAD] / 2; }
__global__ void add_one(const float *from, float *to) { to[THREAD] = from[THREAD] + 1; }
__global__ void halve_and_add_one(const float *from, float *to) { to[THREAD] = from[THREAD] / 2 + 1; }
__global__ void reverse(const float *from, float *to) { to[THREAD] = from[N - 1 - THREAD]; }

void fusable_kernels_slow()
{
    halve<<<BLOCKS, 256>>>(in, middle);
    add_one<<<BLOCKS, 256>>>(middle, out); // fusable-kernels
}

void fusable_kernels_fast()
{
    halve_and_add_one<<<BLOCKS, 256>>>(in, out);
}

// These two cannot be fused: each thread of the second reads what another thread wrote.
void across_threads()
{
    halve<<<BLOCKS, 256>>>(in, middle);
    reverse<<<BLOCKS, 256>>>(middle, out);
}

void unused_result_slow()
{
    halve<<<BLOCKS, 256>>>(in, out); // unused-result
    add_one<<<BLOCKS, 256>>>(in, out);
}

void unused_result_fast()
{
    add_one<<<BLOCKS, 256>>>(in, out);
}

static void process_frames(float *frame)
{
    for (int i = 0; i < 12; i++) {
        frame[0] = i;
        cudaMemcpy(in, frame, BYTES, UP); // pageable-copy
        add_one<<<1, 256>>>(in, out + 256 * i);
    }
}

void pageable_copy_slow()
{
    process_frames(pageable.data());
}

void pageable_copy_fast()
{
    float *frame;
    cudaMallocHost(&frame, BYTES);
    memcpy(frame, pageable.data(), 1024);
    process_frames(frame);
    cudaFreeHost(frame);
}

void small_copies_slow()
{
    for (int row = 0; row < 1024; row++)
        cudaMemcpy(out + row * 256, host + row * 256, 1024, UP); // small-copies
}

void small_copies_fast()
{
    cudaMemcpy(out, host, 1024 * 1024, UP);
}

void redundant_copy_slow()
{
    for (int step = 0; step < 4; step++) {
        cudaMemcpy(out, host, BYTES, UP); // redundant-copy
        halve<<<BLOCKS, 256>>>(out, out);
        cudaMemcpy(host, out, BYTES, DOWN);
    }
}

void redundant_copy_fast()
{
    cudaMemcpy(out, host, BYTES, UP);
    for (int step = 0; step < 4; step++) halve<<<BLOCKS, 256>>>(out, out);
    cudaMemcpy(host, out, BYTES, DOWN);
}

void missed_overlap_slow()
{
    cudaMemcpy(middle, host, BYTES, UP); // missed-overlap
    halve<<<BLOCKS, 256>>>(middle, out);
    cudaMemcpy(host, out, BYTES, DOWN);
}

void missed_overlap_fast()
{
    for (int i = 0; i < 8; i++) {
        int first = i * N / 8;
        cudaMemcpyAsync(middle + first, host + first, BYTES / 8, UP, streams[i]);
        halve<<<BLOCKS / 8, 256, 0, streams[i]>>>(middle + first, out + first);
        cudaMemcpyAsync(host + first, out + first, BYTES / 8, DOWN, streams[i]);
    }
}

void launch_overhead_slow()
{
    for (int step = 0; step < 1000; step++) {
        add_one<<<1, 256>>>(out, out); // launch-overhead
        cudaDeviceSynchronize();
    }
}

void launch_overhead_fast()
{
    cudaGraph_t graph;
    cudaGraphExec_t steps;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    for (int step = 0; step < 20; step++) add_one<<<1, 256, 0, streams[0]>>>(out, out);
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphInstantiate(&steps, graph, 0);
    for (int batch = 0; batch < 50; batch++) cudaGraphLaunch(steps, streams[0]);
}

void repeated_allocation_slow()
{
    for (int step = 0; step < 20; step++) {
        float *work;
        cudaMalloc(&work, BYTES); // repeated-allocation
        halve<<<64, 256>>>(out, work);
        add_one<<<64, 256>>>(work, out);
        cudaFree(work);
    }
}

void repeated_allocation_fast()
{
    float *work;
    cudaMalloc(&work, BYTES);
    for (int step = 0; step < 20; step++) {
        halve<<<64, 256>>>(out, work);
        add_one<<<64, 256>>>(work, out);
    }
    cudaFree(work);
}

__global__ void add_value(float *to, float value) { to[THREAD] += value / 8; }
__global__ void add_from(float *to, const float *value) { to[THREAD] += *value / 8; }

void host_round_trip_slow()
{
    for (int step = 0; step < 50; step++) {
        float value;
        add_one<<<1, 1>>>(out, middle);
        cudaMemcpy(&value, middle, sizeof value, DOWN); // host-round-trip
        add_value<<<64, 256>>>(out, value);
    }
}

void host_round_trip_fast()
{
    for (int step = 0; step < 50; step++) {
        add_one<<<1, 1>>>(out, middle);
        add_from<<<64, 256>>>(out, middle);
    }
}

__global__ void settle(float *values)
{
    float value = values[THREAD];
    for (int turn = 0; turn < 20000; turn++) value = 0.9999f * value + 1;
    values[THREAD] = value;
}

void default_stream_slow()
{
    for (int job = 0; job < 8; job++) {
        float *part = out + 256 * job;
        settle<<<1, 256, 0, streams[job]>>>(part);
        halve<<<1, 256>>>(part, part); // default-stream
    }
}

void default_stream_fast()
{
    for (int job = 0; job < 8; job++) {
        float *part = out + 256 * job;
        settle<<<1, 256, 0, streams[job]>>>(part);
        halve<<<1, 256, 0, streams[job]>>>(part, part);
    }
}

void managed_faults_slow()
{
    halve<<<BLOCKS, 256>>>(managed, out); // managed-faults
}

void managed_faults_fast()
{
#if CUDART_VERSION >= 13000
    cudaMemPrefetchAsync(managed, BYTES, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0);
#else
    cudaMemPrefetchAsync(managed, BYTES, 0);
#endif
    halve<<<BLOCKS, 256>>>(managed, out);
}

// Slow when it is built with -G.
void build_flags()
{
    halve_and_add_one<<<BLOCKS, 256>>>(in, out); // build-flags
}

#define ONE(name) {#name, name}
#define PAIR(name) ONE(name##_slow), ONE(name##_fast)
static const struct {
    const char *name;
    void (*run)();
} examples[] = {PAIR(fusable_kernels), PAIR(unused_result),  PAIR(pageable_copy),   PAIR(small_copies),
                PAIR(redundant_copy),  PAIR(missed_overlap), PAIR(launch_overhead), PAIR(managed_faults),
                PAIR(repeated_allocation), PAIR(host_round_trip), PAIR(default_stream),
                ONE(across_threads),   ONE(build_flags)};

static double run_once(void (*run)())
{
    for (int i = 0; i < N; i++) host[i] = pageable[i] = managed[i] = i;
    cudaMemcpy(in, host, BYTES, UP);
    cudaMemset(out, 0, BYTES);
    cudaDeviceSynchronize();
    auto start = std::chrono::steady_clock::now();
    run();
    cudaDeviceSynchronize();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

int main(int argc, char **argv)
{
    void (*run)() = nullptr;
    for (auto example : examples)
        if (argc > 1 && !strcmp(argv[1], example.name)) run = example.run;
    if (!run) return fprintf(stderr, "usage: %s NAME [REPEATS]\n", argv[0]), 2;

    for (float **buffer : {&in, &middle, &out}) cudaMalloc(buffer, BYTES);
    cudaMallocHost(&host, BYTES);
    cudaMallocManaged(&managed, BYTES);
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    std::vector<double> times(argc > 2 ? std::max(atoi(argv[2]), 1) : 1);
    for (double &time : times) time = run_once(run);

    cudaMemcpy(pageable.data(), out, BYTES, DOWN);
    double sum = 0;
    for (int i = 0; i < N; i++) sum += pageable[i] * (i % 251 + 1);
    printf("%.9e\n", sum);
    std::sort(times.begin(), times.end());
    if (argc > 2) printf("%s: %.0f us\n", argv[1], times[times.size() / 2]);
    return cudaGetLastError() != cudaSuccess;
}
