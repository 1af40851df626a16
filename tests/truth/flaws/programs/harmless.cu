// Edge weights of a graph are blended. The double literals should cost nothing: memory is the limit.
#include "../../programs/common.h"
KERNEL harmless_slow(const float4 *__restrict__ p, const float4 *__restrict__ q, float4 *__restrict__ out)
{
    float4 a = p[TID], b = q[TID];
    out[TID] = make_float4(0.3 * (a.x + b.x), 0.3 * (a.y + b.y), 0.3 * (a.z + b.z), 0.3 * (a.w + b.w)); // FLAW
}
KERNEL harmless_fast(const float4 *__restrict__ p, const float4 *__restrict__ q, float4 *__restrict__ out)
{
    float4 a = p[TID], b = q[TID];
    out[TID] = make_float4(0.3f * (a.x + b.x), 0.3f * (a.y + b.y), 0.3f * (a.z + b.z), 0.3f * (a.w + b.w));
}
int main()
{
    const int n = 1 << 23;
    float *p = random_values(n), *q = random_values(n), *a = zeros(n), *b = zeros(n);
    harmless_slow<<<n / 1024, 256>>>((float4 *)p, (float4 *)q, (float4 *)a); checksum("slow", a, n);
    harmless_fast<<<n / 1024, 256>>>((float4 *)p, (float4 *)q, (float4 *)b); checksum("fast", b, n);
}
