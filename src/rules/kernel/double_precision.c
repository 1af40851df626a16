// double-precision: the kernel's data is double, on purpose. Priced as float arithmetic on half the
// bytes, which is a trade-off.
#include "rules/kernel/shared/precision.h"
#include "rules/kernel/shared/spread.h"

static bool is_meant_double(const SketchSite *site)
{
    return !site->step->promoted && ptx_is_pure(site->step->instruction) &&
           code_has_type(site->step->instruction, PTX_F64);
}

// Floats are half the bytes, so neighbours take half the sectors.
static void halve_traffic(Sketch *sketch, SketchSite *site)
{
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    if (site_is_global(site) && site_sectors(site) < 2 * site_ideal_sectors(site) &&
        counters->uniform_requests < site_requests(site)) {
        cost_scale(&better, 0.5);
        better.machine = site->cost->machine;
        better.machine.global_load_bytes /= 2;
        counters->global_load_requests *= 2;
        counters->global_store_requests *= 2;
        counters->l2_trips *= 2;
        counters->dram_trips *= 2;
    } else if (site_is_global(site) && spread_classify(sketch, site) == SPREAD_RECORDS) {
        // Records shrink too, though each lane may still have a sector to itself.
        counters_scale_dram(counters, 0.5);
        counters->l2_read_sectors /= 2;
    }
    double accesses = counters->shared_load_instructions + counters->shared_store_instructions;
    counters->shared_wavefronts = MAX(accesses, counters->shared_wavefronts / 2);
    counters->shared_wavefronts_ideal = MAX(accesses, counters->shared_wavefronts_ideal / 2);
    sketch_replace(sketch, site, &better);
}

static bool find_double_precision(Sketch *sketch)
{
    bool *is_double = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    ARRAY_EACH (site, &sketch->sites)
        is_double[site - sketch->sites.items] = is_meant_double(site);
    double removed = precision_use_float(sketch, is_double);
    if (removed <= 0)
        return false;
    ARRAY_EACH (site, &sketch->sites)
        if (site->recorded->bytes && site->step->instruction->types[0] == PTX_F64 &&
            site->recorded->kind != ACCESS_ATOMIC)
            halve_traffic(sketch, site);
    const Device *device = sketch->device;
    sketch->standing = STANDING_TRADE_OFF;
    sketch->finding.message =
        SAY("the kernel computes in double, at 1/%.0f of the float rate on %s",
            device->fp32_lanes / device->fp64_lanes, device->name);
    sketch->finding.counted = SAY("%s FP64 instructions, by thread", COUNT(removed));
    sketch->finding.help = "use float for the data and the arithmetic, if 7 digits are enough";
    return true;
}

const Rule rule_double_precision = {
    .name = "double-precision",
    .summary = "double data where FP64 is slow",
    .group = GROUP_CONTROL,
    .place = 2,
    .in_kernel = find_double_precision,
    .threshold = THRESHOLD_ADVICE,
};
