// Applies the kernel rules, those with Rule.in_kernel, to a profile.
#pragma once

#include "profile/profile.h"
#include "rules/finding.h"

// Adds at most one finding for each rule and kernel.
void kernel_rules_apply(Arena *arena, const Device *device, const Profile *profile,
                        Findings *findings);
