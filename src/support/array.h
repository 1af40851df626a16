// Growable arrays in an arena. A zeroed array is empty. Always grow an array in the same arena;
// growing moves it, so pointers to its items and copies of the array do not survive a push.
#pragma once

#include "support/arena.h"

#include <stdlib.h>

#define ARRAY(Type)             \
    struct {                    \
        Type *items;            \
        size_t count, capacity; \
    }

typedef ARRAY(const char *) Strings;

// Makes room for `extra` more items.
#define ARRAY_RESERVE(arena, array, extra)                                                  \
    ((array)->items =                                                                       \
         array_reserve(arena, (array)->items, &(array)->capacity, (array)->count + (extra), \
                       sizeof *(array)->items, __alignof__(*(array)->items)))

// Appends a value, and yields a pointer to the new item.
#define ARRAY_PUSH(arena, array, ...)                        \
    __extension__({                                          \
        __typeof__(*(array)->items) pushed_ = (__VA_ARGS__); \
        ARRAY_RESERVE(arena, array, 1);                      \
        (array)->items[(array)->count] = pushed_;            \
        &(array)->items[(array)->count++];                   \
    })

// Loops with `item` pointing at each item in turn.
#define ARRAY_EACH(item, array)                              \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         item && item < (array)->items + (array)->count; item++)

#define ARRAY_SORT(array, compare)                                                           \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                    : (void)0)

// A binary search: how many of the first items meet a condition on `item`, which points at one.
// Those that meet it must all come before those that do not.
#define ARRAY_COUNT_LEADING(item, array, condition)                       \
    __extension__({                                                       \
        size_t low_ = 0, high_ = (array)->count;                          \
        while (low_ < high_) {                                            \
            size_t middle_ = (low_ + high_) / 2;                          \
            __typeof__(*(array)->items) *item = &(array)->items[middle_]; \
            if (condition)                                                \
                low_ = middle_ + 1;                                       \
            else                                                          \
                high_ = middle_;                                          \
        }                                                                 \
        low_;                                                             \
    })

__attribute__((returns_nonnull)) static inline void *array_reserve(Arena *arena, void *items,
                                                                   size_t *capacity, size_t needed,
                                                                   size_t item_size,
                                                                   size_t alignment)
{
    if (items && needed <= *capacity)
        return items;
    size_t grown = *capacity ? 2 * *capacity : 4;
    if (grown < needed)
        grown = needed;
    items = arena_grow(arena, items, *capacity * item_size, grown * item_size, alignment);
    *capacity = grown;
    return items;
}
