// Each thread needs a few words for coordinates: from the device heap, or from a fixed array.
#include "../../programs/common.h"
KERNEL devmalloc_slow(const float *__restrict__ x, float *__restrict__ out, int rank, int n)
{
    int *coord = (int *)malloc(rank * sizeof(int)); // FLAW
    if (!coord) return;
    for (int i = TID; i < n; i += gridDim.x * blockDim.x) {
        int at = 0;
        for (int d = 0; d < rank; d++) coord[d] = i >> 6 * d & 63;
        for (int d = 0; d < rank; d++) at += (d ? 63 - coord[d] : coord[d]) << 6 * d;
        out[i] = x[at];
    }
    free(coord); // FLAW
}
KERNEL devmalloc_fast(const float *__restrict__ x, float *__restrict__ out, int rank, int n)
{
    int coord[4];
    for (int i = TID; i < n; i += gridDim.x * blockDim.x) {
        int at = 0;
#pragma unroll
        for (int d = 0; d < 4; d++) coord[d] = i >> 6 * d & 63;
#pragma unroll
        for (int d = 0; d < 4; d++) if (d < rank) at += (d ? 63 - coord[d] : coord[d]) << 6 * d;
        out[i] = x[at];
    }
}
int main()
{
    const int n = 1 << 18;
    float *x = random_values(n), *a = zeros(n), *b = zeros(n);
    devmalloc_slow<<<132, 128>>>(x, a, 3, n); checksum("slow", a, n);
    devmalloc_fast<<<132, 128>>>(x, b, 3, n); checksum("fast", b, n);
}
