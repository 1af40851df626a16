// Takes needless copies and launches out of the timeline that a rule prices, and counts them.
#include "rules/program/shared/waste.h"

void waste_drop(Review *review, uint32_t number, uint64_t wasted, Waste *waste)
{
    const Event *event = review_event(review, number);
    wasted = MIN(wasted, event->count);
    review_drop(review, number, (double)wasted);
    review->claimed[number] |= 2 * wasted > event->count;
    waste->wasted += wasted;
    waste->all += wasted ? event->count : 0;
    waste->bytes += (double)wasted * (double)event->call.bytes;
}

Level waste_level_of_copies(const Review *review, Waste waste)
{
    Call all = {EVENT_COPY, .from = PLACE_PINNED, .bytes = (uint64_t)waste.bytes};
    bool slight = waste.wasted < MANY_COPIES &&
                  timeline_device_us(review->device, &all) < review->device->copy_call_us;
    return slight ? LEVEL_NOTE : LEVEL_WARNING;
}

const char *waste_count(Arena *arena, Waste waste, const char *one, const char *many)
{
    const char *all = text_plural(arena, waste.all, one, many);
    return waste.wasted == waste.all
               ? all
               : arena_format(arena, "%s of %s", text_count(arena, waste.wasted), all);
}
