// Sorts a trace of touches. It is a radix sort, since every launch needs one, and it passes over
// digits that never vary.
#include "observe/counting/touch.h"

enum { DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS };

static void sort_by_digit(const Touches *from, Touch *to, unsigned shift)
{
    uint32_t places[DIGIT_VALUES + 1] = {0};
    ARRAY_EACH (touch, from)
        places[(touch->order >> shift) % DIGIT_VALUES + 1]++;
    for (unsigned digit = 1; digit < DIGIT_VALUES; digit++)
        places[digit] += places[digit - 1];
    ARRAY_EACH (touch, from)
        to[places[(touch->order >> shift) % DIGIT_VALUES]++] = *touch;
}

void touches_sort(Arena *arena, Touches *touches, Touches *spare)
{
    uint64_t varying = 0;
    ARRAY_EACH (touch, touches)
        varying |= touch->order ^ touches->items[0].order;
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        varying &= ~((DIGIT_VALUES - 1ULL) << shift);
        spare->count = 0;
        ARRAY_RESERVE(arena, spare, touches->count);
        spare->count = touches->count;
        sort_by_digit(touches, spare->items, shift);
        Touches sorted = *spare;
        *spare = *touches;
        *touches = sorted;
    }
}
