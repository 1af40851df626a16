// What the user asked to have run: sources to build, a program, or any command.
#pragma once

#include "toolchain/build.h"

typedef struct Program {
    const char *title;
    Strings sources, flags; // for nvcc; no sources if there is nothing to build
    Strings command;        // with sources, just the arguments of what they build
    const char *place;      // with sources, the absolute path that a build in place would have
} Program;

// Makes sense of the operands before and after `--`, and checks that their files are there.
bool program_identify(Arena *arena, const Strings *inputs, const Strings *arguments,
                      const Strings *flags, Program *program, Error *error);
// The command that runs it. Sources are first built into `folder`, as `how` says, and there the
// program finds the files that would be around it in its place: see mirror.h.
bool program_prepare(Arena *arena, const Program *program, Build how, const char *folder,
                     Strings *command, Error *error);

// Standard input for a program that will run more than once: a copy in `folder` of what was piped
// or redirected to us. It is null if there is none, as on a terminal.
bool program_keep_input(Arena *arena, const char *folder, const char **input, Error *error);
