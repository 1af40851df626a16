// One result in 16 is a sine, which fast math rounds otherwise. The rest are zeros, which never
// differ but lower the mean size of the results.
#include <vector>

__global__ void sines(const float *angles, float *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int step = 0; step < 32; step++)
        sum += sinf(angles[i] + step);
    out[i] = sum * (i % 16 == 0) + 0.0f;
}

int main()
{
    const int count = 8192;
    std::vector<float> host(count);
    for (int i = 0; i < count; i++)
        host[i] = i * 0.01f;
    float *angles, *out;
    cudaMalloc(&angles, count * sizeof(float));
    cudaMalloc(&out, count * sizeof(float));
    cudaMemcpy(angles, host.data(), count * sizeof(float), cudaMemcpyHostToDevice);
    sines<<<count / 256, 256>>>(angles, out);
    cudaMemcpy(host.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost);
}
