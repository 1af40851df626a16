// generator-setup: cuRAND's XORWOW and MRG32k3a generators skip ahead to a thread's subsequence by
// multiplying matrices. Priced as Philox, which starts anywhere at once, and costs more to draw
// from.
#include "rules/kernel/shared/generators.h"

#include "support/file.h"

// Machine instructions, as nvcc compiles cuRAND's headers for sm_90: Philox's set-up, and what one
// number from it takes beyond one from XORWOW.
enum { PHILOX_SETUP = 70, PHILOX_DRAW = 25, DEPENDENT_SHARE = 2 };

static bool is_in_curand(const PtxLocation *location)
{
    return location && location->file && text_starts_with(path_name(location->file), "curand");
}

// The outermost place in cuRAND's headers into which a site was inlined, or null.
static const PtxLocation *curand_entry(const SketchSite *site)
{
    const PtxLocation *entry = NULL;
    for (const PtxLocation *at = site->step->instruction->location; at; at = at->inlined_at)
        entry = is_in_curand(at) ? at : entry;
    return entry;
}

static bool same_place(const PtxLocation *a, const PtxLocation *b)
{
    return a && b ? a->line == b->line && a->column == b->column && text_equal(a->file, b->file)
                  : a == b;
}

// Whether a site belongs to the call that reads a table. Without line tables, that is taken to be
// the two loops of one product.
static bool is_in_same_call(const SketchSite *site, const SketchSite *table)
{
    const PtxLocation *call = curand_entry(table), *own = curand_entry(site);
    if (call)
        return own && site->step->flow == table->step->flow &&
               same_place(own->inlined_at, call->inlined_at);
    uint32_t loop = code_loop(table->step);
    if (loop == PTX_NO_BLOCK)
        return false;
    uint32_t outer = table->step->flow->blocks.items[loop].outer_loop;
    return code_in_loop(site->step, table->step->flow, outer == PTX_NO_BLOCK ? loop : outer);
}

// Blames and removes one call. Returns how often warps made it: as often as its first step ran.
static double drop_call(Sketch *sketch, const SketchSite *table)
{
    double calls = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (site->blame > 0 || !is_in_same_call(site, table))
            continue;
        double warps = (double)site->recorded->executed.warps;
        bool is_sure = curand_entry(site) && code_loop(site->step) != code_loop(table->step);
        calls = calls > 0 || !is_sure ? calls : warps;
        site->blame = warps;
        sketch_scale(sketch, site, 0);
    }
    return calls > 0 ? calls : workload_warps(&sketch->workload);
}

// Each number from XORWOW begins by shifting a word of its state right by two.
static double xorwow_draws(const Sketch *sketch)
{
    double draws = 0;
    ARRAY_EACH (site, &sketch->sites) {
        uint64_t shift;
        if (site->blame <= 0 && site->step->instruction->opcode == PTX_OP_SHR &&
            is_in_curand(site->step->instruction->location) &&
            ptx_literal(sketch->code->values, site->step->index, 2, &shift) && shift == 2)
            draws += (double)site->recorded->executed.warps;
    }
    return draws;
}

static bool find_generator_setup(Sketch *sketch)
{
    const char *generator = NULL;
    double calls = 0, before = sketch->workload.cost.machine.warp_instructions;
    ARRAY_EACH (site, &sketch->sites)
        if (generator_of(site) && site->blame <= 0) {
            generator = generator_of(site);
            calls += drop_call(sketch, site);
        }
    if (!generator)
        return false;
    Cost *cost = &sketch->workload.cost;
    double removed = before - cost->machine.warp_instructions;
    double added = calls * PHILOX_SETUP + xorwow_draws(sketch) * PHILOX_DRAW;
    cost_add_instructions(cost, PIPE_INTEGER, added / 2);
    cost_add_instructions(cost, PIPE_MULTIPLY, added / 2);
    cost->machine.stall_cycles += added * sketch->device->arithmetic_cycles / DEPENDENT_SHARE;
    // Threads differed in how far they had to skip.
    if (removed > before / 2)
        sketch->workload.imbalance = (Imbalance){0};

    Finding *finding = &sketch->finding;
    bool is_in_loop = calls > 1.5 * workload_warps(&sketch->group->workload);
    bool is_repeated = profile_totals(sketch->kernel).launches > 1;
    finding->message = SAY("%s skips ahead to each thread's own numbers%s", generator,
                           is_in_loop    ? ", again and again"
                           : is_repeated ? ", in every launch"
                                         : "");
    finding->counted =
        SAY("%s instructions, %.0f%% of the kernel's", COUNT(removed), 100 * removed / before);
    finding->help =
        SAY("make the state a `curandStatePhilox4_32_10_t`, which starts anywhere at "
            "once%s",
            is_in_loop    ? ", and call `curand_init` before the loop"
            : is_repeated ? "; or call `curand_init` once, and keep the states in memory"
                          : "");
    finding->caveat = "another generator gives other random numbers";
    finding->has_subject = true;
    finding->subject = SOURCE_CALL;
    finding->subject_name = "curand_init";
    return true;
}

const Rule rule_generator_setup = {
    .name = "generator-setup",
    .summary = "setting up a random generator outweighs using it",
    .group = GROUP_CONTROL,
    .in_kernel = find_generator_setup,
    .threshold = THRESHOLD_ADVICE,
};
