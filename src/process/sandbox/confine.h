// Shuts the ways to the user's files that the supervisor does not see: inherited descriptors, and
// any write that it might miss.
#pragma once

#include "process/sandbox/view.h"

// Replaces each inherited descriptor past standard error. One for a file gets a position of its own
// and, if it can write, the private copy. One that writes to a pipe gets /dev/null.
void confine_descriptors(FileView *view);
// From now on the kernel denies this process every write, except to the private tree, warplint's
// own folders, devices and /proc. This does nothing where the kernel has no Landlock.
bool confine_writes(const FileView *view, Error *error);
