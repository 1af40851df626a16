// Kernels from many fields, written apart from the model and first timed after it had estimated them.
#include "../../truth/programs/common.h"
#include <cuda_fp16.h>
#define XY int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y
__device__ float warp_sum(float v) { for (int d = 16; d; d /= 2) v += __shfl_xor_sync(~0u, v, d); return v; }
__device__ float warp_max(float v) { for (int d = 16; d; d /= 2) v = fmaxf(v, __shfl_xor_sync(~0u, v, d)); return v; }

// Machine learning.
KERNEL softmax_rows(const float *in, float *out, int width)
{
    int row = TID / 32 * width, lane = threadIdx.x % 32;
    float top = -1e30f, sum = 0;
    for (int k = lane; k < width; k += 32) top = fmaxf(top, in[row + k]);
    top = warp_max(top);
    for (int k = lane; k < width; k += 32) sum += expf(in[row + k] - top);
    sum = warp_sum(sum);
    for (int k = lane; k < width; k += 32) out[row + k] = expf(in[row + k] - top) / sum;
}
KERNEL layer_norm(const float4 *in, const float4 *gain, float4 *out)
{
    __shared__ float sums[2][8];
    float4 v = in[TID], g = gain[threadIdx.x];
    float a = warp_sum(v.x + v.y + v.z + v.w), b = warp_sum(v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w);
    if (threadIdx.x % 32 == 0) sums[0][threadIdx.x / 32] = a, sums[1][threadIdx.x / 32] = b;
    __syncthreads();
    a = b = 0;
    for (int w = 0; w < 8; w++) a += sums[0][w] / 1024, b += sums[1][w] / 1024;
    float s = rsqrtf(b - a * a + 1e-5f);
    out[TID] = make_float4((v.x - a) * s * g.x, (v.y - a) * s * g.y, (v.z - a) * s * g.z, (v.w - a) * s * g.w);
}
KERNEL gelu_half2(const half2 *in, half2 *out)
{
    float2 v = __half22float2(in[TID]);
    out[TID] = __floats2half2_rn(0.5f * v.x * (1 + erff(v.x * 0.7071f)), 0.5f * v.y * (1 + erff(v.y * 0.7071f)));
}
KERNEL adam_step(float *w, const float *g, float *m, float *v, float rate)
{
    int i = TID;
    float a = m[i] = 0.9f * m[i] + 0.1f * g[i], b = v[i] = 0.99f * v[i] + 0.01f * g[i] * g[i];
    w[i] -= rate * a / (sqrtf(b) + 1e-8f);
}
KERNEL embedding_bags(const float *table, const int *ids, float *out)
{
    float sum = 0;
    for (int k = 0; k < 12; k++) sum += table[ids[blockIdx.x * 12 + k] % 131072 * 64 + threadIdx.x];
    out[TID] = sum;
}
KERNEL max_pool(const float *in, float *out, int n)
{
    XY;
    const float *p = in + 4 * y * n + 2 * x;
    out[y * n + x] = fmaxf(fmaxf(p[0], p[1]), fmaxf(p[2 * n], p[2 * n + 1]));
}
KERNEL nearest_centre(const float *points, const float *centres, int *label, int n, int count)
{
    float p[8], best = 1e30f;
    for (int d = 0; d < 8; d++) p[d] = points[d * n + TID];
    int choice = 0;
    for (int c = 0; c < count; c++) {
        float sum = 0;
        for (int d = 0; d < 8; d++) sum += (p[d] - centres[c * 8 + d]) * (p[d] - centres[c * 8 + d]);
        if (sum < best) best = sum, choice = c;
    }
    label[TID] = choice;
}

