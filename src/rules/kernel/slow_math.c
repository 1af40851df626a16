// slow-math: precise float division, roots and library functions. A small power is priced as a
// product, and a power of 2 or 10 as an exponential, which lose nothing. The rest is priced as
// intrinsics, which is a trade-off.
#include "rules/kernel/shared/fast_math.h"
#include "rules/kernel/shared/powers.h"
#include "rules/kernel/shared/precision.h"

#include <math.h>
#include <string.h>

static const char *say_product(const Sketch *sketch, double exponent, bool is_double)
{
    enum { MOST_FACTORS = 4 };
    double size = fabs(exponent);
    if (size >= MOST_FACTORS + 1)
        return "repeated squaring";
    Strings factors = {0};
    for (int i = 0; i < (int)size; i++)
        ARRAY_PUSH(sketch->arena, &factors, "x");
    if (size != floor(size))
        ARRAY_PUSH(sketch->arena, &factors, is_double ? "sqrt(x)" : "sqrtf(x)");
    const char *product = factors.count ? text_join(sketch->arena, &factors, " * ") : "1";
    return SAY(exponent >= 0 ? "`%s`" : factors.count > 1 ? "`1 / (%s)`" : "`1 / %s`", product);
}

static void advise_exponential(Sketch *sketch, const char *name, double base)
{
    sketch->finding.message =
        SAY("`%s` is made for any base, and this one is always %g", name, base);
    const char *function = power_is_natural(base) ? "exp" : SAY("exp%g", base);
    const char *form =
        base == -1 ? "((int)y & 1 ? -1 : 1)" : SAY("%s%s(y)", function, name + strlen("pow"));
    sketch->finding.help =
        SAY("write `%s(%g, y)` as `%s`%s", name, base, form,
            base == 2 ? ", or as `1 << y` if `y` is an integer from 0 to 30" : "");
}

static bool write_products(Sketch *sketch)
{
    const Sketch before = *sketch;
    *sketch = sketch_copy(&before);
    const ShortForm **replacements = math_no_replacements(sketch);
    bool has_product = false, has_exponential = false;
    ARRAY_EACH (site, &sketch->sites) {
        const ShortForm *product = power_product_at(sketch, site);
        const ShortForm *exponential = power_exponential_at(sketch, site);
        replacements[site - sketch->sites.items] = product ?: exponential;
        has_product |= product != NULL;
        has_exponential |= exponential != NULL;
    }
    precision_use_float(sketch, power_widened_for_products(sketch));
    ARRAY_EACH (site, &sketch->sites)
        site->blame = 0;
    math_replace_calls(sketch, replacements);
    const SketchSite *call = sketch_culprit(sketch);
    if (!call)
        return false;
    bool is_double = call->step->instruction->opcode == PTX_OP_CALL;
    double exponent = power_exponent(sketch, call).literal;
    const char *name = is_double ? "pow" : "powf";
    double base = power_literal_base(&before, before.sites.items + (call - sketch->sites.items));
    if (!isnan(base)) {
        advise_exponential(sketch, name, base);
        if (has_product)
            sketch->finding.help =
                SAY("%s; and write small powers as products", sketch->finding.help);
        return true;
    }
    sketch->finding.message =
        SAY("`%s` takes a logarithm and an exponential, even for the power %g", name, exponent);
    sketch->finding.help =
        SAY("write `%s(x, %g)` as %s, and any other small power likewise%s", name, exponent,
            say_product(sketch, exponent, is_double),
            has_exponential ? "; and take powers of 2, e, 10 or -1 without `pow`" : "");
    return true;
}

static bool use_intrinsics(Sketch *sketch)
{
    const Sketch before = *sketch;
    *sketch = sketch_copy(&before);
    fast_math_use_intrinsics(sketch);
    const SketchSite *culprit = sketch_culprit(sketch);
    if (!culprit)
        return false;
    // The price is for them all, so the help names each.
    const FastMath *worst =
        fast_math_at(&before, before.sites.items + (culprit - sketch->sites.items));
    Strings uses = {0};
    Map listed = {0};
    ARRAY_PUSH(sketch->arena, &uses, SAY("`%s`", worst->fast));
    map_put(sketch->arena, &listed, worst->fast, sketch);
    ARRAY_EACH (site, &before.sites) {
        const FastMath *fast = fast_math_at(&before, site);
        if (!fast || map_get(&listed, fast->fast))
            continue;
        map_put(sketch->arena, &listed, fast->fast, sketch);
        ARRAY_PUSH(sketch->arena, &uses, SAY("`%s` for `%s`", fast->fast, fast->name));
    }
    Strings others = {uses.items + 1, uses.count - 1};
    sketch->standing = STANDING_TRADE_OFF;
    sketch->finding.message =
        SAY("the kernel spends its time on precise math, here `%s`", worst->name);
    sketch->finding.help =
        SAY("use %s (%s)%s%s", uses.items[0], worst->accuracy, others.count ? "; and " : "",
            text_join(sketch->arena, &others, ", "));
    return true;
}

static bool find_slow_math(Sketch *sketch)
{
    const Sketch before = sketch_copy(sketch);
    Sketch approximated = sketch_copy(sketch);
    bool has_products = write_products(sketch);
    if (!has_products ||
        finding_level(sketch_us(&before) / sketch_us(sketch), false) == LEVEL_NOTE) {
        if (!use_intrinsics(&approximated) && !has_products)
            return false;
        if (!has_products || sketch_us(&approximated) < sketch_us(sketch))
            *sketch = approximated;
    }
    double instructions = before.workload.cost.machine.warp_instructions;
    sketch->finding.counted =
        SAY("%s instructions, of which precise math takes about %.0f%%", COUNT(instructions),
            100 * (1 - sketch->workload.cost.machine.warp_instructions / instructions));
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
