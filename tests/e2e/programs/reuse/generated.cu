// Makes up programs from seeds, and runs them: loops of launches, copies, memsets, host writes and
// frees, disturbed now and then. It prints a checksum of all memory as it goes.
// Usage: generated FIRST_SEED COUNT
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

enum { BUFFERS = 6, WORDS = 8192, BYTES = WORDS * sizeof(unsigned), HALF = WORDS / 2 };

__constant__ unsigned factor = 3;
__device__ unsigned bias, total;
__device__ const unsigned *source;

#define KERNEL(name, ...)                                           \
    __global__ void name(const unsigned *in, unsigned *out, int n) \
    {                                                               \
        int i = blockIdx.x * blockDim.x + threadIdx.x;              \
        if (i < n) {                                                \
            __VA_ARGS__;                                            \
        }                                                           \
    }

KERNEL(scale, out[i] = in[i] * factor + bias)
KERNEL(accumulate, out[i] += in[i])
KERNEL(saturate, out[i] = max(out[i], in[i]))
KERNEL(decay, out[i] >>= 9)
KERNEL(leave_gaps, if (i % 5 == 0) out[i] = in[i] + 1)
KERNEL(write_some, if (in[i] & 1) out[i] = in[i])
KERNEL(gather, out[i] = in[in[i] % n])
KERNEL(histogram, atomicAdd(&out[in[i] % 61], 1))
KERNEL(sum, atomicAdd(&total, in[i]))
KERNEL(follow, out[i] = source[i] ^ total)
KERNEL(loop, unsigned s = 0; for (int k = 0; k < in[i] % 8; k++) s += in[(i * 33 + k) % n]; out[i] = s)

void (*const kernels[])(const unsigned *, unsigned *, int) = {
    scale, accumulate, saturate, decay, leave_gaps, write_some, gather, histogram, sum, follow, loop};

enum Kind { DEVICE, MANAGED, PINNED, REGISTERED };
enum Action { LAUNCH, RESET_AND_LAUNCH, SET, UPLOAD, COPY, DOWNLOAD, POKE, SYMBOL, REALLOCATE };

// Half a buffer. A step's two are different ones, so that no kernel has a race.
struct Step {
    Action action;
    int from, to, count, block;
    unsigned choice, value;
};

static std::mt19937 dice;
static Kind kinds[BUFFERS];
static unsigned *buffers[BUFFERS], patterns[2][HALF], fetched[WORDS], *fixed, checksum;

static unsigned *half(int number) { return buffers[number / 2] + number % 2 * HALF; }

static void allocate(int b)
{
    switch (kinds[b]) {
    case DEVICE: cudaMalloc(&buffers[b], BYTES); break;
    case MANAGED: cudaMallocManaged(&buffers[b], BYTES); break;
    case PINNED: cudaMallocHost(&buffers[b], BYTES); break;
    case REGISTERED: cudaHostRegister(buffers[b] = (unsigned *)aligned_alloc(4096, BYTES), BYTES, 0);
    }
    cudaMemset(buffers[b], 0, BYTES);
}

static void release(int b)
{
    cudaDeviceSynchronize();
    switch (kinds[b]) {
    case PINNED: cudaFreeHost(buffers[b]); break;
    case REGISTERED: cudaHostUnregister(buffers[b]), free(buffers[b]); break;
    default: cudaFree(buffers[b]);
    }
}

static void add_to_checksum(const unsigned *words, int count)
{
    cudaMemcpy(fetched, words, count * sizeof *words, cudaMemcpyDefault);
    for (int i = 0; i < count; i++)
        checksum = checksum * 1000003 + fetched[i];
}

