// slow-math: precise float division, roots and library functions. Priced as the approximations that
// --use_fast_math gives, which is a trade-off.
#include "rules/kernel/shared/math_calls.h"

typedef struct FastMath {
    const char *name, *fast; // the precise operation, and what to use for it
    const char *accuracy;    // of the latter
    ShortForm form;
} FastMath;

static const FastMath calls[] = {
    [MATH_POW] = {"powf", "__powf", "its error grows with the exponent", {1, 2}},
    [MATH_SIN_OR_COS] = {"sinf` or `cosf",
                         "__sinf` or `__cosf",
                         "the absolute error is 2^-21 between -pi and pi, and grows outside",
                         {1, 1}},
    [MATH_EXP] = {"expf",
                  "__expf",
                  "the error is 2 ulp plus about one for each unit of the argument",
                  {1, 1}},
    [MATH_EXP10] = {"exp10f", "__exp10f", "its error grows with the argument", {1, 1}},
    [MATH_LOG] = {"logf",
                  "__logf",
                  "the absolute error is 2^-21 near 1, and 3 ulp elsewhere",
                  {1, 1}},
    [MATH_LOG2] = {"log2f",
                   "__log2f",
                   "the absolute error is 2^-22 near 1, and 2 ulp elsewhere",
                   {0, 1}},
    [MATH_TANH] = {"tanhf", "__tanhf", "the relative error is 2^-11", {0, 1}},
};

static const FastMath division = {"/", "__fdividef", "the error is 2 ulp", {1, 1}};
static const FastMath root = {"sqrtf", "--prec-sqrt=false", "the error is 1 ulp", {0, 1}};

// Division and roots are single PTX instructions, which ptxas expands.
static const FastMath *precise_operation(const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (instruction->types[0] != PTX_F32 || ptx_class(instruction) != PTX_CLASS_MATH ||
        ptx_has(instruction, PTX_MOD_APPROX) || ptx_has(instruction, PTX_MOD_FULL))
        return NULL;
    return instruction->opcode == PTX_OP_SQRT ? &root : &division;
}

static double blame_sum(const Sketch *sketch)
{
    double total = 0;
    ARRAY_EACH (site, &sketch->sites)
        total += site->blame;
    return total;
}

static bool find_slow_math(Sketch *sketch)
{
    double instructions = sketch->workload.cost.machine.warp_instructions;
    const ShortForm **replacements = math_no_replacements(sketch);
    ARRAY_EACH (site, &sketch->sites) {
        const FastMath *operation = precise_operation(site);
        MathCall call = math_call_at(sketch, site);
        if (operation)
            math_shorten(sketch, site, PIPE_FP32, operation->form);
        // A call that an earlier repair has replaced is no longer as it was recorded.
        else if (call && site->cost == &site->recorded->cost)
            replacements[site - sketch->sites.items] = &calls[call].form;
    }
    math_replace_calls(sketch, replacements);
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    const FastMath *worst =
        precise_operation(site) ? precise_operation(site) : &calls[math_call_at(sketch, site)];
    sketch->standing = STANDING_TRADE_OFF;
    sketch->finding.message =
        SAY("the kernel spends its time on precise math, here `%s`", worst->name);
    sketch->finding.counted = SAY("%s instructions, of which precise math takes about %.0f%%",
                                  COUNT(instructions), 100 * blame_sum(sketch) / instructions);
    sketch->finding.help =
        SAY("use `%s`, or build with `--use_fast_math`; %s", worst->fast, worst->accuracy);
    sketch->finding.repair.kind = REPAIR_FAST_MATH;
    return true;
}

const Rule rule_slow_math = {
    .name = "slow-math",
    .summary = "precise division, roots and transcendentals",
    .group = GROUP_CONTROL,
    .place = 4,
    .in_kernel = find_slow_math,
    .threshold = THRESHOLD_ADVICE,
};
