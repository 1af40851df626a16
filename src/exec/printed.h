// What kernels print. It is held back and sorted, so that it comes out in the order that warps
// running one by one would give, however the blocks were shared among workers.
#pragma once

#include "exec/state.h"

// Writes all that is held to the launch's output.
void printed_write_out(ExecRun *run);
