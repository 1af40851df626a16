// What shuts the ways to the user's files that name no path, or that the supervisor might miss.
#pragma once

#include "process/sandbox/view.h"

// Replaces each inherited descriptor past standard error: one for a file gets a position of its
// own, and the private copy if it can write. One that writes to a pipe gets /dev/null.
void confine_descriptors(View *view);
// From now on the kernel denies this process every write but to the private tree, warplint's own
// folders, devices and /proc. It does nothing where the kernel has no Landlock.
bool confine_writes(const View *view, Error *error);
