// Long instruction sequences that a short one could replace: slow-math, and constant-argument.
//
// nvcc inlines the math library, so a call leaves no name in the PTX. Each function is known by a
// constant that only it uses, and its instructions by the line that they share.
#include "rules/kernel_rules.h"

#include <inttypes.h>
#include <math.h>

typedef struct MathFunction {
    uint32_t signature; // the bits of a float
    const char *name, *fast, *accuracy;
    double instructions;       // on its usual path, for sm_90
    double plain, approximate; // instructions of the fast form: FP32, and special-function
} MathFunction;

enum { FUNCTION_POWER };

static const MathFunction functions[] = {
    {0x3A2C32E4, "powf", "__powf", "its error grows with the exponent", 77, 1, 2},
    {0x3F22F983, "sinf` or `cosf", "__sinf` or `__cosf",
     "the absolute error is 2^-21 between -pi and pi, and grows outside", 24, 1, 1},
    {0x3BBB989D, "expf", "__expf",
     "the error is 2 ulp plus about one for each unit of the argument", 8, 1, 1},
    {0x3C57FA62, "exp10f", "__exp10f", "its error grows with the argument", 8, 1, 1},
    {0x3EAAAA78, "logf", "__logf", "the absolute error is 2^-21 near 1, and 3 ulp elsewhere", 25, 1,
     1},
    {0x3EF6384A, "log2f", "__log2f", "the absolute error is 2^-22 near 1, and 2 ulp elsewhere", 26,
     0, 1},
    {0x4038AA3B, "tanhf", "__tanhf", "the relative error is 2^-11", 16, 0, 1},
};

static const MathFunction division = {0, "/", "__fdividef", "the error is 2 ulp", 0, 1, 1};
static const MathFunction root = {0, "sqrtf", "--prec-sqrt=false", "the error is 1 ulp", 0, 0, 1};

// The function of which this site is the one instruction that uses the signature.
static const MathFunction *library_call(const Trial *trial, const Site *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (instruction->types[0] != PTX_F32 ||
        (instruction->opcode != PTX_OP_FMA && instruction->opcode != PTX_OP_MUL))
        return NULL;
    for (uint32_t operand = 1; operand < instruction->operand_count; operand++) {
        uint64_t bits;
        if (!code_literal(trial->code, site->step, operand, &bits))
            continue;
        for (size_t i = 0; i < COUNT_OF(functions); i++)
            if (functions[i].signature == bits)
                return &functions[i];
    }
    return NULL;
}

static const MathFunction *precise_operation(const Site *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (instruction->types[0] != PTX_F32 || ptx_class(instruction) != PTX_CLASS_MATH ||
        ptx_has(instruction, PTX_MOD_APPROX) || ptx_has(instruction, PTX_MOD_FULL))
        return NULL;
    return instruction->opcode == PTX_OP_SQRT ? &root : &division;
}

static bool may_belong_to_call(const Site *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    return !site->recorded->bytes && instruction->opcode != PTX_OP_DIV &&
           instruction->opcode != PTX_OP_REM && instruction->opcode != PTX_OP_SQRT &&
           (site->step->makes_data || ptx_class(instruction) == PTX_CLASS_CONTROL ||
            ptx_class(instruction) == PTX_CLASS_COMPARE || instruction->types[0] == PTX_PRED);
}

// Takes the library calls that `replacements` names, by site, out of their lines' instructions,
// and puts the replacements in.
static void replace_calls(Trial *trial, const MathFunction **replacements)
{
    Site *sites = trial->sites.items;
    size_t count = trial->sites.count;
    for (size_t first = 0; first < count; first++) {
        if (!replacements[first])
            continue;
        Site *call = &sites[first];
        double on_line = 0, in_calls = 0;
        Cost added = {0};
        for (size_t i = call->first_on_line; i < count; i = sites[i].next_on_line) {
            const Site *site = &sites[i];
            if (i != first && !may_belong_to_call(site))
                continue;
            on_line += site->cost->machine.warp_instructions;
            if (!replacements[i])
                continue;
            double warps = (double)site->recorded->executed.warps;
            in_calls += warps * replacements[i]->instructions;
            edit_add_instructions(&added, PIPE_FP32, warps * replacements[i]->plain);
            edit_add_instructions(&added, PIPE_SPECIAL, warps * replacements[i]->approximate);
            replacements[i] = NULL;
        }
        double share = MIN(in_calls / MAX(on_line, 1), 0.97);
        for (size_t i = call->first_on_line; i < count; i = sites[i].next_on_line)
            if (may_belong_to_call(&sites[i]))
                trial_scale(trial, &sites[i], 1 - share);
        cost_add(&added, call->cost, 1);
        trial_replace(trial, call, &added);
        call->blame = share * on_line;
    }
}