static void perform(const Step &step)
{
    unsigned *from = half(step.from), *to = half(step.to), *word = to + step.value % step.count;
    size_t bytes = step.count * sizeof *to;
    switch (step.action) {
    case RESET_AND_LAUNCH: cudaMemcpy(to, patterns[step.value % 2], bytes, cudaMemcpyDefault); // falls through
    case LAUNCH:
        kernels[step.choice % (sizeof kernels / sizeof *kernels)]<<<(step.count - 1) / step.block + 1, step.block>>>(
            from, to, step.count);
        break;
    case SET: cudaMemset(to, step.value % 3, bytes); break;
    case UPLOAD: cudaMemcpy(to, patterns[step.value % 2], bytes, cudaMemcpyDefault); break;
    case COPY: cudaMemcpy(to, from, bytes, cudaMemcpyDefault); break;
    case DOWNLOAD: add_to_checksum(from, step.count); break;
    case POKE:
        cudaDeviceSynchronize();
        if (kinds[step.to / 2] == DEVICE)
            cudaMemcpy(word, &step.choice, sizeof *word, cudaMemcpyHostToDevice);
        else
            *word = step.choice;
        break;
    case SYMBOL:
        if (step.choice % 4 == 0)
            cudaMemcpyToSymbol(factor, &step.value, sizeof step.value);
        else if (step.choice % 4 == 1)
            cudaMemcpyToSymbol(bias, &step.value, sizeof step.value);
        else if (step.choice % 4 == 2)
            cudaMemcpyToSymbol(total, &step.value, sizeof step.value);
        else
            word = fixed + step.value % 2 * HALF, cudaMemcpyToSymbol(source, &word, sizeof word);
        break;
    case REALLOCATE: release(step.to / 2), allocate(step.to / 2);
    }
}

// It mostly works on the halves of `near`, so that steps get in each other's way.
static Step make_step(Action action, const std::vector<Step> &near)
{
    static const int counts[] = {HALF, HALF, 2000, 700, 64}, blocks[] = {64, 256};
    Step step = {action, int(dice() % (2 * BUFFERS)), int(dice() % (2 * BUFFERS))};
    step.count = counts[dice() % 5], step.block = blocks[dice() % 2];
    step.choice = dice(), step.value = dice();
    if (!near.empty() && dice() % 4) {
        const Step &other = near[dice() % near.size()];
        (action == LAUNCH && dice() % 2 ? step.from : step.to) = dice() % 2 ? other.from : other.to;
    }
    step.from = step.from == step.to ? step.from ^ 1 : step.from;
    return step;
}

static void run_loop()
{
    static const Action usual[] = {LAUNCH, LAUNCH, LAUNCH, RESET_AND_LAUNCH, SET, UPLOAD, COPY, DOWNLOAD, POKE, SYMBOL};
    static const Action rare[] = {POKE, POKE, POKE, LAUNCH, SET, UPLOAD, SYMBOL, REALLOCATE};
    std::vector<Step> body;
    body.push_back(make_step(dice() % 3 ? LAUNCH : RESET_AND_LAUNCH, body));
    for (int more = dice() % 4; more; more--)
        body.push_back(make_step(usual[dice() % 10], body));
    for (int turns = 4 + dice() % 20; turns; turns--) {
        for (const Step &step : body) {
            perform(step);
            if (dice() % 16 == 0)
                perform(make_step(rare[dice() % 8], body));
        }
        if (dice() % 4 == 0)
            add_to_checksum(half(body[dice() % body.size()].to), HALF);
    }
    for (unsigned *buffer : buffers)
        add_to_checksum(buffer, WORDS);
}

int main(int, char **argv)
{
    cudaMalloc(&fixed, BYTES);
    cudaMemcpyToSymbol(source, &fixed, sizeof fixed);
    for (int seed = atoi(argv[1]), end = seed + atoi(argv[2]); seed < end; seed++) {
        dice.seed(seed);
        for (int i = 0; i < HALF; i++)
            patterns[0][i] = dice(), patterns[1][i] = i;
        cudaMemcpy(fixed, patterns, BYTES, cudaMemcpyHostToDevice);
        for (int b = 0; b < BUFFERS; b++) {
            kinds[b] = dice() % 2 ? DEVICE : Kind(dice() % 4);
            allocate(b);
            cudaMemcpy(buffers[b], patterns, BYTES, cudaMemcpyDefault);
        }
        for (int loops = 3; loops; loops--)
            run_loop();
        printf("seed %d: %08x %s\n", seed, checksum, cudaGetErrorName(cudaDeviceSynchronize()));
        for (int b = 0; b < BUFFERS; b++)
            release(b);
    }
}
