// cuRAND's headers define the tables, so their names are in the PTX whatever was inlined.
#include "rules/kernel/shared/generators.h"

const char *generator_of(const SketchSite *site)
{
    const PtxVariable *table = site->recorded->bytes ? site->step->address->variable : NULL;
    if (table && text_starts_with(table->name, "precalc_xorwow"))
        return "XORWOW";
    return table && text_starts_with(table->name, "mrg32k3aM") ? "MRG32k3a" : NULL;
}

bool generator_setup_is_heavy(const Sketch *sketch)
{
    const double least_share = 0.02; // a load from a table comes with up to ten other instructions
    double loads = 0;
    ARRAY_EACH (site, &sketch->sites)
        loads += generator_of(site) ? site->cost->machine.warp_instructions : 0;
    return loads > least_share * sketch->workload.cost.machine.warp_instructions;
}
