// The decoder's pass that orders each basic block's instructions, and sets the draft's `order`.
#pragma once

#include "exec/decode/decoder.h"

void schedule_function(Decoder *decoder, Draft *draft);
