// Each round's copies go through a short-lived host buffer, which an allocator puts elsewhere now and then.
#include <vector>

constexpr int N = 1 << 16;

__global__ void twice(float *values) { values[blockIdx.x * 256 + threadIdx.x] *= 2; }

int main()
{
    std::vector<float> heap(3 * N);
    float *values;
    cudaMalloc(&values, N * sizeof(float));
    for (int round = 0; round < 50; round++) {
        float *staged = &heap[N * ((round > 1) + (round > 30))];
        staged[0] = round;
        cudaMemcpy(values, staged, N * sizeof(float), cudaMemcpyHostToDevice);
        twice<<<N / 256, 256>>>(values);
        cudaMemcpy(staged, values, N * sizeof(float), cudaMemcpyDeviceToHost);
    }
}
