// Sorts a trace of touches. It is a radix sort, since every launch needs one. It passes over digits
// that never vary, and over low ones that are in order already.
#include "observe/counting/touch.h"

#include "support/bits.h"

#include <string.h>

enum { WIDEST_DIGIT = 11 }; // bits

static void sort_by_digit(const Touches *from, Touch *to, unsigned shift, unsigned bits)
{
    uint32_t places[(1 << WIDEST_DIGIT) + 1], highest = (uint32_t)low_mask(bits);
    memset(places, 0, (highest + 2) * sizeof *places);
    ARRAY_EACH (touch, from)
        places[(touch->order >> shift & highest) + 1]++;
    for (unsigned digit = 1; digit <= highest; digit++)
        places[digit] += places[digit - 1];
    ARRAY_EACH (touch, from)
        to[places[touch->order >> shift & highest]++] = *touch;
}

void touches_sort(Arena *arena, Touches *touches, Touches *spare, unsigned low_bits)
{
    uint64_t varying = 0, low = low_mask(low_bits), before = 0;
    bool is_low_sorted = true;
    ARRAY_EACH (touch, touches) {
        varying |= touch->order ^ touches->items[0].order;
        is_low_sorted &= (touch->order & low) >= before;
        before = touch->order & low;
    }
    varying &= is_low_sorted ? ~low : UINT64_MAX;
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        unsigned bits = 64 - (unsigned)__builtin_clzll(varying >> shift & low_mask(WIDEST_DIGIT));
        varying &= ~(low_mask(bits) << shift);
        spare->count = 0;
        ARRAY_RESERVE(arena, spare, touches->count);
        spare->count = touches->count;
        sort_by_digit(touches, spare->items, shift, bits);
        Touches sorted = *spare;
        *spare = *touches;
        *touches = sorted;
    }
}
