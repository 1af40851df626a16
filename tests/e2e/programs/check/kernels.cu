// Kernels with no host program, each of which needs something else to be inferred.
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

struct Field {
    float *values;
    int count;
    float scale;
};

__constant__ int limit;

__global__ void saxpy(int n, float a, const float *x, float *y)
{
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        y[i] += a * x[i];
}

__global__ void transpose(const float *in, float *out, int n)
{
    __shared__ float tile[16][16];
    int x = blockIdx.x * blockDim.x, y = blockIdx.y * blockDim.y;
    tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
    __syncthreads();
    out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void __launch_bounds__(128) sum_blocks(const float *in, float *sums)
{
    extern __shared__ float partial[];
    partial[threadIdx.x] = in[INDEX];
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = partial[0];
}

__global__ void scale_field(Field field)
{
    if (INDEX < field.count)
        field.values[INDEX] *= field.scale;
}

__global__ void clear_rows(float **rows)
{
    if (INDEX < limit)
        rows[INDEX / 64][INDEX % 64] = 0;
}

__global__ void gather(const float *in, const int *order, float *out, int n)
{
    if (INDEX < n)
        out[INDEX] = in[order[INDEX] * 64];
}

__global__ void sample(cudaTextureObject_t image, float *out, int width, int height)
{
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        out[y * width + x] = tex2D<float>(image, x, y);
}

__global__ void shift_inside(const float *in, float *out, int n, int border)
{
    int i = INDEX;
    if (i >= border && i < n - border)
        out[i] = in[i - border];
}

__global__ void clear_tail(float *out, int n, int first)
{
    int i = INDEX;
    if (i > first && i < n)
        out[i] = 0;
}

// warplint: launch block=64 n=1000
// warplint: launch --arg value=2.5
__global__ void fill(float *out, /* how many */ int n, float value = 1)
{
    if (INDEX < n)
        out[INDEX] = value;
}

template <class Number, int Stride> __global__ void spread(Number *out)
{
    out[INDEX * Stride] = 1;
}
