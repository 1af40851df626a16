// The rules: a profile in, findings out. Each prices its repair by asking the time model about the
// same launch, or the same timeline, with that cost removed. finding.h has the table of rules.
#pragma once

#include "rules/finding.h"

struct Device;
struct Profile;

typedef enum RuleGroup { GROUP_MEMORY, GROUP_CONTROL, GROUP_LAUNCH, GROUP_PROGRAM } RuleGroup;

typedef struct Rule {
    const char *name, *summary;
    RuleGroup group;
} Rule;

extern const Rule rules[RULE_COUNT];

// Fails with the nearest name, if one is near.
bool rules_find(const char *name, RuleId *rule, Error *error);
const char *rules_page(RuleId rule); // Markdown
const char *rules_group_name(RuleGroup group);

// A warning if the repair gains 1.1 times, or 2 times where it is a trade-off; else a note.
Level rules_level(double speedup, bool trade_off);

// Every rule but `portability`, in order of time saved. The profile was recorded for the device.
Findings rules_apply(Arena *arena, const struct Device *device, const struct Profile *profile);

// `portability`: `each` has the findings of one program on each of `count` devices. Adds a finding
// to a device's list where a choice that is good on another costs time on it.
void rules_compare(Arena *arena, const struct Device *const *devices, Findings *const *each,
                   size_t count);
