// A loaded module, as the decoder sees it.
#pragma once

#include "exec/exec.h"
#include "support/map.h"

struct ExecModule {
    PtxModule *ptx;
    Memory *memory;
    Map buffers; // by variable
    ARRAY(Buffer *) owned;
};
