// The last error, and the names and descriptions that programs print.
#include "standin/cudart/front.h"

EXPORT const char *cudaGetErrorName(cudaError_t error)
{
    return code_words(error).name;
}

EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    return code_words(error).description;
}

EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

// This clears a fault too, but the next call that needs the device returns it again.
EXPORT cudaError_t cudaGetLastError(void)
{
    cudaError_t last = last_error;
    last_error = cudaSuccess;
    return last;
}
