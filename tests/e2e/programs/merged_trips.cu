// Each thread copies the parameter to its stack. The PTX does so in a loop, a word a trip, which ptxas unrolls into wider stores.
struct Table {
    int count;
    float values[63];
};

__device__ __noinline__ float look_up(const Table &table, int at) { return table.values[at % table.count]; }

__global__ void copy_to_stack(float *out, const Table table) { out[threadIdx.x] = look_up(table, threadIdx.x); }

int main()
{
    float *out;
    cudaMalloc(&out, 32 * sizeof(float));
    copy_to_stack<<<1, 32>>>(out, Table{63});
    cudaDeviceSynchronize();
}
