// A small recurrent layer, few warps an SM. Full unrolling makes over 200 KB of code that each warp runs once.
#include "../../programs/common.h"
template <int UNROLL> __device__ __forceinline__ void layer(const float *x, const float *w, float *out)
{
    __shared__ float ws[1024];
    for (int i = threadIdx.x; i < 1024; i += 128) ws[i] = w[i];
    __syncthreads();
    float h[16];
#pragma unroll
    for (int j = 0; j < 16; j++) h[j] = x[j * gridDim.x * 128 + TID];
#pragma unroll UNROLL // FLAW
    for (int k = 0; k < 1024; k++) { // FLAW
        float c = ws[k];
#pragma unroll
        for (int j = 0; j < 16; j++) h[j] = h[j] + c * h[(j + 8) % 16]; // FLAW
    }
#pragma unroll
    for (int j = 0; j < 16; j++) out[j * gridDim.x * 128 + TID] = h[j];
}
KERNEL icache_slow(const float *__restrict__ x, const float *__restrict__ w, float *__restrict__ out) { layer<1024>(x, w, out); }
KERNEL icache_fast(const float *__restrict__ x, const float *__restrict__ w, float *__restrict__ out) { layer<16>(x, w, out); }
int main()
{
    const int n = 132 * 128 * 16;
    float *x = random_values(n), *w = random_values(1024, -0.01, 0.01), *a = zeros(n), *b = zeros(n);
    icache_slow<<<132, 128>>>(x, w, a); checksum("slow", a, n);
    icache_fast<<<132, 128>>>(x, w, b); checksum("fast", b, n);
}
