// The math library's functions as nvcc inlines them: the constant that gives each away, and its
// length. These describe nvcc's library, and not a card.
#include "rules/kernel/shared/math_calls.h"

#include <math.h>

// Calls are taken to be at most this share of their line, since it also does something with them.
static const double most_of_a_line = 0.97;

// How many sites after a function's constant can still be of the same call.
enum { REACH = 96, FLOAT_NAN = 0x7FFFFFFF };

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

static bool uses_literal(const Sketch *sketch, const SketchSite *site, uint32_t wanted)
{
    const PtxInstruction *instruction = site->step->instruction;
    uint64_t bits;
    for (uint32_t operand = 1; operand < instruction->operand_count; operand++)
        if (ptx_literal(sketch->code->values, site->step->index, operand, &bits) && bits == wanted)
            return true;
    return false;
}

static MathCall signature_at(const Sketch *sketch, const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (instruction->types[0] != PTX_F32 ||
        (instruction->opcode != PTX_OP_FMA && instruction->opcode != PTX_OP_MUL))
        return MATH_NONE;
    for (MathCall call = MATH_NONE + 1; call < MATH_DOUBLE_POW; call++)
        if (uses_literal(sketch, site, functions[call].signature))
            return call;
    return MATH_NONE;
}

static const SketchSite *end_of_reach(const Sketch *sketch, const SketchSite *call)
{
    return call + MIN(REACH, sketch->sites.items + sketch->sites.count - call);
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
            uses_literal(sketch, site, LOGARITHM_SIGNATURE))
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

static MathExponent exponent_in(const Code *code, const CodeStep *step, uint32_t operand)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } literal;
    if (!ptx_literal(code->values, step->index, operand, &literal.bits))
        return (MathExponent){.value = ptx_operand_value(code->values, step->index, operand)};
    return (MathExponent){
        true, ptx_types[step->instruction->types[0]].bits == 64 ? literal.f64 : literal.f32,
        PTX_NO_VALUE};
}

// The function multiplies a logarithm by the exponent, in its last product that names a rounding.
// nvcc takes that parameter away if every call passes the same.
static MathExponent double_exponent(const Sketch *sketch, const SketchSite *call)
{
    const Code *code = sketch->code;
    const PtxFunction *callee = ptx_callee(call->step->instruction);
    MathExponent exponent = {.value = PTX_NO_VALUE};
    for (const SketchSite *site = sketch->sites.items + sketch->sites.count; site-- > call;) {
        const PtxInstruction *instruction = site->step->instruction;
        if (instruction->function == callee && instruction->opcode == PTX_OP_MUL &&
            ptx_has(instruction, PTX_MOD_RN)) {
            // The factor is the exponent, taken apart and put together again.
            const CodeStep *whole = code_source(code, exponent_in(code, site->step, 2).value);
            PtxSpan halves = whole ? ptx_reads(code->values, whole->index) : (PtxSpan){0};
            const CodeStep *low = halves.count ? code_source(code, halves.items[0]) : NULL;
            if (low)
                exponent = exponent_in(code, low, low->instruction->operand_count - 1);
            break;
        }
    }
    const CodeStep *passing = call->step - (call->step->index > 0);
    if (exponent.is_literal || callee->parameters.count < 2 ||
        passing->instruction->opcode != PTX_OP_ST)
        return (MathExponent){exponent.is_literal, exponent.literal, PTX_NO_VALUE};
    return exponent_in(code, passing, 1);
}

MathExponent math_exponent(const Sketch *sketch, const SketchSite *call)
{
    const Code *code = sketch->code;
    if (call->step->instruction->opcode == PTX_OP_CALL)
        return double_exponent(sketch, call);
    // `powf` rounds the product of a logarithm and the exponent to a whole number.
    for (const SketchSite *site = call; site > sketch->sites.items && call - site < REACH; site--) {
        const PtxInstruction *instruction = site->step->instruction;
        if (instruction->opcode != PTX_OP_CVT || !ptx_has(instruction, PTX_MOD_RNI))
            continue;
        const CodeStep *product = code_operand_source(code, site->step, 1);
        if (product && product->instruction->opcode == PTX_OP_MUL)
            return exponent_in(code, product, 2);
        break;
    }
    return (MathExponent){.value = PTX_NO_VALUE};
}

