// How far apart two results are, when all that is known of them is their bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Precisions {
    bool floats, doubles; // what the kernel may have stored
} Precisions;

// The largest difference between values, relative to the expected one, or to the mean size of them
// if that is larger. Infinite if the bytes differ in a way that rounding cannot explain.
double difference_between(const void *expected, const void *actual, size_t size,
                          Precisions precisions);
