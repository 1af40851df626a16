// Follows each multiplication's factors back to their loads, and asks how those loads are shared.
#include "rules/kernel/shared/products.h"

#include "rules/kernel/shared/operands.h"
#include "rules/kernel/shared/traffic.h"

enum {
    MOST_PACKED = 4,
    MOST_STEPS = 12,    // between the loads and the multiplication
    LEAST_PARTNERS = 8, // that each element is multiplied with
    LEAST_ROW = 12,     // elements, to fill most of a fragment
    LEAST_DEPTH = 32,   // products in each element of the result
};

// A factor is one loaded element, or several that were packed into a word.
typedef struct Factor {
    const SketchSite *steps[MOST_STEPS], *loads[MOST_PACKED];
    size_t step_count, load_count; // no loads if it is anything else
    ProductElement narrowest;      // that any step shows it to be
} Factor;

static const SketchSite *load_of(const Factor *factor)
{
    return factor->loads[0];
}

uint32_t products_element_bytes(ProductElement element)
{
    return element == PRODUCT_INT8 ? 1 : element == PRODUCT_FLOAT ? sizeof(float) : 2;
}

static ProductElement element_of(PtxType type)
{
    switch (type) {
    case PTX_S8:
    case PTX_U8: return PRODUCT_INT8;
    case PTX_F16:
    case PTX_F16X2: return PRODUCT_HALF;
    case PTX_BF16:
    case PTX_BF16X2: return PRODUCT_BFLOAT;
    case PTX_F32: return PRODUCT_FLOAT;
    default: return PRODUCT_NONE;
    }
}

