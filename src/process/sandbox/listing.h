// Corrects what the kernel has told a trial about folders: the entries of one, and the name of the
// current one. Each function is for the end of its system call, and settles what that returns.
#pragma once

#include "process/sandbox/tracee.h"
#include "process/sandbox/view.h"

void listing_finish_getdents(const View *view, Arena *arena, const Tracee *tracee, long result);
void listing_finish_getcwd(const View *view, Arena *arena, const Tracee *tracee, long result);
