// Turns the options that `run`, `fix` and `tune` have in common into a RunRequest.
#pragma once

#include "cli/options.h"
#include "run/run.h"

bool request_from_options(Arena *arena, const Options *options, RunRequest *request, Error *error);
