// Rewrites that only make a kernel quicker to run; counts come from the listing, so they are not
// affected. What is the same in every block moves to a prologue, address arithmetic folds into
// fewer operations, and what is then unused is dropped.
#pragma once

#include "exec/decode/decoder.h"

void fuse_function(Decoder *decoder, Draft *draft);
// Adds a register for the prologue to compute, and returns its index.
uint32_t fuse_add_invariant(Decoder *decoder, Draft *draft, PtxType type);
void fuse_drop(PtxInstruction *instruction);
// Drops the instructions whose results nothing needs. `before_keeping`, if there is one, is called
// on each of the rest, and may change its sources.
void fuse_drop_unused(Decoder *decoder, Draft *draft,
                      void (*before_keeping)(void *context, uint32_t index), void *context);
