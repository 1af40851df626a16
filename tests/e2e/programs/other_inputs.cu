// Four flaws whose plain repairs would be right only for a run with no arguments.
// With an argument, each takes its other path. With no GPU, it works on the CPU.
#include <cstdio>
#include <cstdlib>
#include <vector>

#define BLOCK 32
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__device__ void add(float *sum, float value)
{
    int *word = (int *)sum, old = *word, assumed;
    do {
        assumed = old;
        old = atomicCAS(word, assumed, __float_as_int(value + __int_as_float(assumed)));
    } while (old != assumed);
}

__global__ void total(float *sums, float value) { add(&sums[threadIdx.x % 16], value); }
__global__ void twice(float *values) { values[THREAD] *= 2; }
__global__ void apply(float *values, const float *bias) { values[THREAD] += bias ? bias[THREAD] : 1; }
__global__ void fill(float *values) { values[THREAD] = 1; }

static void release(void *memory) { free(memory); }
static void give_up(float *frame) { puts("giving up"), release(frame); }

int main(int argc, char **)
{
    const bool is_other = argc > 1;
    const int count = 1 << 20;
    float *device, *managed, *bias = nullptr, *frame = (float *)malloc(count * sizeof(float));
    for (int i = 0; i < count; i++) frame[i] = 1;
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || !gpus) {
        printf("cpu %g\n", frame[5] * 2);
        free(frame);
        return 0;
    }

    cudaMalloc(&device, count * sizeof(float));
    for (int step = 0; step < 12; step++) {
        cudaMemcpy(device, frame, count * sizeof(float), cudaMemcpyHostToDevice);
        twice<<<1, 256>>>(device);
        frame[step] = step;
    }
    if (is_other) give_up(frame);
    else free(frame);

    float sum;
    cudaMemset(device, 0, count * sizeof(float));
    total<<<64, 256>>>(device, is_other ? 1e-40f : 1);
    cudaMemcpy(&sum, device, sizeof sum, cudaMemcpyDeviceToHost);
    printf("sum %g\n", sum);

    cudaMallocManaged(&managed, count * sizeof(float));
    if (!is_other) cudaMallocManaged(&bias, count * sizeof(float));
    for (int i = 0; i < count; i++) managed[i] = 1;
    apply<<<count / 256, 256>>>(managed, bias);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));

    const int size = count / 2 + is_other * BLOCK;
    std::vector<float> filled(count);
    cudaMemset(device, 0, count * sizeof(float));
    fill<<<size / BLOCK, BLOCK>>>(device);
    cudaMemcpy(filled.data(), device, count * sizeof(float), cudaMemcpyDeviceToHost);
    int ones = 0;
    for (float value : filled) ones += value;
    printf("%d of %d filled\n", ones, size);
}
