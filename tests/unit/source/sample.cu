#define TILE 32
#define SCALE 0.5
typedef float real;
namespace solver {
__global__ void turn(const real *in, real *out, int n, double)
{
    __shared__ real tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[y * n + x];
    if (x < n) out[y * n + x] = SCALE * tile[x][y];
    out[x] = in[x] + in[y];
}
}
template <class T> __global__ void fill(T values[], T value) { values[threadIdx.x] = value; }
#include "missing.h"
template <class T> struct Box { T *at; };
__device__ void put(Box<float> box) { box.at[0] = 1; }
