// C++ as people write it in kernels. Each check is made on the host with the same function.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cstdlib>

namespace cg = cooperative_groups;
constexpr int N = 200;

struct Table {
    char tag;
    short small[5];
    double large[7];
};

struct Shape {
    __host__ __device__ virtual int area(int) const = 0;
};
struct Square : Shape {
    __host__ __device__ int area(int side) const override { return side * side; }
};
struct Strip : Shape {
    int width = 3;
    __host__ __device__ int area(int side) const override { return side * width; }
};

__host__ __device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__host__ __device__ __noinline__ void fill(int *values, int count, int seed)
{
    for (int i = 0; i < count; i++)
        values[i] = (seed * 37 + i * 11) % 23;
}
__host__ __device__ __noinline__ Table shifted(Table table, int by)
{
    table.large[by % 7] += table.small[by % 5] + table.tag;
    return table;
}

__host__ __device__ long long compute(const Table &table, int i)
{
    Square square;
    Strip strip;
    const Shape *shape = i % 3 ? (const Shape *)&square : &strip;
    int values[9];
    fill(values, 9, i);
    for (int pass = 1; pass < 9; pass++)
        for (int at = pass; at > 0 && values[at] < values[at - 1]; at--) {
            int held = values[at];
            values[at] = values[at - 1];
            values[at - 1] = held;
        }
    long long sum = shape->area(i) + fibonacci(i % 9) + values[i % 9] + (long long)shifted(table, i).large[i % 7];
    switch (i % 7) {
    case 0: return sum * 1000003 / (i + 1);
    case 1: return -sum % 17;
    case 2: return (signed char)(sum * 5);
    case 4: return (unsigned short)(sum << 9) >> 3;
    case 5: sum += table.small[i % 5]; // fall through
    default: return sum << 33;
    }
}

__global__ void each(const __grid_constant__ Table table, long long *out)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < N; i += gridDim.x * blockDim.x)
        out[i] = compute(table, i);
}

// Negative indices, a pointer that walks backwards, and lanes that leave a loop at different times.
__global__ void walk(const int *middle, int *out)
{
    int i = (int)(blockIdx.x * blockDim.x + threadIdx.x) - N / 2, sum = 0;
    const int *at = middle + i;
    for (; at > middle - N / 2 && *at % 13; at--)
        sum += *at;
    out[i + N / 2] = sum + (int)(at - middle);
}

__global__ void tiles(int *out)
{
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    int total = cg::reduce(tile, (int)threadIdx.x, cg::plus<int>());
    if (threadIdx.x % 3 == 0)
        total += cg::coalesced_threads().size() > 0;
    out[threadIdx.x] = total;
}

static void expect(const char *what, int i, long long got, long long wanted)
{
    if (got != wanted)
        printf("%s[%d] is %lld, not %lld\n", what, i, got, wanted), exit(1);
}

int main()
{
    Table table = {-7, {1, -2, 3, -4, 5}, {10, 20, 30, 40, 50, 60, 70}};
    long long *wide;
    int *in, *out;
    cudaMallocManaged(&wide, N * sizeof *wide);
    cudaMallocManaged(&in, N * sizeof *in);
    cudaMallocManaged(&out, N * sizeof *out);
    for (int i = 0; i < N; i++)
        in[i] = i * 7 + 1;

    each<<<2, 40>>>(table, wide);
    walk<<<4, N / 4>>>(in + N / 2, out);
    cudaDeviceSynchronize();
    for (int i = 0; i < N; i++) {
        int sum = 0, at = i;
        for (; at > 0 && in[at] % 13; at--)
            sum += in[at];
        expect("each", i, wide[i], compute(table, i));
        expect("walk", i, out[i], sum + at - N / 2);
    }
    tiles<<<1, 128>>>(out);
    cudaDeviceSynchronize();
    for (int i = 0; i < 128; i++)
        expect("tiles", i, out[i], 63 * 32 + i / 64 * 64 * 64 + (i % 3 == 0));
    puts("right");
}
