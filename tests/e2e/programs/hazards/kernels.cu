// Kernels whose repair must be made, must need --unsafe, or must be refused; see ../../repairs.py.
// A refusal must name a line that says "in the way". Nothing here is run.
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda_pipeline.h>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define X threadIdx.x
#define Y threadIdx.y
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define AT(array, index) array[index]

// Padding

__device__ void clamp_all(float *values, int count)
{
    for (int i = X; i < count; i += 32) values[i] = fminf(values[i], 1);
}
__global__ void flat_pointer(float *out)
{
    __shared__ float tile[32][32];
    clamp_all(&tile[0][0], 32 * 32); // in the way
    out[X] = tile[X][Y];             // @pad kernel=flat_pointer variable=tile x=128 y=4 -> refused
}

__device__ void clear_row(float *row)
{
    for (int i = 0; i < 32; i++) row[i] = 0;
}
__global__ void row_pointer(float *out)
{
    __shared__ float tile[32][32];
    clear_row(tile[Y]);
    __pipeline_memcpy_async(&tile[Y][X % 8 * 4], out, 16);
    out[X] = tile[X][Y]; // @pad kernel=row_pointer variable=tile x=128 y=4 -> made
#ifdef DEBUG
    printf("%f\n", tile[Y][X]);
#endif
}

__global__ void row_length(float *out)
{
    __shared__ float tile[32][32];
    out[X] = tile[X][Y];          // @pad kernel=row_length variable=tile x=128 y=4 -> refused
    out[X] /= COUNT(tile[0]);     // in the way
}

template <int Rows, int Columns> __device__ float mean(float (&cells)[Rows][Columns]) { return cells[0][0] / Columns; }
__global__ void row_type(float *out)
{
    __shared__ float tile[32][32];
    out[X] = tile[X][Y]; // @pad kernel=row_type variable=tile x=128 y=4 -> refused
    out[0] = mean(tile); // in the way
}

__global__ void hidden_index(float *out)
{
    __shared__ float cells[1024];
    AT(cells, X) = 1;       // in the way
    out[X] = cells[32 * X]; // @pad kernel=hidden_index variable=cells x=128 y=4 -> refused
}

__global__ void two_names(float *out)
{
    extern __shared__ float words[];
    extern __shared__ int bits[];
    out[X] = words[32 * X]; // @pad kernel=two_names x=128 y=4 -> refused
    out[0] = bits[Y];       // in the way
}

__global__ void sized_by_input(float *out)
{
    extern __shared__ float many[];
    out[X] = many[32 * X]; // @pad kernel=sized_by_input x=128 y=4 -> unsafe
}

__global__ void sized_by_block(float *out)
{
    extern __shared__ float few[];
    out[X] = few[X % 32 * 32]; // @pad kernel=sized_by_block x=128 y=4 -> made
}

__global__ void walks_a_plane(float *out, int plane, int count)
{
    __shared__ float tile[2][32][32];
    for (int i = X; i < count; i += 32) tile[plane][0][i] = 0; // in the way
    out[X] = tile[plane][X][Y]; // @pad kernel=walks_a_plane variable=tile x=128 y=4 -> refused
}

__global__ void reads_first_row(float *out)
{
    __shared__ float tile[32][32];
    tile[Y][X] = 0;
    out[X] = tile[X][Y] + tile[0][X]; // @pad kernel=reads_first_row variable=tile x=128 y=4 -> made
}

__global__ void sized_by_attribute(float *out)
{
    extern __shared__ float large[];
    out[X] = large[32 * X]; // @pad kernel=sized_by_attribute x=128 y=4 -> refused
}

// Launch bounds

__global__ void any_block(float *out) { out[X] = 1; } // @bounds kernel=any_block x=256 y=4 -> refused
__global__ void known_blocks(float *out) { out[X] = 1; } // @bounds kernel=known_blocks x=256 y=4 -> made
__global__ void __launch_bounds__(1024) capped(float *out) { out[X] = 1; } // @bounds kernel=capped x=1024 -> refused
__global__ void __launch_bounds__(512, 4) loosened(float *out) { out[X] = 1; } // @bounds kernel=loosened x=512 -> made
__global__ void asked_about(float *out) { out[X] = 1; } // @bounds kernel=asked_about x=256 y=4 -> refused
__global__ void __launch_bounds__(256, 8) meets(volatile int *arrived) // @bounds kernel=meets x=256 -> refused
{
    while (*arrived < gridDim.x) {} // in the way
}

__global__ void __launch_bounds__(256, 8) swaps_to_meet(int *arrived) // @bounds kernel=swaps_to_meet x=256 -> refused
{
    for (;;) // in the way
        if (atomicCAS(arrived, gridDim.x, gridDim.x) == gridDim.x) break;
}

__global__ void set_by_a_pack(float *out) { out[X] = 1; } // @bounds kernel=set_by_a_pack x=256 y=4 -> refused
template <class... Numbers> void read_all(Numbers &...numbers) { ((numbers = getchar()), ...); }

// Loops around atomicCAS

__global__ void guess_from_elsewhere(int *word, int value, int offset)
{
    int old = *word, assumed;
    word += offset;
    do {
        assumed = old;
        if (assumed >= value) break;           // in the way
        old = atomicCAS(word, assumed, value); // @atomic kernel=guess_from_elsewhere -> refused
    } while (old != assumed);
}

