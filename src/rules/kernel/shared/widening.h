// The repair that gives each thread several neighbouring items. That divides its requests, its
// waits and its bookkeeping.
#pragma once

#include "rules/kernel/shared/sketch.h"

// How much of a kernel's global traffic streams: neighbouring lanes on neighbouring items.
typedef struct Streaming {
    double all;         // requests, but for those whose lanes share one address
    double streaming;   // requests that stream
    double below_word;  // of those, the ones whose items are smaller than a word
    uint32_t narrowest; // bytes in the smallest item that streams
} Streaming;

Streaming widening_survey(const Sketch *sketch);
// Wider accesses are no repair for a kernel that mostly does something else.
bool widening_suits(Streaming streams);
// Threads that loop along the stream can take no more items at once than they make trips.
double widening_most_items(const Sketch *sketch);
// Whether vectors of that many items would be aligned.
bool widening_is_aligned(const Sketch *sketch, uint32_t items);
// Whether threads loop along the data, so that the repair halves their trips and not their number.
bool widening_shortens_loops(const Sketch *sketch);
// Gives each thread that many times the items, and blames the accesses that this widens. Unless
// they are aligned, it still moves them one by one.
void widening_apply(Sketch *sketch, uint32_t items);
