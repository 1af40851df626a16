// Examples of the rules about the device heap, the instruction cache and the link to the host.
#include "example.h"

__device__ float smooth(const float *in, float *window, int width)
{
    float sum = 0;
    for (int k = 0; k < width; k++) window[k] = in[THREAD + k];
    for (int k = 0; k < width; k++) sum += window[k] * window[width - 1 - k];
    return sum;
}

__global__ void device_heap_slow(const float *in, float *out, int width)
{
    float *window = new float[width];
    out[THREAD] = smooth(in, window, width);
    delete[] window;
}

__global__ void device_heap_fast(const float *in, float *out, int width)
{
    float window[8];
    out[THREAD] = smooth(in, window, width);
}

__device__ void step(float (&state)[8], float rate)
{
#pragma unroll
    for (int j = 0; j < 8; j++) state[j] = state[j] * rate + 0.25f;
}

__device__ float total(const float (&state)[8])
{
    return state[0] + state[1] + state[2] + state[3] + state[4] + state[5] + state[6] + state[7];
}

__global__ void code_size_slow(const float *in, float *out, int rounds)
{
    float state[8] = {0, 1, 2, 3, 4, 5, 6, 7}, rate = in[THREAD] / 2;
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int k = 0; k < 512; k++) step(state, rate);
    }
    out[THREAD] = total(state);
}

__global__ void code_size_fast(const float *in, float *out, int rounds)
{
    float state[8] = {0, 1, 2, 3, 4, 5, 6, 7}, rate = in[THREAD] / 2;
    for (int round = 0; round < rounds; round++) {
#pragma unroll 8
        for (int k = 0; k < 512; k++) step(state, rate);
    }
    out[THREAD] = total(state);
}

const int TABLE = 1 << 16;

__global__ void mapped_memory_slow(const float4 *table_on_host, float4 *out)
{
    out[THREAD] = table_on_host[THREAD % TABLE];
}

__global__ void mapped_memory_fast(const float4 *table_on_device, float4 *out)
{
    out[THREAD] = table_on_device[THREAD % TABLE];
}

int main()
{
    const int few = 132 * 128;
    float *in = random_values(few), *out;
    check(cudaMalloc(&out, N * sizeof(float)));
    check(cudaMemset(out, 0, N * sizeof(float)));

    device_heap_slow<<<32, 128>>>(in, out, 4);
    agree("device-heap", take(out, few));
    device_heap_fast<<<32, 128>>>(in, out, 4);
    agree("device-heap", take(out, few));

    code_size_slow<<<few / 128, 128>>>(in, out, 8);
    agree("code-size", take(out, few));
    code_size_fast<<<few / 128, 128>>>(in, out, 8);
    agree("code-size", take(out, few));

    float4 *on_host, *on_device;
    check(cudaMallocHost(&on_host, TABLE * sizeof(float4)));
    check(cudaMalloc(&on_device, TABLE * sizeof(float4)));
    for (int i = 0; i < TABLE; i++) on_host[i] = make_float4(i % 7, 1, 2, 3);
    mapped_memory_slow<<<N / 4 / 256, 256>>>(on_host, (float4 *)out);
    agree("mapped-memory", take(out, N));
    check(cudaMemcpy(on_device, on_host, TABLE * sizeof(float4), cudaMemcpyHostToDevice));
    mapped_memory_fast<<<N / 4 / 256, 256>>>(on_device, (float4 *)out);
    agree("mapped-memory", take(out, N));
}
