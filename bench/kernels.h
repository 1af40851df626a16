// The benchmark's kernels, written once for CUDA and for OpenCL C.
// Inputs are small whole numbers, so that sums are exact in any order.
#ifdef __CUDACC__
#define KERNEL(name) \
    __global__ void name##_kernel(const float *in, const int *keys, float *out, int n)
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define LOCAL(axis) ((int)((axis) ? threadIdx.y : threadIdx.x))
#define GROUP ((int)blockIdx.x)
#define GLOBAL(axis) \
    ((int)((axis) ? blockIdx.y * blockDim.y + threadIdx.y : blockIdx.x * blockDim.x + threadIdx.x))
#define COUNT(words, index) atomicAdd((int *)(words) + (index), 1)
#else
#define KERNEL(name)                                                                             \
    kernel void name##_kernel(global const float *in, global const int *keys, global float *out, \
                              int n)
#define SHARED local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL(axis) ((int)get_local_id(axis))
#define GROUP ((int)get_group_id(0))
#define GLOBAL(axis) ((int)get_global_id(axis))
#define COUNT(words, index) atomic_inc((global int *)(words) + (index))
#define sinf sin
#define expf exp
#define logf log
#endif

KERNEL(stream)
{
    int i = GLOBAL(0);
    if (i < n)
        out[i] = 2.0f * in[i] + in[n + i];
}

KERNEL(stencil)
{
    int x = GLOBAL(0), y = GLOBAL(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.5f * in[i] + 0.125f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

KERNEL(product)
{
    int x = GLOBAL(0), y = GLOBAL(1);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[y * n + k] * in[n * n + k * n + x];
    out[y * n + x] = sum;
}

KERNEL(tiled)
{
    SHARED float a[16][16], b[16][16];
    int x = GLOBAL(0), y = GLOBAL(1), column = LOCAL(0), row = LOCAL(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        a[row][column] = in[y * n + start + column];
        b[row][column] = in[n * n + (start + row) * n + x];
        BARRIER();
        for (int k = 0; k < 16; k++)
            sum += a[row][k] * b[k][column];
        BARRIER();
    }
    out[y * n + x] = sum;
}

KERNEL(reduce)
{
    SHARED float partial[256];
    int own = LOCAL(0);
    partial[own] = in[GLOBAL(0)];
    for (int half_width = 128; half_width > 0; half_width /= 2) {
        BARRIER();
        if (own < half_width)
            partial[own] += partial[own + half_width];
    }
    if (own == 0)
        out[GROUP] = partial[0];
}

KERNEL(gather)
{
    int row = GLOBAL(0);
    float sum = 0;
    for (int k = 0; k < 8; k++)
        sum += in[keys[k * n + row]];
    out[row] = sum;
}

KERNEL(diverge)
{
    int i = GLOBAL(0), steps = 0;
    for (unsigned value = i % 65536 + 1; value != 1; steps++)
        value = value % 2 ? 3 * value + 1 : value / 2;
    out[i] = steps;
}

KERNEL(histogram)
{
    COUNT(out, keys[GLOBAL(0)] % 256);
}

KERNEL(math)
{
    int i = GLOBAL(0);
    float x = in[i] + 0.3f;
    out[i] = sinf(x) * expf(-0.5f * x) + logf(x + 2.0f);
}

KERNEL(tiny)
{
    out[GLOBAL(0)] += in[GLOBAL(0)];
}
