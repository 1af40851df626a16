// Loops whose trips differ from item to item, and kernels that wait for one long item.
#include "../../../../examples/rules/example.h"

#include <algorithm>
#include <numeric>

const int ITEMS = 1 << 15;

__global__ void walk(const int *__restrict__ next, int *__restrict__ out, int limit)
{
    out[THREAD] = 0;
    if (next[THREAD] & 1) {
        int at = THREAD, steps = 0;
        while (next[at] > 1 && steps < limit) { // the long walk
            at = next[at] >> 1;
            steps++;
        }
        if (steps > 3) out[THREAD] |= steps;
    }
    out[THREAD] |= next[THREAD] << 20;
}

__global__ void walk_after_work(const int *__restrict__ next, int *__restrict__ out, int limit)
{
    if (next[THREAD] & 1) {
        int at = THREAD, steps = 0, sum = 0;
        for (int k = 0; k < 40; k++) sum += next[(THREAD + k) % ITEMS] * k;
        while (next[at] > 1 && steps < limit) { // the walk after work
            switch (steps & 3) {
            case 0: sum += 3; break;
            case 1: sum ^= at; break;
            case 2: sum *= 5; break;
            }
            at = next[at] >> 1;
            steps++;
        }
        out[THREAD] = sum + steps;
    }
}

__global__ void long_sum(const int *lengths, float *out)
{
    float sum = 0;
    for (int k = 0; k < lengths[THREAD]; k++) sum += __sinf(k * 0.01f + THREAD); // the long sum
    out[THREAD] = sum;
}

__global__ void long_sum_repaired(const int *lengths, float *out)
{
    const int length = lengths[THREAD], lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = 0; length <= 64 && k < length; k++) sum += __sinf(k * 0.01f + THREAD);
    for (unsigned owners = __ballot_sync(~0u, length > 64); owners; owners &= owners - 1) {
        const int owner = __ffs(owners) - 1, trips = __shfl_sync(~0u, length, owner);
        float part = 0;
        for (int k = lane; k < trips; k += 32) part += __sinf(k * 0.01f + (THREAD - lane + owner));
        for (int d = 16; d; d /= 2) part += __shfl_xor_sync(~0u, part, d);
        if (lane == owner) sum = part;
    }
    out[THREAD] = sum;
}

__global__ void warp_for_a_row(const int *starts, const float *values, float *out)
{
    const int row = THREAD / 32;
    float sum = 0;
    for (int j = starts[row] + THREAD % 32; j < starts[row + 1]; j += 32) sum += values[j]; // the long row
    out[THREAD] = sum;
}

__global__ void long_copy(const int *starts, const float *__restrict__ values, float *__restrict__ out)
{
    const int end = starts[THREAD + 1];
    for (int j = starts[THREAD]; j < end; j++) out[j] = 2 * values[j];
}

__global__ void mixed_rows(const int *starts, const float *values, float *out)
{
    float sum = 0;
    for (int j = starts[THREAD]; j < starts[THREAD + 1]; j++) sum += sqrtf(values[j]);
    out[THREAD] = sum;
}

__global__ void until_it_escapes(const float *seeds, int *out)
{
    int steps = 0;
    for (float x = 0; x < 4 && steps < 300; steps++) x = x * x + seeds[THREAD];
    out[THREAD] = steps;
}

const int *starts_of(std::vector<int> lengths)
{
    lengths.insert(lengths.begin(), 0);
    std::partial_sum(lengths.begin(), lengths.end(), lengths.begin());
    return upload(lengths);
}

int main()
{
    const int blocks = ITEMS / 256;
    float *values = random_values(1 << 19), *out = random_values(8 * ITEMS);
    std::vector<int> items(ITEMS);
    for (int &item : items) item = next_random() % 16 == 0;
    items[777] = 777 * 2 + 1;
    const int *next = upload(items);
    walk<<<blocks, 256>>>(next, (int *)out, 20000);
    walk_after_work<<<blocks, 256>>>(next, (int *)out, 50000);

    std::fill(items.begin(), items.end(), 4);
    items[500] = 40000;
    long_sum<<<blocks, 256>>>(upload(items), out);
    long_sum_repaired<<<blocks, 256>>>(upload(items), out);
    long_copy<<<blocks, 256>>>(starts_of(items), values, random_values(1 << 19));
    items[500] = 300000;
    warp_for_a_row<<<blocks, 256>>>(starts_of(items), values, out);

    for (int &item : items) item = next_random() % 16 ? 4 : 100;
    mixed_rows<<<blocks, 256>>>(starts_of(items), values, out);
    until_it_escapes<<<8 * blocks, 256>>>(random_values(8 * ITEMS, 0.24f, 0.6f), (int *)out);
    check(cudaDeviceSynchronize());
}
