// Records, rows and gathers: how the caches take accesses that are not one word after another.
#include "../../truth/programs/common.h"
template <int N> struct Record { float f[N]; };
template <int N> __device__ void update(const float *in, float *out)
{
    Record<N> r = ((const Record<N> *)in)[TID];
    for (int k = 0; k < N; k++) r.f[k] = r.f[k] * 2 + 1;
    ((Record<N> *)out)[TID] = r;
}
KERNEL record_2(const float *in, float *out) { update<2>(in, out); }
KERNEL record_4(const float *in, float *out) { update<4>(in, out); }
KERNEL record_5(const float *in, float *out) { update<5>(in, out); }
KERNEL record_6(const float *in, float *out) { update<6>(in, out); }
KERNEL record_8(const float *in, float *out) { update<8>(in, out); }
KERNEL record_16(const float *in, float *out) { update<16>(in, out); }
KERNEL record_32(const float *in, float *out) { update<32>(in, out); }
KERNEL particles(Record<8> *p, float dt) { Record<8> &r = p[TID]; for (int k = 0; k < 3; k++) r.f[k] += dt * r.f[k + 3]; }
KERNEL fields_in_turn(const float *in, float *out) { for (int k = 0; k < 4; k++) out[4 * TID + k] = in[4 * TID + k] + 1; }
KERNEL one_of_16(const Record<16> *in, float *out) { out[TID] = in[TID].f[3]; }
KERNEL set_one_of_8(Record<8> *out) { out[TID].f[2] = 1; }
KERNEL pixels(const unsigned char *in, unsigned char *out) { const unsigned char *p = in + 3 * TID; out[TID] = (77 * p[0] + 150 * p[1] + 29 * p[2]) >> 8; }
KERNEL row_per_thread(const float *a, const float *x, float *y, int n) { float s = 0; for (int k = 0; k < n; k++) s += a[TID * n + k] * x[k]; y[TID] = s; }
KERNEL short_rows(const float *a, float *y, int n) { float s = 0; for (int k = 0; k < n; k++) s += a[TID * n + k]; y[TID] = s; }
KERNEL column_per_thread(const float *a, const float *x, float *y, int n) { float s = 0; for (int k = 0; k < n; k++) s += a[k * n + TID] * x[k]; y[TID] = s; }
KERNEL column_in_memory(const float *a, const float *x, float *y, int n) { for (int k = 0; k < n; k++) y[TID] += a[k * n + TID] * x[k]; }
KERNEL row_per_warp(const float *a, const float *x, float *y, int n)
{
    float s = 0;
    for (int k = threadIdx.x % 32; k < n; k += 32) s += a[TID / 32 * n + k] * x[k];
    for (int d = 16; d; d /= 2) s += __shfl_down_sync(~0u, s, d);
    if (threadIdx.x % 32 == 0) y[TID / 32] = s;
}
KERNEL gather_small(const float *in, const int *index, float *out) { out[TID] = in[index[TID] & 0x3fff]; }
KERNEL gather_medium(const float *in, const int *index, float *out) { out[TID] = in[index[TID] & 0xfffff]; }
KERNEL gather_large(const float *in, const int *index, float *out) { out[TID] = in[index[TID]]; }
KERNEL scatter_large(const int *index, float *out) { out[index[TID]] = 1; }
KERNEL follow(const int *next, int *out, int steps) { int i = TID; for (int s = 0; s < steps; s++) i = next[i] & 0x3fffff; out[TID] = i; }
KERNEL sparse_rows(const float *v, const int *column, const float *x, float *y)
{
    float s = 0;
    for (int k = TID * 16, end = k + 1 + column[TID] % 16; k < end; k++) s += v[k] * x[(TID + column[k] % 2048) & 0x3ffff];
    y[TID] = s;
}
KERNEL swapped_axes(const float *a, float *c, int n) { int i = TID * n + blockIdx.y * 16 + threadIdx.y; c[i] = 2 * a[i]; }
int main()
{
    const int n = 1 << 24, m = 1 << 23;
    float *in = random_values(n), *out = zeros(n);
    int *index = random_values<int>(n / 4, 0, n), *ends = zeros<int>(n / 4);
#define RECORDS(N) record_##N<<<m / N / 256, 256>>>(in, out)
    RECORDS(2); RECORDS(4); RECORDS(5); RECORDS(6); RECORDS(8); RECORDS(16); RECORDS(32);
    particles<<<n / 8 / 256, 256>>>((Record<8> *)out, 0.5f);
    fields_in_turn<<<m / 4 / 256, 256>>>(in, out);
    one_of_16<<<n / 16 / 256, 256>>>((Record<16> *)in, out);
    set_one_of_8<<<n / 8 / 256, 256>>>((Record<8> *)out);
    checksum("records", out, n);
    pixels<<<m / 256, 256>>>((unsigned char *)in, (unsigned char *)ends);
    row_per_thread<<<8, 256>>>(in, in, out, 2048);
    short_rows<<<512, 256>>>(in, out, 64);
    column_per_thread<<<8, 256>>>(in, in, out, 2048);
    column_in_memory<<<8, 256>>>(in, in, out, 2048);
    row_per_warp<<<512, 256>>>(in, in, out, 2048);
    gather_small<<<n / 4 / 256, 256>>>(in, index, out);
    gather_medium<<<n / 4 / 256, 256>>>(in, index, out);
    gather_large<<<n / 4 / 256, 256>>>(in, index, out);
    scatter_large<<<n / 4 / 256, 256>>>(index, out);
    follow<<<32, 128>>>(index, ends, 256);
    sparse_rows<<<1024, 256>>>(in, index, in, out);
    swapped_axes<<<dim3(128, 128), dim3(16, 16)>>>(in, out, 2048);
    checksum("rest", out, n);
    checksum("ends", ends, n / 4);
}
