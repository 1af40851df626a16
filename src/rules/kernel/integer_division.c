// integer-division: a quotient or a remainder that takes a longer way than its operands need. Each
// repair is priced on its own, and the simplest that gains enough is told.
#include "rules/kernel/shared/division.h"
#include "rules/kernel/shared/folding.h"

#include "ptx/divisions.h"

#include <stdlib.h>

static bool has_literal(const Code *code, const CodeStep *step, PtxOpcode opcode, uint64_t bits)
{
    uint64_t literal;
    return step && step->instruction->opcode == opcode &&
           ptx_literal(code->values, step->index, 2, &literal) && literal == bits;
}

static void drop(Sketch *sketch, const CodeStep *step)
{
    SketchSite *site = step ? sketch_site(sketch, step->index) : NULL;
    if (site)
        sketch_scale(sketch, site, 0);
}

// ---- 64 bits where 32 would do

// Whether a site is a 32-bit division that a test of its operands' width leads to.
static bool is_tested(const Sketch *sketch, const SketchSite *site, PtxWidthTest *test)
{
    return ptx_width_test(sketch->code->values, site->step->index, test) &&
           sketch_site(sketch, test->branch);
}

// Counts that were scaled up from a sample may differ a little.
static bool always_fits(const Sketch *sketch, const SketchSite *site, const PtxWidthTest *test)
{
    double tested = (double)sketch_site(sketch, test->branch)->recorded->executed.lanes;
    return (double)site->recorded->executed.lanes >= 0.9999 * tested;
}

static void drop_width_test(Sketch *sketch, const PtxWidthTest *test)
{
    const uint32_t steps[] = {test->both, test->mask, test->comparison, test->branch};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        drop(sketch, steps[i] == PTX_NO_STEP ? NULL : &sketch->code->steps.items[steps[i]]);
}

// nvcc divides by a literal with the high half of a product.
static bool divides_wide_by_literal(const Sketch *sketch, const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    uint64_t factor;
    return instruction->opcode == PTX_OP_MUL && ptx_has(instruction, PTX_MOD_HI) &&
           division_is_wide(site) &&
           ptx_literal(sketch->code->values, site->step->index, 2, &factor);
}

// Whether a step could make a number that outgrows the threads and their data, as a hash does.
static bool may_outgrow_indices(const Code *code, const CodeStep *step)
{
    const PtxInstruction *instruction = step->instruction;
    if (ptx_uses_memory(instruction) || instruction->opcode == PTX_OP_XOR)
        return true;
    if (instruction->opcode != PTX_OP_MUL && instruction->opcode != PTX_OP_MAD &&
        instruction->opcode != PTX_OP_SHL)
        return false;
    enum { LARGEST_STRIDE = 1 << 20, LARGEST_SHIFT = 20 };
    uint64_t literal;
    if (ptx_literal(code->values, step->index, 2, &literal))
        return !ptx_has(instruction, PTX_MOD_HI) &&
               llabs((int64_t)literal) >
                   (instruction->opcode == PTX_OP_SHL ? LARGEST_SHIFT : LARGEST_STRIDE);
    PtxSpan reads = ptx_reads(code->values, step->index);
    return reads.count > 1 && code->origins->of[reads.items[0]].traits & PTX_FROM_POSITION &&
           code->origins->of[reads.items[1]].traits & PTX_FROM_POSITION;
}

// Whether the divisions that show nothing of their operands only take a thread's index apart, to
// reach buffers whose every byte has a 32-bit index.
static bool divides_only_indices(const Sketch *sketch)
{
    const Code *code = sketch->code;
    PtxIndices dividends = {0};
    ARRAY_EACH (site, &sketch->sites)
        if (divides_wide_by_literal(sketch, site) && site->step->makes_address)
            code_add_reads(sketch->arena, code, site->step, &dividends);
    if (!dividends.count)
        return false;
    const bool *feeds = code_slice(sketch->arena, code, &dividends);
    ARRAY_EACH (site, &sketch->sites)
        if (feeds[site->step->index] && may_outgrow_indices(code, site->step))
            return false;
    ARRAY_EACH (buffer, &sketch->group->buffers)
        if (buffer->size > INT32_MAX)
            return false;
    return true;
}

