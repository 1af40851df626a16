// The rules: a profile in, findings out. Each rule prices its repair by asking the time model about
// the same launch, or the same timeline, with that cost removed. rule.h says how to write one.
#pragma once

#include "rules/rule.h"

// The findings on one device, the most time saved first. The profile was recorded for that device.
Findings rules_apply(Arena *arena, const struct Device *device, const struct Profile *profile);

// Applies the rules that compare devices, and adds their findings to each device's list.
void rules_compare(Arena *arena, const struct Device *const *devices, Findings *const *each,
                   size_t count);