__global__ void saturating(int *counter, int limit)
{
    int old = *counter, assumed;
    do {
        assumed = old;
        if (assumed >= limit) break;                     // in the way
        old = atomicCAS(counter, assumed, assumed + 1); // @atomic kernel=saturating -> refused
    } while (old != assumed);
}

__global__ void largest(long long *word, long long value)
{
    long long seen = *word;
    while (value > seen) {
        long long old = seen;
        if ((seen = atomicCAS((unsigned long long *)word, old, value)) == old) break; // @atomic kernel=largest -> made
    }
}

__global__ void fenced(int *counter)
{
    int old = *counter, assumed;
    do {
        assumed = old;
        __threadfence();                                // in the way
        old = atomicCAS(counter, assumed, assumed + 1); // @atomic kernel=fenced -> refused
    } while (old != assumed);
}

__global__ void rounded_once(int *word, double value)
{
    int old = *word, assumed;
    do {
        assumed = old;
        float sum = __int_as_float(assumed) + value;         // in the way
        old = atomicCAS(word, assumed, __float_as_int(sum)); // @atomic kernel=rounded_once -> refused
    } while (old != assumed);
}

// Repairs that need --unsafe must still stay in bounds

__global__ void sum_for_each_block(float *partial, int n)
{
    float sum = 0;
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) sum += i;
    partial[blockIdx.x] = sum; // in the way
}

__global__ void appends(const float *in, int n, int *count, int *found)
{
    int last = -1;
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) last = in[i] < 0 ? i : last;
    if (last >= 0) found[atomicAdd(count, 1)] = last; // in the way
}

__global__ void through_shared(float *out)
{
    __shared__ float staged[32];
    staged[X] = out[THREAD]; // in the way
}

__global__ void with_groups(float *out) { out[cooperative_groups::this_thread_block().thread_rank()] = 1; } // in the way

__device__ int column() { return threadIdx.y; } // in the way
__global__ void sideways(float *out) { out[threadIdx.x * 64 + column()] = 1; } // @swap kernel=sideways -> refused
__global__ void upright(float *out) { out[column()] = 1; }

__global__ void binned(int *bins, const float *in, float width)
{
    int bin = in[THREAD] / width * 0.1; // @fast kernel=binned -> unchanged
    bins[bin]++;                        // @float kernel=binned -> unchanged
}

__device__ void find_cell(float x, int &cell) { cell = x * 0.7; }
__global__ void guarded(int *bins, const float *in)
{
    int cell;
    find_cell(in[X], cell);
    if (in[X] * 0.7 < 63) bins[cell]++; // @float kernel=guarded -> unchanged
}

__global__ void marches(float *out, float end)
{
    int i = 0;
    for (float t = 0; t < end; t += 0.1) out[i++] = t; // @float kernel=marches -> unchanged
}

__global__ void shades(unsigned char *out, float x)
{
    int shade = x > 0.1 ? x * 0.7 : 0; // @float kernel=shades -> unsafe
    if (shade > 255) shade = 255;
    out[X] = shade;
}

#define SINE(x) sin(x)
__global__ void in_float(float *out) { out[X] = SINE(out[X]); } // @fast kernel=in_float -> unchanged
__global__ void in_double(double *out) { out[X] = SINE(out[X]); }

__global__ void cubed(float *out, float power) { out[X] = powf(out[X], power); } // @fast kernel=cubed -> unchanged

#define GIVE_UP(why) do { printf(why); return; } while (0)
__global__ void checked(float *out, int n)
{
    if (THREAD >= n) GIVE_UP("too far\n"); // @debug kernel=checked -> refused, in the way
    out[THREAD] = 1;
}

__global__ void add(float *to, const float *from) { to[X] += from[X]; } // @restrict kernel=add -> refused

void launch_all(float *out, int n, int threads)
{
    row_pointer<<<1, dim3(32, 32)>>>(out);
    two_names<<<1, 32, 4096>>>(out);
    sized_by_input<<<1, 32, n * sizeof(float)>>>(out);
    sized_by_block<<<1, threads, threads * sizeof(float)>>>(out);
    any_block<<<1, threads>>>(out); // in the way
    known_blocks<<<1, n > 9 ? 512 : 256>>>(out);
    capped<<<1, threads>>>(out); // in the way
    loosened<<<1, threads>>>(out);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, asked_about, 256, 0); // in the way
    asked_about<<<n, 256>>>(out);
    sum_for_each_block<<<8, 256>>>(out, n); // @grid kernel=sum_for_each_block y=1056 -> refused
    through_shared<<<n / 32, 32>>>(out);    // @block kernel=through_shared x=256 y=1 -> refused
    with_groups<<<n / 32, 32>>>(out);       // @block kernel=with_groups x=256 y=1 -> refused
    appends<<<8, 256>>>(out, n, nullptr, nullptr); // @grid kernel=appends y=1056 -> refused
    cudaFuncSetAttribute(sized_by_attribute, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); // in the way
    sized_by_attribute<<<1, 32, 65536>>>(out);
    int block = 256;
    read_all(n, block);
    set_by_a_pack<<<1, block>>>(out); // in the way
    sideways<<<1, dim3(8, 32)>>>(out);
    add<<<1, 32>>>(out, out); // in the way
}
