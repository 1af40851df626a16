// What `--tolerance` means, for every command that compares results. Where rounding is accepted, a
// float or a double is right if its `relative_difference` from the original's is at most the
// tolerance. docs/fix.md states this for users.
//
// The difference is relative to the original value, or to the mean size of the numbers that the
// launch wrote to that buffer if that is larger. The mean is there because a sum that cancels to
// nearly zero keeps the rounding error of its terms.
#pragma once

#include <math.h>

// Larger numbers are taken for sentinels, such as FLT_MAX, which would swamp a mean.
#define LARGEST_ORDINARY 1e30

// The mean absolute value of some numbers. Start from {0}.
typedef struct MeanSize {
    double sum, count;
} MeanSize;

// Sentinels, infinities and NaNs are left out.
static inline void mean_size_add(MeanSize *mean, double number)
{
    if (fabs(number) < LARGEST_ORDINARY) {
        mean->sum += fabs(number);
        mean->count++;
    }
}

static inline double mean_size_of(MeanSize mean)
{
    return mean.count ? mean.sum / mean.count : 0;
}

// An infinity or a NaN is infinitely far from anything but its like.
static inline double relative_difference(double expected, double actual, double mean_size)
{
    if (expected == actual || (isnan(expected) && isnan(actual)))
        return 0;
    if (!isfinite(expected) || !isfinite(actual))
        return INFINITY;
    return fabs(expected - actual) / fmax(fabs(expected), mean_size);
}
