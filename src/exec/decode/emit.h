// Lays out a function's operations, with its basic blocks in flow order. Each block ends with an
// operation that counts it and looks for waiting lanes. A loop with several ways back gets one
// "latch" at its end, a jump back to its top, where they all meet.
#pragma once

#include "exec/decode/decoder.h"

void emit_in_prologue(Decoder *decoder, Op op);
// Returns places in the code: of block b at [2b], and of its loop's latch at [2b + 1], or 0 if
// none.
const uint32_t *emit_function(Decoder *decoder, const Draft *draft);
