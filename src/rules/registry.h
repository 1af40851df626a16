// The table of all rules, made from rule_list.def, and look-ups in it.
#pragma once

#include "rules/rule.h"

typedef ARRAY(const Rule *const) Rules;

// In the order in which they are applied.
extern const Rules all_rules;

// In the order in which they are listed for users: by group, then by place.
Rules rules_listed(Arena *arena);
int rule_compare(const Rule *a, const Rule *b); // by that order

// Fails with the nearest name, if one is near.
const Rule *rules_find(const char *name, Error *error);
const char *rule_page(const Rule *rule); // Markdown
const char *rule_group_name(RuleGroup group);
