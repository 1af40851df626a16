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

// Work that a warning's repair removes was not necessary, so no floor is above what one promises.
static void price_group(const Sketch *recorded, const Warnings *warnings, GroupOutlook *outlook)
{
    Sketch repaired = with_repairs(recorded, warnings);
    Floor before = floor_of_sketch(recorded), after = floor_of_sketch(&repaired);
    outlook->floor = after.us < before.us ? after : before;
    outlook->floor.us =
        fmin(outlook->floor.us, fmin(outlook->repaired_us, recorded->group->estimated_us));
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
            double most_us = 0;
            ARRAY_EACH (finding, findings) {
                double us = outlook_repairs(finding)
                                ? outlook_group_saving_us(finding, group, kernels_us)
                                : 0;
                most_us = fmax(most_us, us);
                if (us > 0)
                    ARRAY_PUSH(&scratch, &warnings, finding);
            }
            outlook->repaired_us = fmax(profile_group_us(group) - most_us, 0);
            if (code && group->sites.count && workload_warps(&group->workload) > 0) {
                Sketch recorded = sketch_begin(&scratch, device, kernel, group, code);
                price_group(&recorded, &warnings, outlook);
            }
            outlook++;
        }
        arena_free(&scratch);
    }
    arena_free(&modules);
}
