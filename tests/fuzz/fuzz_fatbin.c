// Fatbins, plain and compressed.
#include "fuzz.h"

#include "binary/fatbin.h"

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    fatbin_has_ptx(input);
    fatbin_read(arena, input, 90, &(DeviceCodes){0}, error);
}
