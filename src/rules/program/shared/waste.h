// Pricing and counting calls that need not be made at all.
#pragma once

#include "rules/program/shared/review.h"

typedef struct Waste {
    uint64_t wasted, all; // occurrences, of the events that have any wasted
    double bytes;         // that the wasted ones moved
} Waste;

// Drops that many of an event's occurrences, adds them to `waste`, and claims the event if they are
// most of it.
void waste_drop(Review *review, uint32_t number, uint64_t wasted, Waste *waste);
// A note for a few copies of a few bytes each, which are not worth anyone's attention.
Level waste_level_of_copies(const Review *review, Waste waste);
// "3 of 8 copies", or "8 copies" if all are wasted.
const char *waste_count(Arena *arena, Waste waste, const char *one, const char *many);
