// What a warp is given: literals, special registers and the kernel's parameters.
#pragma once

#include "exec/code.h"

bool special_is_per_block(PtxSpecial special);
bool special_is_shape(PtxSpecial special); // of the grid or of a block
bool special_is_clock(PtxSpecial special);

// These write each input's value to its slot, in all the team's warps.
void inputs_fill_for_launch(Team *team);
void inputs_fill_for_block(Team *team);
// Refreshes a clock. Its slots hold the register's slot, its PtxSpecial, and whether it is wide.
Handler inputs_read_clock;
// A load from the kernel's parameters, at an offset that the decoder has checked.
Handler inputs_load_parameter;