// Finance and simulation.
KERNEL option_prices(const float *spot, const float *strike, const float *years, float *call)
{
    float s = spot[TID], k = strike[TID], t = years[TID], spread = 0.3f * sqrtf(t);
    float d = (logf(s / k) + 0.065f * t) / spread;
    call[TID] = s * normcdff(d) - k * expf(-0.02f * t) * normcdff(d - spread);
}
KERNEL binomial_tree(const float *spot, float *price)
{
    __shared__ float v[2][257];
    int t = threadIdx.x;
    v[0][t] = fmaxf(spot[blockIdx.x] * __expf(0.01f * (t - 128)) - 1, 0);
    for (int step = 0; step < 255; step++) {
        __syncthreads();
        if (t < 255 - step) v[~step & 1][t] = 0.49f * v[step & 1][t] + 0.5f * v[step & 1][t + 1];
    }
    if (!t) price[blockIdx.x] = v[1][0];
}
KERNEL darts(int *hits, int throws)
{
    unsigned state = TID * 747796405u + 1, inside = 0;
    for (int k = 0; k < throws; k++) {
        float x = (state = state * 1664525 + 1013904223) * 0x1p-32f, y = (state = state * 1664525 + 1013904223) * 0x1p-32f;
        inside += x * x + y * y < 1;
    }
    atomicAdd(hits, inside);
}
KERNEL lattice_flow(const float *from, float *to, int n)
{
    XY;
    float f[9], density = 0, ux = 0, uy = 0;
    for (int q = 0; q < 9; q++) {
        f[q] = from[(q * n + ((y - q / 3 + 1) & (n - 1))) * n + ((x - q % 3 + 1) & (n - 1))];
        density += f[q], ux += (q % 3 - 1) * f[q], uy += (q / 3 - 1) * f[q];
    }
    for (int q = 0; q < 9; q++) {
        float along = ((q % 3 - 1) * ux + (q / 3 - 1) * uy) / density;
        to[(q * n + y) * n + x] = 0.4f * f[q] + 0.06f * density * (1 + 3 * along + 4.5f * along * along);
    }
}
KERNEL pair_forces(const float4 *atoms, const int *near, float *energy, int n)
{
    float4 a = atoms[TID];
    float sum = 0;
    for (int k = 0; k < 24; k++) {
        float4 b = atoms[(TID + near[k * n + TID] % 512) % n];
        float r = 1 / ((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z) + 1), r3 = r * r * r;
        sum += r3 * (r3 - 1);
    }
    energy[TID] = sum;
}
KERNEL orbits(const double *in, double *out, int steps)
{
    double x = in[TID], y = 0, u = 0, v = 1;
    for (int s = 0; s < steps; s++) {
        double r = rsqrt(x * x + y * y), pull = 0.01 * r * r * r;
        u -= pull * x, v -= pull * y, x += 0.01 * u, y += 0.01 * v;
    }
    out[TID] = x;
}
KERNEL tridiagonal(const float *d, float *x, int n, int length)
{
    float c[64], e[64];
    c[0] = 0.25f, e[0] = d[TID] / 4;
    for (int k = 1; k < length; k++) c[k] = 1 / (4 - c[k - 1]), e[k] = (d[k * n + TID] - e[k - 1]) * c[k];
    float next = 0;
    for (int k = length - 1; k >= 0; k--) x[k * n + TID] = next = e[k] - c[k] * next;
}
KERNEL deposit(const float *px, const float *py, float *grid)
{
    int cell = (int)((py[TID] - 0.5f) * 255) * 256 + (int)((px[TID] - 0.5f) * 255);
    for (int corner = 0; corner < 4; corner++) atomicAdd(&grid[cell + corner / 2 * 256 + corner % 2], 0.25f);
}

