// Kernels whose counters show what values an array gave them.
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void gather(float *out, const float *in, const int *order, int n)
{
    if (INDEX < n)
        out[INDEX] = in[order[INDEX]];
}

extern "C" __global__ void gather_long(float *out, const float *in, const long long *order, int n)
{
    if (INDEX < n)
        out[INDEX] = in[(int)order[INDEX]];
}

__global__ void count_large(float *out, const float *x, int n)
{
    if (INDEX < n && x[INDEX] > 1000.0f)
        out[INDEX] = 1;
}

struct Pair {
    float weight;
    int other;
};

__global__ void count_heavy(float *out, const Pair *x, int n)
{
    if (INDEX < n && x[INDEX].weight > 1000.0f)
        out[INDEX] = 1;
}
