// Small kernels in the shapes that real programs use, to see what ptxas makes of whole algorithms.
#include "common.h"
KERNEL product_in_registers(const float *a, const float *b, float *c, int n)
{
    __shared__ float as[8][64], bs[8][64];
    int tx = threadIdx.x % 16, ty = threadIdx.x / 16, row = blockIdx.y * 64, column = blockIdx.x * 64;
    float sum[4][4] = {};
    for (int t = 0; t < n; t += 8) {
        for (int j = threadIdx.x; j < 512; j += 256) {
            as[j % 8][j / 8] = a[(row + j / 8) * n + t + j % 8];
            bs[j / 64][j % 64] = b[(t + j / 64) * n + column + j % 64];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sum[i][j] += as[k][4 * ty + i] * bs[k][4 * tx + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(row + 4 * ty + i) * n + column + 4 * tx + j] = sum[i][j];
}
KERNEL stencil_with_halo(const double *in, double *out, int n)
{
    __shared__ double tile[18][18];
    int tx = threadIdx.x + 1, ty = threadIdx.y + 1, x = blockIdx.x * 16 + tx - 1, y = blockIdx.y * 16 + ty - 1;
    tile[ty][tx] = in[y * n + x];
    if (tx == 1) tile[ty][0] = x ? in[y * n + x - 1] : 0;
    if (tx == 16) tile[ty][17] = x < n - 1 ? in[y * n + x + 1] : 0;
    if (ty == 1) tile[0][tx] = y ? in[(y - 1) * n + x] : 0;
    else if (ty == 16) tile[17][tx] = y < n - 1 ? in[(y + 1) * n + x] : 0;
    __syncthreads();
    out[y * n + x] = (tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx]) / sqrt(tile[ty][tx]);
}
KERNEL bodies(const float4 *body, float *out, int n)
{
    extern __shared__ float4 near[];
    float4 me = body[TID];
    float pull = 0;
    for (int t = 0; t < n; t += blockDim.x) {
        near[threadIdx.x] = body[t + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float dx = near[j].x - me.x, dy = near[j].y - me.y, dz = near[j].z - me.z;
            pull += 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.1f);
        }
        __syncthreads();
    }
    out[TID] = pull;
}
KERNEL scan_tree(const int *in, int *out)
{
    __shared__ int part[512];
    int t = threadIdx.x, step = 1;
    part[2 * t] = in[2 * TID], part[2 * t + 1] = in[2 * TID + 1];
    for (int d = 256; d; d /= 2, step *= 2) {
        __syncthreads();
        if (t < d) part[step * (2 * t + 2) - 1] += part[step * (2 * t + 1) - 1];
    }
    if (!t) part[511] = 0;
    for (int d = 1; d < 512; d *= 2) {
        step /= 2;
        __syncthreads();
        if (t < d) {
            int left = step * (2 * t + 1) - 1, right = left + step, kept = part[left];
            part[left] = part[right];
            part[right] += kept;
        }
    }
    __syncthreads();
    out[2 * TID] = part[2 * t], out[2 * TID + 1] = part[2 * t + 1];
}
KERNEL sort_bitonic(const int *in, int *out)
{
    __shared__ int key[256];
    int t = threadIdx.x;
    key[t] = in[TID];
    __syncthreads();
    for (int size = 2; size <= 256; size *= 2)
        for (int gap = size / 2; gap; gap /= 2) {
            int other = t ^ gap;
            if (other > t) {
                if (t & size) { if (key[t] < key[other]) { int k = key[t]; key[t] = key[other]; key[other] = k; } }
                else if (key[t] > key[other]) { int k = key[t]; key[t] = key[other]; key[other] = k; }
            }
            __syncthreads();
        }
    out[TID] = key[t];
}
KERNEL sparse_rows(const int *index, const double *in, double *out)
{
    double sum = 0;
    for (int k = 8 * TID, end = k + index[TID] % 23; k < end; k++) sum += in[k % 4096] * in[index[k % 4096]];
    out[TID] = sum;
}
KERNEL normalise_rows(const float *in, float *out, int width)
{
    __shared__ float part[32];
    float sum = 0;
    for (int j = threadIdx.x; j < width; j += blockDim.x) sum += in[blockIdx.x * width + j];
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = threadIdx.x % 32 < blockDim.x / 32 ? part[threadIdx.x % 32] : 0;
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    for (int j = threadIdx.x; j < width; j += blockDim.x) out[blockIdx.x * width + j] = in[blockIdx.x * width + j] / sum;
}
KERNEL median_by_insertion(const float *in, float *out)
{
    float window[9];
    for (int i = 0; i < 9; i++) {
        float value = in[TID + i];
        int j = i;
#pragma unroll 1
        for (; j && window[j - 1] > value; j--) window[j] = window[j - 1];
        window[j] = value;
    }
    out[TID] = window[4];
}
KERNEL either_arm(const int *index, const float *in, float *out)
{
    int i = TID;
    if (index[i] & 1) out[i] = in[i] * 2; else if (index[i] & 2) out[i + 4096] = in[i + 1] + 1; else out[i] = in[i] - in[index[i]];
}
KERNEL search(const int *index, const float *in, int *out)
{
    for (int k = 0; k < 40; k++)
        if (in[index[TID] + k] > 1.4f) { out[TID] = k; return; }
    out[TID] = -1;
}
KERNEL interpret(const int *index, const double *in, double *out, long long divisor)
{
    double x = in[TID];
    for (int k = 0; k < 6; k++)
        switch (index[TID / 16 + k] % 7) {
        case 0: x += in[k]; break;
        case 1: x = exp(-x); break;
        case 2: x = log(x + 2); break;
        case 3: x = pow(x + 1, 0.3); break;
        case 4: x += (long long)(x * 1e12) % divisor; break;
        case 5: x = 1 / (x + 1); break;
        default: x = atan(x);
        }
    out[TID] = x;
}
__device__ __noinline__ int depth(const int *index, int at, int left)
{
    return left && index[at] % 5 ? index[at] % 3 + depth(index, index[at], left - 1) * index[at + 1] % 7 : 1;
}
KERNEL recurse(const int *index, int *out) { out[TID] = depth(index, TID / 32, 6); }
KERNEL __launch_bounds__(1024, 2) spill_in_some_lanes(const double *in, double *out, int rounds)
{
    if (threadIdx.x % 3) return;
    double v[24], sum = 0;
    for (int k = 0; k < 24; k++) v[k] = in[TID + k];
    for (int r = 0; r < rounds; r++)
        for (int k = 0; k < 24; k++) v[k] = 0.5 * v[k] + 0.25 * v[(k + 7) % 24];
    for (int k = 0; k < 24; k++) sum += v[k];
    out[TID] = sum;
}

