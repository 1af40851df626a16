// scalar-half: half-precision values that are loaded, computed and stored one at a time. Priced as
// pairs: two items a thread, and half the arithmetic instructions.
#include "rules/kernel/shared/widening.h"

static bool is_scalar_half(const PtxInstruction *instruction)
{
    return ptx_is_pure(instruction) &&
           (code_has_type(instruction, PTX_F16) || code_has_type(instruction, PTX_BF16));
}

static bool find_scalar_half(Sketch *sketch)
{
    double operations = 0, arithmetic = 0;
    ARRAY_EACH (site, &sketch->sites)
        if (is_scalar_half(site->step->instruction) &&
            site->step->inputs->traits & PTX_FROM_POSITION)
            operations += (double)site->recorded->executed.warps;
    Streaming streams = widening_survey(sketch);
    if (!operations || streams.narrowest != 2 || !widening_suits(streams) ||
        !widening_is_aligned(sketch, 2))
        return false;
    const char *shape = widening_shortens_loops(sketch) ? "the same threads and half as many trips"
                        : sketch->has_barriers          ? "half as many threads in each block"
                                                        : "half as many threads";
    widening_apply(sketch, 2);
    ARRAY_EACH (site, &sketch->sites) {
        const PtxInstruction *instruction = site->step->instruction;
        if (!is_scalar_half(instruction) || instruction->opcode == PTX_OP_CVT)
            continue;
        // Where there is arithmetic, it is the line to show.
        site->blame = streams.streaming + (double)site->recorded->executed.warps;
        arithmetic += (double)site->recorded->executed.warps;
        sketch_scale(sketch, site, 0.5);
    }
    sketch->finding.message = "half-precision values are handled one at a time";
    sketch->finding.counted =
        SAY("%s requests of 2 bytes a lane%s", COUNT(streams.below_word),
            arithmetic > 0 ? SAY(", and %s unpaired operations", COUNT(arithmetic)) : "");
    sketch->finding.help =
        SAY("load, compute and store pairs, as `half2` or `__nv_bfloat162`, with %s", shape);
    return true;
}

const Rule rule_scalar_half = {
    .name = "scalar-half",
    .summary = "half values handled one at a time",
    .group = GROUP_CONTROL,
    .place = 3,
    .in_kernel = find_scalar_half,
    .threshold = THRESHOLD_ADVICE,
};
