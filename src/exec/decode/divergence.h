// Finds the registers that may be written for some lanes of a team while others, which still need
// the old value, are set aside. Any other register can be kept once for the whole team.
#pragma once

#include "exec/decode/decoder.h"

// Each has an item for every register.
typedef struct Divergence {
    bool *is_crossed; // written while lanes that need it wait for a branch's paths to join
    bool *meets_wait; // live where some lanes may wait, or spin, while others go on
} Divergence;

// For a kernel's own function. `live` has the registers that are live on entry to each block.
Divergence divergence_analyse(Arena *arena, Decoder *decoder, const Draft *draft,
                              const PtxIndices *live);
// Whether a function can hold up some of its callers while others return.
bool divergence_in_callee(const Draft *draft);