// What is left of a 64-bit step in 32 bits. The addition that makes a pointer stays as it is.
static double narrow_share(const Code *code, const CodeStep *step)
{
    const PtxInstruction *instruction = step->instruction;
    PtxType to = instruction->types[0], from = instruction->types[1];
    if (!ptx_is_pure(instruction) || ptx_is_float(to) || ptx_is_float(from) ||
        MAX(ptx_types[to].bits, ptx_types[from].bits) != 64)
        return 1;
    PTX_EACH (written, ptx_writes(code->values, step->index))
        PTX_EACH (reader, ptx_readers(code->values, *written))
            if (ptx_base(code->values, *reader) == *written)
                return 1;
    switch (instruction->opcode) {
    case PTX_OP_CVT: return 0;
    case PTX_OP_MUL:
    case PTX_OP_MAD: return ptx_has(instruction, PTX_MOD_HI) ? 1.0 / 8 : 1.0 / 3;
    case PTX_OP_DIV:
    case PTX_OP_REM: return 1;
    default: return 1.0 / 2;
    }
}

// By line, whether a division there took the long way. A statement's other copies must then stay
// wide too, as must the first round of an unrolled loop whose numbers grow.
static const bool *find_wide_lines(const Sketch *sketch)
{
    bool *is_wide = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    ARRAY_EACH (site, &sketch->sites)
        is_wide[site->first_on_line] |=
            division_is_at(site) && division_is_wide(site) && !division_counts_trips(sketch, site);
    return is_wide;
}

static void narrow(Sketch *sketch)
{
    const bool *is_wide = find_wide_lines(sketch);
    bool has_indices = divides_only_indices(sketch);
    bool *is_blamed = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1); // by line
    Cost with_tests = sketch->workload.cost;
    ARRAY_EACH (site, &sketch->sites) {
        PtxWidthTest test;
        bool fits = division_is_at(site) && is_tested(sketch, site, &test) &&
                    always_fits(sketch, site, &test) && !is_wide[site->first_on_line];
        if (fits) {
            drop_width_test(sketch, &test);
            sketch_scale(sketch, site, 1); // so that no other rule takes it up
        }
        if (fits
                ? !division_counts_trips(sketch, site)
                : has_indices && divides_wide_by_literal(sketch, site) && site->step->makes_address)
            site->blame = (double)site->recorded->executed.warps;
        is_blamed[site->first_on_line] |= site->blame > 0;
    }
    // Without the tests, ptxas can also take a reciprocal out of a loop, and issue loads together.
    const ProfileVariant *assembled = sketch_variant(sketch, CHANGE_NO_WIDTH_TESTS);
    if (assembled) {
        sketch->workload.cost = with_tests;
        sketch_adopt(sketch, assembled);
    }
    ARRAY_EACH (site, &sketch->sites)
        if (site->step->makes_address || is_blamed[site->first_on_line]) {
            double share = narrow_share(sketch->code, site->step);
            // With the tests gone, ptxas has narrowed about half of this by itself.
            share = assembled ? (1 + share) / 2 : share;
            // Around a division by a literal, corrections for the sign go too, and products fuse.
            share /= share < 1 && has_indices && is_blamed[site->first_on_line] ? 2 : 1;
            if (share < 1)
                sketch_scale(sketch, site, share);
        }
    sketch->finding.message = "this divides 64-bit integers, though its numbers fit in 32 bits";
    sketch->finding.help = "make the index and the sizes `unsigned`, in place of `size_t` or `long "
                           "long`; keep the 64-bit kernel for inputs of 2^32 elements or more";
}

// ---- Divisors that are known in advance

// Whether the host could work a value out before the launch.
static bool is_fixed(const Sketch *sketch, uint32_t value, unsigned depth)
{
    const Code *code = sketch->code;
    const CodeStep *step = code_source(code, value);
    if (!step || !depth || code->origins->of[value].traits & PTX_FROM_POSITION)
        return false;
    const PtxInstruction *instruction = step->instruction;
    if (instruction->opcode == PTX_OP_LD && instruction->spaces[0] == PTX_PARAM)
        return step->inputs->parameters ||
               (step->address->parameters && !(step->address->traits & PTX_FROM_POSITION));
    const SketchSite *site = sketch_site(sketch, step->index);
    if (site && site->recorded->bytes)
        return site->recorded->space == PTX_CONST ||
               (site_is_global_load(site) && sketch_buffer(sketch, site) &&
                !sketch_buffer(sketch, site)->written && code_loop(step) == PTX_NO_BLOCK);
    PTX_EACH (read, ptx_reads(code->values, step->index))
        if (!is_fixed(sketch, *read, depth - 1))
            return false;
    return ptx_is_pure(instruction);
}

