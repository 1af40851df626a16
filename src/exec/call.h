// Calls and returns. Each function has slots of its own, and each lane a stack in local memory.
// Arguments and results travel in frames. Only a function that can be re-entered saves its slots.
#pragma once

#include "exec/code.h"

enum { FRAME_HEADER = 8 }; // bytes at the start of a frame, which say where to return to

Handler call_enter;
Handler call_return;  // its first slot holds the function's place in the listing
Handler call_builtin; // of vprintf, malloc and the like, which make no frame
