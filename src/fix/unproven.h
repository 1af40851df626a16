// Makes repairs without a trial, for a caller that has checked and timed the changes in its own
// way, as `tune` does. A repair is still refused if the source does not show that it is right.
#pragma once

#include "fix/workspace.h"

// The patch that makes the repairs of all these findings. See repairers_propose for the fields that
// a finding needs.
bool unproven_patch(Arena *arena, const Program *program, unsigned architecture,
                    const Findings *findings, Patch *patch, Error *error);
