// The table of rules. rule_list.def is read twice: to declare each rule, and to list it.
#include "rules/registry.h"

#include "support/bits.h"
#include "support/embedded.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

#define RULE(name) extern const Rule rule_##name;
#include "rules/rule_list.def"
#undef RULE

static const Rule *const table[] = {
#define RULE(name) &rule_##name,
#include "rules/rule_list.def"
#undef RULE
};

const Rules all_rules = {table, COUNT_OF(table)};

int rule_compare(const Rule *a, const Rule *b)
{
    uint32_t place_a = a->place ? a->place : UINT32_MAX, place_b = b->place ? b->place : UINT32_MAX;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (place_a != place_b)
        return place_a < place_b ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int compare_entries(const void *a, const void *b)
{
    return rule_compare(*(const Rule *const *)a, *(const Rule *const *)b);
}

Rules rules_listed(Arena *arena)
{
    ARRAY(const Rule *) sorted = {0};
    ARRAY_EACH (rule, &all_rules)
        ARRAY_PUSH(arena, &sorted, *rule);
    ARRAY_SORT(&sorted, compare_entries);
    return (Rules){sorted.items, sorted.count};
}

const Rule *rules_find(const char *name, Error *error)
{
    ARRAY_EACH (rule, &all_rules)
        if (text_equal(name, (*rule)->name))
            return *rule;

    Arena scratch = {0};
    Rules listed = rules_listed(&scratch);
    Strings names = {0};
    ARRAY_EACH (rule, &listed)
        ARRAY_PUSH(&scratch, &names, (*rule)->name);
    const char *near = text_closest(name, names.items, names.count);
    arena_free(&scratch);
    if (near)
        error_set(error, "unknown rule `%s`; did you mean `%s`?", name, near);
    else
        error_set(error, "unknown rule `%s`; `warplint explain` lists them", name);
    return NULL;
}

const char *rule_page(const Rule *rule)
{
    char path[64];
    snprintf(path, sizeof path, "docs/rules/%s.md", rule->name);
    const char *page = embedded_text(path);
    return page ? page : rule->summary;
}

const char *rule_group_name(RuleGroup group)
{
    static const char *const names[] = {[GROUP_MEMORY] = "Memory",
                                        [GROUP_CONTROL] = "Arithmetic and control",
                                        [GROUP_LAUNCH] = "Launch",
                                        [GROUP_PROGRAM] = "Whole program"};
    return names[group];
}
