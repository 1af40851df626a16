// call-overhead: calls of the user's functions that were not inlined: within a file, across files,
// or through a pointer. Priced as the callee's code in its caller's place, after a test if the
// target varies.
#include "rules/kernel/shared/folding.h"
#include "rules/kernel/shared/lookahead.h"

#include "toolchain/names.h"

enum {
    MOST_TARGETS = 8,   // of calls through pointers, for a switch to replace them
    MOST_GROWTH = 4000, // instructions that inlining one function may add to the code
    DISPATCH = 3,       // instructions that choose a target
};

typedef enum CallRoute { CALL_IN_FILE, CALL_ACROSS_FILES, CALL_BY_POINTER, CALL_KINDS } CallRoute;

// What is known of one function of the listing.
typedef struct Callee {
    double entries; // by warps
    uint32_t call_sites;
    bool is_recursive; // or calls one that is
    bool is_inlined;
    bool moves_freely; // it has no loop, and writes no memory that others see
} Callee;

static bool is_call(const SketchSite *site)
{
    return site->step->instruction->opcode == PTX_OP_CALL;
}

static Callee *own_function(Callee *callees, const SketchSite *site)
{
    return &callees[site->step->instruction->function->index];
}

// Functions are cleared from the leaves up, which leaves those that recursion can reach from.
static void find_recursion(const Sketch *sketch, Callee *callees)
{
    const PtxListing *listing = sketch->code->listing;
    size_t count = listing->module->functions.count;
    ARRAY_EACH (function, &listing->functions)
        callees[(*function)->index].is_recursive = true;
    for (bool changed = true; changed;) {
        bool *waits = ARENA_ARRAY(sketch->arena, bool, count);
        ARRAY_EACH (instruction, &listing->instructions) {
            const PtxFunction *target = ptx_callee(*instruction);
            if (target && callees[target->index].is_recursive)
                waits[(*instruction)->function->index] = true;
        }
        changed = false;
        for (size_t i = 0; i < count; i++) {
            changed |= callees[i].is_recursive != waits[i];
            callees[i].is_recursive = waits[i];
        }
    }
}

// By a function's index in the module.
static Callee *survey(const Sketch *sketch)
{
    const PtxListing *listing = sketch->code->listing;
    Callee *callees = ARENA_ARRAY(sketch->arena, Callee, listing->module->functions.count);
    ARRAY_EACH (site, &sketch->sites) {
        Callee *own = own_function(callees, site);
        const PtxFunction *target = ptx_callee(site->step->instruction);
        if (site->step->index == site->step->start) {
            own->entries = (double)site->recorded->executed.warps;
            own->moves_freely = true;
        }
        own->moves_freely &= code_loop(site->step) == PTX_NO_BLOCK && !is_call(site) &&
                             (site->recorded->space != PTX_GLOBAL || site_is_global_load(site));
        if (target)
            callees[target->index].call_sites++;
    }
    find_recursion(sketch, callees);
    unsigned targets = 0;
    for (size_t i = 1; i < listing->functions.count; i++) {
        const Callee *callee = &callees[listing->functions.items[i]->index];
        targets += callee->entries > 0 && !callee->call_sites;
    }
    for (size_t i = 1; i < listing->functions.count; i++) {
        const PtxFunction *function = listing->functions.items[i];
        Callee *callee = &callees[function->index];
        callee->is_inlined =
            callee->entries > 0 && !callee->is_recursive && !profile_is_library(function) &&
            !text_starts_with(function->name, "__") &&
            (callee->call_sites
                 ? (callee->call_sites - 1) * function->instructions.count <= MOST_GROWTH
                 : targets <= MOST_TARGETS);
    }
    return callees;
}

// Whether a function that was reached only through pointers is inlined.
static bool dispatches(const Sketch *sketch, const Callee *callees)
{
    ARRAY_EACH (function, &sketch->code->listing->functions)
        if (callees[(*function)->index].is_inlined && !callees[(*function)->index].call_sites)
            return true;
    return false;
}

static CallRoute kind_of(const SketchSite *call)
{
    const PtxInstruction *instruction = call->step->instruction;
    const PtxFunction *target = ptx_callee(instruction);
    if (!target)
        return CALL_BY_POINTER;
    return target->source == instruction->function->source ? CALL_IN_FILE : CALL_ACROSS_FILES;
}

static bool passes_value(const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    return (instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ST) &&
           instruction->spaces[0] == PTX_PARAM;
}

// A virtual call loads its table, and then its target. A switch loads only a tag, and tests it once
// for all the calls that share it.
static void replace_by_switch(Sketch *sketch, const SketchSite *call)
{
    const Code *code = sketch->code;
    PtxSpan reads = ptx_reads(code->values, call->step->index);
    const CodeStep *load = reads.count ? code_source(code, reads.items[0]) : NULL;
    SketchSite *site = load ? sketch_site(sketch, load->index) : NULL;
    double sharers = site ? (double)ptx_readers(code->values, reads.items[0]).count : 1;
    double tests = (double)(site ?: call)->recorded->executed.warps / sharers;
    cost_add_instructions(&sketch->workload.cost, PIPE_CONTROL, DISPATCH * tests);
    if (site && site->recorded->bytes && load->address->traits & PTX_FROM_LOAD)
        sketch_scale(sketch, site, 0);
}

