// Follows the branch before a division back to the mask of the high halves.
#include "ptx/divisions.h"

// The step that computes the first value that another reads, if it has this opcode.
static uint32_t source_of(const PtxValues *values, uint32_t step, PtxOpcode opcode)
{
    if (step == PTX_NO_STEP || !ptx_reads(values, step).count)
        return PTX_NO_STEP;
    uint32_t source = ptx_definition(values, ptx_reads(values, step).items[0]);
    return source != PTX_NO_STEP && ptx_step_instruction(values, source)->opcode == opcode
               ? source
               : PTX_NO_STEP;
}

bool ptx_width_test(const PtxValues *values, uint32_t division, PtxWidthTest *test)
{
    const PtxInstruction *instruction = ptx_step_instruction(values, division);
    if ((instruction->opcode != PTX_OP_DIV && instruction->opcode != PTX_OP_REM) ||
        instruction->types[0] != PTX_U32)
        return false;
    const PtxPart *part = ptx_step_part(values, division);
    const PtxBlock *block = ptx_step_block(values, division);
    // The branch may go to the long way, and leave a jump to lead to the short one.
    for (int jumps = 0; jumps < 2 && block->predecessors.count == 1; jumps++) {
        block = &part->flow->blocks.items[block->predecessors.items[0]];
        test->branch = part->start + block->end - 1;
        if (!ptx_step_instruction(values, test->branch)->guard)
            continue;
        test->comparison = source_of(values, test->branch, PTX_OP_SETP);
        test->mask = source_of(values, test->comparison, PTX_OP_AND);
        test->both = source_of(values, test->mask, PTX_OP_OR);
        uint64_t bits;
        return test->mask != PTX_NO_STEP && ptx_literal(values, test->mask, 2, &bits) &&
               bits == ~(uint64_t)UINT32_MAX;
    }
    return false;
}
