// Results that nothing reads and kernels that could be one, and their look-alikes.
#include "host_cases.cuh"

#ifndef CELLS
#define CELLS (1 << 17)
#endif
const int N = 3 * CELLS, BYTES = N * sizeof(float), BLOCKS = N / 256, STEPS = 6;

__global__ void smooth(const float *from, float *to) { to[THREAD] = (from[THREAD] + from[(THREAD + 1024) % N]) / 2; }
__global__ void sharpen(const float *from, float *to) { to[THREAD] = 2 * from[THREAD] - from[(THREAD + 1024) % N]; }
__global__ void halve(const float *from, float *to) { to[THREAD] = from[THREAD] / 2; }
__global__ void clear(float *to) { to[THREAD] = 0; }
__global__ void accumulate(const float *from, float *to) { to[THREAD] += from[(THREAD + 1024) % N]; }

// ---- unused-result

void cleared_each_step(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        if (!repaired) cudaMemset(y, 0, BYTES); // cleared_each_step
        smooth<<<BLOCKS, 256>>>(x, y);
        smooth<<<BLOCKS, 256>>>(y, x);
    }
}

void cleared_by_a_kernel(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        if (!repaired) clear<<<BLOCKS, 256>>>(y); // cleared_by_a_kernel
        smooth<<<BLOCKS, 256>>>(x, y);
    }
    smooth<<<BLOCKS, 256>>>(y, x);
}

void overwritten_in_parts(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        if (!repaired) cudaMemset(y, 0, BYTES); // overwritten_in_parts
        for (int first : {0, N / 2}) halve<<<BLOCKS / 2, 256>>>(x + first, y + first);
        smooth<<<BLOCKS, 256>>>(y, x);
    }
}

void unread_diagnostic(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        smooth<<<BLOCKS, 256>>>(x, y);
        smooth<<<BLOCKS, 256>>>(y, x);
        if (!repaired || step == STEPS - 1) sharpen<<<BLOCKS, 256>>>(x, z); // unread_diagnostic
    }
    smooth<<<BLOCKS, 256>>>(z, x);
}

void partly_overwritten(bool)
{
    cudaMemset(y, 0, BYTES);
    halve<<<BLOCKS - 1, 256>>>(x, y);
    smooth<<<BLOCKS, 256>>>(y, x);
}

__global__ void choose_places(int *places) { places[THREAD] = THREAD == N / 4 ? 0 : THREAD; }
__global__ void mark(const int *places, float *to) { to[places[THREAD]] = 1; }
__global__ void mark_ends(float *to) { to[THREAD % 4 < 2 ? THREAD & ~3 : THREAD | 3] = 1; }

// These store as many values as the memset, from its first to its last, and yet leave gaps.
void marked_through_indices(bool)
{
    choose_places<<<BLOCKS, 256>>>((int *)z);
    for (int step = 0; step < 3; step++) {
        cudaMemset(y, 0, BYTES);
        mark<<<BLOCKS, 256>>>((int *)z, y);
        accumulate<<<BLOCKS, 256>>>(y, x);
    }
}

__global__ void add(const float *from, float *to) { to[THREAD] += from[THREAD]; }

void marked_twice(bool)
{
    for (int step = 0; step < 3; step++) {
        cudaMemset(y, 0, BYTES);
        mark_ends<<<BLOCKS, 256>>>(y);
        add<<<BLOCKS, 256>>>(y, x);
    }
}

// ---- Timing loops

void timed_launch(bool)
{
    smooth<<<BLOCKS, 256>>>(x, y);
    cudaDeviceSynchronize();
    for (int run = 0; run < 20; run++) {
        smooth<<<BLOCKS, 256>>>(x, y);
        cudaDeviceSynchronize();
    }
    smooth<<<BLOCKS, 256>>>(y, x);
}

void timed_sequence(bool)
{
    for (int run = 0; run < STEPS; run++) {
        cudaMemset(y, 0, BYTES);
        accumulate<<<BLOCKS, 256>>>(x, y);
        sharpen<<<BLOCKS, 256>>>(y, z);
    }
    smooth<<<BLOCKS, 256>>>(z, x);
}

void timed_variants(bool)
{
    for (auto variant : {smooth, sharpen, halve}) {
        for (int run = 0; run < 3; run++) variant<<<BLOCKS, 256>>>(x, y);
        cudaDeviceSynchronize();
    }
    smooth<<<BLOCKS, 256>>>(y, x);
}

// One line checks a kernel and then times it, with another kernel's timing loop in between.
void timed_after_a_check(bool)
{
    auto launch = [] { smooth<<<BLOCKS, 256>>>(x, y); };
    launch();
    cudaMemcpy(pinned, y, 1 << 16, DOWN);
    for (int run = 0; run < STEPS; run++) halve<<<BLOCKS, 256>>>(z, z);
    for (int run = 0; run < STEPS; run++) launch();
    smooth<<<BLOCKS, 256>>>(y, x);
}

void timed_with_copies(bool)
{
    for (int run = 0; run < STEPS; run++) {
        cudaMemcpy(x, pinned, 60000, UP);
        cudaMemset(z, 0, BYTES); // empties the caches
        cudaDeviceSynchronize();
        smooth<<<BLOCKS, 256>>>(x, y);
        cudaDeviceSynchronize();
        cudaMemcpy(pinned + 16383, y + N - 2048, 4, DOWN);
    }
}