int main()
{
    const int n = 4096, g = n / 256, side = 128, all = side * side;
    float *in = random_values(all), *out = zeros(all);
    double *wide = random_values<double>(all), *wide_out = zeros<double>(all);
    int *index = random_values<int>(2 * n, 0, n), *whole = zeros<int>(2 * n);
    product_in_registers<<<dim3(2, 2), 256>>>(in, in, out, side);          checksum("product", out, all);
    stencil_with_halo<<<dim3(8, 8), dim3(16, 16)>>>(wide, wide_out, side); checksum("stencil", wide_out, all);
    bodies<<<4, 96, 96 * sizeof(float4)>>>((float4 *)in, out, 384);        checksum("bodies", out, 384);
    scan_tree<<<g, 256>>>(index, whole);                                   checksum("scan", whole, 2 * n);
    sort_bitonic<<<g, 256>>>(index, whole);                                checksum("sort", whole, n);
    sparse_rows<<<g, 256>>>(index, wide, wide_out);                        checksum("sparse", wide_out, n);
    normalise_rows<<<16, 128>>>(in, out, 1000);                            checksum("normalise", out, all);
    median_by_insertion<<<g, 256>>>(in, out);                              checksum("median", out, n);
    either_arm<<<g, 256>>>(index, in, out);                                checksum("either", out, 2 * n);
    search<<<g, 256>>>(index, in, whole);                                  checksum("search", whole, n);
    interpret<<<g, 256>>>(index, wide, wide_out, 1);                       checksum("interpret", wide_out, n);
    recurse<<<g, 256>>>(index, whole);                                     checksum("recurse", whole, n);
    spill_in_some_lanes<<<g, 256>>>(wide, wide_out, 5);                    checksum("spill", wide_out, n);
}
