// parameter-copy: a struct that the kernel takes by value is copied to every thread's local memory.
// Priced as reading it where the launch put it.
#include "rules/kernel/shared/locals.h"

// A shorter array that is filled from a struct's members is the user's own.
enum { LEAST_PARTIAL_COPY = 32 /* bytes */, NO_PARAMETER = -1 };

// The struct parameter from which a store takes all its data.
static int copied_parameter(const Sketch *sketch, const SketchSite *site)
{
    const Code *code = sketch->code;
    uint64_t parameters = 0;
    PTX_EACH (read, ptx_reads(code->values, site->step->index)) {
        const CodeStep *load = code_source(code, *read);
        if (!load || load->instruction->opcode != PTX_OP_LD ||
            load->instruction->spaces[0] != PTX_PARAM)
            return NO_PARAMETER;
        parameters |= load->inputs->parameters | load->address->parameters;
    }
    if (site->step->instruction->opcode != PTX_OP_ST || __builtin_popcountll(parameters) != 1)
        return NO_PARAMETER;
    int number = __builtin_ctzll(parameters);
    return code->listing->kernel->parameters.items[number]->is_array ? number : NO_PARAMETER;
}

// The parameter of which an array is a copy.
static int source_of(const Sketch *sketch, const LocalArray *array)
{
    int source = NO_PARAMETER;
    double bytes = 0, most_warps = 1;
    ARRAY_EACH (place, &array->accesses) {
        const SketchSite *site = &sketch->sites.items[*place];
        int parameter = copied_parameter(sketch, site);
        if (parameter == NO_PARAMETER)
            continue;
        source = parameter;
        double warps = (double)site->recorded->executed.warps;
        bytes += warps * site->recorded->bytes;
        most_warps = MAX(most_warps, MIN(warps, workload_warps(&sketch->group->workload)));
    }
    if (source == NO_PARAMETER)
        return NO_PARAMETER;
    // ptxas drops the stores of whatever is read at a known offset.
    bool is_whole = array->bytes == sketch->code->listing->kernel->parameters.items[source]->size;
    bool is_part = array->bytes >= LEAST_PARTIAL_COPY && bytes / most_warps >= array->bytes / 2.0;
    return is_whole || is_part ? source : NO_PARAMETER;
}

// Removes what feeds one store of the copy: its loads, and a loop that does nothing else.
static void drop_copying(Sketch *sketch, const SketchSite *store)
{
    const Code *code = sketch->code;
    PTX_EACH (read, ptx_reads(code->values, store->step->index)) {
        SketchSite *load = sketch_site(sketch, code_source(code, *read)->index);
        if (load)
            sketch_scale(sketch, load, 0);
    }
    if (code_loop(store->step) != store->step->block)
        return;
    LoopSites loop = sketch_loop(sketch, store, store->step->block);
    for (SketchSite *site = sketch->sites.items + loop.first; site < sketch->sites.items + loop.end;
         site++)
        if (!site->recorded->bytes && !(site->step->inputs->traits & PTX_FROM_POSITION))
            sketch_scale(sketch, site, 0);
}

// Returns whether the kernel also writes to its copy.
static bool read_in_place(Sketch *sketch, const LocalArray *array)
{
    bool is_written = false;
    ARRAY_EACH (place, &array->accesses) {
        SketchSite *site = &sketch->sites.items[*place];
        double sectors = site->cost->counters.local_load_sectors / local_requests(site);
        if (copied_parameter(sketch, site) != NO_PARAMETER) {
            drop_copying(sketch, site);
            local_move(sketch, site, PIPE_INTEGER, 0, 0);
        } else if (site->recorded->kind != ACCESS_LOAD) {
            is_written = true;
            local_move(sketch, site, PIPE_INTEGER, 1, 0);
        } else if (array->is_passed) { // through a pointer, and so through L1
            local_move(sketch, site, PIPE_SHARED, 1, 1);
        } else { // lanes at different indices have a sector each, and take turns in the constant
                 // cache
            bool scatters = site->step->address->traits & PTX_FROM_THREAD;
            local_move(sketch, site, PIPE_CONSTANT, 1, scatters ? MAX(sectors / 2, 1) : 1);
        }
    }
    local_release(sketch, array);
    return is_written;
}

