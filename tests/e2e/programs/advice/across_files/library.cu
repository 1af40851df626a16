// See main.cu.
__device__ double inner(double x);

__device__ double outer(double x)
{
    double a = inner(x), b = inner(a + x), c = inner(b * a);
    double d = inner(c - b), e = inner(d + a), f = inner(e * c);
    return x + a * b + c * d + e * f;
}
