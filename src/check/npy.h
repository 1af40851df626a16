// NumPy's .npy files, as a kernel's arguments.
#pragma once

#include "ptx/ptx.h"
#include "support/file.h"

#define NPY_LIMIT ((size_t)1 << 32) // bytes

typedef struct NpyArray {
    Bytes data;       // little-endian and row by row, however the file has it
    Dim3 shape;       // x changes fastest; further dimensions are folded into z
    uint64_t count;   // of elements
    PtxType type;     // of one, or of each half of a complex one; none for a long double
    bool was_fortran; // column by column
} NpyArray;

bool npy_read(Arena *arena, const char *path, NpyArray *array, Error *error);
