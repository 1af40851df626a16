// Measures how far two results differ, from their bytes. They are read as each precision that the
// kernel has, and the smaller difference counts.
#include "gpu/difference.h"

#include "support/tolerance.h"

#include <string.h>

static bool differ_at(const char *a, const char *b, size_t at, size_t width)
{
    return memcmp(a + at, b + at, width) != 0;
}

// Yields NaN unless the bytes are zero or a normal number. A small integer reads as a subnormal
// number, and must not pass for one that was rounded.
static double number_at(const char *bytes, size_t at, size_t width)
{
    if (width == sizeof(float)) {
        float number;
        memcpy(&number, bytes + at, sizeof number);
        return number == 0 || isnormal(number) ? number : NAN;
    }
    double number;
    memcpy(&number, bytes + at, sizeof number);
    return number == 0 || isnormal(number) ? number : NAN;
}

// The mean size of the numbers that the launch wrote can only be estimated, and too large a mean
// would let a wrong result pass. So this takes the smaller of two estimates. The values that either
// launch changed may include integers, which read as numbers of any size. The values on which the
// launches differ are all numbers, but may be only the largest.
static double estimate_mean_size(BufferStates buffer, size_t width)
{
    MeanSize changed = {0}, differing = {0};
    for (size_t at = 0; at + width <= buffer.size; at += width) {
        bool differs = differ_at(buffer.expected, buffer.actual, at, width);
        if (differs)
            mean_size_add(&differing, number_at(buffer.expected, at, width));
        if (differs || differ_at(buffer.expected, buffer.before, at, width))
            mean_size_add(&changed, number_at(buffer.expected, at, width));
    }
    return fmin(mean_size_of(changed), mean_size_of(differing));
}

static double difference_as(BufferStates buffer, size_t width)
{
    size_t whole = buffer.size - buffer.size % width;
    if (differ_at(buffer.expected, buffer.actual, whole, buffer.size - whole))
        return INFINITY;
    double mean_size = estimate_mean_size(buffer, width), largest = 0;
    for (size_t at = 0; at < whole; at += width) {
        if (!differ_at(buffer.expected, buffer.actual, at, width))
            continue;
        double expected = number_at(buffer.expected, at, width);
        double actual = number_at(buffer.actual, at, width);
        if (isnan(expected) || isnan(actual))
            return INFINITY;
        largest = fmax(largest, relative_difference(expected, actual, mean_size));
    }
    return largest;
}

double difference_of_results(BufferStates buffer, Precisions precisions)
{
    if (!differ_at(buffer.expected, buffer.actual, 0, buffer.size))
        return 0;
    return fmin(precisions.floats ? difference_as(buffer, sizeof(float)) : INFINITY,
                precisions.doubles ? difference_as(buffer, sizeof(double)) : INFINITY);
}
