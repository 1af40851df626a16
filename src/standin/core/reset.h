// Resetting a GPU.
#pragma once

#include "standin/core/status.h"

// Waits for its work, and destroys its memory, streams, marks, pools, arrays and views. Modules
// stay loaded, with their variables as they first were. A fault stays too: on a real GPU, only a
// new process recovers from one.
Status standin_reset(int gpu);
