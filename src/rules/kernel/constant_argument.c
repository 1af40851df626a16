// constant-argument: an argument that is the same in every launch, and would make the code shorter
// were it a constant. A divisor or a small exponent is priced here; for a switch or a loop's bound,
// the price is the kernel that ptxas assembles with the constant.
//
// A set of arguments is a mask, with a bit for each of the first 64.
#include "rules/kernel/shared/math_calls.h"

#include <inttypes.h>
#include <math.h>

enum { LEAST_SWITCH_TRIPS = 4 }; // a test that a warp makes no more often is not in a hot loop

static uint64_t constant_arguments(const Sketch *sketch)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < MIN(sketch->kernel->arguments.count, 64); i++) {
        const ProfileArgument *argument = &sketch->kernel->arguments.items[i];
        mask |= (uint64_t)(argument->constant && !argument->pointer) << i;
    }
    return mask;
}

// The constant arguments that alone decide a value; none if anything else has a part in it.
static uint64_t decided_by(const Sketch *sketch, uint32_t value)
{
    if (value == PTX_NO_VALUE)
        return 0;
    const PtxOrigin *known = &sketch->code->origins->of[value];
    bool fixed = ptx_writers(sketch->code->values, value).count == 1 &&
                 !(known->traits & (PTX_FROM_POSITION | PTX_FROM_LOAD | PTX_FROM_GRID_SIZE)) &&
                 !(known->parameters & ~constant_arguments(sketch));
    return fixed ? known->parameters : 0;
}

static PtxType argument_type(const Sketch *sketch, size_t number)
{
    return sketch->code->listing->kernel->parameters.items[number]->type;
}

// PTX does not say whether an integer has a sign, so one of 4 or 8 bytes is taken to.
static int64_t argument_integer(const ProfileArgument *argument)
{
    return argument->bytes == 4 ? (int32_t)argument->bits : (int64_t)argument->bits;
}

static double argument_value(const Sketch *sketch, size_t number)
{
    const ProfileArgument *argument = &sketch->kernel->arguments.items[number];
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {argument->bits};
    switch (argument_type(sketch, number)) {
    case PTX_F32: return value.f32;
    case PTX_F64: return value.f64;
    default: return (double)argument_integer(argument);
    }
}

// Shortens an integer division by constant arguments, and returns those.
static uint64_t fold_division(Sketch *sketch, SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if ((instruction->opcode != PTX_OP_DIV && instruction->opcode != PTX_OP_REM) ||
        ptx_types[instruction->types[0]].kind == PTX_KIND_FLOAT)
        return 0;
    uint64_t mask =
        decided_by(sketch, ptx_operand_value(sketch->code->values, site->step->index, 2));
    if (!mask)
        return 0;
    // A shift or a multiplication, with a correction for the sign.
    bool shifts =
        __builtin_popcountll(sketch->kernel->arguments.items[__builtin_ctzll(mask)].bits) == 1;
    const PtxTypeInfo *type = &ptx_types[instruction->types[0]];
    double instructions = (shifts ? 1.0 : 3.0) + (type->kind == PTX_KIND_SIGNED);
    math_shorten(sketch, site, PIPE_INTEGER,
                 (ShortForm){instructions * (type->bits == 64 ? 3 : 1)});
    return site->blame > 0 ? mask : 0;
}

// The arguments that give a call of powf a small exponent, whole or half. In the inlined code, the
// first product with an argument after `call` is the one by the exponent.
static uint64_t small_exponent(const Sketch *sketch, const SketchSite *call)
{
    enum { REACH = 48 /* instructions */, LARGEST_EXPONENT = 16 };
    const SketchSite *end = call + MIN(REACH, sketch->sites.items + sketch->sites.count - call);
    for (const SketchSite *site = call; site < end; site++) {
        if (site->step->instruction->opcode != PTX_OP_MUL)
            continue;
        PTX_EACH (read, ptx_reads(sketch->code->values, site->step->index)) {
            uint64_t mask = decided_by(sketch, *read);
            if (!mask)
                continue;
            double value = argument_value(sketch, __builtin_ctzll(mask));
            return fabs(value) <= LARGEST_EXPONENT && 2 * value == floor(2 * value) ? mask : 0;
        }
    }
    return 0;
}

// Folds divisors and exponents. Returns the arguments that it used.
static uint64_t fold_by_hand(Sketch *sketch)
{
    static const ShortForm products = {.plain = 2};
    const ShortForm **replacements = math_no_replacements(sketch);
    uint64_t folded = 0;
    ARRAY_EACH (site, &sketch->sites) {
        folded |= fold_division(sketch, site);
        uint64_t exponent =
            math_call_at(sketch, site) == MATH_POW ? small_exponent(sketch, site) : 0;
        if (exponent)
            replacements[site - sketch->sites.items] = &products;
        folded |= exponent;
    }
    math_replace_calls(sketch, replacements);
    return folded;
}

