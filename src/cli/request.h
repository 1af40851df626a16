// The options that every command which runs a program has in common.
#pragma once

#include "cli/options.h"
#include "run/run.h"

bool request_from_options(Arena *arena, const Options *options, RunRequest *request, Error *error);
