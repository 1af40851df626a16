// Where a pointer may have come from. This is the reverse of uses.h.
#pragma once

#include "source/codebase.h"

// Adds the expressions that may have made the pointer, such as a call of `malloc`, a null pointer
// or an array's name. Fails if there may be others, but still adds those that it found.
bool origins_of_pointer(Codebase *code, const Node *pointer, Nodes *origins, Error *error);
