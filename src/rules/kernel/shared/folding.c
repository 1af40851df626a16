// Takes every short loop to unroll and every value to be known, and withdraws that wherever the
// code that ran says otherwise.
#include "rules/kernel/shared/folding.h"

#include "ptx/worklist.h"

#include <string.h>

// What nvcc unrolls when asked to, without the code outgrowing the instruction cache.
enum { MOST_TRIPS = 32, MOST_UNROLLED_INSTRUCTIONS = 2000, LOADS_TOGETHER = 16 };

enum {
    UNKNOWN = 1,
    IRREGULAR = 2, // it changes within an unrolled loop, and not by known amounts
};

Constants folding_constants(const Sketch *sketch)
{
    const ProfileKernel *kernel = sketch->kernel;
    const PtxFunction *function = sketch->code->listing->kernel;
    Constants constants = {.block = true};
    for (size_t i = 0; i < MIN(MIN(kernel->arguments.count, function->parameters.count), 64); i++) {
        const ProfileArgument *argument = &kernel->arguments.items[i];
        if (argument->constant && !argument->pointer && !function->parameters.items[i]->is_array)
            constants.arguments |= UINT64_C(1) << i;
    }
    ARRAY_EACH (group, &kernel->groups)
        constants.block &=
            !memcmp(&group->workload.block, &sketch->group->workload.block, sizeof(Dim3));
    return constants;
}

static uint32_t header_of(const CodeStep *step)
{
    return code_block_start(step, code_loop(step));
}

static float trips_around(const Folding *folding, const CodeStep *step)
{
    return code_loop(step) == PTX_NO_BLOCK ? 0 : folding->trips[header_of(step)];
}

bool folding_unrolls(const Folding *folding, const CodeStep *step)
{
    return trips_around(folding, step) > 0;
}

bool folding_knows(const Folding *folding, uint32_t value)
{
    return value != PTX_NO_VALUE && !(folding->marks[value] & UNKNOWN);
}

static bool is_loop_test(const CodeStep *step)
{
    const PtxBlock *block = code_block(step);
    return step->instruction->guard && step->index == step->start + block->end - 1 &&
           block->loop != PTX_NO_BLOCK && ptx_block_leaves_loop(step->flow, block);
}

// How often warps left their loop at a test.
static double departures(const SketchSite *test)
{
    const CodeStep *step = test->step;
    const ExecCount *executed = &test->recorded->executed;
    bool stays = step->instruction->opcode == PTX_OP_BRA &&
                 ptx_loop_holds(step->flow, code_loop(step),
                                step->flow->block_of[step->instruction->operands[0].index]);
    return (double)(stays ? executed->warps - executed->enabled_warps : executed->enabled_warps);
}

static void find_short_loops(const Sketch *sketch, Folding *folding)
{
    double *entries = ARENA_ARRAY(sketch->arena, double, sketch->code->steps.count);
    ARRAY_EACH (site, &sketch->sites)
        if (is_loop_test(site->step))
            entries[header_of(site->step)] += departures(site);
    ARRAY_EACH (header, &sketch->sites) {
        double entered = entries[header->step->index], instructions = 0;
        double trips = entered > 0 ? (double)header->recorded->executed.warps / entered : 0;
        if (trips <= 0 || trips > MOST_TRIPS)
            continue;
        LoopSites loop = sketch_loop(sketch, header, code_loop(header->step));
        for (uint32_t i = loop.first; i < loop.end; i++)
            instructions += (double)sketch->sites.items[i].recorded->executed.warps / entered;
        if (instructions <= MOST_UNROLLED_INSTRUCTIONS) {
            folding->trips[header->step->index] = (float)trips;
            folding->loops++;
        }
    }
}

// Whether a step's own operands, registers aside, are known.
static bool names_only_constants(const CodeStep *step, Constants constants)
{
    const PtxInstruction *instruction = step->instruction;
    if (instruction->opcode == PTX_OP_LD && instruction->spaces[0] == PTX_PARAM)
        return ptx_address(instruction)->kind == PTX_VARIABLE && !step->start &&
               step->inputs->parameters & constants.arguments;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        if (operand->kind == PTX_SPECIAL &&
            !(constants.block && operand->special >= PTX_SPECIAL_NTID_X &&
              operand->special <= PTX_SPECIAL_NTID_Z))
            return false;
    }
    return ptx_is_pure(instruction);
}

