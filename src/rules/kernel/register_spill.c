// register-spill: ptxas ran out of registers, and keeps values in local memory. Priced as the
// kernel that it assembles with no cap on registers or, if that is no cure, as having no spills.
#include "rules/kernel/shared/locals.h"

static double spill_sectors(const Cost *cost)
{
    return cost->machine.spill_load_sectors + cost->machine.spill_store_sectors;
}

static bool find_register_spill(Sketch *sketch)
{
    const Cost *cost = &sketch->group->workload.cost;
    const KernelResources *resources = &sketch->kernel->resources;
    const ProfileVariant *loose = sketch_variant(sketch, CHANGE_NO_REGISTER_CAP);
    Finding *finding = &sketch->finding;
    if (spill_sectors(&sketch->workload.cost) <= 0)
        return false;
    // Spills inherit unrelated lines, so the finding goes to the kernel, where the cap is.
    finding->counted = SAY("%s spill loads and %s spill stores, %s sectors in all",
                           COUNT(cost->machine.spill_loads), COUNT(cost->machine.spill_stores),
                           COUNT(spill_sectors(cost)));
    if (local_spills_for_calls(sketch)) {
        cost_drop_spills(&sketch->workload.cost);
        sketch->standing = STANDING_REMARK;
        finding->message = "calls that cannot be inlined save their registers in memory";
        finding->help = "turn recursion into a loop, and call functions by name";
        finding->caveat = "this is the most that it could gain";
        return true;
    }
    // Lifting the cap is the repair if it removes half the spills, and the block still fits an SM.
    OccupancyRequest uncapped = {dim3_volume(sketch->workload.block),
                                 loose ? loose->resources.registers : 0};
    if (!loose || spill_sectors(&loose->cost) > spill_sectors(cost) / 2 ||
        !occupancy_of(sketch->device, uncapped).blocks) {
        cost_drop_spills(&sketch->workload.cost);
        finding->message = SAY("the kernel needs more than its %u registers, and spills to memory",
                               resources->registers);
        finding->help = "keep fewer values alive at once: unroll less, split the kernel, move an "
                        "array to shared memory, or use smaller blocks";
        return true;
    }
    sketch_adopt(sketch, loose);
    finding->message =
        SAY("a cap of %u registers makes the kernel spill; without it, ptxas uses %u",
            resources->registers, loose->resources.registers);
    // Launch bounds override -maxrregcount, so they serve whichever set the cap.
    finding->repair =
        (Repair){.kind = REPAIR_LAUNCH_BOUNDS,
                 .threads = resources->max_threads ? resources->max_threads : uncapped.threads};
    finding->help = resources->max_threads
                        ? "loosen or drop `__launch_bounds__`; `warplint fix` can do that"
                        : SAY("raise `-maxrregcount` or `__maxnreg__` to %u, or drop it",
                              loose->resources.registers);
    return true;
}

const Rule rule_register_spill = {
    .name = "register-spill",
    .summary = "registers spill to local memory",
    .group = GROUP_MEMORY,
    .place = 12,
    .in_kernel = find_register_spill,
    .threshold = THRESHOLD_PLAIN,
};
