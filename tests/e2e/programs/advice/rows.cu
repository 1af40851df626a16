// Threads that walk rows. The comment on a kernel gives its warning about threads and blocks, if it
// deserves one; and what an H100 took, in us, before and after the help was followed.
#include "../../../../examples/rules/example.h"

#define ROWS const float *in, float *out, const float *vector, int rows, int width

__global__ void centre(ROWS) // draws: thread-per-row 216.3 25.2
{
    const int row = THREAD;
    if (row >= rows) return;
    float sum = 0;
    for (int i = 0; i < width; i++) sum += in[row * width + i];
    for (int i = 0; i < width; i++) out[row * width + i] = in[row * width + i] - sum;
}

__global__ void short_rows(ROWS) // draws: thread-per-row 20.1 8.6
{
    float sum = 0;
    for (int i = 0; i < width; i++) sum += in[THREAD * width + i];
    out[THREAD] = sum;
}

__global__ void softmax(ROWS) // draws: thread-per-row 169.9 16.6
{
    const float *from = in + (size_t)THREAD * width;
    float *to = out + (size_t)THREAD * width, most = -1e30f, sum = 0;
    for (int i = 0; i < width; i++) most = fmaxf(most, from[i]);
    for (int i = 0; i < width; i++) sum += to[i] = expf(from[i] - most);
    for (int i = 0; i < width; i++) to[i] /= sum;
}

__global__ void online_softmax(ROWS) // draws: thread-per-row 270.5 17.9
{
    const float *from = in + (size_t)THREAD * width;
    float most = -1e30f, sum = 0;
    for (int i = 0; i < width; i++) {
        const float higher = fmaxf(most, from[i]);
        sum = sum * expf(most - higher) + expf(from[i] - higher);
        most = higher;
    }
    for (int i = 0; i < width; i++) out[(size_t)THREAD * width + i] = expf(from[i] - most) / sum;
}

__global__ void place_of_largest(ROWS) // draws: thread-per-row 54.0 10.4
{
    float most = -1;
    int place = 0;
    for (int i = 0; i < width; i++)
        if (in[THREAD * width + i] > most) {
            most = in[THREAD * width + i];
            place = i;
        }
    out[THREAD] = place;
}

__global__ void sum_in_memory(ROWS) // draws: thread-per-row 120.9 8.5
{
    out[THREAD] = 0;
    for (int i = 0; i < width; i++) out[THREAD] += in[THREAD * width + i] * vector[i];
}

__global__ void fixed_width(ROWS) // draws: thread-per-row 20.6 8.4
{
    float sum = 0;
    for (int i = 0; i < 128; i++) sum += in[THREAD * 128 + i] * vector[i];
    out[THREAD] = sum;
}

__global__ void sparse(const int *starts, const int *columns, ROWS) // draws: thread-per-row 28.3 10.8
{
    const int row = THREAD;
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++) sum += in[i] * vector[columns[i]];
    out[row] = sum;
}

// In each of these, a trip needs the one before.

__global__ void running_sum(ROWS) // draws:
{
    float sum = 0;
    for (int i = 0; i < width; i++) out[THREAD * width + i] = sum += in[THREAD * width + i];
}

__global__ void moving_mean(ROWS) // draws:
{
    float mean = 0;
    for (int i = 0; i < width; i++) mean = 0.9f * mean + in[THREAD * width + i];
    out[THREAD] = mean;
}

__global__ void unrolled_moving_mean(ROWS) // draws:
{
    float mean = 0;
    for (int i = 0; i < 32; i++) mean = 0.9f * mean + in[THREAD * width + i];
    out[THREAD] = mean;
}

__global__ void best_stretch(ROWS) // draws:
{
    float sum = 0, best = 0;
    for (int i = 0; i < width; i++) {
        sum = fmaxf(sum + in[THREAD * width + i], 0);
        best = fmaxf(best, sum);
    }
    out[THREAD] = best;
}

__global__ void echo(ROWS) // draws:
{
    for (int i = rows / 4096; i < width; i++)
        out[THREAD * width + i] += out[THREAD * width + i - rows / 4096];
}

__global__ void search(ROWS) // draws:
{
    int i = 0;
    while (i < width && in[THREAD * width + i] < 5) i++;
    out[THREAD] = i;
}

__global__ void filter(ROWS) // draws:
{
    int kept = 0;
    for (int i = 0; i < width; i++)
        if (in[THREAD * width + i] > 0) out[THREAD * width + kept++] = i;
}

// Its other array is read down a column, which a warp for each row would spoil.
__global__ void row_by_column(ROWS) // draws:
{
    float sum = 0;
    for (int i = 0; i < width; i++) sum += in[THREAD * width + i] * vector[i * rows + THREAD];
    out[THREAD] = sum;
}

// These two are launched in blocks of 32x8, though they never ask for threadIdx.y.
__global__ void repeated_rows(ROWS)
{
    float sum = 0;
    for (int i = 0; i < width; i++) sum += in[THREAD * width + i] * vector[i];
    out[THREAD] = sum;
}

__global__ void repeated_columns(ROWS)
{
    float sum = 0;
    for (int i = 0; i < rows; i++) sum += in[i * width + THREAD] * vector[i];
    out[THREAD] = sum;
}

int main()
{
    float *in = random_values(2 * N), *out = nullptr, *vector = random_values(N / 4);
    check(cudaMalloc(&out, 2 * N * sizeof(float)));
    centre<<<64, 128>>>(in, out, vector, 8192, 768);
    short_rows<<<1024, 128>>>(in, out, vector, 131072, 32);
    softmax<<<256, 128>>>(in, out, vector, 32768, 128);
    online_softmax<<<32, 128>>>(in, out, vector, 4096, 1024);
    place_of_largest<<<32, 128>>>(in, out, vector, 4096, 1000);
    sum_in_memory<<<32, 128>>>(in, out, vector, 4096, 1024);
    fixed_width<<<256, 128>>>(in, out, vector, 32768, 128);
    repeated_rows<<<32, dim3(32, 8)>>>(in, out, vector, 1024, 1024);
    repeated_columns<<<32, dim3(32, 8)>>>(in, out, vector, 1024, 1024);

    const int rows = 16384;
    std::vector<int> starts(1), columns;
    for (int row = 0; row < rows; row++) {
        for (int i = 0, length = 64 + next_random() % 129; i < length; i++)
            columns.push_back((row + i) % rows);
        starts.push_back(columns.size());
    }
    sparse<<<rows / 128, 128>>>(upload(starts), upload(columns), in, out, vector, rows, 0);

    for (auto kernel : {running_sum, moving_mean, unrolled_moving_mean, best_stretch, echo, search,
                        filter, row_by_column})
        kernel<<<136, 128>>>(in, out, in + N, 136 * 128, 96);
    check(cudaDeviceSynchronize());
}
