// Temporary folders. A folder's name says which process made it, so that one which a killed process
// left behind can be told from one in use.
#pragma once

#include "support/arena.h"
#include "support/error.h"

// Makes an empty folder in TMPDIR and gives its path. Remove it with folder_remove.
const char *folder_make_temporary(Arena *arena, Error *error);
// Removes this user's temporary folders whose processes have ended.
void temporary_remove_abandoned(void);
