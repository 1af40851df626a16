// constant-argument: an argument, or the block's size, that is the same in every launch, and would
// make the code shorter were it a constant. A divisor, a small exponent and a short loop's bound
// are priced here; for a switch, the price is the kernel that ptxas assembles with the constant.
//
// A set of arguments is a mask, with a bit for each of the first 64.
#include "rules/kernel/shared/division.h"
#include "rules/kernel/shared/folding.h"
#include "rules/kernel/shared/powers.h"

#include <inttypes.h>

enum { LEAST_SWITCH_TRIPS = 4 }; // a test that a warp makes no more often is not in a hot loop

// Any short loop gains a little from unrolling, which is not worth a kernel for each size.
static const double least_gain_by_unrolling = 1.25;

// The constant arguments that alone decide a value; none if anything else has a part in it.
static uint64_t decided_by(const Sketch *sketch, uint32_t value)
{
    if (value == PTX_NO_VALUE)
        return 0;
    const PtxOrigin *known = &sketch->code->origins->of[value];
    bool fixed = ptx_writers(sketch->code->values, value).count == 1 &&
                 !(known->traits & (PTX_FROM_POSITION | PTX_FROM_LOAD | PTX_FROM_GRID_SIZE)) &&
                 !(known->parameters & ~folding_constants(sketch).arguments);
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

// The arguments that go into a value which the constants decide.
static uint64_t arguments_in(const Sketch *sketch, uint32_t value)
{
    return sketch->code->origins->of[value].parameters;
}

// Shortens the divisions by known values, and adds the arguments in those to `used`.
static void fold_divisions(Sketch *sketch, const Folding *all, Constants *used)
{
    Folding without_block = {0};
    ARRAY_EACH (site, &sketch->sites) {
        uint32_t divisor = division_is_at(site) ? division_divisor(sketch, site) : PTX_NO_VALUE;
        if (!folding_knows(all, divisor) || division_counts_trips(sketch, site) ||
            ptx_writers(sketch->code->values, divisor).count > 1)
            continue;
        uint64_t mask = arguments_in(sketch, divisor);
        bool shifts = mask || division_is_power_of_two(sketch, divisor);
        for (uint64_t rest = mask; rest; rest &= rest - 1)
            shifts &= __builtin_popcountll(
                          sketch->kernel->arguments.items[__builtin_ctzll(rest)].bits) == 1;
        if (!without_block.marks)
            without_block = folding_find(sketch, (Constants){all->constants.arguments});
        bool needs_block = !folding_knows(&without_block, divisor);
        if (mask || needs_block)
            division_shorten(sketch, site, shifts);
        used->arguments |= site->blame > 0 ? mask : 0;
        used->block |= site->blame > 0 && needs_block;
    }
}

// Writes powers as products where an argument is their small exponent, and adds those to `used`.
static void fold_exponents(Sketch *sketch, Constants *used)
{
    const ShortForm **replacements = math_no_replacements(sketch);
    ARRAY_EACH (site, &sketch->sites) {
        MathCall call = math_call_at(sketch, site);
        uint64_t mask = call == MATH_POW || call == MATH_DOUBLE_POW
                            ? decided_by(sketch, power_exponent(sketch, site).value)
                            : 0;
        const ShortForm *product =
            mask ? power_as_product(sketch, argument_value(sketch, __builtin_ctzll(mask))) : NULL;
        replacements[site - sketch->sites.items] = product;
        used->arguments |= product ? mask : 0;
    }
    math_replace_calls(sketch, replacements);
    if (used->arguments)
        sketch->finding.help = ", and write a small power as a product";
}

// The fewest of the constants that unroll the same loops as all of them do.
static Folding fewest_constants(const Sketch *sketch, const Folding *all)
{
    Constants needed = {0};
    ARRAY_EACH (site, &sketch->sites)
        if (site->step->instruction->opcode == PTX_OP_BRA && folding_unrolls(all, site->step) &&
            ptx_block_leaves_loop(site->step->flow, site_block(site)))
            needed.arguments |= site->step->inputs->parameters & all->constants.arguments;
    Folding fewest = folding_find(sketch, needed);
    needed.block = true;
    return fewest.loops < all->loops ? folding_find(sketch, needed) : fewest;
}

// Unrolls the short loops whose bounds become known, and keeps their arrays in registers. Returns
// the constants that this takes.
static Constants unroll_loops(Sketch *sketch, const Folding *all)
{
    Folding literals = all->loops ? folding_find(sketch, (Constants){0}) : *all;
    if (all->loops <= literals.loops)
        return (Constants){0};
    Folding fewest = fewest_constants(sketch, all);
    LocalArrays arrays = locals_find(sketch);
    const char *effect = "its loops then unroll";
    ARRAY_EACH (array, &arrays)
        if (folding_frees(sketch, all, array) && !folding_frees(sketch, &literals, array)) {
            if (!folding_frees(sketch, &fewest, array))
                fewest = *all;
            local_to_registers(sketch, array);
            ARRAY_EACH (place, &array->accesses)
                sketch->sites.items[*place].blame = 0;
            effect = "its loops then unroll, and their array leaves local memory";
        }
    folding_unroll(sketch, &fewest, &literals);
    sketch->finding.help = SAY("%s, with `#pragma unroll`: %s", sketch->finding.help ?: "", effect);
    return fewest.constants;
}

// Adds the unrolling to what is folded already, if it gains enough.
static void try_unrolling(Sketch *sketch, const Folding *all, Constants *used)
{
    Sketch attempt = sketch_copy(sketch);
    attempt.finding.help = sketch->finding.help;
    Constants bounds = unroll_loops(&attempt, all);
    if (!bounds.arguments && !bounds.block)
        return;
    bool is_clear = sketch_us(sketch) >= least_gain_by_unrolling * sketch_us(&attempt);
    if (!is_clear && (used->arguments || used->block))
        return;
    for (size_t i = 0; i < sketch->sites.count; i++)
        attempt.sites.items[i].blame += sketch->sites.items[i].blame;
    *sketch = attempt;
    sketch->standing = is_clear ? STANDING_MISTAKE : STANDING_REMARK;
    *used = (Constants){used->arguments | bounds.arguments, used->block || bounds.block};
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

// Adopts the fastest of the kernels that ptxas assembled with one constant, if that is faster than
// the sketch as it stands.
static void fold_by_assembler(Sketch *sketch, const Sketch *before, Constants *used)
{
    ARRAY_EACH (variant, &sketch->group->variants) {
        if (variant->change.kind != CHANGE_CONSTANT || variant->change.parameter >= 64)
            continue;
        uint64_t mask =
            UINT64_C(1) << variant->change.parameter & folding_constants(sketch).arguments;
        Sketch attempt = sketch_copy(before);
        sketch_adopt(&attempt, variant);
        if (!mask || sketch_us(&attempt) >= sketch_us(sketch))
            continue;
        attempt.standing = blame_tests(&attempt, mask) ? STANDING_MISTAKE : STANDING_TRADE_OFF;
        *sketch = attempt;
        *used = (Constants){mask};
    }
}

static const char *say_value(const Sketch *sketch, size_t number)
{
    if (ptx_types[argument_type(sketch, number)].kind == PTX_KIND_FLOAT)
        return SAY("%g", argument_value(sketch, number));
    return SAY("%" PRId64, argument_integer(&sketch->kernel->arguments.items[number]));
}

static void name_constants(Sketch *sketch, Constants used)
{
    Finding *finding = &sketch->finding;
    Phrases *message = &finding->message_phrases;
    for (uint64_t rest = used.arguments; rest; rest &= rest - 1) {
        uint32_t number = __builtin_ctzll(rest);
        const ProfileArgument *argument = &sketch->kernel->arguments.items[number];
        int later = __builtin_popcountll(rest) - 1 + used.block;
        const char *joint = later > 1 ? ", " : later ? " and " : "";
        ARRAY_PUSH(sketch->arena, message,
                   (Phrase){SAY("argument %u", number + 1), "`{argument}`", number});
        ARRAY_PUSH(sketch->arena, message,
                   (Phrase){SAY(" is always %s%s", say_value(sketch, number), joint)});
        ARRAY_PUSH(sketch->arena, &finding->repair.arguments,
                   (RepairArgument){number, argument->bytes, argument->bits});
    }
    if (used.block)
        ARRAY_PUSH(sketch->arena, message,
                   (Phrase){SAY("`blockDim` is always %s",
                                text_dim3(sketch->arena, sketch->group->workload.block))});
    ARRAY_PUSH(sketch->arena, message, (Phrase){", but the kernel is compiled for any value"});
}

static bool find_constant_argument(Sketch *sketch)
{
    if (!sketch->code ||
        sketch->code->listing->kernel->parameters.count != sketch->kernel->arguments.count)
        return false;
    const Sketch before = sketch_copy(sketch);
    Folding all = folding_find(sketch, folding_constants(sketch));
    Constants used = {0};
    fold_exponents(sketch, &used);
    fold_divisions(sketch, &all, &used);
    bool is_by_hand = used.arguments || used.block;
    try_unrolling(sketch, &all, &used);
    if (!is_by_hand && (sketch->standing != STANDING_MISTAKE || !(used.arguments || used.block)))
        fold_by_assembler(sketch, &before, &used);
    if (!used.arguments && !used.block)
        return false;

    Finding *finding = &sketch->finding;
    name_constants(sketch, used);
    finding->repair.kind = used.block ? REPAIR_NONE : REPAIR_SPECIALISE;
    bool are_several = __builtin_popcountll(used.arguments) + used.block > 1;
    finding->counted = SAY("%s instructions; with the %s, about %s",
                           COUNT(before.workload.cost.machine.warp_instructions),
                           are_several ? "constants" : "constant",
                           COUNT(sketch->workload.cost.machine.warp_instructions));
    finding->help = SAY("make %s a template parameter or a constant%s%s",
                        are_several ? "each" : "it", finding->help ?: "",
                        used.block ? "" : "; `warplint fix --unsafe` can specialise the kernel");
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
