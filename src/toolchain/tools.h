// Finds the compilers. Each is looked for in its own variable (WARPLINT_NVCC, WARPLINT_PTXAS,
// WARPLINT_CLANG, WARPLINT_GCC), in the toolkit that `make setup` installed, on PATH, under
// CUDA_HOME and CUDA_PATH, and in the usual places.
#pragma once

#include "support/arena.h"
#include "support/error.h"

typedef enum Tool { TOOL_NVCC, TOOL_PTXAS, TOOL_CLANG, TOOL_GCC } Tool;

// An absolute path. The error says what to install.
const char *tool_find(Arena *arena, Tool tool, Error *error);
// The folder that holds nvcc's bin/ and include/.
const char *tool_cuda_root(Arena *arena, Error *error);
