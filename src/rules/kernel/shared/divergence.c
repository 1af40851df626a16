// Tells a divergent branch from the end of an uneven loop, and prices the packing of lanes.
#include "rules/kernel/shared/divergence.h"

double site_fullness(const SketchSite *site)
{
    const ExecCount *executed = &site->recorded->executed;
    return (double)executed->lanes / (double)MAX(executed->warps, 1);
}

SketchSite *divergence_block_start(const Sketch *sketch, const SketchSite *site, uint32_t block)
{
    return sketch_site(sketch, code_block_start(site->step, block));
}

bool site_diverges(const SketchSite *site)
{
    return site->recorded->executed.divergent > 0 && site_block(site)->successors.count > 1 &&
           !site->step->in_library;
}

bool site_leaves_loop(const SketchSite *site)
{
    return ptx_block_leaves_loop(site->step->flow, site_block(site));
}

bool site_ends_varying_loop(const SketchSite *site)
{
    return ptx_class(site->step->instruction) == PTX_CLASS_CONTROL && site_leaves_loop(site) &&
           !site->step->in_library &&
           (site->step->inputs->traits & PTX_FROM_THREAD || site_diverges(site));
}

bool site_guards_loop(const SketchSite *branch, const SketchSite *exit)
{
    return branch < exit && branch->recorded->at.line == exit->recorded->at.line &&
           !code_in_loop(branch->step, exit->step->flow, code_loop(exit->step));
}

double divergence_pack(Sketch *sketch, SketchSite *site, double factor, bool keep_waits)
{
    Cost better = *site->cost;
    double saved = better.machine.warp_instructions * (1 - factor);
    cost_scale_instructions(&better, factor);
    better.machine.global_load_bytes = site->cost->machine.global_load_bytes;
    if (keep_waits)
        better.machine.waits[PIPE_GLOBAL] = site->cost->machine.waits[PIPE_GLOBAL];
    better.counters.shared_wavefronts_ideal *= factor;
    better.counters.shared_wavefronts -=
        site->cost->counters.shared_wavefronts_ideal * (1 - factor);
    LongWarp long_warp = sketch->workload.long_warp; // fuller warps make no thread shorter
    sketch_replace(sketch, site, &better);
    sketch->workload.long_warp = long_warp;
    return saved;
}
