// One command of a compilation database, turned into flags for our own nvcc.
#pragma once

#include "support/array.h"
#include "support/error.h"

typedef struct CompileCommand {
    Strings words;  // after the compiler's name, with response files put in their place
    bool is_nvcc;   // else it is read as clang and gcc read theirs
    bool says_cuda; // by -x, whatever the file's name
} CompileCommand;

// Takes the part of a shell's line that compiles `file`. Response files are read from `folder`; if
// one cannot be, `command` has the words before it.
bool command_read(Arena *arena, const Strings *line, const char *folder, const char *file,
                  CompileCommand *command, Error *error);
// Appends the words, with those of each response file in its place.
bool command_expand(Arena *arena, const Strings *words, const char *folder, Strings *expanded,
                    Error *error);
// Appends the flags that bear on device code. None of them writes a file or runs a command.
bool command_flags(Arena *arena, const CompileCommand *command, const char *folder, Strings *flags,
                   Error *error);
