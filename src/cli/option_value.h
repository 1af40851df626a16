// Turns the text of one option's value into its member of Options. The command line and
// warplint.json both come through here, so they accept and refuse the same things.
#pragma once

#include "cli/option_table.h"

// Checks a value and stores it. A switch takes null.
bool option_set(Arena *arena, const Option *option, const char *value, Options *options,
                Error *error);
