// Medians, quartiles and the Mann-Whitney test, for timings.
#include "gpu/statistics.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double one_percent_quantile = 2.326; // of the normal distribution

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double quantile(const double *sorted, size_t count, double share)
{
    double position = share * (double)(count - 1);
    size_t below = (size_t)position, above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

Summary statistics_summarise(const double *samples, size_t count)
{
    assert(count >= 1 && count <= STATISTICS_MOST_SAMPLES);
    double sorted[STATISTICS_MOST_SAMPLES];
    memcpy(sorted, samples, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    double median = quantile(sorted, count, 0.5);
    double middle_half = quantile(sorted, count, 0.75) - quantile(sorted, count, 0.25);
    return (Summary){median, median > 0 ? middle_half / 2 / median : 0};
}

// In standard deviations, how much more often than by chance `after` is the smaller of a pair.
static double rank_score(const double *before, const double *after, size_t count)
{
    double lead = 0, pairs = (double)(count * count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            lead += compare_doubles(&before[i], &after[j]) / 2.0;
    return lead / sqrt(pairs * (double)(2 * count + 1) / 12);
}

Contrast statistics_contrast(const double *before, const double *after, size_t count)
{
    Contrast contrast = {statistics_summarise(before, count), statistics_summarise(after, count),
                         1};
    if (contrast.after.median > 0)
        contrast.speedup = contrast.before.median / contrast.after.median;
    double score = rank_score(before, after, count);
    contrast.faster = contrast.speedup >= STATISTICS_SMALLEST_GAIN && score > one_percent_quantile;
    contrast.slower =
        contrast.speedup <= 1 / STATISTICS_SMALLEST_GAIN && score < -one_percent_quantile;
    return contrast;
}
