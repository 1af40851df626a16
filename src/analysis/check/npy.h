// NumPy's .npy files, as a kernel's arguments.
#pragma once

#include "support/dim3.h"
#include "support/file.h"

#define NPY_LIMIT ((size_t)1 << 32) // bytes

typedef struct NpyArray {
    Bytes data;
    Dim3 shape;         // x changes fastest; further dimensions are folded into z
    uint64_t count;     // of elements
    uint32_t item_size; // bytes
    bool is_complex;
} NpyArray;

bool npy_read(Arena *arena, const char *path, NpyArray *array, Error *error);
