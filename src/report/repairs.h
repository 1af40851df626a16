// What `warplint fix` says after its patch.
#pragma once

#include "fix/fix.h"

// A table of the repairs kept and one of those rejected. `git apply` passes over both.
const char *repairs_text(Arena *arena, const FixResult *result, const Patch *patch, bool written);
const char *repairs_json(Arena *arena, const FixResult *result, const Patch *patch, bool written);
