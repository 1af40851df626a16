// Thrust, CUB, cooperative groups and cuRAND's device generators, checked against the host.
#include "check.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <curand_kernel.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

namespace cg = cooperative_groups;

const int N = 30011; // several tiles, and a partial one

static std::vector<int> random_ints(size_t count, int limit)
{
    std::mt19937 generator(7);
    std::vector<int> values(count);
    for (int &value : values) value = generator() % limit;
    return values;
}

static std::vector<int> sorted(std::vector<int> values)
{
    std::sort(values.begin(), values.end());
    return values;
}

static std::vector<int> running_sums(std::vector<int> values)
{
    std::partial_sum(values.begin(), values.end(), values.begin());
    return values;
}

CASE(thrust_algorithms)
{
    std::vector<int> host = random_ints(N, 5000);
    thrust::device_vector<int> values(host.begin(), host.end()), sums(N);
    auto fetch = [](thrust::device_vector<int> &from) { return download(from.data().get(), from.size()); };
    EXPECT(thrust::reduce(values.begin(), values.end()) == running_sums(host).back());
    thrust::inclusive_scan(values.begin(), values.end(), sums.begin());
    EXPECT(fetch(sums) == running_sums(host));
    thrust::sort(values.begin(), values.end());
    EXPECT(fetch(values) == (host = sorted(host)));
    values.resize(thrust::unique(values.begin(), values.end()) - values.begin());
    host.erase(std::unique(host.begin(), host.end()), host.end());
    EXPECT(fetch(values) == host);
    thrust::transform(values.begin(), values.end(), values.begin(), [] __device__(int x) { return 3 * x; });
    EXPECT(values.back() == 3 * host.back());
}

// CUB's way: one call asks how much scratch memory it needs, and the next does the work.
template <class Call> void with_scratch(Call call)
{
    size_t size = 0;
    void *scratch = nullptr;
    OK(call(scratch, size));
    OK(cudaMalloc(&scratch, size));
    OK(call(scratch, size));
    OK(cudaFree(scratch));
}

CASE(cub_device_primitives)
{
    std::vector<int> host = random_ints(N, 256);
    int *in = upload(host), *out = upload(host);
    with_scratch([&](void *scratch, size_t &size) { return cub::DeviceReduce::Sum(scratch, size, in, out, N); });
    EXPECT(download(out, 1)[0] == running_sums(host).back());
    with_scratch([&](void *scratch, size_t &size) { return cub::DeviceScan::InclusiveSum(scratch, size, in, out, N); });
    EXPECT(download(out, N) == running_sums(host));
    with_scratch([&](void *scratch, size_t &size) { return cub::DeviceRadixSort::SortKeys(scratch, size, in, out, N); });
    EXPECT(download(out, N) == sorted(host));
}

__global__ void block_primitives(const int *in, int *ordered, int *sums, int *total)
{
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    using Scan = cub::BlockScan<int, 128>;
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Load::TempStorage load;
    __shared__ Sort::TempStorage sort;
    __shared__ Scan::TempStorage scan;
    __shared__ Reduce::TempStorage reduce;
    int items[4], scanned[4];
    Load(load).Load(in, items);
    Scan(scan).InclusiveSum(items, scanned);
    int sum = Reduce(reduce).Sum(items);
    Sort(sort).Sort(items);
    cub::StoreDirectBlocked(TID, ordered, items);
    cub::StoreDirectBlocked(TID, sums, scanned);
    if (TID == 0) *total = sum;
}

CASE(cub_block_primitives)
{
    std::vector<int> host = random_ints(512, 1 << 20);
    int *in = upload(host), *ordered = upload(host), *sums = upload(host), *total = upload(host);
    block_primitives<<<1, 128>>>(in, ordered, sums, total);
    EXPECT(download(ordered, 512) == sorted(host) && download(sums, 512) == running_sums(host));
    EXPECT(download(total, 1)[0] == running_sums(host).back());
}

__global__ void groups(int *out)
{
    auto block = cg::this_thread_block();
    auto tile = cg::tiled_partition<16>(block);
    out[TID] = cg::reduce(tile, TID, cg::plus<int>());
    out[64 + TID] = cg::inclusive_scan(tile, 1);
    out[128 + TID] = cg::reduce(cg::tiled_partition<64>(block), TID, cg::greater<int>());
    out[192 + TID] = cg::labeled_partition(cg::tiled_partition<32>(block), TID % 3).size();
    if (TID % 4 == 1) out[256 + TID] = cg::coalesced_threads().thread_rank();
}

CASE(cooperative_group_collectives)
{
    int *out = upload(std::vector<int>(320));
    groups<<<1, 64>>>(out);
    std::vector<int> got = download(out, 320);
    EXPECT(got[0] == 120 && got[63] == 888 && got[64 + 21] == 6 && got[128] == 63);
    EXPECT(got[192] == 11 && got[192 + 2] == 10 && got[256 + 29] == 7);
}

template <class State> __global__ void draw(unsigned *bits, float *normals)
{
    State state;
    curand_init(1234, TID, 0, &state);
    bits[TID] = curand(&state);
    for (int i = 0; i < 64; i++) normals[64 * TID + i] = curand_normal(&state);
}

template <class State> void check_generator(unsigned expected)
{
    unsigned *bits = upload(std::vector<unsigned>(64));
    float *normals = upload(std::vector<float>(4096));
    draw<State><<<1, 64>>>(bits, normals);
    double sum = 0, squares = 0;
    for (float x : download(normals, 4096)) sum += x, squares += x * x;
    EXPECT(std::fabs(sum / 4096) < 0.06 && std::fabs(squares / 4096 - 1) < 0.08);
    unsigned mixed = 0;
    for (unsigned word : download(bits, 64)) mixed = mixed * 31 + word;
    if (mixed != expected) printf("the generator gave %#x\n", mixed), failures++;
}

// The expected words are those that an H100 gave.
CASE(curand_generators)
{
    check_generator<curandStateXORWOW>(0xea16ed5a);
    check_generator<curandStatePhilox4_32_10>(0xba269379);
    check_generator<curandStateMRG32k3a>(0x1e17632a);
}

int main(int argc, char **argv) { return run_cases(argc, argv); }
