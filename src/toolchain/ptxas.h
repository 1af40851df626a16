// Assembles PTX into a cubin with line tables. Results are cached.
#pragma once

#include "support/file.h"

typedef struct Assembly {
    const char *ptx;
    unsigned architecture;
    const char *options; // for ptxas, between spaces, as DeviceCode has them; may be null
    const char *kernel;  // assemble only this one; null for all
} Assembly;

bool ptxas_assemble(Arena *arena, const Assembly *assembly, Bytes *cubin, Error *error);
