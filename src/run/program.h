// What the user asked to have run: sources to build, a program, or any command. This tells them
// apart, and turns each into a command that is ready to start.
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
// Gives the command that runs the program. Sources are first built, as `how` says, into a mirror of
// the user's folders (process/mirror.h) that is made in `folder`.
bool program_prepare(Arena *arena, const Program *program, Build how, const char *folder,
                     Strings *command, Error *error);

// Hides the secrets of the program's command line (process/secrets.h) in a text that may repeat
// them, such as a message of the compiler's.
const char *program_hide_secrets(Arena *arena, const Program *program, const char *text);

// Standard input for a program that will run more than once: a copy in `folder` of what was piped
// or redirected to us. It is null if there is none, as on a terminal.
bool program_keep_input(Arena *arena, const char *folder, const char **input, Error *error);
