// The hash function of bits.h, which takes eight bytes at a time.
#include "support/bits.h"

#include <string.h>

uint64_t bits_hash(const void *bytes, size_t size, uint64_t seed)
{
    const unsigned char *next = bytes;
    uint64_t hash = bits_mix(seed + size + 1);
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = bits_mix(hash ^ word);
    }
    word = 0;
    if (size)
        memcpy(&word, next, size);
    return bits_mix(hash ^ word);
}
