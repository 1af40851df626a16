// The kind of a file, told by the ending of its name. Case does not matter, so KERNEL.CU is a
// source like kernel.cu; only .C differs from .c, as it does for every compiler.
#pragma once

#include <stdbool.h>

typedef enum FileKind {
    FILE_OTHER,
    FILE_CUDA,
    FILE_CUDA_HEADER,
    FILE_C,
    FILE_CXX,
    FILE_HEADER,
    FILE_OPENCL,
    FILE_PTX,
    FILE_CUBIN,
    FILE_OBJECT, // or a library
} FileKind;

FileKind file_kind(const char *path);
bool file_is_for_nvcc(const char *path); // a source, an object or a library
