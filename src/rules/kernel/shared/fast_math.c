// The approximations, with their lengths as nvcc compiles them for sm_90.
#include "rules/kernel/shared/fast_math.h"
#include "rules/kernel/shared/powers.h"

static const char near_zero[] = "the absolute error is 2^-21 between -pi and pi, and grows outside";
static const char near_one[] = "the absolute error is about 2^-21 near 1, and 3 ulp elsewhere";

static const FastMath calls[MATH_CALL_COUNT] = {
    [MATH_POW] = {"powf",
                  "__powf",
                  "its error grows with the exponent, and its base must never be "
                  "negative",
                  {1, 2},
                  5},
    [MATH_SIN_OR_COS] = {"sinf` or `cosf", "__sinf` or `__cosf", near_zero, {1, 1}},
    [MATH_TAN] = {"tanf", "__tanf", "its error grows near the poles", {2, 3}, 3},
    [MATH_EXP] = {"expf",
                  "__expf",
                  "the error is 2 ulp plus about one for each unit of the argument",
                  {1, 1},
                  3},
    [MATH_EXP10] = {"exp10f", "__exp10f", "its error grows with the argument", {1, 1}, 3},
    [MATH_LOG] = {"logf", "__logf", near_one, {1, 1}, 3},
    [MATH_LOG2] = {"log2f", "__log2f", near_one, {0, 1}, 3},
    [MATH_LOG10] = {"log10f", "__log10f", near_one, {1, 1}, 3},
    [MATH_TANH] = {"tanhf", "__tanhf", "the relative error is 2^-11", {0, 1}},
};

static const FastMath division = {"x / y", "__fdividef(x, y)", "the error is 2 ulp", {1, 1}, 3};
static const FastMath root = {"sqrtf", "--prec-sqrt=false", "the error is 1 ulp", {0, 1}, 3};
static const FastMath inverse_root = {"1 / sqrtf(x)", "rsqrtf(x)", "the error is 2 ulp"};

static bool is_precise(const PtxInstruction *instruction)
{
    return instruction->types[0] == PTX_F32 && ptx_class(instruction) == PTX_CLASS_MATH &&
           !ptx_has(instruction, PTX_MOD_APPROX) && !ptx_has(instruction, PTX_MOD_FULL);
}

// Division and roots are single PTX instructions, which ptxas expands.
static const FastMath *operation_at(const Sketch *sketch, const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (!is_precise(instruction))
        return NULL;
    if (instruction->opcode == PTX_OP_SQRT)
        return &root;
    const CodeStep *source = code_operand_source(sketch->code, site->step, 1);
    bool inverts_root =
        instruction->opcode == PTX_OP_RCP && source && source->instruction->opcode == PTX_OP_SQRT;
    return inverts_root ? &inverse_root : &division;
}

const FastMath *fast_math_at(const Sketch *sketch, const SketchSite *site)
{
    MathCall call = math_call_at(sketch, site);
    if (call == MATH_POW && power_needs_signed_base(sketch, site))
        return NULL;
    return calls[call].name ? &calls[call] : operation_at(sketch, site);
}

void fast_math_use_intrinsics(Sketch *sketch)
{
    const ShortForm **replacements = math_no_replacements(sketch);
    ARRAY_EACH (site, &sketch->sites) {
        const FastMath *fast = fast_math_at(sketch, site);
        if (!fast)
            continue;
        ShortForm form = {fast->form.plain + fast->scaling, fast->form.special};
        if (is_precise(site->step->instruction))
            math_shorten(sketch, site, form);
        else
            replacements[site - sketch->sites.items] =
                arena_copy(sketch->arena, &form, sizeof form);
    }
    math_replace_calls(sketch, replacements);
}

void fast_math_use_flag(Sketch *sketch)
{
    const ProfileVariant *assembled = sketch_variant(sketch, CHANGE_FAST_MATH);
    const ShortForm **replacements = math_no_replacements(sketch);
    ARRAY_EACH (site, &sketch->sites) {
        MathCall call = math_call_at(sketch, site);
        const FastMath *operation = operation_at(sketch, site);
        if (calls[call].name)
            replacements[site - sketch->sites.items] = &calls[call].form;
        else if (operation && assembled)
            site->blame = site->cost->machine.warp_instructions;
        else if (operation)
            math_shorten(sketch, site, operation->form);
    }
    if (assembled)
        sketch_adopt(sketch, assembled);
    math_replace_calls(sketch, replacements);
}
