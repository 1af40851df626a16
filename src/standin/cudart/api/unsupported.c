// The functions of either runtime that are not supported. They are exported all the same, so that a
// program which names one still starts.
#include "standin/cudart/front.h"

#define UNSUPPORTED(name)                                       \
    EXPORT cudaError_t unsupported_##name(void) __asm__(#name); \
    cudaError_t unsupported_##name(void)                        \
    {                                                           \
        ENTER_AS(#name, NEED_SETTINGS);                         \
        standin_unsupported(NULL);                              \
    }

#include "standin/cudart/api/unsupported.def"
