// The bytes are read as each precision that the kernel has, and the kinder reading counts. A small
// integer looks like a subnormal number, so those must be equal, as must infinities and NaNs.
#include "gpu/difference.h"

#include <math.h>
#include <string.h>

typedef struct Value {
    double number;
    bool rounded; // zero, or a normal number
} Value;

static Value read_value(const char *bytes, size_t width)
{
    if (width == sizeof(float)) {
        float number;
        memcpy(&number, bytes, sizeof number);
        return (Value){number, number == 0 || isnormal(number)};
    }
    double number;
    memcpy(&number, bytes, sizeof number);
    return (Value){number, number == 0 || isnormal(number)};
}

static double difference_as(const char *expected, const char *actual, size_t size, size_t width)
{
    size_t whole = size - size % width, differing = 0;
    if (memcmp(expected + whole, actual + whole, size - whole) != 0)
        return INFINITY;
    // Only values that differ set the scale: the rest may be other data in the same allocation.
    double sum = 0, largest = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t at = 0; at < whole; at += width) {
            if (!memcmp(expected + at, actual + at, width))
                continue;
            Value right = read_value(expected + at, width), got = read_value(actual + at, width);
            if (!right.rounded || !got.rounded)
                return INFINITY;
            if (pass == 0)
                sum += fabs(right.number), differing++;
            else if (got.number != right.number)
                largest = fmax(largest, fabs(got.number - right.number) /
                                            fmax(fabs(right.number), sum / (double)differing));
        }
    }
    return largest;
}

double difference_between(const void *expected, const void *actual, size_t size,
                          Precisions precisions)
{
    if (!memcmp(expected, actual, size))
        return 0;
    return fmin(precisions.floats ? difference_as(expected, actual, size, sizeof(float)) : INFINITY,
                precisions.doubles ? difference_as(expected, actual, size, sizeof(double))
                                   : INFINITY);
}
