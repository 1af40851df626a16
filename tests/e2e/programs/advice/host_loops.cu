// Loops that allocate, wait for a value, forget a stream or launch too little, and their look-alikes.
#include "host_cases.cuh"

const int N = 1 << 16, BYTES = N * sizeof(float), BLOCKS = N / 256, STEPS = 40;

__global__ void smooth(const float *from, float *to) { to[THREAD] = (from[THREAD] + from[(THREAD + 1024) % N]) / 2; }

static void smooth_twice(float *work)
{
    smooth<<<BLOCKS, 256>>>(x, work);
    smooth<<<BLOCKS, 256>>>(work, x);
}

// ---- repeated-allocation

void workspace(bool repaired)
{
    float *work = y;
    for (int step = 0; step < STEPS; step++) {
        if (!repaired) cudaMalloc(&work, 4 << 20); // workspace
        smooth_twice(work);
        if (!repaired) cudaFree(work);
    }
}

struct Scratch {
    float *data;
    Scratch(size_t bytes) { cudaMalloc(&data, bytes); } // small_temporaries
    ~Scratch() { cudaFree(data); }
};

void small_temporaries(bool repaired)
{
    for (int step = 0; step < STEPS && !repaired; step++) {
        Scratch first(BYTES + 256 * step), second(BYTES);
        smooth_twice(step % 2 ? first.data : second.data);
    }
    for (int step = 0; step < STEPS && repaired; step++) smooth_twice(y);
}

void pinned_staging(bool repaired)
{
    float *staging = nullptr;
    for (int step = 0; step < 8; step++) {
        if (!staging) cudaMallocHost(&staging, 2 << 20); // pinned_staging
        std::fill(staging, staging + 1024, step);
        cudaMemcpy(x, staging, 4096, UP);
        smooth_twice(y);
        if (!repaired || step == 7) cudaFreeHost(staging), staging = nullptr;
    }
}

void draining_pool(bool repaired)
{
    cudaMemPool_t pool;
    uint64_t kept = repaired ? UINT64_MAX : 0;
    cudaDeviceGetDefaultMemPool(&pool, 0);
    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
    for (int step = 0; step < STEPS; step++) {
        float *work;
        cudaMallocAsync(&work, BYTES, 0); // draining_pool
        smooth_twice(work);
        cudaFreeAsync(work, 0);
        cudaStreamSynchronize(0);
    }
}

void replaced_each_step(bool repaired)
{
    float *old = nullptr, *next = nullptr;
    for (int step = -1; step < STEPS; step++) {
        if (!repaired || step < 1) cudaMalloc(&next, 4 << 20); // replaced_each_step
        smooth<<<BLOCKS, 256>>>(step < 0 ? x : old, next);
        if (!repaired && step >= 0) cudaFree(old);
        std::swap(old, next);
    }
    smooth<<<BLOCKS, 256>>>(old, x);
    cudaFree(old);
    if (repaired) cudaFree(next);
}

void many_arrays(bool)
{
    float *arrays[12];
    for (float *&array : arrays) cudaMalloc(&array, 4 << 20);
    for (float *array : arrays) smooth_twice(array);
    for (float *array : arrays) cudaFree(array);
}

// ---- host-round-trip

__device__ float block_sum(float value)
{
    __shared__ float parts[8];
    for (int step = 16; step; step /= 2) value += __shfl_xor_sync(~0u, value, step);
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
    __syncthreads();
    for (int warp = 1; warp < 8 && !threadIdx.x; warp++) value += parts[warp];
    return value;
}

// Block b adds its sum of squares to sum[b * spread].
__global__ void apply(const float *from, float *to, float *sum, int spread, float time = 0)
{
    float squares = 0;
    for (int i = THREAD; i < N; i += gridDim.x * 256) {
        to[i] = 0.6f * from[i] + 0.4f * from[(i + 512) % N] + time;
        squares += to[i] * to[i];
    }
    squares = block_sum(squares);
    if (!threadIdx.x && spread) sum[blockIdx.x] = squares;
    if (!threadIdx.x && !spread) atomicAdd(sum, squares);
}

__global__ void add_parts(const float *parts, float *sum)
{
    float all = block_sum(threadIdx.x < 64 ? parts[threadIdx.x] : 0);
    if (!threadIdx.x) *sum = all;
}