// Removes a call, with the passing of its arguments before it and of its result after it.
static void drop_call(Sketch *sketch, SketchSite *call)
{
    SketchSite *first = call, *last = call, *end = sketch->sites.items + sketch->sites.count;
    while (first > sketch->sites.items && passes_value(first - 1) &&
           first[-1].step->instruction->opcode == PTX_OP_ST)
        first--;
    while (last + 1 < end && passes_value(last + 1) &&
           last[1].step->instruction->opcode == PTX_OP_LD)
        last++;
    for (SketchSite *site = first; site <= last; site++)
        sketch_scale(sketch, site, 0);
    call->blame = (double)call->recorded->executed.warps;
    if (kind_of(call) == CALL_BY_POINTER)
        replace_by_switch(sketch, call);
}

// What a callee reaches through a pointer stays in registers, unless it indexes that.
static void free_locals(Sketch *sketch, Callee *callees)
{
    LocalArrays arrays = locals_find(sketch);
    ARRAY_EACH (array, &arrays) {
        bool is_free = array->is_passed && local_fits_registers(sketch, array);
        ARRAY_EACH (place, &array->accesses) {
            const CodeStep *step = sketch->sites.items[*place].step;
            const CodeStep *sum =
                code_source(sketch->code, ptx_base(sketch->code->values, step->index));
            uint64_t offset;
            bool is_indexed = !sum || (sum->instruction->opcode == PTX_OP_ADD &&
                                       !ptx_literal(sketch->code->values, sum->index, 2, &offset));
            is_free &=
                !is_indexed &&
                (!step->start || own_function(callees, &sketch->sites.items[*place])->is_inlined);
        }
        if (!is_free)
            continue;
        local_to_registers(sketch, array);
        ARRAY_EACH (place, &array->accesses)
            sketch->sites.items[*place].blame = 0;
    }
}

// Inlines what can be. Returns whether calls that save registers on the stack remain.
static bool inline_calls(Sketch *sketch, Callee *callees, double calls[CALL_KINDS])
{
    bool has_switch = dispatches(sketch, callees), keeps_stack = false;
    double warps = workload_warps(&sketch->group->workload);
    ARRAY_EACH (site, &sketch->sites) {
        const PtxFunction *target = ptx_callee(site->step->instruction);
        const Callee *own = own_function(callees, site);
        if (is_call(site) && (target ? callees[target->index].is_inlined : has_switch)) {
            calls[kind_of(site)] += (double)site->recorded->executed.warps;
            drop_call(sketch, site);
        } else if (is_call(site)) {
            keeps_stack |= !target || callees[target->index].is_recursive;
        } else if (own->is_inlined &&
                   (passes_value(site) || site->step->instruction->opcode == PTX_OP_RET)) {
            sketch_scale(sketch, site, 0);
        } else if (own->is_inlined && own->moves_freely && site_is_global_load(site) &&
                   !(site->step->address->traits & PTX_FROM_LOAD)) {
            folding_overlap_loads(sketch, site, own->entries / warps);
        }
    }
    return keeps_stack;
}

// The calls kept their callers' loads apart, unless the callees would do so too.
static void overlap_callers_loads(Sketch *sketch, const Callee *callees)
{
    ARRAY_EACH (function, &sketch->code->listing->functions)
        if (callees[(*function)->index].is_inlined && !callees[(*function)->index].moves_freely)
            return;
    bool *is_gone = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    ARRAY_EACH (site, &sketch->sites)
        is_gone[site - sketch->sites.items] = is_call(site) && site->blame > 0;
    lookahead_across(sketch, is_gone);
}

static void describe(Sketch *sketch, const SketchSite *call)
{
    Finding *finding = &sketch->finding;
    const PtxFunction *target = ptx_callee(call->step->instruction);
    const char *name = target ? name_readable(sketch->arena, target->name) : NULL;
    finding->has_subject = true;
    finding->subject = SOURCE_CALL;
    finding->subject_name = name;
    switch (kind_of(call)) {
    case CALL_IN_FILE:
        finding->message = SAY("`%s` is called, and not inlined", name);
        finding->help = SAY("mark `%s` `__forceinline__`, in place of any `__noinline__`", name);
        break;
    case CALL_ACROSS_FILES:
        finding->message = SAY("`%s` is in another file, so its calls are not inlined", name);
        finding->help = "compile and link with `-dlto`, or move the functions into a header";
        break;
    default:
        finding->message =
            "this call goes through a pointer or a virtual table, and is not inlined";
        finding->help = "call the functions by name: `switch` on a tag, or make the function a "
                        "template parameter";
    }
}

static bool find_call_overhead(Sketch *sketch)
{
    if (!sketch->code || sketch->code->listing->functions.count < 2 || sketch->kernel->is_debug)
        return false;
    const MachineCounts *machine = &sketch->workload.cost.machine;
    double before = machine->warp_instructions, calls[CALL_KINDS] = {0};
    Callee *callees = survey(sketch);
    bool keeps_stack = inline_calls(sketch, callees, calls);
    const SketchSite *call = sketch_culprit(sketch);
    if (!call)
        return false;
    // Large arguments go through the stack, and a call that is compiled apart saves registers
    // there.
    if (!keeps_stack && local_spills_for_calls(sketch))
        cost_drop_spills(&sketch->workload.cost);
    overlap_callers_loads(sketch, callees);
    free_locals(sketch, callees);
    describe(sketch, call);
    sketch->finding.counted =
        SAY("%s calls, which take about %.0f%% of the instructions",
            COUNT(calls[CALL_IN_FILE] + calls[CALL_ACROSS_FILES] + calls[CALL_BY_POINTER]),
            100 * MAX(1 - machine->warp_instructions / before, 0));
    return true;
}

const Rule rule_call_overhead = {
    .name = "call-overhead",
    .summary = "calls that were not inlined",
    .group = GROUP_CONTROL,
    .in_kernel = find_call_overhead,
    .threshold = THRESHOLD_ADVICE,
};
