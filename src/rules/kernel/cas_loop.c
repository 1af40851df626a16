// cas-loop: a compare-and-swap loop whose update one native atomic could make. Priced as that
// atomic, once for each time that a thread came to the loop.
#include "rules/kernel/shared/sketch.h"

enum { MOST_COPIES = 6 }; // that a value is followed through

static const struct {
    PtxOpcode opcode;
    const char *native;
} natives[] = {
    {PTX_OP_ADD, "atomicAdd"}, {PTX_OP_SUB, "atomicAdd"}, {PTX_OP_FMA, "atomicAdd"},
    {PTX_OP_MAD, "atomicAdd"}, {PTX_OP_MAX, "atomicMax"}, {PTX_OP_MIN, "atomicMin"},
    {PTX_OP_AND, "atomicAnd"}, {PTX_OP_OR, "atomicOr"},   {PTX_OP_XOR, "atomicXor"},
};

// Adds the steps that write a value, and through copies, those that write what was copied.
static void add_origins(const Sketch *sketch, uint32_t value, int depth, PtxIndices *origins)
{
    if (value == PTX_NO_VALUE || depth > MOST_COPIES)
        return;
    PTX_EACH (writer, ptx_writers(sketch->code->values, value)) {
        const PtxInstruction *instruction = ptx_step_instruction(sketch->code->values, *writer);
        PtxSpan reads = ptx_reads(sketch->code->values, *writer);
        ARRAY_PUSH(sketch->arena, origins, *writer);
        if (instruction && instruction->opcode == PTX_OP_MOV && reads.count == 1)
            add_origins(sketch, reads.items[0], depth + 1, origins);
    }
}

static PtxIndices origins_of(const Sketch *sketch, const CodeStep *step, uint32_t operand)
{
    PtxIndices origins = {0};
    add_origins(sketch, ptx_operand_value(sketch->code->values, step->index, operand), 0, &origins);
    return origins;
}

static bool is_among(const CodeStep *step, PtxIndices origins)
{
    ARRAY_EACH (origin, &origins)
        if (step->index == *origin)
            return true;
    return false;
}

// The native atomic for a choice between the old value and another, if a test within `depth` steps
// of `predicate` compares the two.
static const char *native_choice(const Sketch *sketch, const CodeStep *swap, const CodeStep *choice,
                                 uint32_t predicate, int depth)
{
    const PtxValues *values = sketch->code->values;
    const CodeStep *test = code_source(sketch->code, predicate);
    if (!test || depth < 0)
        return NULL;
    const PtxInstruction *instruction = test->instruction;
    if (instruction->opcode == PTX_OP_OR || instruction->opcode == PTX_OP_AND) {
        PTX_EACH (read, ptx_reads(values, test->index)) {
            const char *native = native_choice(sketch, swap, choice, *read, depth - 1);
            if (native)
                return native;
        }
        return NULL;
    }
    bool is_less = ptx_has(instruction, PTX_MOD_LT) || ptx_has(instruction, PTX_MOD_LE);
    bool is_more = ptx_has(instruction, PTX_MOD_GT) || ptx_has(instruction, PTX_MOD_GE);
    bool tests_old_first = is_among(swap, origins_of(sketch, test, 1));
    bool takes_old_first = is_among(swap, origins_of(sketch, choice, 1));
    const CodeStep *tested = code_operand_source(sketch->code, test, 1 + tests_old_first);
    if (instruction->opcode != PTX_OP_SETP || is_less == is_more || !tested ||
        tested != code_operand_source(sketch->code, choice, 1 + takes_old_first) ||
        !is_among(swap, origins_of(sketch, test, 2 - tests_old_first)) ||
        !is_among(swap, origins_of(sketch, choice, 2 - takes_old_first)))
        return NULL;
    return is_less == (tests_old_first == takes_old_first) ? "atomicMin" : "atomicMax";
}

// The step that makes the new value from the old, if one native atomic does the same.
static const CodeStep *simple_update(const Sketch *sketch, const CodeStep *swap,
                                     const char **native)
{
    const Code *code = sketch->code;
    const CodeStep *update = code_operand_source(code, swap, swap->instruction->operand_count - 1);
    if (update && update->instruction->opcode == PTX_OP_SELP) {
        *native = native_choice(sketch, swap, update,
                                ptx_operand_value(code->values, update->index, 3), 2);
        return *native ? update : NULL;
    }
    for (size_t i = 0; update && i < COUNT_OF(natives); i++) {
        const PtxInstruction *instruction = update->instruction;
        if (instruction->opcode != natives[i].opcode)
            continue;
        bool is_product = instruction->opcode == PTX_OP_FMA || instruction->opcode == PTX_OP_MAD;
        uint32_t last = instruction->opcode == PTX_OP_SUB ? 1 : instruction->operand_count - 1;
        *native = natives[i].native;
        for (uint32_t operand = is_product ? last : 1; operand <= last; operand++)
            if (is_among(swap, origins_of(sketch, update, operand)))
                return update;
    }
    return NULL;
}

