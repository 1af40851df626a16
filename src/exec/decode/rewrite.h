// The rewrites that every path needs: cvta becomes arithmetic, and a multiply and an add that name
// no rounding become one fma, as they do in ptxas. Also the tools with which any pass rewrites.
#pragma once

#include "exec/decode/decoder.h"

void rewrite_function(Decoder *decoder, Draft *draft);
// Gives an instruction a new form, keeping its one result and its place.
void rewrite_as(Decoder *decoder, PtxInstruction *instruction, const PtxInstruction *form,
                const PtxOperand *sources, unsigned source_count);
void rewrite_as_copy(Decoder *decoder, PtxInstruction *instruction, PtxOperand source,
                     bool is_wide);

// A walk over a function that knows which instruction made each register's value.
typedef struct DraftWalk {
    Draft *draft;
    uint32_t index;       // of the instruction being visited
    uint32_t *written_at; // by register: one more than the index of its latest writer, or 0
} DraftWalk;
typedef void DraftVisitor(void *context, const DraftWalk *walk, PtxInstruction *instruction);
// Visits the instructions in the order written.
void rewrite_each(void *context, Draft *draft, DraftVisitor *visit);
// The instruction of this basic block that made the operand, if its own sources are unchanged
// since; else null.
const PtxInstruction *rewrite_producer(const DraftWalk *walk, const PtxOperand *operand);
