// The small handlers that every instruction set shares, since they have nothing to vectorise.
#pragma once

#include "exec/code.h"

Handler general_trap, general_fence;
// brx. It is followed by one jump for each of its table's labels.
Handler general_jump_table;
// Ends the launch at an instruction that is not supported.
Handler general_refuse;
// Runs a batch of ScalarSteps.
Handler general_run_scalars;
// Follows a guarded operation, and lets the lanes that its guard left out run again.
Handler general_end_guard;
// Unwinds the chain of handlers, which grows the stack unless the compiler makes tail calls.
Handler general_breathe;
// Ends operations that are run apart from the kernel's code, such as the prologue.
Handler general_stop;
