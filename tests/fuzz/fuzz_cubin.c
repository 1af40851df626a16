// Cubins, with their line tables, embedded PTX and machine code.
#include "fuzz.h"

#include "binary/cubin.h"
#include "binary/sass.h"

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    Cubin cubin;
    if (!cubin_read(arena, input, &cubin, error))
        return;
    cubin_ptx(arena, &cubin);
    ARRAY_EACH (function, &cubin.functions) {
        cubin_source_line(arena, &cubin, function, &(const char *){0}, &(uint32_t){0});
        for (size_t at = 0; at + SASS_BYTES <= function->code.size; at += SASS_BYTES)
            sass_decode(function->code.data + at, cubin.architecture);
    }
}
