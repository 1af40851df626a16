// Questions about one instruction that ran, such as whether it is a global load, and how many
// sectors it touched.
#include "rules/kernel/shared/site.h"

const PtxBlock *site_block(const SketchSite *site)
{
    return code_block(site->step);
}

bool site_is_untouched(const SketchSite *site)
{
    return site->cost == &site->recorded->cost;
}

bool site_accesses(const SketchSite *site, PtxSpace space)
{
    return site->recorded->bytes && site->recorded->space == space;
}

double site_lane_bytes(const SketchSite *site)
{
    return (double)site->recorded->executed.enabled_lanes * site->recorded->bytes;
}

bool site_is_global(const SketchSite *site)
{
    return site_accesses(site, PTX_GLOBAL) && site_requests(site) > 0 &&
           site->step->instruction->opcode != PTX_OP_WMMA &&
           !ptx_is_library_table(site->step->address);
}

bool site_is_global_load(const SketchSite *site)
{
    return site_is_global(site) && site->recorded->kind == ACCESS_LOAD;
}

bool site_is_atomic(const SketchSite *site)
{
    PtxOpcode opcode = site->step->instruction->opcode;
    return site->recorded->bytes && (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED);
}

double site_requests(const SketchSite *site)
{
    return site->cost->counters.global_load_requests + site->cost->counters.global_store_requests;
}

double site_sectors(const SketchSite *site)
{
    return site->cost->counters.global_load_sectors + site->cost->counters.global_store_sectors;
}

double site_ideal_sectors(const SketchSite *site)
{
    return site->cost->counters.global_load_sectors_ideal +
           site->cost->counters.global_store_sectors_ideal;
}

const char *site_verb(const SketchSite *site)
{
    return site->recorded->kind == ACCESS_LOAD ? "read" : "write";
}
