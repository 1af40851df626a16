// What ptxas could not keep in registers, and what it kept there for nothing: register-spill,
// local-array and debug-call.
#include "rules/kernel_rules.h"

static double spill_sectors(const Cost *cost)
{
    return cost->machine.spill_load_sectors + cost->machine.spill_store_sectors;
}

bool rule_register_spill(Trial *trial)
{
    const Cost *cost = &trial->group->workload.cost;
    const KernelResources *resources = &trial->kernel->resources;
    const ProfileVariant *loose = trial_variant(trial, CHANGE_NO_REGISTER_CAP);
    Finding *finding = &trial->finding;
    if (spill_sectors(&trial->workload.cost) <= 0)
        return false;
    // Spills inherit unrelated lines, so the finding goes to the kernel, where the cap is.
    finding->counted = SAY("%s spill loads and %s spill stores, %s sectors in all",
                           COUNT(cost->machine.spill_loads), COUNT(cost->machine.spill_stores),
                           COUNT(spill_sectors(cost)));
    OccupancyRequest uncapped = {dim3_volume(trial->workload.block),
                                 loose ? loose->resources.registers : 0};
    if (!loose || spill_sectors(&loose->cost) > spill_sectors(cost) / 2 ||
        !occupancy_of(trial->device, uncapped).blocks) {
        cost_drop_spills(&trial->workload.cost);
        finding->message = SAY("the kernel needs more than its %u registers, and spills to memory",
                               resources->registers);
        finding->help = "keep fewer values alive at once: unroll less, split the kernel, move an "
                        "array to shared memory, or use smaller blocks";
        return true;
    }
    trial_adopt(trial, loose);
    finding->message =
        SAY("a cap of %u registers makes the kernel spill; without it, ptxas uses %u",
            resources->registers, loose->resources.registers);
    // Launch bounds also override the flag.
    finding->repair =
        (Repair){.kind = REPAIR_LAUNCH_BOUNDS,
                 .threads = resources->max_threads ? resources->max_threads : uncapped.threads};
    finding->help = resources->max_threads
                        ? "loosen or drop `__launch_bounds__`; `warplint fix` can do that"
                        : SAY("raise `-maxrregcount` or `__maxnreg__` to %u, or drop it",
                              loose->resources.registers);
    return true;
}

bool rule_local_array(Trial *trial)
{
    // Stores alone are the arguments of a call such as printf.
    if (trial->workload.cost.counters.local_load_requests <= 0)
        return false;
    ARRAY_EACH (site, &trial->sites) {
        const Counters *counters = &site->cost->counters;
        double requests = counters->local_load_requests + counters->local_store_requests;
        if (requests <= 0)
            continue;
        // Unrolling frees an index that all threads share. For another, a column of shared memory
        // for each thread never conflicts, and a few selections cost about the same.
        Cost better = {0};
        if (site->step->address.traits & TRAIT_THREAD)
            edit_add_shared(&better, requests, requests * MAX(1, site->recorded->bytes / 4.0));
        site->blame = counters->local_load_sectors + counters->local_store_sectors;
        trial_replace(trial, site, &better);
    }
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    Counters all = trial_blamed_cost(trial).counters;
    trial_show(trial, site);
    trial->finding.message = "an array indexed at run time lives in local memory, not in registers";
    trial->finding.counted = SAY("%s requests and %s sectors, for %s a thread",
                                 COUNT(all.local_load_requests + all.local_store_requests),
                                 COUNT(all.local_load_sectors + all.local_store_sectors),
                                 text_bytes(trial->arena, trial->kernel->resources.local_bytes));
    trial->finding.help = "index it only with constants (unroll the loop, and select the element), "
                          "or give each thread a column of shared memory";
    return true;
}

static const char *debug_call_name(const PtxInstruction *instruction)
{
    const PtxFunction *callee = ptx_callee(instruction);
    if (callee && text_equal(callee->name, "vprintf"))
        return "printf";
    return callee && text_equal(callee->name, "__assertfail") ? "assert" : NULL;
}

bool rule_debug_call(Trial *trial)
{
    const ProfileVariant *quiet = trial_variant(trial, CHANGE_NO_DEBUG_CALLS);
    if (!quiet || !trial->code)
        return false;
    const PtxListing *listing = trial->code->listing;
    const ProfileLine *lines = profile_locate(trial->arena, listing);
    Finding *finding = &trial->finding;
    const char *name = NULL;
    Map listed = {0};
    for (uint32_t index = 0; index < listing->instructions.count; index++) {
        const char *called = debug_call_name(listing->instructions.items[index]);
        if (!called || trial_site(trial, index))
            continue;
        name = name ? name : called;
        if (!lines[index].file)
            continue;
        const char *key = SAY("%u:%s", lines[index].line, lines[index].file);
        if (!map_get(&listed, key))
            ARRAY_PUSH(trial->arena, &finding->also, location_of(lines[index]));
        map_put(trial->arena, &listed, key, finding);
    }
    double before = trial->group->workload.cost.machine.warp_instructions;
    double after = quiet->cost.machine.warp_instructions;
    uint32_t registers = trial->kernel->resources.registers;
    if (!name || (after >= before && quiet->resources.registers >= registers))
        return false;
    trial_adopt(trial, quiet);
    finding->message = SAY("this `%s` never ran, but the kernel pays for it", name);
    finding->counted = SAY("%u registers and %s instructions; assembled without it, %u and %s",
                           registers, COUNT(before), quiet->resources.registers, COUNT(after));
    finding->help = text_equal(name, "assert")
                        ? "build with `-DNDEBUG`"
                        : "compile it out with a macro; `warplint fix --unsafe` can do that";
    finding->repair.kind = REPAIR_DROP_DEBUG_CALL;
    finding->has_subject = true;
    finding->subject = SOURCE_CALL;
    finding->subject_name = name;
    return true;
}
