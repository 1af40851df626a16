// Code that runs where no call names it, and names that are bound where no assignment shows it;
// see ../../repairs.py. A refusal must name a line that says "in the way". Nothing here is run.
#include <cstdlib>

template <class T> struct SharedMemory {
    __device__ operator T *()
    {
        extern __shared__ int raw[];
        return (T *)raw; // in the way
    }
};

template <class T> __global__ void converts(T *out)
{
    extern __shared__ float words[];
    T *same = SharedMemory<T>();
    out[0] = words[32 * threadIdx.x] + same[40]; // @pad kernel=converts x=128 y=4 -> refused
}

template <class T> __global__ void any_element(T *out, float4 *wide)
{
    __shared__ __align__(16) T tile[32][32];
    wide[0] = *(float4 *)&tile[threadIdx.y][0];
    out[0] = tile[threadIdx.x][0]; // @pad kernel=any_element variable=tile x=128 y=4 -> made, to 48
}

struct Place { int block = blockIdx.x; }; // in the way
__global__ void knows_its_block(int *out)
{
    Place place;
    out[blockIdx.x * blockDim.x + threadIdx.x] = place.block;
}

struct Option { int &value; };
__global__ void bound_in_braces(int *out) { out[threadIdx.x] = 1; } // @bounds kernel=bound_in_braces x=256 y=4 -> refused

struct Session { ~Session() { cudaDeviceReset(); } }; // in the way

int main(int argc, char **argv)
{
    int *device = nullptr, block = 256, *host = (int *)malloc(1 << 20);
    Option option{block};
    option.value = atoi(argv[1]);
    converts<<<1, 32, 4096>>>(device);
    bound_in_braces<<<1, block>>>(device); // in the way
    knows_its_block<<<8, 32>>>(device);    // @block kernel=knows_its_block x=256 y=1 -> refused
    cudaMemcpy(host, device, 1 << 20, cudaMemcpyDeviceToHost); // @pin -> refused
    if (argc > 2) Session session;
    return host[0];
}
