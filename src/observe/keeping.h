// The memory in which a launch is kept so that it can be repeated. It is measured, since all that
// is kept has a limit.
#pragma once

#include "support/arena.h"

#include <string.h>

// A zeroed one is ready to use.
typedef struct Keeping {
    Arena arena;
    size_t bytes;
} Keeping;

// A copy of `count` items.
#define KEEP(keeping, items, count)                                                          \
    ((__typeof__(((void)0, *(items))) *)keeping_copy(keeping, items, count, sizeof *(items), \
                                                     __alignof__(*(items))))

// Gives one ARRAY a copy of another's items.
#define KEEP_ARRAY(keeping, to, from)                           \
    ((to)->items = KEEP(keeping, (from)->items, (from)->count), \
     (to)->capacity = (to)->count = (from)->count)

static inline void *keeping_copy(Keeping *keeping, const void *items, size_t count, size_t size,
                                 size_t alignment)
{
    if (!count)
        return NULL;
    keeping->bytes += count * size;
    return memcpy(arena_allocate(&keeping->arena, count, size, alignment), items, count * size);
}

// Replaces the items of an ARRAY, which grows in `arena`, with those that were kept.
#define RESTORE_ARRAY(arena, to, from)                                               \
    do {                                                                             \
        (to)->count = 0;                                                             \
        if ((from)->count) {                                                         \
            ARRAY_RESERVE(arena, to, (from)->count);                                 \
            memcpy((to)->items, (from)->items, (from)->count * sizeof *(to)->items); \
            (to)->count = (from)->count;                                             \
        }                                                                            \
    } while (0)
