// Makes all of a kernel's repairs on one sketch, since their gains neither add nor multiply: one
// may remove what another would have, or lay bare a cost that was hidden.
#include "rules/outlook/kernels.h"

#include "process/watchdog.h"
#include "rules/effect.h"
#include "rules/kernel_code.h"
#include "rules/outlook/necessary.h"
#include "rules/registry.h"

#include <math.h>

typedef ARRAY(const Finding *) Warnings;

// A comparison of devices repeats another finding.
bool outlook_repairs(const Finding *finding)
{
    return finding->level == LEVEL_WARNING && !finding->rule->across_devices;
}

double outlook_group_saving_us(const Finding *finding, const ProfileGroup *group, double kernels_us)
{
    if (!finding->effect)
        return kernels_us > 0 ? finding_saving_us(finding) * profile_group_us(group) / kernels_us
                              : 0;
    ARRAY_EACH (saving, &finding->effect->savings)
        if (saving->group == group)
            return saving->us;
    return 0;
}

static Sketch with_repairs(const Sketch *recorded, const Warnings *warnings)
{
    Sketch repaired = *recorded;
    ARRAY_EACH (rule, &all_rules)
        ARRAY_EACH (warning, warnings) {
            if ((*warning)->rule != *rule || !(*rule)->in_kernel)
                continue;
            Sketch attempt = sketch_copy(&repaired);
            if ((*rule)->in_kernel(&attempt) && sketch_us(&attempt) < sketch_us(&repaired))
                repaired = attempt;
        }
    return repaired;
}

static Floor floor_of_sketch(const Sketch *sketch)
{
    Workload needed = necessary_work(sketch);
    return floor_of(sketch->device, &needed);
}

// `best_us` is the least time that any one finding promises. Work that a repair removes was not
// necessary, so no floor is above that.
static void price_together(const Sketch *recorded, const Warnings *warnings, double best_us,
                           GroupOutlook *outlook)
{
    Sketch repaired = with_repairs(recorded, warnings);
    Floor before = floor_of_sketch(recorded), after = floor_of_sketch(&repaired);
    outlook->floor = after.us < before.us ? after : before;
    outlook->floor.us = fmin(outlook->floor.us, fmin(best_us, recorded->group->estimated_us));
    double together_us =
        profile_group_us(recorded->group) * sketch_us(&repaired) / sketch_us(recorded);
    outlook->repaired_us = fmax(fmin(outlook->repaired_us, together_us), outlook->floor.us);
}

void outlook_price_kernels(const Device *device, const Profile *profile, const Findings *findings,
                           GroupOutlook *const *groups)
{
    Arena modules = {0};
    KernelCodes codes = {&modules, profile};
    double kernels_us = profile_kernels_us(profile);
    ARRAY_EACH (kernel, &profile->kernels) {
        Arena scratch = {0};
        const Code *code = watchdog_is_overdue() ? NULL : kernel_code(&scratch, &codes, kernel);
        GroupOutlook *outlook = groups[kernel - profile->kernels.items];
        ARRAY_EACH (group, &kernel->groups) {
            Warnings warnings = {0};
            double best_us = outlook->repaired_us = profile_group_us(group);
            ARRAY_EACH (finding, findings) {
                double saved_us = outlook_group_saving_us(finding, group, kernels_us);
                double after_us = fmax(profile_group_us(group) - saved_us, 0);
                best_us = fmin(best_us, after_us);
                if (saved_us > 0 && outlook_repairs(finding)) {
                    outlook->repaired_us = fmin(outlook->repaired_us, after_us);
                    ARRAY_PUSH(&scratch, &warnings, finding);
                }
            }
            if (code && group->sites.count && workload_warps(&group->workload) > 0) {
                Sketch recorded = sketch_begin(&scratch, device, kernel, group, code);
                price_together(&recorded, &warnings, best_us, outlook);
            }
            outlook++;
        }
        arena_free(&scratch);
    }
    arena_free(&modules);
}
