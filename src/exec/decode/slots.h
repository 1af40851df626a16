// Gives registers their slots. They share them, so that a warp's hundreds fit in the CPU's cache.
#pragma once

#include "exec/decode/decoder.h"

void slots_assign(Decoder *decoder, Draft *draft);
// A new slot, or new cells side by side, that nothing else will share.
Slot slots_add(Decoder *decoder, bool is_wide);
Slot slots_add_cells(Decoder *decoder, unsigned count);
