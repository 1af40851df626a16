// Keeps the command line out of saved reports. CI uploads reports, and command lines hold tokens
// and passwords, so of a command's words a report may have only the program's name and plain
// numbers.
#pragma once

#include "support/array.h"

#include <stdbool.h>

// Whether a word is a number such as 4096, -1 or 1e-6. One too long to be a size may be a key, and
// does not count.
bool secrets_is_plain_number(const char *word);
// Gives `text` with "***" in place of each part of `words` that it repeats. This is for text that
// quotes a compiler or the program.
const char *secrets_hide(Arena *arena, const Strings *words, const char *text);
// For a line of source. Code shares ordinary words with any command, so this hides only the words
// of the form NAME=value, and only in the line's comment, which may say how to run the program.
const char *secrets_hide_settings(Arena *arena, const Strings *words, const char *line);
