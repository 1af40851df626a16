#include "sample.h"

#include "testing.h"
#include "toolchain/ptxas.h"

#include <stdlib.h>

const char *sample_ptx(Arena *arena)
{
    Error error;
    const char *ptx = file_read_text(arena, "tests/unit/binary/sample.ptx", 1 << 20, &error);
    assert_non_null(ptx);
    return ptx;
}

Bytes sample_cubin(Arena *arena, unsigned architecture)
{
    Bytes cubin;
    Error error;
    setenv("WARPLINT_CACHE", "off", 1);
    if (ptxas_assemble(arena, &(Assembly){sample_ptx(arena), architecture}, &cubin, &error))
        return cubin;
    if (!strstr(error.message, "is not defined for option")) // an older toolkit
        fail_msg("%s", error.message);
    return (Bytes){0};
}

Bytes sample_damaged(Arena *arena, Bytes bytes, uint64_t *seed)
{
    size_t size = test_random(seed) % 8 ? bytes.size : 1 + test_random(seed) % bytes.size;
    char *copy = arena_copy(arena, bytes.data, size);
    for (uint64_t changes = 1 + test_random(seed) % 12; changes--;)
        copy[test_random(seed) % size] = (char)test_random(seed);
    return (Bytes){copy, size};
}
