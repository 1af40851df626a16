// Chooses an instruction's handler, and finds slots for its operands. Every instruction gets its
// plain form. One whose mnemonic and operands fit a vector form gets that handler instead, which
// may still fall back on the plain form.
#pragma once

#include "exec/decode/decoder.h"

void select_prepare(Decoder *decoder); // once, before any of the rest
// The operation for an instruction. One that ends its basic block has its operands, but no handler:
// emit.c gives it that.
Op select_operation(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction,
                    uint32_t index);
bool select_has_vector_access(Decoder *decoder, const Draft *draft, const PtxInstruction *access);

SlotValue select_register(const Draft *draft, uint32_t index);
Slot select_literal(Decoder *decoder, bool is_wide, uint64_t value);
Slot select_special(Decoder *decoder, PtxSpecial special);
// The slot of a 32-bit register or literal.
Slot select_word(Decoder *decoder, const Draft *draft, const PtxOperand *operand);
// The cell that holds a literal, or the PtxSpecial `value`.
Slot select_scalar(Decoder *decoder, bool is_special, uint64_t value);
