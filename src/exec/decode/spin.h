// Finds the loops of a function that may be waiting for another thread, and fills in its `spins`.
#pragma once

#include "exec/decode/decoder.h"

void spin_find_loops(Decoder *decoder, Draft *draft);
