// Applies support/tolerance.h to results that come from a GPU, where no store can be watched and
// all that is known of a buffer is its bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The floating-point types that a kernel may have stored.
typedef struct Precisions {
    bool floats, doubles;
} Precisions;

// Three states of one buffer.
typedef struct BufferStates {
    const void *before;   // the launch's input
    const void *expected; // what the original launch left
    const void *actual;   // what the changed launch left
    size_t size;
} BufferStates;

// The largest `relative_difference` between an expected and an actual value. It is infinite if the
// bytes differ in a way that rounding cannot explain.
double difference_of_results(BufferStates buffer, Precisions precisions);
