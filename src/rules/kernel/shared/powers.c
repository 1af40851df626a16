// Reads a power's exponent back out of the library's inlined code, and counts the products that
// could take the call's place.
#include "rules/kernel/shared/powers.h"

#include <math.h>

enum { FLOAT_NAN = 0x7FFFFFFF };

static PowerExponent exponent_in(const Code *code, const CodeStep *step, uint32_t operand)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } literal;
    if (!ptx_literal(code->values, step->index, operand, &literal.bits))
        return (PowerExponent){.value = ptx_operand_value(code->values, step->index, operand)};
    return (PowerExponent){
        true, ptx_types[step->instruction->types[0]].bits == 64 ? literal.f64 : literal.f32,
        PTX_NO_VALUE};
}

// The function multiplies a logarithm by the exponent, in its last product that names a rounding.
// nvcc takes that parameter away if every call passes the same.
static PowerExponent double_exponent(const Sketch *sketch, const SketchSite *call)
{
    const Code *code = sketch->code;
    const PtxFunction *callee = ptx_callee(call->step->instruction);
    PowerExponent exponent = {.value = PTX_NO_VALUE};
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
        return (PowerExponent){exponent.is_literal, exponent.literal, PTX_NO_VALUE};
    return exponent_in(code, passing, 1);
}

PowerExponent power_exponent(const Sketch *sketch, const SketchSite *call)
{
    const Code *code = sketch->code;
    if (call->step->instruction->opcode == PTX_OP_CALL)
        return double_exponent(sketch, call);
    // `powf` rounds the product of a logarithm and the exponent to a whole number.
    for (const SketchSite *site = call; site > sketch->sites.items && call - site < MATH_REACH;
         site--) {
        const PtxInstruction *instruction = site->step->instruction;
        if (instruction->opcode != PTX_OP_CVT || !ptx_has(instruction, PTX_MOD_RNI))
            continue;
        const CodeStep *product = code_operand_source(code, site->step, 1);
        if (product && product->instruction->opcode == PTX_OP_MUL)
            return exponent_in(code, product, 2);
        break;
    }
    return (PowerExponent){.value = PTX_NO_VALUE};
}

// A power adds its base and its exponent if either is NaN, and names a rounding to do so.
double power_literal_base(const Sketch *sketch, const SketchSite *site)
{
    const Code *code = sketch->code;
    MathCall call = math_call_at(sketch, site);
    if (call != MATH_POW && call != MATH_DOUBLE_POW)
        return NAN;
    PowerExponent exponent = power_exponent(sketch, site);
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
        PowerExponent base = exponent_in(code, &code->steps.items[*reader], 1);
        return base.is_literal ? base.literal : NAN;
    }
    return NAN;
}

bool power_is_natural(double base)
{
    return (float)base == (float)M_E;
}

const ShortForm *power_exponential_at(const Sketch *sketch, const SketchSite *site)
{
    static const ShortForm exp2_float = {3, 1}, other_float = {7, 1}, any_double = {20}, sign = {2};
    double base = power_literal_base(sketch, site);
    if (base == -1)
        return &sign;
    if (base != 2 && base != 10 && !power_is_natural(base))
        return NULL;
    return ptx_callee(site->step->instruction) ? &any_double
           : base == 2                         ? &exp2_float
                                               : &other_float;
}

const ShortForm *power_as_product(const Sketch *sketch, double exponent)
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

const ShortForm *power_product_at(const Sketch *sketch, const SketchSite *site)
{
    MathCall call = math_call_at(sketch, site);
    if (call != MATH_POW && call != MATH_DOUBLE_POW)
        return NULL;
    PowerExponent exponent = power_exponent(sketch, site);
    return exponent.is_literal ? power_as_product(sketch, exponent.literal) : NULL;
}

bool power_needs_signed_base(const Sketch *sketch, const SketchSite *call)
{
    PowerExponent exponent = power_exponent(sketch, call);
    if (exponent.is_literal)
        return exponent.literal == floor(exponent.literal);
    // Only for a negative base does `powf` choose between its result and NaN.
    const SketchSite *sites = sketch->sites.items;
    for (size_t i = call->first_on_line; i < sketch->sites.count; i = sites[i].next_on_line)
        if (sites[i].step->instruction->opcode == PTX_OP_SELP &&
            code_uses_literal(sketch->code, sites[i].step, FLOAT_NAN))
            return true;
    return false;
}

const bool *power_widened_for_products(const Sketch *sketch)
{
    bool *is_widened = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    bool *has_product = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1); // by line
    const PtxFunction *callee = NULL;
    ARRAY_EACH (site, &sketch->sites)
        if (ptx_callee(site->step->instruction) && power_product_at(sketch, site)) {
            has_product[site->first_on_line] = true;
            callee = ptx_callee(site->step->instruction);
        }
    ARRAY_EACH (site, &sketch->sites)
        is_widened[site - sketch->sites.items] =
            site->step->promoted &&
            (has_product[site->first_on_line] || site->step->instruction->function == callee);
    return is_widened;
}
