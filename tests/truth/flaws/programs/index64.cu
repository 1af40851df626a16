// A general strided sum splits a flat index by axis, in 64 bits or in 32.
#include "../../programs/common.h"
template <class I> struct View { int rank; I size[4], sa[4], sb[4]; };
KERNEL index64_slow(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ out, View<long long> v, long long n)
{
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x, left = i, oa = 0, ob = 0;
    if (i >= n) return;
#pragma unroll
    for (int d = 3; d >= 0; d--) {
        long long c = left % v.size[d]; // FLAW
        left /= v.size[d]; // FLAW
        oa += c * v.sa[d]; ob += c * v.sb[d];
    }
    out[i] = a[oa] + b[ob];
}
KERNEL index64_fast(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ out, View<unsigned> v, unsigned n)
{
    unsigned i = TID, left = i, oa = 0, ob = 0;
    if (i >= n) return;
#pragma unroll
    for (int d = 3; d >= 0; d--) {
        unsigned c = left % v.size[d];
        left /= v.size[d];
        oa += c * v.sa[d]; ob += c * v.sb[d];
    }
    out[i] = a[oa] + b[ob];
}
int main()
{
    const int n = 6 * 12 * 400 * 192;
    float *x = random_values(n), *y = random_values(12 * 192), *a = zeros(n), *b = zeros(n);
    index64_slow<<<n / 256, 256>>>(x, y, a, {4, {6, 12, 400, 192}, {921600, 76800, 192, 1}, {0, 192, 0, 1}}, n); checksum("slow", a, n);
    index64_fast<<<n / 256, 256>>>(x, y, b, {4, {6, 12, 400, 192}, {921600, 76800, 192, 1}, {0, 192, 0, 1}}, n); checksum("fast", b, n);
}
