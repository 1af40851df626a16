// Lays out a function's operations, with its basic blocks in flow order. Each block ends with an
// operation that counts it and looks for waiting lanes. A loop with several ways back gets one
// "latch" at its end, a jump back to its top, where they all meet.
#pragma once

#include "exec/decode/decoder.h"

void emit_in_prologue(Decoder *decoder, Op op);
// Returns where things lie in the code: block b at entry 2b, and the latch of the loop that it
// heads at entry 2b + 1, which is 0 if there is none.
const uint32_t *emit_function(Decoder *decoder, const Draft *draft);
