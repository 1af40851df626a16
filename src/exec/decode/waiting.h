// Tells the parts of a polling loop that do work from those that only wait.
#pragma once

#include "exec/decode/decoder.h"

// What was found of one loop.
typedef struct Waiting {
    size_t block_count;
    bool *works;         // for each of its blocks, in flow order
    uint32_t sequel;     // the block that follows the wait, if that is in the loop; or none
    bool is_all_it_does; // no block of the wait works
    bool may_time_out;   // its own state or the clock can end it
    bool has_barrier;
    PtxIndices watched; // see Spin
} Waiting;

// Examines the loop that a block heads. The other questions about a loop must come after this one.
Waiting waiting_in_loop(Decoder *decoder, Draft *draft, uint32_t header);
// For a loop that seems to work in every turn: leaves its state to be compared as it runs.
Waiting waiting_by_watching(Decoder *decoder, Draft *draft, uint32_t header);
// Whether a counter that moves in every turn, or the clock, ends it whatever it polls.
bool waiting_is_bounded(Decoder *decoder, Draft *draft, uint32_t header);
// Copies what was found to the draft's `works`.
void waiting_mark_work(Draft *draft, uint32_t header, const Waiting *waiting);
// Marks the blocks that work in a whole function, since it may be called from a loop that waits.
void waiting_mark_callee(Decoder *decoder, Draft *draft);
