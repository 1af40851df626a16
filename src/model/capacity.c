// Keeps the bookings as a staircase. The host can be far ahead of the device, so the older half of
// a long one is made coarser, which keeps the work that is booked there.
#include "model/capacity.h"

#include "support/bits.h"

#include <string.h>

enum { MOST_LEVELS = 128 };

static const double least_room = 1e-6;

static void coarsen(Capacity *capacity)
{
    CapacityLevel *levels = capacity->items;
    size_t pairs = capacity->count / 4;
    for (size_t i = 0; i < pairs; i++) {
        CapacityLevel first = levels[2 * i], second = levels[2 * i + 1];
        double weight =
            (second.from_us - first.from_us) / (levels[2 * i + 2].from_us - first.from_us);
        levels[i] =
            (CapacityLevel){first.from_us, weight * first.booked + (1 - weight) * second.booked};
    }
    memmove(levels + pairs, levels + 2 * pairs, (capacity->count - 2 * pairs) * sizeof *levels);
    capacity->count -= pairs;
}

// Makes a level begin at that moment, and gives its place.
static size_t split_at(Arena *arena, Capacity *capacity, double us)
{
    size_t place = capacity->count;
    while (place && capacity->items[place - 1].from_us > us)
        place--;
    if (place && capacity->items[place - 1].from_us == us)
        return place - 1;
    ARRAY_RESERVE(arena, capacity, 1);
    CapacityLevel *level = &capacity->items[place];
    memmove(level + 1, level, (capacity->count++ - place) * sizeof *level);
    *level = (CapacityLevel){us, place ? level[-1].booked : 0};
    return place;
}

Booking capacity_book(Arena *arena, Capacity *capacity, double ready_us, double duration_us,
                      double share)
{
    if (capacity->count > MOST_LEVELS)
        coarsen(capacity);
    share = MAX(share, least_room); // or no level would ever have room for it
    size_t at = split_at(arena, capacity, ready_us);
    while (1 - capacity->items[at].booked < least_room)
        at++;
    Booking booking = {capacity->items[at].from_us};
    for (double work = duration_us * share;; at++) {
        CapacityLevel level = capacity->items[at];
        double taken = MIN(share, 1 - level.booked);
        if (taken < least_room)
            continue;
        booking.end_us = level.from_us + work / taken;
        if (at + 1 == capacity->count || booking.end_us <= capacity->items[at + 1].from_us) {
            if (split_at(arena, capacity, booking.end_us) > at)
                capacity->items[at].booked += taken;
            return booking;
        }
        capacity->items[at].booked += taken;
        work = MAX(work - taken * (capacity->items[at + 1].from_us - level.from_us), 0);
    }
}

void capacity_forget_before(Capacity *capacity, double us)
{
    if (capacity->count && capacity->items[capacity->count - 1].from_us <= us)
        capacity->count = 0;
}