static bool has_fixed_divisor(const Sketch *sketch, const SketchSite *site)
{
    enum { DEPTH = 6 };
    return division_is_at(site) && !division_counts_trips(sketch, site) &&
           is_fixed(sketch, division_divisor(sketch, site), DEPTH);
}

static bool divides_by_block_size(const Sketch *sketch, const SketchSite *site)
{
    const CodeStep *source = code_operand_source(sketch->code, site->step, 2);
    return source && source->instruction->opcode == PTX_OP_MOV &&
           source->instruction->operands[1].kind == PTX_SPECIAL;
}

// `blockDim` itself is constant-argument's, whose repair is right for any block.
static void use_masks(Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites)
        if (division_is_at(site) && !division_counts_trips(sketch, site) &&
            !divides_by_block_size(sketch, site) &&
            division_is_power_of_two(sketch, division_divisor(sketch, site)))
            division_shorten(sketch, site, true);
    sketch->finding.message = "this divides by a power of two that the compiler does not know";
    sketch->finding.help = "for `x` that is not negative, write `x % d` as `x & (d - 1)`, and `x / "
                           "d` as `x >> (__ffs(d) - 1)`";
}

// Whether the divisor is an argument that was the same power of two in every launch.
static bool divides_by_power_argument(const Sketch *sketch, const SketchSite *site)
{
    const CodeStep *load = code_operand_source(sketch->code, site->step, 2);
    if (load && load->instruction->opcode == PTX_OP_CVT)
        load = code_operand_source(sketch->code, load, 1);
    uint64_t mask =
        load && load->instruction->opcode == PTX_OP_LD && load->instruction->spaces[0] == PTX_PARAM
            ? load->inputs->parameters & folding_constants(sketch).arguments
            : 0;
    return mask && !sketch->kernel->assumptions.count &&
           __builtin_popcountll(sketch->kernel->arguments.items[__builtin_ctzll(mask)].bits) == 1;
}

static void use_wide_reciprocals(Sketch *sketch)
{
    bool shifts = true;
    ARRAY_EACH (site, &sketch->sites)
        if (has_fixed_divisor(sketch, site) && division_is_wide(site))
            shifts &= divides_by_power_argument(sketch, site);
    ARRAY_EACH (site, &sketch->sites)
        if (has_fixed_divisor(sketch, site) && division_is_wide(site))
            division_shorten(sketch, site, shifts);
    ARRAY_EACH (site, &sketch->sites) {
        PtxWidthTest test;
        if (has_fixed_divisor(sketch, site) && is_tested(sketch, site, &test) &&
            !always_fits(sketch, site, &test)) {
            drop_width_test(sketch, &test);
            sketch_scale(sketch, site, 0);
        }
    }
    if (shifts) {
        sketch->finding.message =
            "this divides 64-bit integers by an argument that is always a power of two";
        sketch->finding.help = "if `d` must be one, and `x` is not negative, write `x % d` as `x & "
                               "(d - 1)`, and `x / d` as `x >> (__ffsll(d) - 1)`; otherwise make "
                               "`d` a compile-time constant";
        return;
    }
    sketch->finding.message =
        "this divides 64-bit integers by a value that is fixed for the launch";
    sketch->finding.help =
        "make the divisor `d` a compile-time constant; or pass `r = UINT64_MAX / d` from the host, "
        "take `q = __umul64hi(x, r)`, and add 1 to `q` if `x - q * d >= d`, for `x` that is not "
        "negative";
}

// Divisors that are the same in every launch are constant-argument's.
static void use_reciprocals(Sketch *sketch)
{
    Folding constants = folding_find(sketch, folding_constants(sketch));
    ARRAY_EACH (site, &sketch->sites)
        if (has_fixed_divisor(sketch, site) &&
            !folding_knows(&constants, division_divisor(sketch, site)))
            division_shorten(sketch, site, false);
    sketch->standing = STANDING_TRADE_OFF;
    sketch->finding.message = "this divides by a value that is fixed for the launch";
    sketch->finding.help =
        "work out a multiplier and a shift on the host, and take `(__umulhi(x, multiplier) + x) >> "
        "shift`; for a power of two, a mask or a shift is enough";
}

