// Picks the set of vector handlers that this CPU can run.
#pragma once

#include "exec/isa/isa.h"

// Turns EXEC_PATH_BEST into the path that it means. Null if the CPU lacks that path.
const InstructionSet *path_choose(ExecPath *path, Error *error);
