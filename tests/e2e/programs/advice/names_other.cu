// See names.cu.
static __global__ void init(double *values) { values[threadIdx.x] = 2; }

void in_other_file(double *values) { init<<<1, 256>>>(values); }
