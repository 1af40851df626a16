// A product of 8-bit matrices from shared tiles: by dp4a, or on tensor cores.
#include "../../programs/common.h"
__device__ __forceinline__ void stage(int (*as)[20], int (*bs)[20], const int4 *a, const int4 *b, int k0, int depth)
{
    int r = threadIdx.x / 4, c = threadIdx.x % 4;
    *(int4 *)&as[r][c * 4] = a[((blockIdx.y * 64 + r) * depth + k0) / 16 + c];
    *(int4 *)&bs[r][c * 4] = b[((blockIdx.x * 64 + r) * depth + k0) / 16 + c];
}
KERNEL tensor_slow(const int4 *__restrict__ a, const int4 *__restrict__ b, int *__restrict__ c, int n, int depth)
{
    __shared__ __align__(16) int as[64][20], bs[64][20];
    int tx = threadIdx.x % 16, ty = threadIdx.x / 16, acc[4][4] = {};
    for (int k0 = 0; k0 < depth; k0 += 64) {
        stage(as, bs, a, b, k0, depth);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 16; k++)
#pragma unroll
            for (int i = 0; i < 16; i++) acc[i / 4][i % 4] = __dp4a(as[ty + i / 4 * 16][k], bs[tx + i % 4 * 16][k], acc[i / 4][i % 4]); // FLAW
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 16; i++) c[(blockIdx.y * 64 + ty + i / 4 * 16) * n + blockIdx.x * 64 + tx + i % 4 * 16] = acc[i / 4][i % 4];
}
KERNEL tensor_fast(const int4 *__restrict__ a, const int4 *__restrict__ b, int *__restrict__ c, int n, int depth)
{
    __shared__ __align__(16) int as[64][20], bs[64][20];
    int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4, r = threadIdx.x / 64 * 16 + g, c0 = threadIdx.x / 32 % 2 * 32, acc[4][4] = {};
    for (int k0 = 0; k0 < depth; k0 += 64) {
        stage(as, bs, a, b, k0, depth);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 16; k += 8)
#pragma unroll
            for (int j = 0; j < 4; j++)
                asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
                    : "+r"(acc[j][0]), "+r"(acc[j][1]), "+r"(acc[j][2]), "+r"(acc[j][3])
                    : "r"(as[r][k + t]), "r"(as[r + 8][k + t]), "r"(as[r][k + t + 4]), "r"(as[r + 8][k + t + 4]),
                      "r"(bs[c0 + j * 8 + g][k + t]), "r"(bs[c0 + j * 8 + g][k + t + 4]));
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
        *(int2 *)&c[(blockIdx.y * 64 + r + i % 2 * 8) * n + blockIdx.x * 64 + c0 + i / 2 * 8 + t * 2] = make_int2(acc[i / 2][i % 2 * 2], acc[i / 2][i % 2 * 2 + 1]);
}
int main()
{
    const int n = 2048, depth = 512;
    int4 *a = (int4 *)random_values<signed char>(n * depth, -20, 60), *b = (int4 *)random_values<signed char>(n * depth, -20, 60);
    int *c = zeros<int>(n * n), *d = zeros<int>(n * n);
    tensor_slow<<<dim3(n / 64, n / 64), 256>>>(a, b, c, n, depth); checksum("slow", c, n * n);
    tensor_fast<<<dim3(n / 64, n / 64), 256>>>(a, b, d, n, depth); checksum("fast", d, n * n);
}
