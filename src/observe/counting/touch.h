// The traces that the cache models replay. Workers log touches in whatever order they run blocks;
// sorting then puts them in the order in which the device would make them.
#pragma once

#include "support/array.h"
#include "support/bits.h"

#include <stdbool.h>
#include <stdint.h>

// One request's use of one line.
typedef struct Touch {
    uint64_t order;       // the key by which a trace is sorted
    uint64_t line;        // its model address over LINE_BYTES
    uint32_t words;       // a bit for each 4 bytes that are touched
    uint32_t site;        // its instruction's number in Sites
    uint32_t step;        // how far its warp had come
    uint8_t warp;         // in the block
    uint8_t lanes, bytes; // how many lanes touch the line, and the bytes of each
    uint8_t kind : 4;     // AccessKind
    bool is_dense : 1;    // its request covers neighbouring lines too
    bool joins_last : 1;  // a store to other words of the sectors that its warp has just stored to
    bool starts_request : 1; // the rest of the request's lines follow
} Touch;

typedef ARRAY(Touch) Touches;

// A hash of all that L2 reads in a touch, and of its place in a trace.
static inline uint64_t touch_hash(const Touch *touch, uint64_t place)
{
    uint64_t salt = (place + 1) * 0x9e3779b97f4a7c15U;
    uint64_t manner = (uint64_t)touch->kind << 60 | (uint64_t)touch->is_dense << 59;
    return bits_mix(bits_mix(salt + touch->order) ^ touch->line ^ manner) ^
           bits_mix(bits_mix(salt ^ touch->step) + ((uint64_t)touch->site << 32 | touch->words));
}

// Sorts by `order`, and keeps equal ones in their order. `spare` is room to work in, from the same
// arena. It is quicker if they are sorted already by the `low_bits` of their orders.
void touches_sort(Arena *arena, Touches *touches, Touches *spare, unsigned low_bits);
