// Iterating solvers whose data stay in L2, and one whose data do not. Recorded with warm caches.
#include "../../truth/programs/common.h"
#define JACOBI(name) KERNEL name(const float *a, float *b, int n) { \
    int x = TID, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x; \
    if (x && y && x < n - 1 && y < n - 1) b[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]); }
JACOBI(jacobi_small)
JACOBI(jacobi_fits)
JACOBI(jacobi_too_large)
KERNEL multiply_banded(const float *values, const int *columns, const float *x, float *y, int n)
{
    float sum = 0;
    for (int k = 0; k < 5; k++) sum += values[k * n + TID] * x[columns[k * n + TID]];
    y[TID] = sum;
}
KERNEL step_along(const float *y, float *x, float scale) { x[TID] = 0.5f * x[TID] + scale * y[TID]; }
KERNEL power_step(const float *a, const float *x, float *y, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[k * n + TID] * x[k];
    y[TID] = sum / n;
}
KERNEL rank_step(const int *links, const float *rank, float *next, int n)
{
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += rank[links[k * n + TID]];
    next[TID] = 0.15f + 0.85f / 8 * sum;
}
KERNEL wave_step(const float4 *now, float4 *before)
{
    float4 a = now[TID], b = before[TID];
    before[TID] = make_float4(a.y - b.x, a.z - b.y, a.w - b.z, a.x - b.w);
}
int main()
{
    const int steps = 8, n = 1 << 19;
    float *a = random_values(3072 * 3072), *b = zeros(3072 * 3072);
#define ITERATE(...) for (int s = 0; s < steps; s++, std::swap(a, b)) { __VA_ARGS__; }
#define RELAX(name, side) ITERATE(name<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(a, b, side))
    RELAX(jacobi_too_large, 3072); RELAX(jacobi_fits, 1792); RELAX(jacobi_small, 512);
    std::vector<int> band(5 * n);
    const int offsets[] = {0, 1, n - 1, 512, n - 512};
    for (int i = 0; i < 5 * n; i++) band[i] = (i % n + offsets[i / n]) % n;
    int *columns = upload(band), *links = random_values<int>(4 * n, 0, n / 2);
    float *values = random_values(5 * n, 0.1, 0.3), *matrix = random_values(1024 * 1024);
    for (int s = 0; s < steps; s++) {
        multiply_banded<<<n / 256, 256>>>(values, columns, a, b, n);
        step_along<<<n / 256, 256>>>(b, a, 0.5f);
    }
    ITERATE(power_step<<<8, 128>>>(matrix, a, b, 1024));
    ITERATE(rank_step<<<n / 512, 256>>>(links, a, b, n / 2));
    ITERATE(wave_step<<<3072, 256>>>((float4 *)a, (float4 *)b));
    checksum("a", a, 3072 * 3072);
}
