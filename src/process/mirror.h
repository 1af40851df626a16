// A mirror of the user's folders, for a program that warplint builds in a temporary folder but that
// looks for its data relative to its own path.
//
// The program's *place* is the path that it would have if the user had built it. The folder of that
// path and all above it are made anew in the temporary one, with a symbolic link to each real
// entry, so "../data/a.bin" leads to the real file. A program that asks for its own path is mostly
// told its place (loaded/own_path.h). The mirror serves the other cases, such as the loader's
// $ORIGIN.
#pragma once

#include "support/array.h"
#include "support/error.h"

// Makes the mirror in `folder`, and gives the path in it at which to put the program.
const char *mirror_make(Arena *arena, const char *folder, const char *place, Error *error);
// Moves the files that the program has made in the mirror to the real folders, and gives remarks
// for the user. No file is lost: one that is in the way is renamed.
Strings mirror_deliver(Arena *arena, const char *folder, const char *place);
