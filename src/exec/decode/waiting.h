// Tells the parts of a polling loop that do work from those that only wait.
#pragma once

#include "exec/decode/decoder.h"

typedef struct Waiting {
    size_t block_count;
    bool *works; // for each of the loop's blocks, in flow order
    uint32_t sequel;
    bool is_all_it_does, may_time_out, has_barrier;
    PtxIndices watched; // see Spin
} Waiting;

Waiting waiting_in_loop(Decoder *decoder, Draft *draft, uint32_t header);
// For a loop that seems to work in every turn: leaves its state to be compared as it runs.
Waiting waiting_by_watching(Decoder *decoder, Draft *draft, uint32_t header);
// Whether a counter that moves in every turn, or the clock, ends it whatever it polls.
bool waiting_is_bounded(Decoder *decoder, Draft *draft, uint32_t header);
void waiting_mark_work(Draft *draft, uint32_t header, const Waiting *waiting);
void waiting_mark_callee(Decoder *decoder, Draft *draft);