// Replaces one PTX instruction's whole sequence, unless it is as short already.
static void shorten(Trial *trial, Site *site, MachinePipe pipe, double plain, double special)
{
    Cost better = {0};
    double warps = (double)site->recorded->executed.warps;
    edit_add_instructions(&better, pipe, warps * plain);
    edit_add_instructions(&better, PIPE_SPECIAL, warps * special);
    double saved = site->cost->machine.warp_instructions - better.machine.warp_instructions;
    if (saved <= 0)
        return;
    site->blame = saved;
    trial_replace(trial, site, &better);
}

static const MathFunction **no_replacements(const Trial *trial)
{
    return ARENA_ARRAY(trial->arena, const MathFunction *, trial->sites.count + 1);
}

static double blame_sum(const Trial *trial)
{
    double total = 0;
    ARRAY_EACH (site, &trial->sites)
        total += site->blame;
    return total;
}

bool rule_slow_math(Trial *trial)
{
    double instructions = trial->workload.cost.machine.warp_instructions;
    const MathFunction **replacements = no_replacements(trial);
    ARRAY_EACH (site, &trial->sites) {
        const MathFunction *operation = precise_operation(site);
        if (operation)
            shorten(trial, site, PIPE_FP32, operation->plain, operation->approximate);
        // A call that an earlier repair has replaced is no longer as it was recorded.
        else if (site->cost == &site->recorded->cost)
            replacements[site - trial->sites.items] = library_call(trial, site);
    }
    replace_calls(trial, replacements);
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    const MathFunction *worst =
        precise_operation(site) ? precise_operation(site) : library_call(trial, site);
    trial->standing = STANDING_TRADE_OFF;
    trial->finding.message =
        SAY("the kernel spends its time on precise math, here `%s`", worst->name);
    trial->finding.counted = SAY("%s instructions, of which precise math takes about %.0f%%",
                                 COUNT(instructions), 100 * blame_sum(trial) / instructions);
    trial->finding.help =
        SAY("use `%s`, or build with `--use_fast_math`; %s", worst->fast, worst->accuracy);
    trial->finding.repair.kind = REPAIR_FAST_MATH;
    return true;
}

// constant-argument

static uint64_t constant_arguments(const Trial *trial)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < MIN(trial->kernel->arguments.count, 64); i++) {
        const ProfileArgument *argument = &trial->kernel->arguments.items[i];
        mask |= (uint64_t)(argument->constant && !argument->pointer) << i;
    }
    return mask;
}

// The arguments that alone decide a value; 0 if anything else does.
static uint64_t decided_by(const Trial *trial, uint32_t value)
{
    if (value == CODE_NO_VALUE)
        return 0;
    const Value *known = &trial->code->values.items[value];
    bool fixed = known->writers.count == 1 &&
                 !(known->from.traits & (TRAIT_POSITION | TRAIT_LOADED | TRAIT_GRID_SIZE)) &&
                 !(known->from.parameters & ~constant_arguments(trial));
    return fixed ? known->from.parameters : 0;
}

static PtxType argument_type(const Trial *trial, size_t number)
{
    return trial->code->listing->kernel->parameters.items[number]->type;
}

// PTX does not say whether an integer has a sign, so one of 4 or 8 bytes is taken to.
static int64_t argument_integer(const ProfileArgument *argument)
{
    return argument->bytes == 4 ? (int32_t)argument->bits : (int64_t)argument->bits;
}

static double argument_value(const Trial *trial, size_t number)
{
    const ProfileArgument *argument = &trial->kernel->arguments.items[number];
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {argument->bits};
    switch (argument_type(trial, number)) {
    case PTX_F32: return value.f32;
    case PTX_F64: return value.f64;
    default: return (double)argument_integer(argument);
    }
}

static uint64_t fold_division(Trial *trial, Site *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if ((instruction->opcode != PTX_OP_DIV && instruction->opcode != PTX_OP_REM) ||
        ptx_types[instruction->types[0]].kind == PTX_KIND_FLOAT)
        return 0;
    uint64_t mask = decided_by(trial, code_value(trial->code, site->step, 2));
    if (!mask)
        return 0;
    // A shift or a multiplication, with a correction for the sign.
    bool shifts =
        __builtin_popcountll(trial->kernel->arguments.items[__builtin_ctzll(mask)].bits) == 1;
    const PtxTypeInfo *type = &ptx_types[instruction->types[0]];
    double instructions = (shifts ? 1.0 : 3.0) + (type->kind == PTX_KIND_SIGNED);
    shorten(trial, site, PIPE_INTEGER, instructions * (type->bits == 64 ? 3 : 1), 0);
    return site->blame > 0 ? mask : 0;
}

