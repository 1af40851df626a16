// The runtime's error codes: the one for each status of the core, and their words.
#pragma once

#include "standin/core/status.h"

#include <cuda_runtime_api.h>

typedef struct CodeWords {
    cudaError_t code;
    const char *name, *description;
} CodeWords;

cudaError_t code_of(Status status);
CodeWords code_words(cudaError_t code);
StatusNamer code_name;