// A register that is written in several places is known only as the counter of an unrolled loop.
static bool is_counter(const Sketch *sketch, const Folding *folding, uint32_t value)
{
    bool steps = false;
    unsigned writers = 0;
    PTX_EACH (writer, ptx_writers(sketch->code->values, value)) {
        const SketchSite *site = sketch_site(sketch, *writer);
        if (*writer >= sketch->code->steps.count)
            return false;
        writers += site != NULL;
        if (!site || code_loop(site->step) == PTX_NO_BLOCK)
            continue;
        // An inner loop's counter is also set in the loop around it, which need not unroll.
        PtxSpan reads = ptx_reads(sketch->code->values, *writer);
        const CodeStep *source = reads.count ? code_source(sketch->code, reads.items[0]) : NULL;
        if (site->step->instruction->opcode == PTX_OP_MOV &&
            !(source && code_in_loop(source, site->step->flow, code_loop(site->step))))
            continue;
        const SketchSite *header = sketch_site(sketch, header_of(site->step));
        bool unrolls = header && folding_unrolls(folding, site->step);
        // One that some trips leave alone counts events, and not trips. The last may stop short.
        double all = unrolls ? (double)header->recorded->executed.lanes : 0;
        if (unrolls && (double)site->recorded->executed.lanes + 1 >=
                           all - all / trips_around(folding, site->step))
            steps = true;
        else if (site->step->instruction->opcode != PTX_OP_MOV || reads.count)
            return ptx_writers(sketch->code->values, value).count == 1;
    }
    return steps || writers <= 1;
}

static void spread_marks(const Sketch *sketch, Folding *folding)
{
    const Code *code = sketch->code;
    const PtxValues *values = code->values;
    for (uint32_t value = 0; value < values->value_count; value++)
        folding->marks[value] |= is_counter(sketch, folding, value) ? 0 : UNKNOWN;
    PtxWorklist work = ptx_worklist(sketch->arena, 0, (uint32_t)code->steps.count);
    ptx_worklist_add_range(&work, 0, (uint32_t)code->steps.count);
    for (uint32_t index; ptx_worklist_take(&work, &index);) {
        const CodeStep *step = &code->steps.items[index];
        uint8_t marks = names_only_constants(step, folding->constants) ? 0 : UNKNOWN;
        PTX_EACH (read, ptx_reads(values, index))
            marks |= folding->marks[*read];
        if (marks && !ptx_is_linear(step->instruction) && folding_unrolls(folding, step))
            marks |= IRREGULAR;
        PTX_EACH (written, ptx_writes(values, index)) {
            if (marks & ~folding->marks[*written])
                ptx_worklist_add(&work, ptx_readers(values, *written));
            folding->marks[*written] |= marks;
        }
    }
}

static bool knows_inputs(const Sketch *sketch, const Folding *folding, const CodeStep *step)
{
    PTX_EACH (read, ptx_reads(sketch->code->values, step->index))
        if (!folding_knows(folding, *read))
            return false;
    return true;
}

Folding folding_find(const Sketch *sketch, Constants constants)
{
    Folding folding = {constants,
                       ARENA_ARRAY(sketch->arena, uint8_t, sketch->code->values->value_count),
                       ARENA_ARRAY(sketch->arena, float, sketch->code->steps.count)};
    find_short_loops(sketch, &folding);
    for (unsigned before = UINT32_MAX; folding.loops < before;) {
        before = folding.loops;
        spread_marks(sketch, &folding);
        ARRAY_EACH (site, &sketch->sites)
            if (folding_unrolls(&folding, site->step) && is_loop_test(site->step) &&
                !knows_inputs(sketch, &folding, site->step)) {
                folding.trips[header_of(site->step)] = 0;
                folding.loops--;
            }
    }
    return folding;
}

bool folding_frees(const Sketch *sketch, const Folding *folding, const LocalArray *array)
{
    ARRAY_EACH (place, &array->accesses) {
        uint32_t index = sketch->sites.items[*place].step->index;
        if (!folding_knows(folding, ptx_base(sketch->code->values, index)))
            return false;
    }
    return !array->is_passed && local_fits_registers(sketch, array);
}

