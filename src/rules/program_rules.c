// Applies the program rules to each process's event log. They share one Review of it, through which
// a rule claims events so that later rules leave them alone.
#include "rules/program_rules.h"

#include "rules/program/shared/review.h"
#include "rules/registry.h"

void program_rules_apply(Arena *arena, const Device *device, const Profile *profile,
                         Findings *findings)
{
    ARRAY_EACH (log, &profile->logs) {
        Arena scratch = {0};
        Review review = {arena, &scratch, device, profile, log, findings};
        review_begin(&review);
        ARRAY_EACH (rule, &all_rules) {
            review.rule = *rule;
            if (review.rule->in_log)
                review.rule->in_log(&review);
        }
        arena_free(&scratch);
    }
}
