// Saves the work of a mov that is its register's only writer: whatever reads the register reads the
// mov's source instead. PTX is full of these, to name literals and to pass floats as bits.
#pragma once

#include "exec/decode/decoder.h"

// Redirects the reads that it can. The movs stay, until they are found to be unused.
void copies_forward(Decoder *decoder, Draft *draft);
// If the instruction copies what is the same in every block, gives its register the source's slot,
// and returns true.
bool copies_share_slot(Decoder *decoder, Draft *draft, const PtxInstruction *instruction);
