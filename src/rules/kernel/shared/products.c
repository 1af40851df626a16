// Follows each multiplication's factors back to their loads, and asks how those loads are shared.
#include "rules/kernel/shared/products.h"

#include "rules/kernel/shared/operands.h"
#include "rules/kernel/shared/traffic.h"

enum {
    MOST_STEPS = 6,     // from a load to the multiplication
    LEAST_PARTNERS = 8, // that each element is multiplied with
    LEAST_ROW = 12,     // elements, to fill most of a fragment
    LEAST_DEPTH = 32,   // products in each element of the result
};

typedef struct Factor {
    const SketchSite *path[MOST_STEPS]; // from the multiplication back; the last is the load
    size_t length;                      // 0 if it is no loaded element
    ProductElement narrowest;           // that any step shows it to be
} Factor;

static const SketchSite *load_of(const Factor *factor)
{
    return factor->path[factor->length - 1];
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

// The one input of a step that was loaded, if the step only converts, unpacks or scales that.
static uint32_t prepared_value(const Code *code, const CodeStep *step)
{
    PtxOpcode opcode = step->instruction->opcode;
    if (opcode != PTX_OP_CVT && opcode != PTX_OP_MOV && opcode != PTX_OP_PRMT &&
        opcode != PTX_OP_BFE && opcode != PTX_OP_SHR && opcode != PTX_OP_MUL)
        return PTX_NO_VALUE;
    uint32_t found = PTX_NO_VALUE;
    PTX_EACH (read, ptx_reads(code->values, step->index)) {
        if (!(code->origins->of[*read].traits & PTX_FROM_LOAD) || *read == found)
            continue;
        if (found != PTX_NO_VALUE)
            return PTX_NO_VALUE;
        found = *read;
    }
    return found;
}

static Factor follow(const Sketch *sketch, uint32_t value)
{
    Factor factor = {0};
    while (factor.length < MOST_STEPS) {
        const CodeStep *step = code_source(sketch->code, value);
        const SketchSite *site = step ? sketch_site(sketch, step->index) : NULL;
        if (!site)
            break;
        const PtxInstruction *instruction = step->instruction;
        factor.path[factor.length++] = site;
        factor.narrowest =
            narrower(factor.narrowest,
                     element_of(instruction->types[instruction->opcode == PTX_OP_CVT ? 1 : 0]));
        if (ptx_uses_memory(instruction))
            return factor;
        value = prepared_value(sketch->code, step);
    }
    return (Factor){0};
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
    if (!factor->length)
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
        double elements = traffic_lane_bytes(load) / products_element_bytes(made->element);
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
            held_bytes += traffic_lane_bytes(load);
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
            const SketchSite *load = load_of(factor);
            product.loaded_bytes += roles[load - sites] ? 0 : traffic_lane_bytes(load);
            for (size_t i = 0; i < factor->length; i++)
                roles[factor->path[i] - sites] = PRODUCT_PREPARES;
            roles[load - sites] = PRODUCT_LOADS;
        }
    }
    return product;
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
            partners[load_of(factor) - sketch->sites.items] += made.count;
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
    const Workload *recorded = &sketch->group->workload;
    double threads = recorded->blocks * (double)dim3_volume(recorded->block);
    if (!most || counts[most] < LEAST_DEPTH * operands_outputs(sketch).count * threads ||
        is_shallow(sketch, &all, most, threads))
        return (FoundProduct){0};
    return gather(sketch, &all, most);
}
