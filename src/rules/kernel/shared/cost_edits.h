// Edits of an instruction's cost that several rules' repairs are made of. model/workload.h has
// more, for the sectors that an access touches.
#pragma once

#include "model/workload.h"

// Scales the machine instructions, and leaves the memory counters as they are.
void cost_scale_instructions(Cost *cost, double factor);
// Adds instructions that full warps run.
void cost_add_instructions(Cost *cost, MachinePipe pipe, double warps);
// Adds loads of shared memory that have no bank conflict.
void cost_add_shared(Cost *cost, double instructions, double wavefronts);
// Keeps a fraction of the accesses. Those dropped were cache hits, so reads beyond L1 remain.
void cost_drop_repeats(Cost *cost, double kept);
