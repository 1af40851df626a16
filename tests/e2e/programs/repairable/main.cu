// Its input must be "go".
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <kernels.cuh>

int main()
{
    const int n = 1024;
    if (getchar() != 'g') return 1;
    float *host, *in, *out;
    cudaMallocHost(&host, n * n * sizeof(float));
    for (int i = 0; i < n * n; i++) host[i] = 1 + rand() % 100;
    cudaMalloc(&in, n * n * sizeof(float));
    cudaMalloc(&out, n * n * sizeof(float));
    cudaMemcpy(in, host, n * n * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemset(out, 0, n * n * sizeof(float)); // so a `clear` of other places leaves the same memory
    clear<<<2, 256>>>(out, n * n);
    transpose<<<dim3(n / TILE, n / TILE), dim3(TILE, 8)>>>(in, out, n);
    relax<<<512, 256>>>(out);
    cudaMemcpy(host, out, n * n * sizeof(float), cudaMemcpyDeviceToHost);
    printf("first %.9g, in %ld ticks\n", host[0], (long)clock());
}
