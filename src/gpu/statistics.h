// Summarises and compares repeated timings. Timings have long tails, so everything here goes by
// rank.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { STATISTICS_MOST_SAMPLES = 64 };

// Two builds of the same code differ by up to this much, through where their code and data lie.
#define STATISTICS_SMALLEST_GAIN 1.015

typedef struct Summary {
    double median;
    double spread; // half the distance between the quartiles, as a share of the median
} Summary;

typedef struct Contrast {
    Summary before, after;
    double speedup;      // of the medians
    bool faster, slower; // by more than the noise; a tie is neither
} Contrast;

// Each takes from 1 to STATISTICS_MOST_SAMPLES samples.
Summary statistics_summarise(const double *samples, size_t count);
// A difference must be at least the smallest gain, and pass a rank-sum test at the 1% level, which
// takes at least five samples of each.
Contrast statistics_contrast(const double *before, const double *after, size_t count);
