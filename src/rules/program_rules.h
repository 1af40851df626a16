// Applies the rules that read the host's calls, those with Rule.in_log, to a profile.
#pragma once

#include "profile/profile.h"
#include "rules/finding.h"

// The findings point at host lines, and name no kernel.
void program_rules_apply(Arena *arena, const Device *device, const Profile *profile,
                         Findings *findings);
