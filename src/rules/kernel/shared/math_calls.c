// The math library's functions as nvcc inlines them: the constant that gives each away, and its
// length. These describe nvcc's library, and not a card.
#include "rules/kernel/shared/math_calls.h"

// Calls are taken to be at most this share of their line, since it also does something with them.
static const double most_of_a_line = 0.97;

static const struct {
    uint32_t signature;  // the bits of a float
    double instructions; // on its usual path, for sm_90
    MathCall begins_as;  // another function, whose constant it uses before its own
} functions[MATH_CALL_COUNT] = {
    [MATH_POW] = {0x391FCB8E, 42}, // its second half
    [MATH_SIN_OR_COS] = {0x3F22F983, 26},
    [MATH_EXP] = {0x3BBB989D, 8},
    [MATH_EXP10] = {0x3C57FA62, 8},
    [MATH_LOG] = {0x3EAAAA78, 26},
    [MATH_LOG2] = {0x3EF6384A, 28},
    [MATH_TANH] = {0x4038AA3B, 16},
    [MATH_TAN] = {0x3EAAAA88, 24, MATH_SIN_OR_COS},
    [MATH_LOG10] = {0x3EDE5BD9, 27, MATH_LOG},
    [MATH_DOUBLE_POW] = {0, 40}, // around the function that it calls
};

// The first half of `powf` takes a logarithm, which powers of one base share.
enum { LOGARITHM_SIGNATURE = 0x3A2C32E4, LOGARITHM_INSTRUCTIONS = 38 };

static MathCall signature_at(const Sketch *sketch, const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (instruction->types[0] != PTX_F32 ||
        (instruction->opcode != PTX_OP_FMA && instruction->opcode != PTX_OP_MUL))
        return MATH_NONE;
    for (MathCall call = MATH_NONE + 1; call < MATH_DOUBLE_POW; call++)
        if (code_uses_literal(sketch->code, site->step, functions[call].signature))
            return call;
    return MATH_NONE;
}

static const SketchSite *end_of_reach(const Sketch *sketch, const SketchSite *call)
{
    return call + MIN(MATH_REACH, sketch->sites.items + sketch->sites.count - call);
}

static MathCall recorded_call(const Sketch *sketch, const SketchSite *site)
{
    const PtxFunction *callee = ptx_callee(site->step->instruction);
    if (callee && text_equal(callee->name, "__internal_accurate_pow"))
        return MATH_DOUBLE_POW;
    MathCall call = signature_at(sketch, site), next = MATH_NONE;
    if (!call || functions[call].begins_as)
        return MATH_NONE;
    for (const SketchSite *later = site + 1; !next && later < end_of_reach(sketch, site); later++)
        next = signature_at(sketch, later);
    return functions[next].begins_as == call ? next : call;
}

MathCall math_call_at(const Sketch *sketch, const SketchSite *site)
{
    return site_is_untouched(site) ? recorded_call(sketch, site) : MATH_NONE;
}

const ShortForm **math_no_replacements(const Sketch *sketch)
{
    return ARENA_ARRAY(sketch->arena, const ShortForm *, sketch->sites.count + 1);
}

// Whether a site on a call's line could be part of the call, and not of the user's own statement.
static bool may_belong_to(const SketchSite *site, const SketchSite *call)
{
    const PtxInstruction *instruction = site->step->instruction;
    return !site->recorded->bytes && site->step->flow == call->step->flow &&
           instruction->opcode != PTX_OP_DIV && instruction->opcode != PTX_OP_REM &&
           instruction->opcode != PTX_OP_SQRT &&
           (site->step->makes_data || !site->step->makes_address);
}

// Takes away the share of a library function that some calls of it caused.
static void drop_share_of_callee(Sketch *sketch, const PtxFunction *callee, double calls)
{
    double entries = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (site->step->instruction->function != callee)
            continue;
        entries = entries > 0 ? entries : (double)site->recorded->executed.warps;
        sketch_scale(sketch, site, 1 - MIN(calls / entries, 1));
    }
}

// Replaces all the calls on one call's line.
static void replace_on_line(Sketch *sketch, const ShortForm **replacements, SketchSite *call)
{
    SketchSite *sites = sketch->sites.items;
    size_t count = sketch->sites.count;
    double on_line = 0, in_calls = 0, logarithms = 0, powers = 0, replaced_powers = 0;
    Cost added = {0};
    for (size_t i = call->first_on_line; i < count; i = sites[i].next_on_line) {
        const SketchSite *site = &sites[i];
        if (site != call && !may_belong_to(site, call))
            continue;
        on_line += site->cost->machine.warp_instructions;
        double warps = (double)site->recorded->executed.warps;
        MathCall function = recorded_call(sketch, site);
        if (site->step->instruction->opcode == PTX_OP_FMA &&
            code_uses_literal(sketch->code, site->step, LOGARITHM_SIGNATURE))
            logarithms += warps;
        powers += function == MATH_POW ? warps : 0;
        if (!replacements[i])
            continue;
        replaced_powers += function == MATH_POW ? warps : 0;
        in_calls += warps * functions[function].instructions;
        cost_add_instructions(&added, function == MATH_DOUBLE_POW ? PIPE_FP64 : PIPE_FP32,
                              warps * replacements[i]->plain);
        cost_add_instructions(&added, PIPE_SPECIAL, warps * replacements[i]->special);
        replacements[i] = NULL;
    }
    in_calls += LOGARITHM_INSTRUCTIONS * logarithms * replaced_powers / MAX(powers, 1);
    double share = MIN(in_calls / MAX(on_line, 1), most_of_a_line);
    for (size_t i = call->first_on_line; i < count; i = sites[i].next_on_line)
        if (may_belong_to(&sites[i], call))
            sketch_scale(sketch, &sites[i], 1 - share);
    cost_add(&added, call->cost, 1);
    sketch_replace(sketch, call, &added);
    call->blame += share * on_line;
}

void math_replace_calls(Sketch *sketch, const ShortForm **replacements)
{
    const PtxFunction *callee = NULL;
    double calls = 0;
    ARRAY_EACH (site, &sketch->sites)
        if (replacements[site - sketch->sites.items] && ptx_callee(site->step->instruction)) {
            callee = ptx_callee(site->step->instruction);
            calls += (double)site->recorded->executed.warps;
        }
    if (callee)
        drop_share_of_callee(sketch, callee, calls);
    ARRAY_EACH (site, &sketch->sites)
        if (replacements[site - sketch->sites.items])
            replace_on_line(sketch, replacements, site);
}

void math_shorten(Sketch *sketch, SketchSite *site, ShortForm form)
{
    Cost better = {0};
    double warps = (double)site->recorded->executed.warps;
    cost_add_instructions(&better, PIPE_FP32, warps * form.plain);
    cost_add_instructions(&better, PIPE_SPECIAL, warps * form.special);
    double saved = site->cost->machine.warp_instructions - better.machine.warp_instructions;
    if (saved <= 0)
        return;
    site->blame = saved;
    sketch_replace(sketch, site, &better);
}