// Blames the tests that an argument takes part in. Returns whether it alone decides one in a loop,
// as a switch does and a bound does not.
static bool blame_tests(Sketch *sketch, uint64_t mask)
{
    bool is_switch = false;
    ARRAY_EACH (site, &sketch->sites) {
        PtxOpcode opcode = site->step->instruction->opcode;
        if ((opcode != PTX_OP_BRA && opcode != PTX_OP_BRX && opcode != PTX_OP_SELP) ||
            !(site->step->inputs->parameters & mask) ||
            !ptx_reads(sketch->code->values, site->step->index).count)
            continue;
        const CodeStep *test = code_source(
            sketch->code, ptx_reads(sketch->code->values, site->step->index)
                              .items[ptx_reads(sketch->code->values, site->step->index).count - 1]);
        bool alone = test != NULL;
        if (test)
            PTX_EACH (read, ptx_reads(sketch->code->values, test->index))
                alone &= decided_by(sketch, *read) == mask;
        site->blame += (double)site->recorded->executed.warps;
        is_switch |= alone && code_loop(site->step) != PTX_NO_BLOCK &&
                     site->recorded->executed.warps >
                         LEAST_SWITCH_TRIPS * workload_warps(&sketch->group->workload);
    }
    return is_switch;
}

// Adopts the fastest of the kernels that ptxas assembled with one constant. Returns that argument.
static uint64_t fold_by_assembler(Sketch *sketch)
{
    Sketch before = *sketch;
    uint64_t folded = 0;
    ARRAY_EACH (variant, &sketch->group->variants) {
        if (variant->change.kind != CHANGE_CONSTANT || variant->change.parameter >= 64)
            continue;
        uint64_t mask = UINT64_C(1) << variant->change.parameter & constant_arguments(sketch);
        Sketch attempt = sketch_copy(&before);
        sketch_adopt(&attempt, variant);
        if (!mask || sketch_us(&attempt) >= sketch_us(sketch))
            continue;
        attempt.standing = blame_tests(&attempt, mask) ? STANDING_MISTAKE : STANDING_TRADE_OFF;
        *sketch = attempt;
        folded = mask;
    }
    return folded;
}

static const char *say_value(const Sketch *sketch, size_t number)
{
    if (ptx_types[argument_type(sketch, number)].kind == PTX_KIND_FLOAT)
        return SAY("%g", argument_value(sketch, number));
    return SAY("%" PRId64, argument_integer(&sketch->kernel->arguments.items[number]));
}

static bool find_constant_argument(Sketch *sketch)
{
    if (!sketch->code ||
        sketch->code->listing->kernel->parameters.count != sketch->kernel->arguments.count)
        return false;
    double before = sketch->workload.cost.machine.warp_instructions;
    uint64_t folded = fold_by_hand(sketch);
    folded = folded ? folded : fold_by_assembler(sketch);
    if (!folded)
        return false;

    Finding *finding = &sketch->finding;
    Phrases *message = &finding->message_phrases;
    while (folded) {
        uint32_t number = __builtin_ctzll(folded);
        const ProfileArgument *argument = &sketch->kernel->arguments.items[number];
        folded &= folded - 1;
        ARRAY_PUSH(sketch->arena, message,
                   (Phrase){SAY("argument %u", number + 1), "`{argument}`", number});
        ARRAY_PUSH(sketch->arena, message,
                   (Phrase){SAY(" is always %s%s", say_value(sketch, number),
                                folded ? " and " : ", but the kernel is compiled for any value")});
        ARRAY_PUSH(sketch->arena, &finding->repair.arguments,
                   (RepairArgument){number, argument->bytes, argument->bits});
    }
    finding->repair.kind = REPAIR_SPECIALISE;
    finding->counted = SAY("%s instructions; with the constant, about %s", COUNT(before),
                           COUNT(sketch->workload.cost.machine.warp_instructions));
    finding->help = "make it a template parameter or a constant, and write a small power as a "
                    "product; `warplint fix --unsafe` can specialise the kernel";
    if (sketch->kernel->assumptions.count) {
        sketch->standing = STANDING_REMARK;
        finding->caveat = "the value may be one that was made up for this launch";
    }
    return true;
}

const Rule rule_constant_argument = {
    .name = "constant-argument",
    .summary = "a costly argument that never changes",
    .group = GROUP_CONTROL,
    .place = 5,
    .in_kernel = find_constant_argument,
    .threshold = THRESHOLD_ADVICE,
};
