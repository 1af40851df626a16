// Heat on a square plate: steps of about a millisecond each on an H100, 10,000 unless told.
extern "C" __global__ void diffuse(const float *in, float *out, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

#include <cstdio>
#include <cstdlib>
#include <utility>

__global__ void scatter_heat(float *field)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    field[i] = (i * i * 2654435761u + i) >> 8;
}

int main(int argc, char **argv)
{
    const int n = 16384, steps = argc > 1 ? atoi(argv[1]) : 10000;
    float *now, *next, centre;
    cudaMalloc(&now, sizeof(float) * n * n);
    cudaMalloc(&next, sizeof(float) * n * n);
    cudaMemset(next, 0, sizeof(float) * n * n);
    scatter_heat<<<n * n / 256, 256>>>(now);
    for (int step = 0; step < steps; step++) {
        diffuse<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(now, next, n);
        std::swap(now, next);
    }
    cudaMemcpy(&centre, now + n * n / 2 + n / 2, sizeof centre, cudaMemcpyDeviceToHost);
    printf("%.9g\n", centre);
}
