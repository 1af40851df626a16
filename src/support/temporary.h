// Where warplint's temporary folders go, and how they are named. A name says which process made the
// folder, so that one which was left by a killed process can be told from one in use.
#pragma once

#include "support/arena.h"

const char *temporary_root(Arena *arena);   // TMPDIR or /tmp, as an absolute path
const char *temporary_prefix(Arena *arena); // of the names of this process's folders
// Removes this user's folders whose makers have ended.
void temporary_remove_abandoned(void);