// In powf, the first product after the signature with a value from outside is by the exponent.
static uint64_t small_exponent(const Trial *trial, const Site *call)
{
    enum { REACH = 48, LARGEST_EXPONENT = 16 };
    const Site *end = call + MIN(REACH, trial->sites.items + trial->sites.count - call);
    for (const Site *site = call; site < end; site++) {
        if (site->step->instruction->opcode != PTX_OP_MUL)
            continue;
        ARRAY_EACH (read, &site->step->reads) {
            uint64_t mask = decided_by(trial, *read);
            if (!mask)
                continue;
            double value = argument_value(trial, __builtin_ctzll(mask));
            return fabs(value) <= LARGEST_EXPONENT && 2 * value == floor(2 * value) ? mask : 0;
        }
    }
    return 0;
}

static uint64_t fold_by_hand(Trial *trial)
{
    static const MathFunction products = {.instructions = 77, .plain = 2};
    const MathFunction **replacements = no_replacements(trial);
    uint64_t folded = 0;
    ARRAY_EACH (site, &trial->sites) {
        folded |= fold_division(trial, site);
        uint64_t exponent = library_call(trial, site) == &functions[FUNCTION_POWER]
                                ? small_exponent(trial, site)
                                : 0;
        if (exponent)
            replacements[site - trial->sites.items] = &products;
        folded |= exponent;
    }
    replace_calls(trial, replacements);
    return folded;
}

// Blames the tests that an argument takes part in. Returns whether it alone decides one in a loop,
// as a switch does and a bound does not.
static bool blame_tests(Trial *trial, uint64_t mask)
{
    bool is_switch = false;
    ARRAY_EACH (site, &trial->sites) {
        PtxOpcode opcode = site->step->instruction->opcode;
        if ((opcode != PTX_OP_BRA && opcode != PTX_OP_BRX && opcode != PTX_OP_SELP) ||
            !(site->step->inputs.parameters & mask) || !site->step->reads.count)
            continue;
        const Step *test =
            code_source(trial->code, site->step->reads.items[site->step->reads.count - 1]);
        bool alone = test != NULL;
        if (test)
            ARRAY_EACH (read, &test->reads)
                alone &= decided_by(trial, *read) == mask;
        site->blame += (double)site->recorded->executed.warps;
        is_switch |= alone && code_loop(site->step) != PTX_NO_BLOCK &&
                     site->recorded->executed.warps > 4 * workload_warps(&trial->group->workload);
    }
    return is_switch;
}

// For switches and loop bounds, ptxas shows what the constant removes.
static uint64_t fold_by_assembler(Trial *trial)
{
    Trial before = *trial;
    uint64_t folded = 0;
    ARRAY_EACH (variant, &trial->group->variants) {
        if (variant->change.kind != CHANGE_CONSTANT || variant->change.parameter >= 64)
            continue;
        uint64_t mask = UINT64_C(1) << variant->change.parameter & constant_arguments(trial);
        Trial attempt = trial_copy(&before);
        trial_adopt(&attempt, variant);
        if (!mask || trial_us(&attempt) >= trial_us(trial))
            continue;
        attempt.standing = blame_tests(&attempt, mask) ? STANDING_MISTAKE : STANDING_TRADE_OFF;
        *trial = attempt;
        folded = mask;
    }
    return folded;
}

static const char *say_argument(const Trial *trial, size_t number)
{
    if (ptx_types[argument_type(trial, number)].kind == PTX_KIND_FLOAT)
        return SAY("argument %zu is always %g", number + 1, argument_value(trial, number));
    return SAY("argument %zu is always %" PRId64, number + 1,
               argument_integer(&trial->kernel->arguments.items[number]));
}

bool rule_constant_argument(Trial *trial)
{
    if (!trial->code ||
        trial->code->listing->kernel->parameters.count != trial->kernel->arguments.count)
        return false;
    double before = trial->workload.cost.machine.warp_instructions;
    uint64_t folded = fold_by_hand(trial);
    folded = folded ? folded : fold_by_assembler(trial);
    if (!folded)
        return false;

    Finding *finding = &trial->finding;
    Strings facts = {0};
    for (; folded; folded &= folded - 1) {
        uint32_t number = __builtin_ctzll(folded);
        const ProfileArgument *argument = &trial->kernel->arguments.items[number];
        ARRAY_PUSH(trial->arena, &facts, say_argument(trial, number));
        ARRAY_PUSH(trial->arena, &finding->repair.arguments,
                   (RepairArgument){number, argument->bytes, argument->bits});
    }
    finding->repair.kind = REPAIR_SPECIALISE;
    finding->message = SAY("%s, but the kernel is compiled for any value",
                           text_join(trial->arena, &facts, " and "));
    finding->counted = SAY("%s instructions; with the constant, about %s", COUNT(before),
                           COUNT(trial->workload.cost.machine.warp_instructions));
    finding->help = "make it a template parameter or a constant, and write a small power as a "
                    "product; `warplint fix --unsafe` can specialise the kernel";
    if (trial->kernel->assumptions.count) {
        trial->standing = STANDING_REMARK;
        finding->caveat = "the value may be one that was made up for this launch";
    }
    return true;
}
