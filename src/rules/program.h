// The whole-program rules, which read the event logs and point at host lines.
#pragma once

#include "profile/profile.h"
#include "rules/finding.h"

void program_rules_apply(Arena *arena, const Device *device, const Profile *profile,
                         Findings *findings);
