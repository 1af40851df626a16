// The math library's functions as nvcc inlines them: the constant that gives each away, and its
// length. These describe nvcc's library, and not a card.
#include "rules/kernel/shared/math_calls.h"

// Calls are taken to be at most this share of their line, since it also does something with them.
static const double most_of_a_line = 0.97;

static const struct {
    uint32_t signature;  // the bits of a float
    double instructions; // on its usual path, for sm_90
} functions[] = {
    [MATH_POW] = {0x3A2C32E4, 77},  [MATH_SIN_OR_COS] = {0x3F22F983, 24},
    [MATH_EXP] = {0x3BBB989D, 8},   [MATH_EXP10] = {0x3C57FA62, 8},
    [MATH_LOG] = {0x3EAAAA78, 25},  [MATH_LOG2] = {0x3EF6384A, 26},
    [MATH_TANH] = {0x4038AA3B, 16},
};

MathCall math_call_at(const Sketch *sketch, const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (instruction->types[0] != PTX_F32 ||
        (instruction->opcode != PTX_OP_FMA && instruction->opcode != PTX_OP_MUL))
        return MATH_NONE;
    for (uint32_t operand = 1; operand < instruction->operand_count; operand++) {
        uint64_t bits;
        if (!ptx_literal(sketch->code->values, site->step->index, operand, &bits))
            continue;
        for (MathCall call = MATH_NONE + 1; call < COUNT_OF(functions); call++)
            if (functions[call].signature == bits)
                return call;
    }
    return MATH_NONE;
}

const ShortForm **math_no_replacements(const Sketch *sketch)
{
    return ARENA_ARRAY(sketch->arena, const ShortForm *, sketch->sites.count + 1);
}

// Whether a site on a call's line could be part of the call, and not of the user's own statement.
static bool may_belong_to_call(const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    return !site->recorded->bytes && instruction->opcode != PTX_OP_DIV &&
           instruction->opcode != PTX_OP_REM && instruction->opcode != PTX_OP_SQRT &&
           (site->step->makes_data || ptx_class(instruction) == PTX_CLASS_CONTROL ||
            ptx_class(instruction) == PTX_CLASS_COMPARE || instruction->types[0] == PTX_PRED);
}

void math_replace_calls(Sketch *sketch, const ShortForm **replacements)
{
    SketchSite *sites = sketch->sites.items;
    size_t count = sketch->sites.count;
    for (size_t first = 0; first < count; first++) {
        if (!replacements[first])
            continue;
        SketchSite *call = &sites[first];
        double on_line = 0, in_calls = 0;
        Cost added = {0};
        for (size_t i = call->first_on_line; i < count; i = sites[i].next_on_line) {
            const SketchSite *site = &sites[i];
            if (i != first && !may_belong_to_call(site))
                continue;
            on_line += site->cost->machine.warp_instructions;
            if (!replacements[i])
                continue;
            double warps = (double)site->recorded->executed.warps;
            in_calls += warps * functions[math_call_at(sketch, site)].instructions;
            cost_add_instructions(&added, PIPE_FP32, warps * replacements[i]->plain);
            cost_add_instructions(&added, PIPE_SPECIAL, warps * replacements[i]->special);
            replacements[i] = NULL;
        }
        double share = MIN(in_calls / MAX(on_line, 1), most_of_a_line);
        for (size_t i = call->first_on_line; i < count; i = sites[i].next_on_line)
            if (may_belong_to_call(&sites[i]))
                sketch_scale(sketch, &sites[i], 1 - share);
        cost_add(&added, call->cost, 1);
        sketch_replace(sketch, call, &added);
        call->blame = share * on_line;
    }
}

void math_shorten(Sketch *sketch, SketchSite *site, MachinePipe pipe, ShortForm form)
{
    Cost better = {0};
    double warps = (double)site->recorded->executed.warps;
    cost_add_instructions(&better, pipe, warps * form.plain);
    cost_add_instructions(&better, PIPE_SPECIAL, warps * form.special);
    double saved = site->cost->machine.warp_instructions - better.machine.warp_instructions;
    if (saved <= 0)
        return;
    site->blame = saved;
    sketch_replace(sketch, site, &better);
}
