// Host buffers that must be pinned, or must not; see ../../repairs.py. A refusal must name a line
// that says "in the way". Nothing here is run.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <unistd.h>
#include <vector>

#define CHECK(call) do { if ((call) != cudaSuccess) { cudaDeviceReset(); exit(1); } } while (0)
#define DROP(pointer) free(pointer)
const size_t BYTES = 1 << 20;
const cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
extern "C" void consume(float *values); // in library.c
void elsewhere(float *values);

void refilled_at_once(float *device, cudaStream_t stream)
{
    float *host = (float *)malloc(BYTES);
    for (int step = 0; step < 9; step++) {
        host[0] = step;
        cudaMemcpyAsync(device, host, BYTES, UP, stream); // @pin -> refused, in the way
    }
    cudaDeviceSynchronize();
}

void refilled_after_waiting(float *device)
{
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    float *host = (float *)malloc(BYTES);
    for (int step = 0; step < 9; step++) {
        host[0] = step;
        CHECK(cudaMemcpyAsync(device, host, BYTES, UP, stream)); // @pin -> made
        CHECK(cudaMemcpyAsync(host, device, BYTES, DOWN, stream));
        CHECK(cudaStreamSynchronize(stream));
    }
    free(host);
}

void waits_for_another_stream(float *device, cudaStream_t stream, cudaStream_t other)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpyAsync(host, device, BYTES, DOWN, stream); // @pin -> refused, in the way
    cudaStreamSynchronize(other);
    printf("%g\n", host[0]);
}

void waits_sometimes(float *device, int steps)
{
    float *host = (float *)malloc(BYTES);
    for (int step = 0; step < steps; step++) {
        host[0] = step;
        cudaMemcpyAsync(device, host, BYTES, UP); // @pin -> refused, in the way
        if (step > 99) continue;
        cudaDeviceSynchronize();
    }
}

void waits_in_a_later_copy(float *device)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpyAsync(device, host, BYTES, UP, 0); // @pin -> made
    cudaMemcpy(host, device, BYTES, cudaMemcpyDeviceToHost);
    free(host);
}

void waits_for_an_event(float *device, cudaEvent_t event)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpyAsync(host, device, BYTES, DOWN); // @pin -> made
    CHECK(cudaEventRecord(event));
    CHECK(cudaEventSynchronize(event));
    printf("%g\n", host[0]);
}

void waits_only_if_ready(float *device)
{
    float *host = (float *)malloc(BYTES);
    for (int step = 0; step < 9; step++) {
        host[0] = step;
        cudaMemcpyAsync(device, host, BYTES, UP); // @pin -> refused, in the way
        if (cudaStreamQuery(0) != cudaSuccess) continue;
        cudaDeviceSynchronize();
    }
}

void overwritten_in_another_stream(float *device, cudaStream_t stream, cudaStream_t other)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpyAsync(host, device, BYTES, DOWN, stream); // @pin -> refused, in the way
    cudaMemsetAsync(device, 0, BYTES, other);
    cudaDeviceSynchronize();
}

static void may_throw(int step) { if (step) throw step; }
void thrown_past_the_wait(float *device, int step)
{
    float *host = (float *)malloc(BYTES);
    try {
        cudaMemcpyAsync(host, device, BYTES, DOWN); // @pin -> refused, in the way
        may_throw(step);
        cudaDeviceSynchronize();
    } catch (int) {
        printf("%g\n", host[0]);
    }
}

void kept_in_a_vector(float *device)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> refused
    std::vector<float *> owned(1, host);   // in the way
    free(owned[0]);
}

struct Image { float *pixels; };
void image_free(Image *image);
void freed_with_its_struct(float *device)
{
    Image image;
    image.pixels = (float *)malloc(BYTES);
    cudaMemcpy(image.pixels, device, BYTES, DOWN); // @pin -> refused
    image_free(&image);                            // in the way
}

void printed_when_debugging(float *device)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> made
#ifdef DEBUG
    fwrite(host, 1, BYTES, stderr);
    printf("%g\n", host[0]);
#endif
    free(host);
}

void check(cudaError_t) {}
template <class T> T operator+(std::pair<T, T> a, std::pair<T, T> b);
template <class T> T in_a_template(T *device, int offset)
{
    T *host = (T *)malloc(BYTES), *rest = host + offset;
    check(cudaMemcpy(host, device, BYTES, DOWN)); // @pin -> made
    T sum = T(rest[0]) + -host[1];
    free(host);
    return sum;
}

static void shut_down() { CHECK(cudaDeviceReset()); } // in the way
void read_after_reset(float *device)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> refused
    shut_down();
    printf("%g\n", host[0]);
}

void freed_before_reset(float *device)
{
    float *host = (float *)malloc(BYTES);
    CHECK(cudaMemcpy(host, device, BYTES, DOWN)); // @pin -> made
    free(host);
    cudaDeviceReset();
}

void freed_in_another_file(float *device)
{
    float *host = (float *)calloc(BYTES, 1);
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> made
    consume(host);
}

void handed_to_unknown_code(float *device)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> refused
    elsewhere(host);                       // in the way
}

void freed_by_a_shared_macro(float *device)
{
    float *host = (float *)malloc(BYTES);
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> refused
    DROP(host);
    DROP(malloc(8)); // in the way
}

void owned_by_a_smart_pointer(float *device)
{
    float *host = new float[BYTES];
    std::unique_ptr<float[]> owner(host);  // in the way
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> refused
}

static float *kept;
static void at_exit() { free(kept); }
void freed_at_exit(float *device)
{
    kept = (float *)malloc(BYTES);
    atexit(at_exit);                       // in the way
    cudaMemcpy(kept, device, BYTES, DOWN); // @pin -> refused
}

void forks_later(float *device)
{
    float *host = (float *)malloc(BYTES);
    if (fork()) return;                    // in the way
    cudaMemcpy(host, device, BYTES, DOWN); // @pin -> refused
}