__host__ __device__ float gain_for(float sum) { return 0.9f + 0.3f * N / (N + sum); }
__global__ void scale(const float *from, float *to, float gain) { to[THREAD] = gain * from[THREAD]; }
__global__ void scale_by_norm(const float *from, float *to, float sum) { to[THREAD] = gain_for(sum) * from[THREAD]; }
__global__ void scale_by_sum(const float *from, float *to, const float *sum) { to[THREAD] = gain_for(*sum) * from[THREAD]; }
__global__ void scale_by_gain(const float *from, float *to, const float *gain) { to[THREAD] = *gain * from[THREAD]; }

template <class Trip> void iterate(bool repaired, Trip trip)
{
    cudaMemset(sums, 0, 1024);
    for (int step = 0; step < STEPS; step++) {
        apply<<<64, 256>>>(x, y, sums + step, 0);
        if (repaired) scale_by_sum<<<BLOCKS, 256>>>(y, x, sums + step);
        else trip(sums + step);
    }
}

void norm_as_argument(bool repaired)
{
    iterate(repaired, [](float *sum) {
        float norm;
        cudaMemcpy(&norm, sum, 4, DOWN); // norm_as_argument
        scale_by_norm<<<BLOCKS, 256>>>(y, x, norm);
    });
}

void derived_argument(bool repaired)
{
    iterate(repaired, [](float *sum) {
        cudaMemcpyAsync(pinned, sum, 4, DOWN); // derived_argument
        cudaStreamSynchronize(0);
        scale<<<BLOCKS, 256>>>(y, x, gain_for(*pinned));
    });
}

void uploaded_again(bool repaired)
{
    iterate(repaired, [](float *sum) {
        float value;
        cudaDeviceSynchronize();
        cudaMemcpy(&value, sum, 4, DOWN); // uploaded_again
        value = gain_for(value);
        cudaMemcpy(z, &value, 4, UP);
        scale_by_gain<<<BLOCKS, 256>>>(y, x, z);
    });
}

void partial_sums(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        apply<<<64, 256>>>(x, y, sums, 1);
        if (repaired) {
            add_parts<<<1, 256>>>(sums, z);
            scale_by_sum<<<BLOCKS, 256>>>(y, x, z);
            continue;
        }
        float parts[64], sum = 0;
        cudaMemcpy(parts, sums, sizeof parts, DOWN); // partial_sums
        for (float part : parts) sum += part;
        scale<<<BLOCKS, 256>>>(y, x, gain_for(sum));
    }
}

void mapped_value(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        apply<<<64, 256>>>(x, y, sums, 1);
        add_parts<<<1, 256>>>(sums, repaired ? z : pinned);
        if (repaired) {
            scale_by_sum<<<BLOCKS, 256>>>(y, x, z);
            continue;
        }
        cudaDeviceSynchronize(); // mapped_value
        scale<<<BLOCKS, 256>>>(y, x, gain_for(*pinned));
    }
}

void convergence_test(bool repaired)
{
    float residual = 1, time = 0;
    for (int step = 0; step < 160 && residual > 0; step++, time += 1e-5f) {
        cudaMemsetAsync(sums, 0, 4);
        apply<<<64, 256>>>(step % 2 ? y : x, step % 2 ? x : y, sums, 0, time);
        if (!repaired || step % 8 == 7) cudaMemcpy(&residual, sums, 4, DOWN); // convergence_test
    }
}

__global__ void fastest(const float *speeds, float *most) { *most = speeds[0] + 1; }
__global__ void drift(float *values, float time_step) { values[THREAD] += 0.01f * time_step; }
__global__ void drift_within(float *values, const float *most) { values[THREAD] += 0.01f * (0.3f / *most); }

// The time step changes as evenly as a clock.
void time_step(bool repaired)
{
    for (int step = 0; step < STEPS; step++) {
        fastest<<<1, 1>>>(x, sums);
        float most;
        if (!repaired) cudaMemcpy(&most, sums, 4, DOWN); // time_step
        if (repaired) drift_within<<<BLOCKS, 256>>>(x, sums);
        else drift<<<BLOCKS, 256>>>(x, 0.3f / most);
    }
}