// A struct that a call takes by value goes through the stack, in stores that the PTX does not have.
// Removes them, and gives the parameters that they copy, as a mask.
static uint64_t pass_by_reference(Sketch *sketch, uint32_t *bytes)
{
    if (sketch->workload.cost.machine.spill_stores <= 0 || !local_spills_for_calls(sketch))
        return 0;
    uint64_t passed = 0;
    ARRAY_EACH (site, &sketch->sites) {
        const PtxInstruction *instruction = site->step->instruction;
        const PtxOperand *to = instruction->opcode == PTX_OP_ST ? ptx_address(instruction) : NULL;
        if (!to || to->kind != PTX_VARIABLE || to->variable->space != PTX_PARAM ||
            to->variable->size < LEAST_PARTIAL_COPY)
            continue;
        int number = copied_parameter(sketch, site);
        if (number == NO_PARAMETER)
            continue;
        *bytes += passed >> number & 1 ? 0 : to->variable->size;
        passed |= UINT64_C(1) << number;
        drop_copying(sketch, site);
        sketch_scale(sketch, site, 0);
        site->blame = (double)site->recorded->executed.warps;
    }
    if (!passed)
        return 0;
    // Each store had a load of constants, which the line table may give to any instruction.
    MachineCounts *left = &sketch->workload.cost.machine;
    const MachineCounts *all = &sketch->group->workload.cost.machine;
    double loads =
        MAX(left->warps[PIPE_CONSTANT] - MAX(all->warps[PIPE_CONSTANT] - all->spill_stores, 0), 0);
    Cost copying = {0};
    cost_add_instructions(&copying, PIPE_CONSTANT, loads);
    copying.machine.waits[PIPE_CONSTANT] =
        left->waits[PIPE_CONSTANT] * loads / MAX(left->warps[PIPE_CONSTANT], 1);
    cost_add(&sketch->workload.cost, &copying, -1);
    cost_drop_spills(&sketch->workload.cost);
    local_release(sketch, &(LocalArray){.bytes = *bytes});
    return passed;
}

static bool find_parameter_copy(Sketch *sketch)
{
    LocalArrays arrays = locals_find(sketch);
    Finding *finding = &sketch->finding;
    bool is_written = false, is_passed = false;
    uint32_t bytes = 0;
    uint64_t by_value = pass_by_reference(sketch, &bytes), copied = by_value;
    ARRAY_EACH (array, &arrays) {
        int number = source_of(sketch, array);
        if (number == NO_PARAMETER)
            continue;
        is_written |= read_in_place(sketch, array);
        is_passed |= array->is_passed;
        bytes += array->bytes;
        copied |= UINT64_C(1) << number;
    }
    if (!copied)
        return false;
    Phrases *message = &finding->message_phrases;
    for (uint64_t rest = copied; rest; rest &= rest - 1) {
        uint32_t number = __builtin_ctzll(rest);
        ARRAY_PUSH(sketch->arena, message,
                   (Phrase){rest == copied ? "every thread copies " : " and "});
        ARRAY_PUSH(sketch->arena, message,
                   (Phrase){SAY("argument %u", number + 1), "`{argument}`", number});
    }
    ARRAY_PUSH(sketch->arena, message,
               (Phrase){is_written  ? " to local memory, because the kernel writes to it"
                        : by_value  ? " to local memory, because a call takes it by value"
                        : is_passed ? " to local memory, because a call takes its address"
                                    : " to local memory, and indexes the copy"});
    finding->at = location_of(sketch->kernel->at);
    const Cost *all = &sketch->group->workload.cost;
    finding->counted =
        SAY("%s a thread; the kernel stores %s sectors there", text_bytes(sketch->arena, bytes),
            COUNT(all->counters.local_store_sectors + all->machine.spill_store_sectors));
    finding->help = SAY("declare the parameter `const __grid_constant__`, and %s",
                        is_written ? "keep what changes in variables of its own"
                                   : "pass it on only by `const` reference");
    return true;
}

const Rule rule_parameter_copy = {
    .name = "parameter-copy",
    .summary = "every thread copies a struct parameter",
    .group = GROUP_MEMORY,
    .in_kernel = find_parameter_copy,
    .threshold = THRESHOLD_COUNTED,
};
