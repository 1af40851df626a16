// What becomes of an access that its vector handler could not make.
#pragma once

#include "exec/code.h"

// If the lanes have moved to another region, the handler tries again. Otherwise their addresses go
// to the warps' scratch slots, and the plain path makes the access or reports its fault.
Handler recover_access;
