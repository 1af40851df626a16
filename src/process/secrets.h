// Keeping the command line out of what is saved. CI uploads reports, and command lines hold tokens
// and passwords, so of their words a report may have only the program's name and plain numbers.
#pragma once

#include "support/array.h"

#include <stdbool.h>

// Such as 4096, -1 or 1e-6. One too long to be a size may be a key, and is not plain.
bool secrets_is_plain_number(const char *word);
// For text that quotes a compiler or the program, which may repeat any part of `words`: the same,
// with "***" in place of each such part.
const char *secrets_hide(Arena *arena, const Strings *words, const char *text);
// Code shares ordinary words with any command, so in a line of source this hides only the settings
// (`NAME=value`), and only in its comment, which may say how to run the program.
const char *secrets_hide_settings(Arena *arena, const Strings *words, const char *line);
