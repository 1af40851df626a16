// The options that every command which runs a program has in common.
#pragma once

#include "analysis/run.h"
#include "cli/options.h"

bool request_from_options(Arena *arena, const Options *options, RunRequest *request, Error *error);