template <class Schedule> void log_each_step(Schedule schedule)
{
    for (int step = 0; step < STEPS; step++) {
        fastest<<<1, 1>>>(x, sums);
        cudaMemcpy(pinned + step, sums, 4, DOWN);
        drift<<<BLOCKS, 256>>>(x, schedule(step));
    }
}

void logged_beside_a_wave(bool) { log_each_step([](int step) { return sinf(0.3f * step); }); }
void logged_beside_a_decay(bool) { log_each_step([](int step) { return 1 - powf(0.9f, step); }); }

// Each answer is for new data, which does not come from the last answer.
void requests(bool)
{
    for (int step = 0; step < STEPS; step++) {
        float data[32], answer;
        for (int i = 0; i < 32; i++) data[i] = (step * step * 7 + i) % 13 + 0.5f;
        cudaMemcpy(x, data, sizeof data, UP);
        add_parts<<<1, 256>>>(x, z);
        cudaMemcpy(&answer, z, 4, DOWN);
    }
}

// ---- default-stream

const int JOB = 256, TURNS = 12000;

__global__ void relax(float *values, const float *start = nullptr)
{
    float value = values[THREAD] + (start ? *start : 0);
    for (int turn = 0; turn < TURNS; turn++) value = 0.9999f * value + 0.0001f;
    values[THREAD] = value;
}

__global__ void shift(float *values) { values[THREAD] += 0.25f; }

template <class Job> void run_jobs(Job job)
{
    for (int round = 0; round < 3; round++)
        for (int j = 0; j < STREAMS; j++) job(j, x + j * JOB, streams[j]);
}

void stray_launch(bool repaired)
{
    run_jobs([=](int, float *values, cudaStream_t stream) {
        relax<<<2, 128, 0, stream>>>(values);
        shift<<<2, 128, 0, repaired ? stream : 0>>>(values); // stray_launch
    });
}

void stray_memset(bool repaired)
{
    run_jobs([=](int j, float *values, cudaStream_t stream) {
        if (repaired) cudaMemsetAsync(sums + j, 0, 4, stream);
        else cudaMemset(sums + j, 0, 4); // stray_memset
        relax<<<2, 128, 0, stream>>>(values, sums + j);
    });
}

void stray_download(bool repaired)
{
    run_jobs([=](int j, float *values, cudaStream_t stream) {
        relax<<<2, 128, 0, stream>>>(values);
        if (repaired) cudaMemcpyAsync(pinned + j * JOB, values, 4 * JOB, DOWN, stream);
        else cudaMemcpy(pinned + j * JOB, values, 4 * JOB, DOWN); // stray_download
    });
}

void stray_mark(bool repaired)
{
    cudaEvent_t done;
    cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
    run_jobs([=](int, float *values, cudaStream_t stream) {
        relax<<<2, 128, 0, stream>>>(values);
        cudaEventRecord(done, repaired ? stream : 0); // stray_mark
    });
}

void joining_launch(bool)
{
    run_jobs([](int j, float *values, cudaStream_t stream) {
        relax<<<2, 128, 0, stream>>>(values);
        if (j % 2) shift<<<2 * STREAMS, 128>>>(x);
    });
}

// Only the default stream keeps each job's memset from the last job's read.
void shared_start(bool)
{
    run_jobs([](int j, float *values, cudaStream_t stream) {
        cudaMemset(sums, j, 4);
        relax<<<2, 128, 0, stream>>>(values, sums);
    });
}

// Each job starts from the last one's result.
void chained_jobs(bool)
{
    run_jobs([](int j, float *values, cudaStream_t stream) {
        cudaMemset(sums + j, 0, 4);
        relax<<<2, 128, 0, stream>>>(values, x + (j + STREAMS - 1) % STREAMS * JOB);
    });
}

void per_thread_stream(bool)
{
    run_jobs([](int, float *values, cudaStream_t stream) {
        relax<<<2, 128, 0, stream>>>(values);
        shift<<<2, 128, 0, cudaStreamPerThread>>>(x + N / 2);
    });
}

// ---- launch-overhead

template <class Body> __global__ void each(int count, Body body)
{
    if (THREAD < count) body(THREAD);
}

template <class Body> void for_each(cudaStream_t stream, int count, Body body)
{
    each<<<(count + 255) / 256, 256, 0, stream>>>(count, body);
}

