// Keeps a trial, which is warplint's idea and not the user's, away from the user's files.
//
// The program runs under a supervisor (sandbox/main.c) that sees each system call which names a
// file. Reads go to the real files. What the program changes is first copied into the sandbox's
// folder, and from then on it sees that copy. So there is never anything to take back.
#pragma once

#include "support/array.h"
#include "support/error.h"

// In a sandbox's folder. What the program wrote to /a/b is at <folder>/files/a/b; a file that it
// only moved there is a link to the real one.
#define SANDBOX_FILES "files"
#define SANDBOX_FAILURE "failure" // an Error of the supervisor's

// Makes `command` run in a sandbox, whose folder must be new or empty, and is the caller's to
// remove. Writes within `own_folders`, which are warplint's, are real.
bool sandbox_wrap(Arena *arena, const char *folder, const Strings *own_folders, Strings *command,
                  Error *error);
// Once it has ended: fails if the sandbox could not do its part, so that the run shows nothing.
bool sandbox_check(Arena *arena, const char *folder, Error *error);