// Images and signals.
KERNEL life(const unsigned char *from, unsigned char *to, int n)
{
    XY, alive = 0;
    for (int q = 0; q < 9; q++) alive += from[((y + q / 3 - 1) & (n - 1)) * n + ((x + q % 3 - 1) & (n - 1))] & 1;
    to[y * n + x] = alive == 3 || (alive == 4 && from[y * n + x] & 1);
}
KERNEL rotate_image(const float *in, float *out, int n)
{
    XY;
    float u = 0.6f * x + 0.35f * y, v = 0.35f * (n - x) + 0.6f * y, fu = u - floorf(u), fv = v - floorf(v);
    const float *p = in + (int)v * n + (int)u;
    out[y * n + x] = (1 - fv) * ((1 - fu) * p[0] + fu * p[1]) + fv * ((1 - fu) * p[n] + fu * p[n + 1]);
}
KERNEL fir_filter(const float *in, const float *taps, float *out)
{
    __shared__ float window[256 + 64], weights[64];
    int t = threadIdx.x;
    window[t] = in[TID];
    if (t < 64) window[256 + t] = in[TID + 256], weights[t] = taps[t];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 64; k++) sum += weights[k] * window[t + k];
    out[TID] = sum;
}
KERNEL fourier_512(const float2 *in, float2 *out)
{
    __shared__ float2 s[512];
    int t = threadIdx.x, first = blockIdx.x * 512;
    for (int i = t; i < 512; i += 256) s[__brev(i) >> 23] = in[first + i];
    for (int half = 1; half < 512; half *= 2) {
        __syncthreads();
        int k = t & (half - 1), i = 2 * t - k;
        float sine, cosine;
        __sincosf(-3.14159265f * k / half, &sine, &cosine);
        float2 a = s[i], b = s[i + half], turned = {b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
        s[i] = {a.x + turned.x, a.y + turned.y}, s[i + half] = {a.x - turned.x, a.y - turned.y};
    }
    __syncthreads();
    for (int i = t; i < 512; i += 256) out[first + i] = s[i];
}
KERNEL trace_spheres(const float4 *spheres, float *out, int n, int count)
{
    XY;
    float dx = (float)x / n + 0.5f, dy = (float)y / n + 0.5f, length = rsqrtf(dx * dx + dy * dy + 1), nearest = 9;
    for (int k = 0; k < count; k++) {
        float4 s = spheres[k];
        float along = (dx * s.x + dy * s.y + s.z) * length, inside = along * along - s.x * s.x - s.y * s.y - s.z * s.z + 0.02f * s.w;
        if (inside > 0) nearest = fminf(nearest, along - sqrtf(inside));
    }
    out[y * n + x] = nearest;
}

// Searching, sorting and graphs.
KERNEL bitonic_block(const int *in, int *out)
{
    __shared__ int s[512];
    int t = threadIdx.x;
    s[t] = in[TID];
    for (int size = 2; size <= 512; size *= 2)
        for (int step = size / 2; step; step /= 2) {
            __syncthreads();
            int other = t ^ step;
            if (other > t && (s[t] > s[other]) == !(t & size)) { int kept = s[t]; s[t] = s[other]; s[other] = kept; }
        }
    __syncthreads();
    out[TID] = s[t];
}
KERNEL binary_search(const int *sorted, const int *keys, int *place, int n)
{
    int low = 0, high = n, key = keys[TID];
    while (low < high) { int middle = (low + high) / 2; if (sorted[middle] < key) low = middle + 1; else high = middle; }
    place[TID] = low;
}
KERNEL hash_insert(const int *keys, int *table, unsigned mask)
{
    int key = keys[TID] + 1;
    for (unsigned slot = key * 2654435761u >> 8;; slot++) {
        int found = atomicCAS(&table[slot & mask], 0, key);
        if (!found || found == key) return;
    }
}
KERNEL relax_edges(const int *targets, const int *distance, int *next, int n)
{
    int own = distance[TID];
    for (int k = 0, degree = targets[TID] % 8; k < degree; k++) atomicMin(&next[targets[TID * 8 + k] % n], own + k);
}
KERNEL shortest_paths_step(const float *from, float *to, int n, int via) { XY; to[y * n + x] = fminf(from[y * n + x], from[y * n + via] + from[via * n + x]); }
KERNEL checksum_bytes(const unsigned char *data, const unsigned *table, unsigned *out, int length)
{
    unsigned sum = ~0u;
    for (int k = 0; k < length; k++) sum = table[(sum ^ data[TID * length + k]) & 255] ^ sum >> 8;
    out[TID] = sum;
}
KERNEL hamming(const unsigned long long *codes, int *nearest, int count)
{
    unsigned long long own = codes[TID + count];
    int best = 64;
    for (int k = 0; k < count; k++) best = min(best, __popcll(own ^ codes[k]));
    nearest[TID] = best;
}
KERNEL collatz(int *steps)
{
    int count = 0;
    for (unsigned long long v = TID + 1; v != 1; count++) v = v & 1 ? 3 * v + 1 : v / 2;
    steps[TID] = count;
}
int main()
{
    const int n = 1 << 23;
    float *a = random_values(n + n / 4), *b = random_values(n), *c = random_values(n), *d = random_values(n), *out = zeros(n + n / 4), *grid = zeros(65536);
    double *starts = random_values<double>(n / 32), *ends = zeros<double>(n / 32);
    int *ids = random_values<int>(n / 2, 0, 1 << 24), *found = zeros<int>(n), *table = zeros<int>(n / 2), *hits = zeros<int>(1);
    half2 *halves = (half2 *)random_values<unsigned short>(2 * n, 0x3800, 0x4000);
    std::vector<int> rising(n / 2);
    for (int i = 0; i < n / 2; i++) rising[i] = 4 * i;
    int *sorted = upload(rising);
    dim3 square(16, 16), flat(32, 8);
    softmax_rows<<<1024, 256>>>(a, out, 768);
    layer_norm<<<8192, 256>>>((float4 *)a, (float4 *)b, (float4 *)out);
    gelu_half2<<<n / 256, 256>>>(halves, (half2 *)found);
    adam_step<<<n / 512, 256>>>(out, b, c, d, 0.01f);
    embedding_bags<<<16384, 64>>>(a, ids, out);
    max_pool<<<dim3(96, 96), square>>>(a, out, 1536);
    nearest_centre<<<1024, 256>>>(a, b, found, n / 32, 48);
    option_prices<<<n / 512, 256>>>(a, b, c, out);
    binomial_tree<<<512, 256>>>(a, out);
    darts<<<1024, 256>>>(hits, 256);
    lattice_flow<<<dim3(32, 128), flat>>>(a, out, 1024);
    pair_forces<<<1024, 128>>>((float4 *)a, ids, out, n / 64);
    orbits<<<1024, 256>>>(starts, ends, 64);
    tridiagonal<<<512, 128>>>(a, out, 65536, 64);
    deposit<<<2048, 256>>>(a, b, grid);
    life<<<dim3(64, 256), flat>>>((unsigned char *)ids, (unsigned char *)found, 2048);
    rotate_image<<<dim3(128, 128), square>>>(a, out, 2048);
    fir_filter<<<8192, 256>>>(a, b, out);
    fourier_512<<<4096, 256>>>((float2 *)a, (float2 *)out);
    trace_spheres<<<dim3(48, 48), square>>>((float4 *)a, out, 768, 48);
    bitonic_block<<<1024, 512>>>(ids, found);
    binary_search<<<2048, 256>>>(sorted, ids, found, n / 2);
    hash_insert<<<4096, 256>>>(ids, table, n / 2 - 1);
    relax_edges<<<2048, 256>>>(ids, sorted, found, n / 16);
    shortest_paths_step<<<dim3(80, 320), flat>>>(a, out, 2560, 7);
    checksum_bytes<<<512, 128>>>((unsigned char *)a, (unsigned *)ids, (unsigned *)found, 128);
    hamming<<<512, 256>>>((unsigned long long *)ids, found, 384);
    collatz<<<1024, 256>>>(found);
    checksum("found", found, n);
    checksum("grid", grid, 65536);
    checksum("hits", hits, 1);
}
