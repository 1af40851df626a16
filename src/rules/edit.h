// Edits of a cost that several rules' repairs share.
#pragma once

#include "model/workload.h"

void edit_scale_instructions(Cost *cost, double factor);
void edit_add_instructions(Cost *cost, MachinePipe pipe, double warps);
void edit_add_shared(Cost *cost, double instructions, double wavefronts);
// Keeps a fraction of the accesses. Those dropped were cache hits, so reads beyond L1 remain.
void edit_drop_repeats(Cost *cost, double kept);