// A power adds its base and its exponent if either is NaN, and names a rounding to do so.
double math_literal_base(const Sketch *sketch, const SketchSite *site)
{
    const Code *code = sketch->code;
    MathCall call = math_call_at(sketch, site);
    if (call != MATH_POW && call != MATH_DOUBLE_POW)
        return NAN;
    MathExponent exponent = math_exponent(sketch, site);
    const CodeStep *passing = site->step - (site->step->index > 0);
    if (!exponent.is_literal && call == MATH_DOUBLE_POW &&
        passing->instruction->opcode == PTX_OP_ST)
        exponent = exponent_in(code, passing, 1);
    if (exponent.value == PTX_NO_VALUE)
        return NAN;
    PTX_EACH (reader, ptx_readers(code->values, exponent.value)) {
        const PtxInstruction *sum = ptx_step_instruction(code->values, *reader);
        if (*reader <= site->step->index || !sum || sum->opcode != PTX_OP_ADD ||
            !ptx_has(sum, PTX_MOD_RN) || sketch_site(sketch, *reader))
            continue;
        MathExponent base = exponent_in(code, &code->steps.items[*reader], 1);
        return base.is_literal ? base.literal : NAN;
    }
    return NAN;
}

const ShortForm *math_exponential_at(const Sketch *sketch, const SketchSite *site)
{
    static const ShortForm exp2_float = {3, 1}, exp10_float = {7, 1}, either_double = {20};
    double base = math_literal_base(sketch, site);
    if (base != 2 && base != 10)
        return NULL;
    return ptx_callee(site->step->instruction) ? &either_double
           : base == 2                         ? &exp2_float
                                               : &exp10_float;
}

const ShortForm *math_as_product(const Sketch *sketch, double exponent)
{
    enum { LARGEST = 64, EXACT_INSTRUCTIONS = 9 }; // of a root or a reciprocal
    double size = fabs(exponent);
    if (!(size <= LARGEST) || 2 * size != floor(2 * size))
        return NULL;
    unsigned whole = MAX((unsigned)size, 1), slow = (size != floor(size)) + (exponent < 0);
    double products = floor(log2(whole)) + __builtin_popcount(whole) - 1;
    ShortForm form = {products + slow * EXACT_INSTRUCTIONS, slow};
    return arena_copy(sketch->arena, &form, sizeof form);
}

const ShortForm *math_product_at(const Sketch *sketch, const SketchSite *site)
{
    MathCall call = math_call_at(sketch, site);
    if (call != MATH_POW && call != MATH_DOUBLE_POW)
        return NULL;
    MathExponent exponent = math_exponent(sketch, site);
    return exponent.is_literal ? math_as_product(sketch, exponent.literal) : NULL;
}

bool math_needs_signed_base(const Sketch *sketch, const SketchSite *call)
{
    MathExponent exponent = math_exponent(sketch, call);
    if (exponent.is_literal)
        return exponent.literal == floor(exponent.literal);
    // Only for a negative base does `powf` choose between its result and NaN.
    const SketchSite *sites = sketch->sites.items;
    for (size_t i = call->first_on_line; i < sketch->sites.count; i = sites[i].next_on_line)
        if (sites[i].step->instruction->opcode == PTX_OP_SELP &&
            uses_literal(sketch, &sites[i], FLOAT_NAN))
            return true;
    return false;
}

const bool *math_widened_for_products(const Sketch *sketch)
{
    bool *is_widened = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    bool *has_product = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1); // by line
    const PtxFunction *callee = NULL;
    ARRAY_EACH (site, &sketch->sites)
        if (ptx_callee(site->step->instruction) && math_product_at(sketch, site)) {
            has_product[site->first_on_line] = true;
            callee = ptx_callee(site->step->instruction);
        }
    ARRAY_EACH (site, &sketch->sites)
        is_widened[site - sketch->sites.items] =
            site->step->promoted &&
            (has_product[site->first_on_line] || site->step->instruction->function == callee);
    return is_widened;
}
