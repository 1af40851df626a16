// Blocks of unequal length, by how many share an SM and where in the grid the long ones stand.
#include "../../truth/programs/common.h"
__device__ unsigned mix(unsigned x) { x *= 0x9e3779b1u; x ^= x >> 15; x *= 0x85ebca6bu; return x ^ x >> 13; }
__device__ void work(float *out, int turns)
{
    float a = threadIdx.x, b = 1, c = 2;
#pragma unroll 4
    for (int i = 0; i < turns; i++) a = a * 0.999f + 0.5f, b = b * 0.5f + a, c = c * 0.25f + b;
    if (turns) out[TID % 65536] = c;
}
#define BLOCKS(name, turns) KERNEL name(float *out, int n) { work(out, turns); }
#define RANDOM(name) BLOCKS(name, mix(blockIdx.x + 1) % (2 * n))
RANDOM(random_1) RANDOM(random_2) RANDOM(random_4) RANDOM(random_8) RANDOM(random_16) RANDOM(random_32) RANDOM(random_64)
BLOCKS(mild_4, n * 3 / 4 + mix(blockIdx.x + 1) % (n / 2))
BLOCKS(half_empty_2, mix(blockIdx.x + 1) % 2 * 2 * n)
BLOCKS(half_empty_8, mix(blockIdx.x + 1) % 2 * 2 * n)
BLOCKS(rising_4, 2 * n * blockIdx.x / gridDim.x)
BLOCKS(rising_32, 2 * n * blockIdx.x / gridDim.x)
BLOCKS(falling_32, 2 * n * (gridDim.x - blockIdx.x) / gridDim.x)
BLOCKS(long_ones_first, blockIdx.x < 400 ? n : 0)
BLOCKS(long_ones_last, blockIdx.x >= gridDim.x - 400 ? n : 0)
BLOCKS(long_ones_anywhere, mix(blockIdx.x + 1) % 64 ? 0 : n)
int main()
{
    float *out = zeros(1 << 16);
#define EACH_SM(name, blocks, turns) name<<<132 * blocks, 256>>>(out, turns)
    EACH_SM(random_1, 1, 3072); EACH_SM(random_2, 2, 2048); EACH_SM(random_4, 4, 1024); EACH_SM(random_8, 8, 768);
    EACH_SM(random_16, 16, 384); EACH_SM(random_32, 32, 256); EACH_SM(random_64, 64, 128); EACH_SM(mild_4, 4, 1536);
    EACH_SM(half_empty_2, 2, 2048); EACH_SM(half_empty_8, 8, 512);
    EACH_SM(rising_4, 4, 1536); EACH_SM(rising_32, 32, 256); EACH_SM(falling_32, 32, 256);
    EACH_SM(long_ones_first, 192, 2048); EACH_SM(long_ones_last, 192, 2048); EACH_SM(long_ones_anywhere, 192, 2048);
    checksum("out", out, 16);
}
