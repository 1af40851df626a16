// The sandbox, which keeps a trial away from the user's files. A *trial* is a run of the program
// that `fix` or `tune` makes, and that the user did not ask for.
//
// The program runs under a supervisor (sandbox/main.c) that sees each system call which names a
// file. Reads go to the real files. A file that the program changes is first copied into the
// sandbox's folder, and from then on it sees that copy. So there is never anything to undo.
#pragma once

#include "support/array.h"
#include "support/error.h"

// The entries of a sandbox's folder. What the program wrote to /a/b is at <folder>/files/a/b; a
// file that it only moved there is a link to the real one.
#define SANDBOX_FILES "files"
#define SANDBOX_FAILURE "failure" // holds an Error, if the supervisor failed

// Makes `command` run in a sandbox, whose folder must be new or empty, and is the caller's to
// remove. Writes within `own_folders`, which are warplint's, are real.
bool sandbox_wrap(Arena *arena, const char *folder, const Strings *own_folders, Strings *command,
                  Error *error);
// Call this once the command has ended. It fails if the sandbox could not do its part, in which
// case the run proves nothing.
bool sandbox_check(Arena *arena, const char *folder, Error *error);
