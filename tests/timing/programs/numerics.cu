// Stencils, products and arithmetic of several kinds, at several occupancies.
#include "../../truth/programs/common.h"
#include <cuda_fp16.h>
#include <mma.h>
#define XY int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y
#define INSIDE(r) (x >= r && y >= r && x < n - r && y < n - r)
__constant__ float weights[4096];
KERNEL stencil_5(const float *a, float *b, int n) { XY, i = y * n + x; if (INSIDE(1)) b[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]); }
KERNEL stencil_double(const double *a, double *b, int n) { XY, i = y * n + x; if (INSIDE(1)) b[i] = 0.2 * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]); }
KERNEL stencil_march(const float *a, float *b, int n, int depth)
{
    XY;
    if (INSIDE(1))
        for (int i = n * n + y * n + x; i < (depth - 1) * n * n; i += n * n)
            b[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n] + a[i - n * n] + a[i + n * n] - 6 * a[i];
}
KERNEL blur_7(const float *a, float *b, int n)
{
    XY;
    float s = 0;
    if (INSIDE(3))
        for (int j = -3; j <= 3; j++)
            for (int i = -3; i <= 3; i++) s += weights[j * 7 + i + 24] * a[(y + j) * n + x + i];
    b[y * n + x] = s;
}
KERNEL blur_clamped(const float *a, const float *w, float *b, int n, int r)
{
    XY;
    float s = 0;
    for (int j = -r; j <= r; j++)
        for (int i = -r; i <= r; i++) s += w[(j + r) * (2 * r + 1) + i + r] * a[min(max(y + j, 0), n - 1) * n + min(max(x + i, 0), n - 1)];
    b[y * n + x] = s;
}
KERNEL product_16(const float *a, const float *b, float *c, int n) { XY; float s = 0; for (int k = 0; k < n; k++) s += a[y * n + k] * b[k * n + x]; c[y * n + x] = s; }
KERNEL product_in_memory(const float *a, const float *b, float *c, int n) { XY; for (int k = 0; k < n; k++) c[y * n + x] += a[y * n + k] * b[k * n + x]; }
KERNEL product_registers(const float *a, const float *b, float *c, int n)
{
    __shared__ float as[16][64], bs[16][64];
    int tx = threadIdx.x, ty = threadIdx.y;
    float s[4][4] = {};
    for (int t = 0; t < n; t += 16) {
        for (int j = 0; j < 64; j += 16) {
            as[ty][tx + j] = a[(t + ty) * n + blockIdx.y * 64 + tx + j];
            bs[ty][tx + j] = b[(t + ty) * n + blockIdx.x * 64 + tx + j];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 16; i++) s[i / 4][i % 4] += as[k][ty * 4 + i / 4] * bs[k][tx * 4 + i % 4];
        __syncthreads();
    }
    for (int i = 0; i < 16; i++) c[(blockIdx.y * 64 + ty * 4 + i / 4) * n + blockIdx.x * 64 + tx * 4 + i % 4] = s[i / 4][i % 4];
}
KERNEL product_tensor(const half *a, const half *b, float *c, int n)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> fa;
    fragment<matrix_b, 16, 16, 16, half, col_major> fb;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    int row = blockIdx.y * 16, column = TID / 32 * 16;
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(fa, a + row * n + k, n);
        load_matrix_sync(fb, b + column * n + k, n);
        mma_sync(sum, fa, fb, sum);
    }
    store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}
