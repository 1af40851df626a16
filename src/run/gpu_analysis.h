// `run --gpu`: runs a program on the real GPU for its times, counts a sample of each kernel's
// blocks on the CPU, and applies the rules to both.
#pragma once

#include "run/run.h"

// Fails, or gives an incomplete analysis, as run_analyse does.
bool gpu_analyse(Arena *arena, const RunRequest *request, Analysis *analysis, Error *error);