// ---- fusable-kernels

__device__ float rate_of(const float *state, int cell, int k, int cell_stride, int value_stride)
{
    auto at = [&](int other) { return state[other % CELLS * cell_stride + k * value_stride]; };
    return at(cell + 1) + at(cell + CELLS - 1) - 2 * at(cell);
}

template <int CELL, int VALUE, bool FUSED> __global__ void rates(const float *state, float *out)
{
    for (int k = 0; k < 3; k++) {
        float rate = rate_of(state, THREAD, k, CELL, VALUE);
        int i = THREAD * CELL + k * VALUE;
        out[i] = FUSED ? state[i] + 0.1f * rate : rate;
    }
}

__global__ void advance(const float *state, const float *rate, float *next)
{
    for (int i = THREAD; i < N; i += gridDim.x * blockDim.x) next[i] = state[i] + 0.1f * rate[i];
}

void cells_then_values(bool repaired)
{
    for (int step = 0; step < STEPS; step++, std::swap(x, y)) {
        if (repaired) {
            rates<3, 1, true><<<CELLS / 256, 256>>>(x, y);
            continue;
        }
        rates<3, 1, false><<<CELLS / 256, 256>>>(x, z);
        advance<<<BLOCKS, 256>>>(x, z, y); // cells_then_values
    }
}

void planes_then_strides(bool repaired)
{
    for (int step = 0; step < STEPS; step++, std::swap(x, y)) {
        if (repaired) {
            rates<1, CELLS, true><<<CELLS / 128, 128>>>(x, y);
            continue;
        }
        rates<1, CELLS, false><<<CELLS / 128, 128>>>(x, z);
        advance<<<528, 512>>>(x, z, y); // planes_then_strides
    }
}

__global__ void normalise(const float *from, float *to, float factor)
{
    float a = factor * from[3 * THREAD], b = factor * from[3 * THREAD + 1], c = factor * from[3 * THREAD + 2];
    to[3 * THREAD] = a + b, to[3 * THREAD + 1] = b + c, to[3 * THREAD + 2] = c + a;
}

void values_then_cells(bool repaired)
{
    for (int step = 0; step < STEPS; step++, std::swap(x, y)) {
        if (!repaired) halve<<<BLOCKS, 256>>>(x, z);
        normalise<<<CELLS / 256, 256>>>(repaired ? x : z, y, repaired ? 0.5f : 1); // values_then_cells
    }
}

void rates_read_again(bool)
{
    rates<3, 1, false><<<CELLS / 256, 256>>>(x, z);
    advance<<<BLOCKS, 256>>>(x, z, y);
    accumulate<<<BLOCKS, 256>>>(y, x);
    accumulate<<<BLOCKS, 256>>>(z, x);
}

void needs_neighbours(bool)
{
    rates<3, 1, false><<<CELLS / 256, 256>>>(x, z);
    smooth<<<BLOCKS, 256>>>(z, x);
}

void replaces_what_neighbours_read(bool)
{
    rates<3, 1, false><<<CELLS / 256, 256>>>(x, z);
    advance<<<BLOCKS, 256>>>(x, z, x);
}

__global__ void centre(const float *from, float *to)
{
    float value = from[THREAD];
    to[THREAD] = value - __shfl_sync(~0u, value, 0);
}

void needs_its_warp(bool)
{
    rates<3, 1, false><<<CELLS / 256, 256>>>(x, z);
    centre<<<BLOCKS, 256>>>(z, y);
    smooth<<<BLOCKS, 256>>>(y, x);
}

__global__ void halve_and_keep(const float *from, float *to, float *copy) { to[THREAD] = (copy[THREAD] = from[THREAD]) / 2; }

void has_another_output(bool)
{
    float *copy;
    cudaMalloc(&copy, BYTES);
    halve_and_keep<<<BLOCKS, 256>>>(x, z, copy);
    normalise<<<CELLS / 256, 256>>>(z, y, 1);
    smooth<<<BLOCKS, 256>>>(y, z);
    accumulate<<<BLOCKS, 256>>>(copy, x);
    accumulate<<<BLOCKS, 256>>>(z, x);
    cudaFree(copy);
}

void host_works_between(bool)
{
    halve<<<4, 256>>>(x, pinned);
    cudaDeviceSynchronize();
    std::sort(pinned, pinned + 1024);
    add<<<4, 256>>>(pinned, x);
}

void only_before_the_loop(bool)
{
    clear<<<BLOCKS, 256>>>(y);
    for (int step = 0; step < 3; step++) add<<<BLOCKS, 256>>>(x, y);
    smooth<<<BLOCKS, 256>>>(y, x);
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv, N,
                     {CASE(cleared_each_step), CASE(cleared_by_a_kernel), CASE(overwritten_in_parts),
                      CASE(unread_diagnostic), CASE(partly_overwritten), CASE(timed_launch), CASE(timed_sequence),
                      CASE(timed_variants), CASE(timed_after_a_check), CASE(timed_with_copies),
                      CASE(cells_then_values),
                      CASE(planes_then_strides), CASE(values_then_cells), CASE(needs_neighbours),
                      CASE(replaces_what_neighbours_read), CASE(needs_its_warp), CASE(rates_read_again),
                      CASE(marked_through_indices), CASE(marked_twice), CASE(has_another_output),
                      CASE(host_works_between), CASE(only_before_the_loop)});
}