KERNEL bodies(const float4 *p, float *out, int n)
{
    __shared__ float4 tile[128];
    float4 me = p[TID];
    float ax = 0, ay = 0, az = 0;
    for (int t = 0; t < n; t += 128) {
        tile[threadIdx.x] = p[t + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < 128; k++) {
            float dx = tile[k].x - me.x, dy = tile[k].y - me.y, dz = tile[k].z - me.z;
            float r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), f = tile[k].w * r * r * r;
            ax += f * dx, ay += f * dy, az += f * dz;
        }
        __syncthreads();
    }
    out[TID] = ax + ay + az;
}
KERNEL escape(float *out, int n, int limit)
{
    XY, k = 0;
    float cr = 3.0f * x / n - 2, ci = 3.0f * y / n - 1.5f, r = 0, i = 0;
    for (; k < limit && r * r + i * i < 4; k++) { float t = r * r - i * i + cr; i = 2 * r * i + ci; r = t; }
    out[y * n + x] = k;
}
#define LOOP(name, T, step) KERNEL name(const T *in, T *out, int steps) { T x = in[TID]; for (int s = 0; s < steps; s++) { step; } out[TID] = x; }
LOOP(precise_math, float, x = sinf(x) + expf(-x) + logf(x + 1))
LOOP(fast_math, float, x = __sinf(x) + __expf(-x) + __logf(x + 1))
LOOP(roots, float, x = sqrtf(x + 1) / (x + 2))
LOOP(double_math, double, x = exp(-x) + sqrt(x))
LOOP(double_chain, double, x = x * 0.99 + 0.01)
LOOP(hashing, unsigned, x ^= x << 13; x ^= x >> 17; x = x * 2654435761u + s)
LOOP(remainders, unsigned, x = x / (s + 3) + x % (steps + s) * 977)
LOOP(wide_integers, unsigned long long, x = x * 6364136223846793005ull + (x >> 29))
LOOP(large_table, float, x = weights[(int)(x * 65536 + s) & 4095])
LOOP(few_warps_math, float, x = sinf(x) + 1 / (x + 1))
KERNEL sort_in_thread(const float *in, float *out, int n)
{
    float v[16];
    for (int k = 0; k < 16; k++) {
        float x = in[k * n + TID];
        int j = k;
        for (; j > 0 && v[j - 1] > x; j--) v[j] = v[j - 1];
        v[j] = x;
    }
    out[TID] = v[8];
}
KERNEL large_stack(const float *in, float *out, int count)
{
    float v[128], s = 0;
    for (int k = 0; k < count; k++) v[k] = in[TID] * k;
    for (int k = 0; k < count; k++) s += v[k] * v[count - 1 - k];
    out[TID] = s;
}
KERNEL much_shared(const float *in, float *out)
{
    __shared__ float s[11000];
    s[threadIdx.x * 85] = in[TID];
    __syncthreads();
    out[TID] = s[(127 - threadIdx.x) * 85];
}
int main()
{
    const int n = 1 << 23;
    float *in = random_values(n), *out = zeros(n), *other = zeros(n);
    double *din = random_values<double>(n / 2), *dout = zeros<double>(n / 2);
    half *halves = (half *)random_values<unsigned short>(1 << 20, 0x3800, 0x4000);
    CHECK(cudaMemcpyToSymbol(weights, in, sizeof weights, 0, cudaMemcpyDeviceToDevice));
    dim3 square(16, 16), flat(32, 8);
    stencil_5<<<dim3(176, 176), square>>>(in, out, 2816);
    stencil_double<<<dim3(64, 256), flat>>>(din, dout, 2048);
    stencil_march<<<dim3(8, 32), flat>>>(in, out, 256, 96);
    blur_7<<<dim3(48, 192), flat>>>(in, out, 1536);
    blur_clamped<<<dim3(64, 64), square>>>(in, in, out, 1024, 2);
    product_16<<<dim3(24, 24), square>>>(in, in, out, 384);
    product_in_memory<<<dim3(12, 48), flat>>>(in, in, out, 384);
    product_registers<<<dim3(12, 12), square>>>(in, in, out, 768);
    product_tensor<<<dim3(8, 32), 128>>>(halves, halves, other, 512);
    bodies<<<32, 128>>>((float4 *)in, other, 4096);
    escape<<<dim3(64, 64), square>>>(other, 1024, 256);
    precise_math<<<2048, 256>>>(in, other, 16);
    fast_math<<<2048, 256>>>(in, other, 32);
    roots<<<2048, 256>>>(in, other, 32);
    double_math<<<2048, 256>>>(din, dout, 16);
    double_chain<<<132, 64>>>(din, dout, 8192);
    hashing<<<2048, 256>>>((unsigned *)in, (unsigned *)other, 128);
    remainders<<<2048, 256>>>((unsigned *)in, (unsigned *)other, 24);
    wide_integers<<<2048, 256>>>((unsigned long long *)in, (unsigned long long *)other, 96);
    large_table<<<1024, 256>>>(in, other, 8);
    few_warps_math<<<64, 64>>>(in, other, 512);
    sort_in_thread<<<1024, 256>>>(in, out, 1 << 18);
    large_stack<<<1024, 256>>>(in, out, 128);
    much_shared<<<n / 128, 128>>>(in, out);
    checksum("floats", out, n);
    checksum("doubles", dout, n / 2);
}
