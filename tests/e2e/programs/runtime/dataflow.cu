// Patterns that look like waste and may not be. A comment names the rule that each line must draw;
// no other line may draw any of these rules.
#include "check.h"

const int N = 1 << 17, BYTES = N * sizeof(float), BLOCKS = N / 256;
__constant__ float weights[64];

__global__ void copy(const float *from, float *to) { to[TID] = from[TID]; }
__global__ void twice(const float *from, float *to) { to[TID] = 2 * from[TID]; }
__global__ void blur(const float *from, float *to) { to[TID] = from[TID] + from[TID ^ 1]; }
__global__ void evens(float *to) { if (TID % 2 == 0) to[TID] = 1; }
__global__ void weigh(float *to) { to[TID] = weights[3]; }
__global__ void sample(cudaTextureObject_t from, float *to) { to[TID] = tex1Dfetch<float>(from, TID); }
__global__ void gather(const float *from, float *to) { atomicAdd(to + TID / 2, from[TID]); }
__global__ void widen(const float4 *from, float4 *to) { to[TID] = from[TID]; }
__global__ void fours(float *to) { for (int i = 0; i < 4; i++) to[4 * TID + i] = i; }

static std::vector<float> host = sequence<float>(N), back(N);

#define SEND(to) cudaMemcpy(to, host.data(), BYTES, cudaMemcpyHostToDevice)
#define FETCH(from) cudaMemcpy(back.data(), from, BYTES, cudaMemcpyDeviceToHost)

int main()
{
    float *a, *b, *c;
    for (float **buffer : {&a, &b, &c}) cudaMalloc(buffer, BYTES);

    SEND(a);
    SEND(b); // unused-result: the kernel overwrites all of it
    copy<<<BLOCKS, 256>>>(a, b);
    FETCH(b);
    SEND(a); // redundant-copy: sent twice
    FETCH(a); // redundant-copy: no kernel changed it

    host[9] = -1;
    SEND(a); // one value differs
    evens<<<BLOCKS, 256>>>(a); // and half of it survives this
    FETCH(a);

    cudaMemcpyToSymbol(weights, host.data(), sizeof weights); // read as a constant
    weigh<<<BLOCKS, 256>>>(b);
    FETCH(b);

    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {c, cudaCreateChannelDesc<float>(), BYTES};
    cudaTextureDesc how = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    SEND(c); // read through a texture
    sample<<<BLOCKS, 256>>>(texture, b);
    FETCH(b);

    blur<<<BLOCKS, 256>>>(a, b);
    twice<<<BLOCKS, 256>>>(b, a); // overwrites what a neighbour in the last launch read
    FETCH(a);

    copy<<<BLOCKS, 256>>>(a, b);
    blur<<<BLOCKS, 256>>>(b, c); // reads what a neighbour wrote
    FETCH(c);

    gather<<<BLOCKS, 256>>>(a, b);
    twice<<<BLOCKS, 256>>>(b, c); // reads the sums of several threads
    FETCH(c);

    fours<<<BLOCKS / 4, 256>>>(b);
    widen<<<BLOCKS / 4, 256>>>((float4 *)b, (float4 *)c); // fusable-kernels: the same bytes, wider
    FETCH(c);

    twice<<<BLOCKS, 256>>>(c, a); // unused-result: freed unread
    return cudaFree(a);
}
