// The tests of indices with which a kernel starts, and past which a thread does all its work.
#pragma once

#include "rules/kernel/shared/trips.h"

typedef struct Gate {
    const SketchSite *guard; // the one that stops most; null if there is no gate
    Passage passed;
    uint32_t traits;
    bool *is_before; // by basic block: the threads that are stopped run it too
    bool rejoins;    // they go on to help with a reduction, to which they add nothing
} Gate;

Gate gate_find(const Sketch *sketch);
// The part of every block that works; empty if it is whole blocks that do not.
Dim3 gate_working_part(const Sketch *sketch, const Gate *gate);
// Whether the threads that pass lie in about the first `blocks`, so that a smaller grid holds them.
bool gate_passes_first_blocks(const Sketch *sketch, const Gate *gate, double blocks);