// ---- Signs

// A signed division by a power of two first adds what makes it round towards zero: the sign, spread
// over the word and shifted down.
static void drop_signs(Sketch *sketch)
{
    const Code *code = sketch->code;
    ARRAY_EACH (site, &sketch->sites) {
        const PtxInstruction *sum = site->step->instruction;
        const CodeStep *bias =
            sum->opcode == PTX_OP_ADD ? code_operand_source(code, site->step, 2) : NULL;
        if (!bias || bias->instruction->opcode != PTX_OP_SHR)
            continue;
        const CodeStep *sign = code_operand_source(code, bias, 1);
        if (!has_literal(code, sign, PTX_OP_SHR, ptx_types[sum->types[0]].bits - 1) ||
            ptx_types[sign->instruction->types[0]].kind != PTX_KIND_SIGNED)
            continue;
        site->blame = (double)site->recorded->executed.warps;
        drop(sketch, site->step);
        drop(sketch, bias);
        drop(sketch, sign);
        // A remainder needs no subtraction then.
        PTX_EACH (reader,
                  ptx_readers(code->values, ptx_writes(code->values, site->step->index).items[0]))
            if (*reader < code->steps.count &&
                code->steps.items[*reader].instruction->opcode == PTX_OP_AND)
                drop(sketch, &code->steps.items[*reader]);
    }
    sketch->standing = STANDING_TRADE_OFF;
    sketch->finding.message = "a signed division by a power of two must correct for the sign";
    sketch->finding.help = "if the numbers are never negative, make them `unsigned`";
}

// nvcc gives no line to the divisions whose width it tests, so they take that of the code before.
static void seek_lost_line(Sketch *sketch)
{
    const SketchSite *culprit = sketch_culprit(sketch),
                     *end = sketch->sites.items + sketch->sites.count;
    PtxWidthTest test;
    if (!is_tested(sketch, culprit, &test))
        return;
    sketch->finding.seeks_division = true;
    const SketchSite *next = culprit;
    while (next < end && next->first_on_line == culprit->first_on_line)
        next++;
    if (next < end && text_equal(next->recorded->at.file, culprit->recorded->at.file))
        sketch->finding.line_after = next->recorded->at.line;
    // The other lines are no surer.
    for (SketchSite *site = sketch->sites.items; site < end; site++)
        site->blame *=
            site->first_on_line == culprit->first_on_line || !is_tested(sketch, site, &test);
}

static bool find_integer_division(Sketch *sketch)
{
    static void (*const repairs[])(Sketch *) = {narrow, use_wide_reciprocals, use_masks,
                                                use_reciprocals, drop_signs};
    bool divides = false, is_found = false;
    ARRAY_EACH (site, &sketch->sites)
        divides |= division_is_at(site) || divides_wide_by_literal(sketch, site);
    const Sketch before = *sketch;
    for (size_t i = divides ? 0 : COUNT_OF(repairs) - 1; sketch->code && i < COUNT_OF(repairs);
         i++) {
        Sketch attempt = sketch_copy(&before);
        repairs[i](&attempt);
        if (!sketch_culprit(&attempt))
            continue;
        bool is_enough = finding_level(sketch_us(&before) / sketch_us(&attempt),
                                       attempt.standing == STANDING_TRADE_OFF) == LEVEL_WARNING;
        if (is_enough || !is_found || sketch_us(&attempt) < sketch_us(sketch))
            *sketch = attempt;
        is_found = true;
        if (is_enough)
            break;
    }
    if (!is_found)
        return false;
    seek_lost_line(sketch);
    sketch->finding.counted = SAY("%s instructions; repaired, about %s",
                                  COUNT(before.workload.cost.machine.warp_instructions),
                                  ROUGH(sketch->workload.cost.machine.warp_instructions));
    return true;
}

const Rule rule_integer_division = {
    .name = "integer-division",
    .summary = "integer division that takes the long way",
    .group = GROUP_CONTROL,
    .in_kernel = find_integer_division,
    .threshold = THRESHOLD_ADVICE,
};
