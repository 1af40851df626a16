// Launches that generic wrappers make for their callers, and a sweep over block sizes.
template <class Body> __global__ void each(int n, Body body)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        body(i);
}

template <class Body> void run(int n, Body body)
{
    each<<<(n + 255) / 256, 256>>>(n, body); // the wrapper
}

void halo(double *a, double *b, int n)
{
    run(n, [=] __device__(int k) { for (int j = 0; j < 2; j++) a[k * n + j] = a[k * n + 3 - j]; });
    run(n, [=] __device__(int k) { for (int j = 0; j < 2; j++) b[k * n + j] = b[k * n + 3 - j]; });
    run(n, [=] __device__(int k) { for (int j = 1; j < 3; j++) a[k * n + n - j] = a[k * n + n - 5 + j]; });
    run(n, [=] __device__(int k) { for (int j = 1; j < 3; j++) b[k * n + n - j] = b[k * n + n - 5 + j]; });
}

struct Negate {
    double *values;
    __device__ void operator()(int i) const { values[i] = -values[i]; }
};

template <class Kernel, class... Arguments> void launch(Kernel kernel, int n, int block, Arguments... arguments)
{
    kernel<<<n / block, block>>>(arguments...);
}

__global__ void twice(double *values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

template <class T> __global__ void by_columns(T *values) { values[threadIdx.x * 1024 + blockIdx.x] += 1; }

__global__ void add_one(double *to, const double *from) { to[blockIdx.x * 256 + threadIdx.x] = from[blockIdx.x * 256 + threadIdx.x] + 1; }

template <class T> void solve(T *values)
{
    by_columns<<<1024, 512>>>(values); // no wrapper
}

int main()
{
    const int n = 964;
    double *a, *b;
    cudaMalloc(&a, n * n * sizeof(double));
    cudaMalloc(&b, n * n * sizeof(double));
    for (int step = 0; step < 60; step++)
        halo(a, b, n);
    static double seen[2];
    cudaMemcpy(seen, b, sizeof seen, cudaMemcpyDeviceToHost);
    run(n, Negate{a});
    for (int block = 32; block <= 512; block *= 4)
        launch(twice, 1 << 19, block, a);
    twice<<<2048, 256>>>(a);
    add_one<<<2048, 256>>>(b, a);
    solve((float *)a);
    solve((int *)b);
    return cudaDeviceSynchronize();
}
