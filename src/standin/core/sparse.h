// Moves and fills vast ranges of memory for --skim, so that pages which hold nothing take no RAM.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Sets each byte of a range in a buffer that owns its bytes. False, with nothing set, if the system
// refuses.
bool sparse_fill(char *start, size_t size, unsigned char value);
size_t sparse_tile_bytes(size_t size); // the RAM that this takes, unless the value is zero

typedef struct SparseCopy {
    char *to;
    const char *from; // which must not overlap `to`
    size_t size;
    bool owns_to, owns_from; // each is in a buffer that owns its bytes
    bool skips_blanks;       // where the source is all zeros, the target may stay as it is
    uint64_t most_bytes;     // to go through; it is lowered by those that are
    uint64_t written;        // bytes that were not blank
} SparseCopy;

// False if it stopped at `most_bytes`.
bool sparse_copy(SparseCopy *copy);
