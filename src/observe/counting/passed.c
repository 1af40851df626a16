// Keeps each range once, at its latest turn, and gives the cache the ends of the last ones.
#include "observe/counting/passed.h"

#include "support/bits.h"

enum { SLICES = 16 }; // in which a launch goes through all its ranges side by side

static void add(Passed *passed, PassedRange range)
{
    size_t same = 0;
    while (same < passed->count &&
           (passed->ranges[same].start != range.start || passed->ranges[same].size != range.size))
        same++;
    if (same < passed->count)
        range.is_written |= passed->ranges[same].is_written;
    if (same == MOST_PASSED)
        same = 0;
    if (same < passed->count)
        memmove(passed->ranges + same, passed->ranges + same + 1,
                (--passed->count - same) * sizeof range);
    passed->ranges[passed->count++] = range;
}

void passed_add_launch(Passed *passed, const BufferUses *uses)
{
    passed->turns++;
    ARRAY_EACH (use, uses) {
        Range span = use_span(use);
        uint64_t size = use_distinct_bytes(use);
        if (size)
            add(passed, (PassedRange){model_address(use->buffer, span.end - size), size,
                                      passed->turns, use->bytes[DIRECTION_WRITE] > 0});
    }
}

void passed_add_write(Passed *passed, uint64_t start, uint64_t size)
{
    add(passed, (PassedRange){start, size, ++passed->turns, true});
}

// Takes in the last `share` of each of one turn's ranges.
static void take_in(L2 *l2, const PassedRange *first, const PassedRange *end, double share)
{
    for (uint64_t slice = 0; slice < SLICES; slice++) {
        for (const PassedRange *range = first; range < end; range++) {
            uint64_t size = (uint64_t)((double)range->size * share);
            uint64_t from = size * slice / SLICES, to = size * (slice + 1) / SLICES;
            uint64_t start = range->start + range->size - size + from;
            if (to > from)
                (range->is_written ? l2_write : l2_read)(l2, start, to - from);
        }
    }
}

void passed_settle(Passed *passed, L2 *l2, const Device *device)
{
    const PassedRange *end = passed->ranges + passed->count;
    double kept = 2 * device->l2_bytes * device->l2_usable_share, later = 0;
    for (const PassedRange *range = passed->ranges; range < end; range++)
        later += (double)range->size;
    for (const PassedRange *first = passed->ranges, *next = first; first < end; first = next) {
        double size = 0;
        for (; next < end && next->turn == first->turn; next++)
            size += (double)next->size;
        later -= size;
        if (later < kept)
            take_in(l2, first, next, MIN((kept - later) / size, 1));
    }
    passed->count = 0;
}
