// A likeness of the user's folders, for a program that is built elsewhere but looks for its data
// from its own path. The program's folder and those above it are made anew in a temporary one, and
// hold a symbolic link to each real entry. So "../data/a.bin" leads to the real file.
// Most ways of asking give the program its real folder (process/loaded/place.h). This serves the
// rest, such as the loader's $ORIGIN.
#pragma once

#include "support/array.h"
#include "support/error.h"

// Makes it in `folder`, for a program whose absolute path would be `place`. Gives the path at which
// to put the program.
const char *mirror_make(Arena *arena, const char *folder, const char *place, Error *error);
// Moves what the program has made in it to the real folders, and gives what the user must be told.
// No file is lost: one that is in the way is renamed.
Strings mirror_deliver(Arena *arena, const char *folder, const char *place);
