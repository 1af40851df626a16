// constant-divergence: the lanes of a warp read different addresses of constant memory, which
// serves them one at a time. Priced as the same reads from shared memory.
#include "device/access.h"
#include "rules/kernel/shared/sketch.h"

static bool find_constant_divergence(Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites) {
        const Counters *counters = &site->cost->counters;
        double requests = counters->constant_requests;
        if (!site->geometry->worst || counters->constant_passes <= requests ||
            ptx_is_library_table(site->step->address))
            continue;
        const WarpSample *sample = site->geometry->worst;
        SharedAccess access = access_shared(sample->addresses, sample->mask,
                                            MIN(site->recorded->bytes, WIDEST_ACCESS_BYTES), true);
        Cost better = {0};
        cost_add_shared(&better, requests, requests * access.wavefronts);
        better.machine.waits[PIPE_SHARED] = site->cost->machine.waits[PIPE_CONSTANT];
        site->blame = counters->constant_passes - requests;
        sketch_replace(sketch, site, &better);
    }
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    sketch_show(sketch, site);
    const char *name = sketch->finding.subject_name;
    Counters one = site->recorded->cost.counters, all = sketch_blamed_cost(sketch).counters;
    if (site->step->instruction->spaces[0] == PTX_PARAM)
        sketch->finding.caveat = "a kernel's parameters lie in constant memory";
    sketch->finding.message = SAY(
        "lanes read different entries of %s, so each read takes %.2g passes",
        name ? SAY("`%s`", name) : "constant memory", one.constant_passes / one.constant_requests);
    sketch->finding.counted = SAY("%s passes for %s reads of constant memory",
                                  COUNT(all.constant_passes), COUNT(all.constant_requests));
    sketch->finding.help = "keep the table in global memory, or copy it to shared memory: both "
                           "serve different addresses at once";
    return true;
}

const Rule rule_constant_divergence = {
    .name = "constant-divergence",
    .summary = "lanes read different constants",
    .group = GROUP_MEMORY,
    .place = 9,
    .in_kernel = find_constant_divergence,
    .threshold = THRESHOLD_COUNTED,
};
