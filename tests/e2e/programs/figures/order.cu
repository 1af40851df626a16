// Programs whose work depends on the order in which blocks run. An argument makes `relax` do more.
#include <cstdio>
#include <cub/device/device_scan.cuh>

constexpr int N = 1 << 15, THREADS = 256, BLOCKS = N / THREADS, FAR = 0x3f3f3f3f;

__device__ int own() { return blockIdx.x * THREADS + threadIdx.x; }
__device__ int neighbour(int node, unsigned edge) { return (node * 2654435761u * edge + edge * 40503u) >> 7 & (N - 1); }

__global__ void relax(int *distances, int *changed, unsigned edges)
{
    int known = ((volatile int *)distances)[own()];
    for (unsigned edge = 1; known < FAR && edge <= edges; edge++) {
        int next = neighbour(own(), edge), offered = known + 1 + next % 64;
        if (atomicMin(&distances[next], offered) > offered)
            *changed = 1;
    }
}

// Plain loads and stores, which race.
__global__ void spread_labels(int *labels, int *changed, unsigned)
{
    int least = min(labels[neighbour(own(), 1)], labels[(own() + N - THREADS) % N]);
    if (least < labels[own()]) {
        labels[own()] = least;
        *changed = 1;
    }
}

__global__ void keep_largest(int *slots)
{
    int *slot = &slots[own() % 64], offered = neighbour(own(), 3);
    for (int old = *slot, assumed = ~old; old != assumed && old < offered;)
        old = atomicCAS(slot, assumed = old, offered);
}

__global__ void drain_queue(int *next, float *out, int items)
{
    for (int item; (item = atomicAdd(next, 1)) < items;)
        for (int i = 0; i < 8; i++)
            out[item] = out[item] * 0.5f + i;
}

__global__ void compact(int *count, int *kept)
{
    if (neighbour(own(), 5) % 3 == 0)
        kept[atomicAdd(count, 1)] = own();
}

__global__ void sum_floats(float *total)
{
    atomicAdd(total, 1.0f / (1 + neighbour(own(), 7)));
}

int main(int count, char **)
{
    int *words, *more, *flag;
    cudaMalloc(&words, N * sizeof(int));
    cudaMalloc(&more, N * sizeof(int));
    cudaMalloc(&flag, sizeof(int));
    for (auto kernel : {relax, spread_labels}) {
        cudaMemset(words, 0x3f, N * sizeof(int));
        cudaMemset(words + 1, 0, sizeof(int));
        int rounds = 0;
        for (int changed = 1; changed; rounds++) {
            cudaMemset(flag, 0, sizeof(int));
            kernel<<<BLOCKS, THREADS>>>(words, flag, count > 1 ? 12 : 2);
            cudaMemcpy(&changed, flag, sizeof(int), cudaMemcpyDeviceToHost);
        }
        printf("%d rounds\n", rounds);
    }
    keep_largest<<<BLOCKS, THREADS>>>(words);
    drain_queue<<<32, 64>>>(flag, (float *)more, N);

    cudaMemset(flag, 0, sizeof(int));
    compact<<<BLOCKS, THREADS>>>(flag, words);
    int some;
    cudaMemcpy(&some, words + N / 4, sizeof some, cudaMemcpyDeviceToHost);

    float total;
    cudaMemset(flag, 0, sizeof(int));
    sum_floats<<<BLOCKS, THREADS>>>((float *)flag);
    cudaMemcpy(&total, flag, sizeof total, cudaMemcpyDeviceToHost);
    printf("kept %d, total %a\n", some, total);

    void *room = nullptr;
    size_t bytes;
    cub::DeviceScan::ExclusiveSum(room, bytes, words, more, N);
    cudaMalloc(&room, bytes);
    cub::DeviceScan::ExclusiveSum(room, bytes, words, more, N);
    return cudaDeviceSynchronize();
}
