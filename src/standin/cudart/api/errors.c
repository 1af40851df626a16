// The last error, and the names and descriptions that programs print.
#include "standin/cudart/runtime.h"

typedef struct ErrorText {
    cudaError_t code;
    const char *name, *description;
} ErrorText;

#define ERROR(code, name, description) {(cudaError_t)(code), "cudaError" #name, description},
static const ErrorText texts[] = {
    {cudaSuccess, "cudaSuccess", "no error"},
#include "standin/cudart/api/errors.def"
};

static ErrorText text_of(cudaError_t code)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i].code == code)
            return texts[i];
    return (ErrorText){code, "unrecognized error code", "unrecognized error code"};
}

EXPORT const char *cudaGetErrorName(cudaError_t error)
{
    return text_of(error).name;
}

EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    return text_of(error).description;
}

EXPORT cudaError_t cudaPeekAtLastError(void)
{
    return caller.last_error;
}

// This clears a fault too, but the next call that needs the device returns it again.
EXPORT cudaError_t cudaGetLastError(void)
{
    cudaError_t last = caller.last_error;
    caller.last_error = cudaSuccess;
    return last;
}