static ProductElement narrower(ProductElement a, ProductElement b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

// Follows a value back through steps that only convert, pack, unpack or scale what was loaded.
static bool trace(const Sketch *sketch, uint32_t value, Factor *factor)
{
    const Code *code = sketch->code;
    const CodeStep *step = code_source(code, value);
    const SketchSite *site = step ? sketch_site(sketch, step->index) : NULL;
    if (!site || factor->step_count == MOST_STEPS || factor->load_count == MOST_PACKED)
        return false;
    PtxOpcode opcode = step->instruction->opcode;
    factor->narrowest =
        narrower(factor->narrowest, element_of(step->instruction->types[opcode == PTX_OP_CVT]));
    if (ptx_uses_memory(step->instruction)) {
        factor->loads[factor->load_count++] = site;
        return true;
    }
    factor->steps[factor->step_count++] = site;
    bool packs = opcode == PTX_OP_PRMT || opcode == PTX_OP_MOV;
    if (!packs && opcode != PTX_OP_CVT && opcode != PTX_OP_BFE && opcode != PTX_OP_SHR &&
        opcode != PTX_OP_MUL)
        return false;
    uint32_t last = PTX_NO_VALUE;
    PTX_EACH (read, ptx_reads(code->values, step->index)) {
        if (!(code->origins->of[*read].traits & PTX_FROM_LOAD) || *read == last)
            continue;
        if ((last != PTX_NO_VALUE && !packs) || !trace(sketch, *read, factor))
            return false;
        last = *read;
    }
    return last != PTX_NO_VALUE;
}

static Factor follow(const Sketch *sketch, uint32_t value)
{
    Factor factor = {0};
    return trace(sketch, value, &factor) ? factor : (Factor){0};
}

// The addition that alone takes a product; null if there is none.
static const SketchSite *addition_of(const Sketch *sketch, const SketchSite *product)
{
    const PtxValues *values = sketch->code->values;
    const SketchSite *site = product;
    for (int steps = 0; site && steps < MOST_STEPS; steps++) {
        PtxSpan written = ptx_writes(values, site->step->index);
        if (written.count != 1 || ptx_readers(values, written.items[0]).count != 1)
            return NULL;
        site = sketch_site(sketch, ptx_readers(values, written.items[0]).items[0]);
        PtxOpcode opcode = site ? site->step->instruction->opcode : PTX_OP_UNKNOWN;
        if (opcode != PTX_OP_CVT && opcode != PTX_OP_MOV)
            return opcode == PTX_OP_ADD ? site : NULL;
    }
    return NULL;
}

typedef struct Multiplication {
    const SketchSite *site, *addition;
    Factor factors[2];
    ProductElement element;
    double count;
} Multiplication;

static bool is_matrix_element(const Sketch *sketch, const Operand *operands, const Factor *factor)
{
    if (!factor->load_count)
        return false;
    Operand operand = operands[load_of(factor) - sketch->sites.items];
    return operand.reads > 0 && !operand_slides(operand);
}

// Its element is PRODUCT_NONE unless the site multiplies two loaded elements into a sum.
static Multiplication multiplication_at(const Sketch *sketch, const SketchSite *site,
                                        const Operand *operands)
{
    const PtxInstruction *instruction = site->step->instruction;
    PtxOpcode opcode = instruction->opcode;
    Multiplication found = {site, opcode == PTX_OP_MUL ? addition_of(sketch, site) : site};
    if (!found.addition || (opcode != PTX_OP_MUL && opcode != PTX_OP_FMA && opcode != PTX_OP_MAD &&
                            opcode != PTX_OP_DP4A))
        return found;
    ProductElement own = opcode == PTX_OP_DP4A ? PRODUCT_INT8 : element_of(instruction->types[0]);
    ProductElement elements[2];
    for (uint32_t i = 0; i < 2; i++) {
        found.factors[i] =
            follow(sketch, ptx_operand_value(sketch->code->values, site->step->index, 1 + i));
        if (!is_matrix_element(sketch, operands, &found.factors[i]))
            return found;
        elements[i] = narrower(own, found.factors[i].narrowest);
    }
    if (!elements[0] || !elements[1] || instruction->types[0] == PTX_F64 ||
        load_of(&found.factors[0]) == load_of(&found.factors[1]))
        return found;
    bool is_pair = instruction->types[0] == PTX_F16X2 || instruction->types[0] == PTX_BF16X2;
    found.element = MAX(elements[0], elements[1]);
    found.count = (double)site->recorded->executed.enabled_lanes * (opcode == PTX_OP_DP4A ? 4
                                                                    : is_pair             ? 2
                                                                                          : 1);
    return found;
}

typedef ARRAY(Multiplication) Multiplications;

// Whether the elements of each side meet many partners: in a matrix times a vector, one side's meet
// only one. `partners` has, for each load, the multiplications that it feeds.
static bool is_dense(const Sketch *sketch, const Multiplication *made, const Operand *operands,
                     const double *partners)
{
    bool differs = false;
    for (size_t i = 0; i < 2; i++) {
        const SketchSite *load = load_of(&made->factors[i]);
        size_t place = load - sketch->sites.items;
        double elements = site_lane_bytes(load) / products_element_bytes(made->element);
        double each = partners[place] / MAX(elements, 1);
        if (each * operands[place].reads < LEAST_PARTNERS)
            return false;
        differs |= operands[place].use != OPERAND_OWN || each >= 2;
    }
    return differs;
}

// A factor that stays in a register is one element of a row, and a sum is only as long as that row.
static bool is_shallow(const Sketch *sketch, const Multiplications *all, ProductElement element,
                       double threads)
{
    bool *is_held = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    double held_bytes = 0;
    ARRAY_EACH (made, all)
        for (size_t i = 0; i < 2 && made->element == element; i++) {
            const SketchSite *load = load_of(&made->factors[i]);
            if (code_loop(load->step) != PTX_NO_BLOCK ||
                code_loop(made->site->step) == PTX_NO_BLOCK || is_held[load - sketch->sites.items])
                continue;
            is_held[load - sketch->sites.items] = true;
            held_bytes += site_lane_bytes(load) * (double)made->factors[i].load_count;
        }
    return held_bytes > 0 && held_bytes < LEAST_ROW * products_element_bytes(element) * threads;
}

static FoundProduct gather(const Sketch *sketch, const Multiplications *all, ProductElement element)
{
    ProductRole *roles = ARENA_ARRAY(sketch->arena, ProductRole, sketch->sites.count + 1);
    FoundProduct product = {element, .roles = roles};
    const SketchSite *sites = sketch->sites.items;
    ARRAY_EACH (made, all) {
        if (made->element != element)
            continue;
        product.multiplications += made->count;
        roles[made->site - sites] = roles[made->addition - sites] = PRODUCT_MULTIPLIES;
        for (const Factor *factor = made->factors; factor < made->factors + 2; factor++) {
            for (size_t i = 0; i < factor->step_count; i++)
                roles[factor->steps[i] - sites] = PRODUCT_PREPARES;
            for (size_t i = 0; i < factor->load_count; i++) {
                const SketchSite *load = factor->loads[i];
                product.loaded_bytes += roles[load - sites] ? 0 : site_lane_bytes(load);
                roles[load - sites] = PRODUCT_LOADS;
            }
        }
    }
    return product;
}

// The widest of the elements that are copied to shared memory, before any conversion on the way.
static ProductElement staged_element(const Sketch *sketch)
{
    ProductElement widest = PRODUCT_NONE;
    ARRAY_EACH (site, &sketch->sites) {
        if (site->recorded->space != PTX_SHARED || site->step->instruction->opcode != PTX_OP_ST)
            continue;
        Factor copied =
            follow(sketch, ptx_operand_value(sketch->code->values, site->step->index, 1));
        if (copied.load_count && site_is_global_load(load_of(&copied)))
            widest = MAX(widest, copied.narrowest ? copied.narrowest : PRODUCT_FLOAT);
    }
    return widest;
}

FoundProduct products_find(const Sketch *sketch)
{
    const Operand *operands = operands_survey(sketch);
    double *partners = ARENA_ARRAY(sketch->arena, double, sketch->sites.count + 1);
    Multiplications all = {0};
    ARRAY_EACH (site, &sketch->sites) {
        Multiplication made = multiplication_at(sketch, site, operands);
        if (!made.element)
            continue;
        ARRAY_PUSH(sketch->arena, &all, made);
        for (const Factor *factor = made.factors; factor < made.factors + 2; factor++)
            partners[load_of(factor) - sketch->sites.items] +=
                made.count / (double)factor->load_count;
    }
    double counts[PRODUCT_ELEMENT_COUNT] = {0};
    ProductElement most = PRODUCT_NONE;
    ARRAY_EACH (made, &all) {
        if (!is_dense(sketch, made, operands, partners)) {
            made->element = PRODUCT_NONE;
            continue;
        }
        counts[made->element] += made->count;
        most = counts[made->element] > counts[most] ? made->element : most;
    }
    double threads = sketch_recorded_threads(sketch);
    if (!most || counts[most] < LEAST_DEPTH * operands_outputs(sketch).count * threads ||
        is_shallow(sketch, &all, most, threads))
        return (FoundProduct){0};
    FoundProduct product = gather(sketch, &all, most);
    // Tiles of floats may hold what were narrower elements.
    bool is_staged = most == PRODUCT_FLOAT;
    ARRAY_EACH (site, &sketch->sites)
        is_staged &= product.roles[site - sketch->sites.items] != PRODUCT_LOADS ||
                     site->recorded->space == PTX_SHARED;
    ProductElement staged = is_staged ? staged_element(sketch) : PRODUCT_NONE;
    product.element = staged ? staged : most;
    return product;
}
