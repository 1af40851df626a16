// Asynchronous copies, and the loads and stores that feed tensor cores.
#include "common.h"
#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda;
template <class T> __device__ __forceinline__ void stage(const T *in, T *out, int from, int to, bool active = true)
{
    __shared__ T tile[1024];
    tile[to] = T{};
    if (active) __pipeline_memcpy_async(&tile[to], &in[from], sizeof(T));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    out[TID] = tile[to];
}
KERNEL copy_4(const float *in, float *out) { stage(in, out, TID, threadIdx.x); }
KERNEL copy_8(const float2 *in, float2 *out) { stage(in, out, TID, threadIdx.x); }
KERNEL copy_16(const float4 *in, float4 *out) { stage(in, out, TID, threadIdx.x); }
KERNEL copy_4_gathered(const float *in, float *out) { stage(in, out, 3 * TID, threadIdx.x); }
KERNEL copy_4_scattered(const float *in, float *out) { stage(in, out, TID, 8 * threadIdx.x); }
KERNEL copy_16_gathered(const float4 *in, float4 *out) { stage(in, out, 3 * TID, threadIdx.x); }
KERNEL copy_16_scattered(const float4 *in, float4 *out) { stage(in, out, TID, 2 * threadIdx.x); }
KERNEL copy_16_some_lanes(const float4 *in, float4 *out) { stage(in, out, TID, threadIdx.x, threadIdx.x % 32 < 12); }

template <int Pitch, int Count> __device__ __forceinline__ void load_matrices(const unsigned *in, unsigned *out)
{
    __shared__ __align__(16) unsigned tile[32 * Pitch];
    for (int j = threadIdx.x; j < 32 * Pitch; j += 32) tile[j] = in[j];
    __syncwarp();
    unsigned row = __cvta_generic_to_shared(&tile[threadIdx.x * Pitch]), r[4] = {};
    if (Count == 1) asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(r[0]) : "r"(row));
    else asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(row));
    out[TID] = r[0] ^ r[1] ^ r[2] ^ r[3];
}
KERNEL matrix_1_packed(const unsigned *in, unsigned *out) { load_matrices<4, 1>(in, out); }
KERNEL matrix_1_clashing(const unsigned *in, unsigned *out) { load_matrices<32, 1>(in, out); }
KERNEL matrix_4_padded(const unsigned *in, unsigned *out) { load_matrices<36, 4>(in, out); }
KERNEL matrix_4_clashing(const unsigned *in, unsigned *out) { load_matrices<16, 4>(in, out); }

template <class In, class Out, class Layout> __device__ __forceinline__ void product(const In *a, const In *b, Out *c, int pitch, wmma::layout_t order)
{
    wmma::fragment<wmma::matrix_a, 16, 16, 16, In, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, In, Layout> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, Out> sum;
    wmma::load_matrix_sync(sum, c, pitch, order);
    wmma::load_matrix_sync(left, a, pitch);
    wmma::load_matrix_sync(right, b, pitch);
    wmma::mma_sync(sum, left, right, sum);
    wmma::store_matrix_sync(c, sum, pitch, order);
}
KERNEL wmma_global(const __half *in, float *out, int pitch) { product<__half, float, wmma::col_major>(in, in + 16, out + 16 * blockIdx.x, pitch, wmma::mem_row_major); }
KERNEL wmma_global_turned(const __half *in, float *out, int pitch) { product<__half, float, wmma::row_major>(in, in + 16, out + 16 * blockIdx.x, pitch, wmma::mem_col_major); }
KERNEL wmma_global_bytes(const signed char *in, int *out, int pitch) { product<signed char, int, wmma::col_major>(in, in + 32, out + 16 * blockIdx.x, pitch, wmma::mem_row_major); }
template <int Pitch, class Layout> __device__ __forceinline__ void through_shared(const __half *in, float *out, wmma::layout_t order)
{
    __shared__ __align__(32) __half tile[32 * Pitch];
    __shared__ __align__(32) float sums[16 * Pitch];
    for (int j = threadIdx.x; j < 32 * Pitch; j += 32) tile[j] = in[j], sums[j / 2] = 1;
    __syncwarp();
    product<__half, float, Layout>(tile, tile + 16 * Pitch, sums, Pitch, order);
    __syncwarp();
    out[TID] = sums[threadIdx.x % 16];
}
KERNEL wmma_shared(const __half *in, float *out) { through_shared<64, wmma::col_major>(in, out, wmma::mem_row_major); }
KERNEL wmma_shared_padded(const __half *in, float *out) { through_shared<72, wmma::col_major>(in, out, wmma::mem_row_major); }
KERNEL wmma_shared_turned(const __half *in, float *out) { through_shared<16, wmma::row_major>(in, out, wmma::mem_col_major); }

int main()
{
    const int n = 1024, g = n / 128;
    float *in = random_values(12 * n), *out = zeros(4 * n);
#define COPY(name, T) name<<<g, 128>>>((const T *)in, (T *)out); checksum(#name, out, 4 * n);
    COPY(copy_4, float) COPY(copy_8, float2) COPY(copy_16, float4) COPY(copy_4_gathered, float)
    COPY(copy_4_scattered, float) COPY(copy_16_gathered, float4) COPY(copy_16_scattered, float4)
    COPY(copy_16_some_lanes, float4)
#define MATRIX(name) name<<<4, 32>>>((unsigned *)in, (unsigned *)out); checksum(#name, (unsigned *)out, 128);
    MATRIX(matrix_1_packed) MATRIX(matrix_1_clashing) MATRIX(matrix_4_padded) MATRIX(matrix_4_clashing)
    std::vector<__half> small(4 * n); // whole numbers, so that every sum is exact
    for (__half &value : small) value = (float)(next_random() % 8);
    __half *halves = upload(small);
    float *sums = zeros(n);
    int *whole = zeros<int>(n);
    wmma_global<<<4, 32>>>(halves, sums, 64);        checksum("global", sums, n);
    wmma_global_turned<<<4, 32>>>(halves, sums, 64); checksum("turned", sums, n);
    wmma_global_bytes<<<4, 32>>>((signed char *)in, whole, 64); checksum("bytes", whole, n);
    wmma_shared<<<4, 32>>>(halves, sums);            checksum("shared", sums, n);
    wmma_shared_padded<<<4, 32>>>(halves, sums);     checksum("shared_padded", sums, n);
    wmma_shared_turned<<<4, 32>>>(halves, sums);     checksum("shared_turned", sums, n);
}
