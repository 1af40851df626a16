// Calls that are not inlined, by name and through a pointer, of functions that do next to nothing.
#include "../../truth/programs/common.h"
__device__ __noinline__ float first(float x) { return x + 1; }
__device__ __noinline__ float second(float x) { return x * 0.5f; }
__device__ float third(float x) { return x + 2; }
__device__ float fourth(float x) { return x * 0.25f; }
__device__ float (*table[])(float) = {third, fourth};
template <int calls> __device__ void by_name(float *out)
{
    float x = TID;
    for (int i = 0; i < calls / 2; i++) x = second(first(x));
    out[TID] = x;
}
template <int calls> __device__ void by_pointer(float *out, int which)
{
    float x = TID, (*f)(float) = table[which];
    for (int i = 0; i < calls; i++) x = f(x);
    out[TID] = x;
}
KERNEL by_name_32(float *out) { by_name<32>(out); }
KERNEL by_name_256(float *out) { by_name<256>(out); }
KERNEL by_name_few_warps(float *out) { by_name<1024>(out); }
KERNEL by_pointer_32(float *out, int which) { by_pointer<32>(out, which); }
KERNEL by_pointer_256(float *out, int which) { by_pointer<256>(out, which); }
KERNEL by_pointer_few_warps(float *out, int which) { by_pointer<1024>(out, which); }
int main()
{
    const int blocks = 132 * 16;
    float *out = zeros(blocks * 256);
    by_name_32<<<blocks, 256>>>(out);
    by_name_256<<<blocks, 256>>>(out);
    by_name_few_warps<<<132, 32>>>(out);
    by_pointer_32<<<blocks, 256>>>(out, 0);
    by_pointer_256<<<blocks, 256>>>(out, 0);
    by_pointer_few_warps<<<132, 32>>>(out, 0);
    checksum("calls", out, blocks * 256);
}
