// Every other symbol of either runtime, so that a program which names one still starts.
#include "standin/cudart/runtime.h"

#define UNSUPPORTED(name)                                       \
    EXPORT cudaError_t unsupported_##name(void) __asm__(#name); \
    cudaError_t unsupported_##name(void)                        \
    {                                                           \
        ENTER_AS(#name, NEED_SETTINGS);                         \
        runtime_unsupported(NULL);                              \
    }

#include "standin/cudart/api/unsupported.def"
