// Whether a kernel's blocks wait for one another. Such a kernel works only if all its blocks fit on
// the card at once, which more blocks, more registers or more shared memory could end.
#pragma once

#include "source/codebase.h"

// Fails, with the line of the wait, if they may.
bool blocks_never_wait(Codebase *code, const Node *kernel, Error *error);
