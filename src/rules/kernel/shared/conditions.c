// Follows a branch's predicate back to the indices of threads and blocks. Whatever does not come
// from them is a limit, however it was made.
#include "rules/kernel/shared/conditions.h"

#include "rules/kernel/shared/arms.h"
#include "rules/kernel/shared/divergence.h"
#include "rules/kernel/shared/trips.h"

enum { MOST_STEPS = 64 };

static bool is_positional(const Code *code, uint32_t value)
{
    return code->origins->of[value].traits & PTX_FROM_POSITION;
}

// The only instruction that can have given a value to `reader`, or null. Before its loop, a
// counter still has its first value.
static const CodeStep *writer_for(const Code *code, const CodeStep *reader, uint32_t value)
{
    PtxSpan writers = ptx_writers(code->values, value);
    if (code_loop(reader) == PTX_NO_BLOCK && writers.count > 1)
        writers = ptx_steps_within(writers, reader->start, reader->index);
    return writers.count == 1 && writers.items[0] < code->steps.count
               ? &code->steps.items[writers.items[0]]
               : NULL;
}

static Condition condition_at(const Code *code, const CodeStep *step)
{
    const PtxInstruction *instruction = step->instruction;
    size_t positions = 0;
    PTX_EACH (read, ptx_reads(code->values, step->index))
        positions += is_positional(code, *read);
    if (!ptx_is_pure(instruction) || ptx_is_float(instruction->types[0]))
        return CONDITION_COMPUTED;
    switch (instruction->opcode) {
    case PTX_OP_AND:
    case PTX_OP_XOR: return instruction->types[0] == PTX_PRED ? CONDITION_RANGE : CONDITION_PATTERN;
    case PTX_OP_REM:
    case PTX_OP_BFE: return CONDITION_PATTERN;
    case PTX_OP_SUB:
    case PTX_OP_SETP: return positions > 1 ? CONDITION_PATTERN : CONDITION_RANGE;
    default: return CONDITION_RANGE;
    }
}

Condition condition_of(const Sketch *sketch, const SketchSite *branch)
{
    const Code *code = sketch->code;
    if (branch->step->inputs->traits & PTX_FROM_GATHER)
        return CONDITION_DATA;
    const CodeStep *steps[MOST_STEPS] = {branch->step};
    size_t count = 1;
    Condition condition = CONDITION_UNIFORM;
    for (size_t next = 0; next < count; next++)
        PTX_EACH (read, ptx_reads(code->values, steps[next]->index)) {
            if (!is_positional(code, *read))
                continue;
            const CodeStep *writer = writer_for(code, steps[next], *read);
            if (!writer || count == MOST_STEPS)
                return CONDITION_COMPUTED;
            steps[count++] = writer;
            Condition here = condition_at(code, writer);
            condition = MAX(condition, here);
        }
    // Lanes can also come by different values through branches that they took before.
    return !condition && branch->recorded->executed.divergent ? CONDITION_COMPUTED : condition;
}

const double *condition_cuts(const Sketch *sketch)
{
    double *cuts = ARENA_ARRAY(sketch->arena, double, sketch->code->steps.count);
    Arms arms = {0};
    ARRAY_EACH (branch, &sketch->sites) {
        const CodeStep *step = branch->step;
        const PtxBlock *block = site_block(branch);
        if (step->index + 1 != step->start + block->end || block->successors.count != 2 ||
            !(step->inputs->traits & PTX_FROM_THREAD) ||
            condition_of(sketch, branch) > CONDITION_PATTERN)
            continue;
        double passed[2], all = (double)branch->recorded->executed.lanes;
        bool is_narrow[2];
        PtxIndices blocks[2] = {0};
        for (int arm = 0; arm < 2; arm++) {
            passed[arm] = trips_passage(branch, block->successors.items[arm]).lanes;
            is_narrow[arm] = passed[arm] > 0 && 2 * passed[arm] <= all;
        }
        if (!arms.flow || arms.flow != step->flow)
            arms = arms_begin(sketch->arena, step->flow);
        arms_find(sketch->arena, &arms, step->block, is_narrow, blocks);
        for (int arm = 0; arm < 2; arm++)
            ARRAY_EACH (number, &blocks[arm]) {
                double *cut = &cuts[code_block_start(step, *number)];
                *cut = (*cut + 1) * all / passed[arm] - 1;
            }
    }
    return cuts;
}
