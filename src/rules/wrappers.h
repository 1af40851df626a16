// Launches that a wrapper makes for its callers, as `for_all(n, lambda)` does.
#pragma once

#include "profile/profile.h"
#include "rules/finding.h"

// Shows each finding about such a launch at the callers, and keeps the wrapper's line as `written`.
void wrappers_relocate(Arena *arena, const Profile *profile, Findings *findings);
