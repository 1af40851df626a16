// The table of rules, and look-ups in it.
#include "rules/rules.h"

#include "support/embedded.h"
#include "support/text.h"

#include <stdio.h>

static const double warning_speedup = 1.1, trade_off_speedup = 2;

#define RULE_ROW(constant, name, group, summary) {name, summary, GROUP_##group},
const Rule rules[RULE_COUNT] = {RULES(RULE_ROW)};

bool rules_find(const char *name, RuleId *rule, Error *error)
{
    const char *names[RULE_COUNT];
    for (*rule = 0; *rule < RULE_COUNT; ++*rule) {
        names[*rule] = rules[*rule].name;
        if (text_equal(name, names[*rule]))
            return true;
    }
    const char *near = text_closest(name, names, RULE_COUNT);
    if (near)
        return error_set(error, "unknown rule `%s`; did you mean `%s`?", name, near);
    return error_set(error, "unknown rule `%s`; `warplint explain` lists them", name);
}

const char *rules_page(RuleId rule)
{
    char path[64];
    snprintf(path, sizeof path, "docs/rules/%s.md", rules[rule].name);
    const char *page = embedded_text(path);
    return page ? page : rules[rule].summary;
}

const char *rules_group_name(RuleGroup group)
{
    static const char *const names[] = {"Memory", "Arithmetic and control", "Launch",
                                        "Whole program"};
    return names[group];
}

Level rules_level(double speedup, bool trade_off)
{
    return speedup >= (trade_off ? trade_off_speedup : warning_speedup) ? LEVEL_WARNING
                                                                        : LEVEL_NOTE;
}
