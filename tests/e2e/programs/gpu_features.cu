// What only a real driver has: graphs, streams, textures, managed memory, grid-wide barriers, cuBLAS.
#include <cooperative_groups.h>
#include <cstdio>
#include <cublas_v2.h>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define INCREMENT(name)               \
    __global__ void name(float *data) \
    {                                 \
        data[INDEX] += 1;             \
    }

INCREMENT(in_graph)
INCREMENT(in_managed)

__global__ void sampled(cudaTextureObject_t texture, float *out)
{
    out[INDEX] = tex1Dfetch<float>(texture, INDEX) + 1;
}

__global__ void together(float *data)
{
    float mine = data[INDEX];
    cooperative_groups::this_grid().sync();
    data[INDEX ^ 256] = mine;
}

__global__ void add_up(const float *data, float *sum)
{
    atomicAdd(sum, data[INDEX] + INDEX * 1e-3f);
}

// Two of these end only if they run at the same time.
__global__ void meet(volatile int *flags, int mine)
{
    flags[mine] = 1;
    while (!flags[!mine])
        ;
}

int main()
{
    const int n = 1 << 24, side = 1024;
    float *data, *out, *managed, one = 1;
    cudaMalloc(&data, n * sizeof(float));
    cudaMalloc(&out, n * sizeof(float));
    cudaMemset(data, 0, n * sizeof(float));

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cudaStream_t other;
    cudaStreamCreate(&other);
    cudaMemset(out, 0, n * sizeof(float));
    for (int i = 0; i < 2; i++)
        meet<<<1, 1, 0, i ? other : stream>>>((int *)out, i);
    cudaDeviceSynchronize();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    in_graph<<<n / 256, 256, 0, stream>>>(data);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    for (int i = 0; i < 5; i++)
        cudaGraphLaunch(executable, stream);

    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {data, cudaCreateChannelDesc<float>(), n * sizeof(float)};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    sampled<<<n / 32, 32>>>(texture, out);

    void *arguments[] = {&out};
    cudaLaunchCooperativeKernel((void *)together, 8, 256, arguments);
    add_up<<<256, 256>>>(out, data);

    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, out, side, out, side, &one,
                out + n / 2, side);

    cudaMallocManaged(&managed, n * sizeof(float));
    cudaMemcpy(&one, out + n / 2, sizeof one, cudaMemcpyDeviceToHost);
    for (int i = 0; i < n; i++)
        managed[i] = one;
    in_managed<<<n / 256, 256>>>(managed);
    int status = cudaDeviceSynchronize();
    printf("%.0f\n", managed[n - 1]);
    return status;
}
