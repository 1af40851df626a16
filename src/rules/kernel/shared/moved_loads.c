// Prices the address arithmetic that a moved load no longer needs, and the waits that remain.
#include "rules/kernel/shared/moved_loads.h"

double loads_requests(const Sketch *sketch)
{
    return MAX(sketch->workload.cost.counters.global_load_requests, 1);
}

// Shared and constant memory take a 32-bit offset in the instruction, so a loop needs no 64-bit
// arithmetic for them.
static void drop_addressing(Sketch *sketch)
{
    const Code *code = sketch->code;
    PtxIndices moved = {0}, kept = {0};
    ARRAY_EACH (site, &sketch->sites)
        code_add_base(sketch->arena, code, site->step, site->blame > 0 ? &moved : &kept);
    const bool *for_moved = code_slice(sketch->arena, code, &moved);
    const bool *for_kept = code_slice(sketch->arena, code, &kept);
    ARRAY_EACH (site, &sketch->sites) {
        const CodeStep *step = site->step;
        bool is_wide = ptx_types[step->instruction->types[0]].bits == 64 ||
                       ptx_has(step->instruction, PTX_MOD_WIDE);
        if (is_wide && step->makes_address && !step->makes_data && for_moved[step->index] &&
            !for_kept[step->index] && code_loop(step) != PTX_NO_BLOCK)
            sketch_scale(sketch, site, 0);
    }
}

typedef struct BlockWaits {
    double lost, left; // waits for global memory that went with the moved loads, and that remain
    double loads;      // that stay
    SketchSite *heir;  // one of those
} BlockWaits;

// Loads that go out together share one wait, which stays as long as any of them does.
static void keep_waits(Sketch *sketch, const Sketch *before)
{
    BlockWaits *blocks = ARENA_ARRAY(sketch->arena, BlockWaits, sketch->code->steps.count);
    ARRAY_EACH (site, &sketch->sites) {
        const CodeStep *step = site->step;
        uint32_t first = code_loop(step) == PTX_NO_BLOCK ? step->block : code_loop(step);
        BlockWaits *waits = &blocks[code_block_start(step, first)];
        const Cost *was = before->sites.items[site - sketch->sites.items].cost;
        waits->lost += was->machine.waits[PIPE_GLOBAL] - site->cost->machine.waits[PIPE_GLOBAL];
        waits->left += site->cost->machine.waits[PIPE_GLOBAL];
        if (site->blame <= 0 && site_is_global_load(site)) {
            waits->loads += site_requests(site);
            waits->heir = site;
        }
    }
    for (BlockWaits *waits = blocks; waits < blocks + sketch->code->steps.count; waits++) {
        double more = MIN(waits->lost, waits->loads - waits->left);
        if (more <= 0 || !waits->heir)
            continue;
        Cost worse = *waits->heir->cost;
        cost_set_global_waits(&worse, worse.machine.waits[PIPE_GLOBAL] + more);
        sketch_replace(sketch, waits->heir, &worse);
    }
}

void loads_settle(Sketch *sketch, const Sketch *before)
{
    keep_waits(sketch, before);
    drop_addressing(sketch);
}
