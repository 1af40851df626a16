// Each copy goes through a host buffer that lives only as long as it takes.
#include <vector>

constexpr int N = 1 << 16;

__global__ void twice(float *values) { values[blockIdx.x * 256 + threadIdx.x] *= 2; }

int main()
{
    float *values;
    cudaMalloc(&values, N * sizeof(float));
    for (int round = 0; round < 50; round++) {
        std::vector<float> staged(N, round);
        cudaMemcpy(values, staged.data(), N * sizeof(float), cudaMemcpyHostToDevice);
        twice<<<N / 256, 256>>>(values);
        cudaMemcpy(staged.data(), values, N * sizeof(float), cudaMemcpyDeviceToHost);
    }
}
