// Reads warplint.json, which holds a project's defaults. Its keys are the long names of options.
#pragma once

#include "cli/option_table.h"

#include <jansson.h>

typedef struct GivenOption {
    const Option *option;
    const char *value;
} GivenOption;

typedef ARRAY(GivenOption) GivenOptions;

// Sets the options of `options->command` that the command line does not give; compiler flags add
// up instead. `path` is null for the nearest warplint.json, if there is one, or "none".
bool config_apply(Arena *arena, const char *path, const GivenOptions *given, Options *options,
                  Error *error);
// Does that from a file that is already parsed, and whose paths start from `folder`.
bool config_apply_json(Arena *arena, const json_t *config, const char *folder,
                       const GivenOptions *given, Options *options, Error *error);