void folding_overlap_loads(Sketch *sketch, SketchSite *site, double copies)
{
    // One of a basic block's loads is charged with the wait for them all.
    const PtxBlock *block = site_block(site);
    double loads = 0;
    for (uint32_t i = block->first; i < block->end && loads < LOADS_TOGETHER; i++)
        loads += ptx_uses_memory(&site->step->flow->function->instructions.items[i]);
    Cost better = *site->cost;
    double *waits = &better.machine.waits[PIPE_GLOBAL];
    *waits = MIN(*waits, site_requests(site) / MAX(MIN(copies, LOADS_TOGETHER / loads), 1));
    better.machine.hit_waits = MIN(better.machine.hit_waits, *waits);
    sketch_replace(sketch, site, &better);
}

// Whether the compiler would do a step's work itself.
static bool folds_away(const Sketch *sketch, const Folding *folding, const CodeStep *step)
{
    if (step->instruction->opcode == PTX_OP_BRA)
        return knows_inputs(sketch, folding, step);
    PtxSpan results = ptx_writes(sketch->code->values, step->index);
    return results.count && folding_knows(folding, results.items[0]);
}

// For each step, whether more than an address is made from it.
static const bool *find_data(const Sketch *sketch)
{
    const PtxValues *values = sketch->code->values;
    bool *is_data = ARENA_ARRAY(sketch->arena, bool, values->step_count);
    PtxWorklist work = ptx_worklist(sketch->arena, 0, values->step_count);
    ptx_worklist_add_range(&work, 0, values->step_count);
    for (uint32_t step; ptx_worklist_take(&work, &step);) {
        const PtxInstruction *instruction = ptx_step_instruction(values, step);
        if (instruction && ptx_is_linear(instruction) && !is_data[step])
            continue;
        PTX_EACH (read, ptx_reads(values, step))
            PTX_EACH (writer, ptx_writers(values, *read))
                if (!is_data[*writer]) {
                    is_data[*writer] = true;
                    ptx_worklist_add(&work, (PtxSpan){writer, 1});
                }
    }
    return is_data;
}

// The copies of a step that unrolling puts side by side.
static double copies_of(const Folding *folding, const CodeStep *step)
{
    double copies = 1;
    const PtxBlock *blocks = step->flow->blocks.items;
    for (uint32_t loop = code_loop(step);
         loop != PTX_NO_BLOCK && folding->trips[code_block_start(step, loop)] > 0;
         loop = blocks[loop].outer_loop)
        copies *= folding->trips[code_block_start(step, loop)];
    return copies;
}

// For each loop's header, whether a store, a barrier or a branch on data keeps its loads from
// moving.
static const bool *find_fenced_loops(const Sketch *sketch)
{
    bool *is_fenced = ARENA_ARRAY(sketch->arena, bool, sketch->code->steps.count);
    ARRAY_EACH (site, &sketch->sites)
        if (code_loop(site->step) != PTX_NO_BLOCK &&
            (ptx_is_block_barrier(site->step->instruction) ||
             (site->step->instruction->opcode == PTX_OP_BRA &&
              site->step->inputs->traits & PTX_FROM_LOAD) ||
             (site->recorded->space == PTX_GLOBAL && site->recorded->kind != ACCESS_LOAD)))
            is_fenced[header_of(site->step)] = true;
    return is_fenced;
}

void folding_unroll(Sketch *sketch, const Folding *folding, const Folding *before)
{
    const bool *is_data = find_data(sketch), *is_fenced = find_fenced_loops(sketch);
    ARRAY_EACH (site, &sketch->sites) {
        const CodeStep *step = site->step;
        bool unrolls = folding_unrolls(folding, step) && !(before && folding_unrolls(before, step));
        double instructions = site->cost->machine.warp_instructions;
        PtxSpan results = ptx_writes(sketch->code->values, step->index);
        if (folds_away(sketch, folding, step) &&
            (unrolls || (before && !folds_away(sketch, before, step)))) {
            // Exactly the loop's own test is to blame, so that the finding goes to its line.
            site->blame +=
                unrolls && is_loop_test(step) ? (double)site->recorded->executed.warps : 0;
            sketch_scale(sketch, site, 0);
        } else if (unrolls && instructions > 0 && ptx_is_linear(step->instruction) &&
                   !is_data[step->index] && !(folding->marks[results.items[0]] & IRREGULAR)) {
            // Neighbouring addresses become one, and offsets.
            sketch_scale(sketch, site, 1 / trips_around(folding, step));
        } else if (unrolls && site_is_global_load(site) && !is_fenced[header_of(step)] &&
                   !(step->address->traits & PTX_FROM_LOAD)) {
            folding_overlap_loads(sketch, site, copies_of(folding, step));
        }
    }
}
