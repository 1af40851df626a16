// Corrects what the kernel tells a trial about folders: the entries of one, and the name of the
// current one. Call each function as its system call ends; it settles what that returns.
#pragma once

#include "process/sandbox/tracee.h"
#include "process/sandbox/view.h"

void listing_finish_getdents(const FileView *view, Arena *arena, const Tracee *tracee, long result);
void listing_finish_getcwd(const FileView *view, Arena *arena, const Tracee *tracee, long result);
