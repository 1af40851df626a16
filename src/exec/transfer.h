// The plain meanings of ld, ldu, st, isspacep and the stack instructions. They stand apart from
// semantics/ because they need to know how the executor lays out its windows and stacks.
#pragma once

#include "exec/semantics.h"

// False for any other instruction. A malformed one of these gives true, but no `semantic->run`.
bool transfer_choose(const PtxInstruction *instruction, Semantic *semantic);