void halo(cudaStream_t stream, float *a, float *b, int n)
{
    for_each(stream, n, [=] __device__(int k) { a[k * n] = a[k * n + 3]; }); // tiny_launches
    for_each(stream, n, [=] __device__(int k) { b[k * n] = b[k * n + 3]; }); // tiny_launches
    for_each(stream, n, [=] __device__(int k) { a[k * n + n - 1] = a[k * n + n - 4]; }); // tiny_launches
    for_each(stream, n, [=] __device__(int k) { b[k * n + n - 1] = b[k * n + n - 4]; }); // tiny_launches
}

void tiny_launches(bool repaired)
{
    cudaGraph_t graph;
    cudaGraphExec_t step;
    if (repaired) {
        cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
        halo(streams[0], x, x + N / 2, 180);
        cudaStreamEndCapture(streams[0], &graph);
        cudaGraphInstantiate(&step, graph, 0);
    }
    for (int i = 0; i < 60; i++) {
        if (repaired) cudaGraphLaunch(step, streams[0]);
        else halo(0, x, x + N / 2, 180);
    }
}

const int SIDE = 180;

__device__ void mirror(float *field, int from, int to)
{
    for (int depth = 0; depth < 2 && THREAD < SIDE; depth++) field[THREAD * SIDE + to + depth] = field[THREAD * SIDE + from - depth];
}

__global__ void mirror_one(float *field, int from, int to) { mirror(field, from, to); }
__global__ void mirror_two(float *a, float *b, int from, int to) { mirror(blockIdx.y ? b : a, from, to); }

// The edge moves, so a graph would not do.
void fields_in_turn(bool repaired)
{
    for (int step = 0; step < 120; step++) {
        if (repaired) {
            mirror_two<<<dim3(1, 2), 256>>>(x, x + N / 2, step + 3, step);
            continue;
        }
        mirror_one<<<1, 256>>>(x, step + 3, step); // fields_in_turn
        mirror_one<<<1, 256>>>(x + N / 2, step + 3, step); // fields_in_turn
    }
}

void host_sets_the_gain(bool)
{
    for (int step = 0; step < STEPS; step++) {
        *managed = 1 + step / 100.0f;
        scale_by_gain<<<1, 256>>>(x, x, managed);
        cudaDeviceSynchronize();
    }
}

__global__ void shift_rows(float *rows) { rows[blockIdx.y * 256 + THREAD] += 0.25f; }

void launch_for_each_row(bool repaired)
{
    if (repaired) shift_rows<<<dim3(1, N / 256), 256>>>(x);
    for (int row = 0; row < N / 256 && !repaired; row++) shift<<<1, 256>>>(x + row * 256); // launch_for_each_row
}

void rows_move_up(bool)
{
    for (int row = 0; row < STEPS; row++) scale<<<1, 256>>>(x + (row + 2) * 256, x + row * 256, 1);
}

void streams_take_turns(bool)
{
    for (int step = 0; step < STEPS; step++) {
        shift<<<2, 128, 0, streams[step % 2]>>>(x);
        cudaDeviceSynchronize();
    }
}

void needless_waits(bool repaired)
{
    for (int step = 0; step < 100; step++) {
        shift<<<2, 128>>>(x); // needless_waits
        if (!repaired) cudaDeviceSynchronize();
    }
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv, N,
                     {CASE(workspace), CASE(small_temporaries), CASE(pinned_staging), CASE(draining_pool),
                      CASE(many_arrays), CASE(norm_as_argument), CASE(derived_argument), CASE(uploaded_again),
                      CASE(partial_sums), CASE(mapped_value), CASE(convergence_test), CASE(stray_launch),
                      CASE(stray_memset), CASE(stray_download), CASE(stray_mark), CASE(joining_launch),
                      CASE(per_thread_stream), CASE(tiny_launches), CASE(launch_for_each_row), CASE(needless_waits),
                      CASE(requests), CASE(replaced_each_step), CASE(time_step), CASE(logged_beside_a_wave),
                      CASE(logged_beside_a_decay), CASE(shared_start), CASE(fields_in_turn), CASE(host_sets_the_gain),
                      CASE(chained_jobs), CASE(rows_move_up), CASE(streams_take_turns)});
}
