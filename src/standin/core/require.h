// Early returns for the core's functions that yield a Status. Only its .c files include this.
#pragma once

#include "standin/core/status.h"

#define REQUIRE(condition, status) \
    do {                           \
        if (!(condition))          \
            return status;         \
    } while (0)
#define VALID(condition) REQUIRE(condition, STATUS_BAD_VALUE)
#define TRY(call)                \
    do {                         \
        Status failure = (call); \
        if (failure)             \
            return failure;      \
    } while (0)
// The last statement of a function that answers through a pointer, which may be the program's.
#define ANSWER(pointer, ...)        \
    do {                            \
        VALID(pointer);             \
        *(pointer) = (__VA_ARGS__); \
        return STATUS_OK;           \
    } while (0)