// How often warps and lanes came to the swap's loop: the count of the instruction before it.
static const ExecCount *entries(const Sketch *sketch, const SketchSite *swap)
{
    const SketchSite *site = swap;
    while (site > sketch->sites.items &&
           code_in_loop(site->step, swap->step->flow, code_loop(swap->step)))
        site--;
    return &site->recorded->executed;
}

// Whether a site could be the load that gives the loop its first guess of the old value.
static bool may_guess(const Sketch *sketch, const SketchSite *site, const SketchSite *swap)
{
    return site->recorded->kind == ACCESS_LOAD && site->recorded->bytes &&
           ptx_writes(sketch->code->values, site->step->index).count == 1 &&
           site->recorded->buffer == swap->recorded->buffer;
}

// The lanes whose integer atomics ptxas combines into one, because they all name one address.
static double lanes_combined(const Sketch *sketch, const SketchSite *swap, const CodeStep *update,
                             const char *native)
{
    if (swap->recorded->space != PTX_GLOBAL || swap->recorded->bytes > sizeof(int) ||
        swap->step->address->traits & PTX_FROM_THREAD ||
        (text_equal(native, "atomicAdd") && ptx_is_float(update->instruction->types[0])))
        return 1;
    const ExecCount *came = entries(sketch, swap);
    return MAX((double)came->lanes / (double)came->warps, 1);
}

static void make_native(Sketch *sketch, SketchSite *swap, double combined)
{
    double once = (double)entries(sketch, swap)->lanes / (double)swap->recorded->executed.lanes;
    Cost better = *swap->cost;
    Counters *counters = &better.counters;
    cost_drop_repeats(&better, MIN(once, 1) / combined);
    counters->global_red_sectors += counters->global_atom_sectors;
    counters->global_atom_sectors = counters->cas_sectors = counters->cas_overlap = 0;
    counters->cas_settling_sectors = 0;
    better.machine.waits[PIPE_GLOBAL] = better.machine.waits[PIPE_SHARED] = 0;
    PtxIndices expected = origins_of(sketch, swap->step, 2);
    ARRAY_EACH (origin, &expected) {
        SketchSite *site = sketch_site(sketch, *origin);
        if (!site || !may_guess(sketch, site, swap))
            continue;
        Cost left = *site->cost;
        cost_drop_repeats(&left, 0);
        sketch_replace(sketch, site, &left);
    }
    LoopSites loop = sketch_loop(sketch, swap, code_loop(swap->step));
    for (SketchSite *site = &sketch->sites.items[loop.first]; site < &sketch->sites.items[loop.end];
         site++)
        if (site != swap && code_in_loop(site->step, swap->step->flow, code_loop(swap->step)) &&
            !(may_guess(sketch, site, swap) && is_among(site->step, expected)))
            sketch_scale(sketch, site, 0);
    swap->blame = (double)swap->recorded->executed.lanes;
    sketch_replace(sketch, swap, &better);
}

static bool find_cas_loop(Sketch *sketch)
{
    const char *native = NULL;
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_is_atomic(site) || !ptx_has(site->step->instruction, PTX_MOD_CAS) ||
            code_loop(site->step) == PTX_NO_BLOCK)
            continue;
        const CodeStep *update = simple_update(sketch, site->step, &native);
        if (update)
            make_native(sketch, site, lanes_combined(sketch, site, update, native));
    }
    const SketchSite *swap = sketch_culprit(sketch);
    if (!swap)
        return false;
    const CodeStep *update = simple_update(sketch, swap->step, &native);
    bool orders_floats = update && !text_equal(native, "atomicAdd") &&
                         ptx_types[update->instruction->types[0]].kind == PTX_KIND_FLOAT;
    Finding *finding = &sketch->finding;
    finding->message = SAY("this compare-and-swap loop does what one `%s` does", native);
    finding->counted = SAY("at least %s swaps; on a GPU, each collision adds another round trip",
                           COUNT(swap->recorded->executed.lanes));
    finding->help = orders_floats
                        ? SAY("call `%s` on the bits as an integer, which orders floats that are "
                              "not negative",
                              native)
                        : SAY("call `%s`; `warplint fix` can do that", native);
    finding->repair.kind = orders_floats ? REPAIR_NONE : REPAIR_NATIVE_ATOMIC;
    if (update && update->instruction->opcode == PTX_OP_SELP && !orders_floats) {
        finding->help = SAY("call `%s`; if some value marks the word as empty, start it at the %s "
                            "value instead",
                            native, text_equal(native, "atomicMin") ? "largest" : "smallest");
        finding->repair.kind = REPAIR_NONE;
    }
    if (swap->recorded->executed.lanes < entries(sketch, swap)->lanes)
        finding->caveat = "keep the test that lets most threads skip the atomic";
    finding->has_subject = true;
    finding->subject = SOURCE_CALL;
    finding->subject_name = "atomicCAS";
    return true;
}

const Rule rule_cas_loop = {
    .name = "cas-loop",
    .summary = "a compare-and-swap loop where an atomic would do",
    .group = GROUP_CONTROL,
    .place = 10,
    .in_kernel = find_cas_loop,
    .threshold = THRESHOLD_PLAIN,
};
