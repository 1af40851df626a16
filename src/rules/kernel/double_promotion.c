// double-promotion: float data is widened to double by a literal, an argument or a call, and then
// narrowed again. Priced as the same arithmetic in float.
#include "rules/kernel/shared/powers.h"
#include "rules/kernel/shared/precision.h"

static bool find_double_promotion(Sketch *sketch)
{
    // What `pow(x, 2)` widens is slow-math's, whose product removes the call as well.
    const bool *is_for_power = power_widened_for_products(sketch);
    bool *is_promoted = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    for (size_t i = 0; i < sketch->sites.count; i++)
        is_promoted[i] = sketch->sites.items[i].step->promoted && !is_for_power[i];
    double removed = precision_use_float(sketch, is_promoted);
    if (!sketch_culprit(sketch))
        return false;
    Finding *finding = &sketch->finding;
    finding->message = "float data is widened to double here, and narrowed again";
    finding->counted = SAY("%s FP64 instructions, by thread, and %s conversions", COUNT(removed),
                           COUNT(sketch_blamed_cost(sketch).machine.threads[PIPE_CONVERT64]));
    finding->help = "write literals as `0.5f`, call `sinf` for `sin`, and pass float arguments; "
                    "`warplint fix --unsafe` can do that";
    finding->repair.kind = REPAIR_FLOAT_MATH;
    finding->has_subject = true;
    finding->subject = SOURCE_DOUBLE_LITERAL;
    return true;
}

const Rule rule_double_promotion = {
    .name = "double-promotion",
    .summary = "float data is widened, then narrowed",
    .group = GROUP_CONTROL,
    .place = 1,
    .in_kernel = find_double_promotion,
    .threshold = THRESHOLD_PLAIN,
};
