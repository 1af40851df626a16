// A PTX module whose variables have places in device memory. exec.h declares its functions.
#pragma once

#include "exec/exec.h"
#include "support/map.h"

struct ExecModule {
    PtxModule *ptx;
    Memory *memory;
    Map buffers;           // by variable
    ARRAY(Buffer *) owned; // those that it allocated, and were not bound by the caller
};
