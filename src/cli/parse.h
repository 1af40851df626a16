// Parses the command line into Options.
#pragma once

#include "cli/options.h"

// Parses what follows the command's name, over the defaults in warplint.json.
bool options_parse(Arena *arena, CommandId command, const Strings *words, Options *options,
                   Error *error);
