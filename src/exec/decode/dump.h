// Prints decoded code, for whoever debugs the decoder. With WARPLINT_DUMP_CODE=FILE, each kernel is
// appended to that file as it is decoded; `-` stands for standard error.
//
// A kernel is printed function by function: first its part of the prologue, which runs once a
// launch, and then its basic blocks as they are laid out. A line gives an operation's place, its
// handler and its operands, and after a semicolon the listing index, the PTX line number and the
// PTX that it came from. An instruction with no operation has a line too, which says why.
//
//   s12        the slot 12 narrow slots into the warp's registers; a wide slot takes two numbers
//   c3.1       the cell that is word 1 of slot 3
//   #4, %tid.x a slot or cell that is filled with this literal or special register
//   _          the warp's scratch slot
//   @7         operation 7
//   [...]      a vector access's address. Its AddressMemo and its Port follow; see exec/code.h.
//
//   (hoisted)  it runs in the prologue, or its vector part does
//   (scalar)   the block's general_run_scalars computes its scalar part
//   (folded)   the instruction that read its result has taken over its work, or is gone too
//   (dropped)  nothing needs its result any more
#pragma once

#include "exec/decode/decoder.h"

typedef struct CodeDump CodeDump;

// Null unless a dump is asked for. It lives in the decoder's scratch arena.
CodeDump *dump_begin(Decoder *decoder);
// Adds the function that was emitted last. `labels` is what emit_function returned.
void dump_function(CodeDump *dump, const Draft *draft, const uint32_t *labels);
bool dump_end(CodeDump *dump, Error *error);
