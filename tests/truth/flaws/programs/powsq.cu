// An edge-stopping weight for image smoothing: squares by pow, or by a product.
#include "../../programs/common.h"
KERNEL powsq_slow(const float *__restrict__ u, float *__restrict__ out, int w, int h)
{
    int x = TID, y = blockIdx.y, i = y * w + x;
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
    float c = u[i], l = u[i - 1] - c, r = u[i + 1] - c, t = u[i - w] - c, b = u[i + w] - c;
    float g = powf(l, 2) + powf(r, 2) + powf(t, 2) + powf(b, 2); // FLAW
    out[i] = c + 0.1f * (l + r + t + b) * rsqrtf(g + 0.01f);
}
KERNEL powsq_fast(const float *__restrict__ u, float *__restrict__ out, int w, int h)
{
    int x = TID, y = blockIdx.y, i = y * w + x;
    if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
    float c = u[i], l = u[i - 1] - c, r = u[i + 1] - c, t = u[i - w] - c, b = u[i + w] - c;
    float g = l * l + r * r + t * t + b * b;
    out[i] = c + 0.1f * (l + r + t + b) * rsqrtf(g + 0.01f);
}
int main()
{
    const int w = 2048, h = 2560, n = w * h;
    float *u = random_values(n), *a = zeros(n), *b = zeros(n);
    powsq_slow<<<dim3(w / 256, h), 256>>>(u, a, w, h); checksum("slow", a, n);
    powsq_fast<<<dim3(w / 256, h), 256>>>(u, b, w, h); checksum("fast", b, n);
}
