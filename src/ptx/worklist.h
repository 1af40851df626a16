// Spreads facts along the graph of values until none changes. The caller keeps the facts, and says
// what a step does to them; the worklist says which step to look at next:
//
//     PtxWorklist work = ptx_worklist(arena, first, end);
//     ptx_worklist_add_range(&work, first, end);
//     for (uint32_t step; ptx_worklist_take(&work, &step);)
//         if (the step adds to what is known of a value)
//             ptx_worklist_add(&work, ptx_readers(values, value));
//
// To go backwards, add the value's ptx_writers instead.
//
// Steps are taken in sweeps from first to last. So the outcome is that of going over all the code
// again and again, even where it depends on the order, but only steps with news cost any time.
#pragma once

#include "ptx/values.h"

enum { PTX_WORKLIST_LEVELS = 5 };

typedef struct PtxWorklist {
    uint32_t first, end; // the steps that it is for
    uint32_t sweep;      // the one in which the latest step was taken, from 0
    uint32_t next;       // where that sweep goes on, counted from `first`
    // A bit for each waiting step. Each further level has a bit for each word that is not 0.
    uint64_t *waiting[PTX_WORKLIST_LEVELS];
} PtxWorklist;

// An empty list.
PtxWorklist ptx_worklist(Arena *arena, uint32_t first, uint32_t end);
// Adds those of the steps, given in rising order, that it is for.
void ptx_worklist_add(PtxWorklist *work, PtxSpan steps);
void ptx_worklist_add_range(PtxWorklist *work, uint32_t first, uint32_t end);
// False once no step is waiting.
bool ptx_worklist_take(PtxWorklist *work, uint32_t *step);

// The commonest kind of fact: up to eight marks on each register of one function, which spread
// forwards. Registers and instructions are numbered as in that function.
typedef struct PtxMarks {
    const PtxValues *values;
    const PtxPart *part;
    uint8_t *of; // by register
    PtxWorklist work;
} PtxMarks;

// For the instructions from `first` up to `end`. No register is marked, and no instruction waits.
PtxMarks ptx_marks(Arena *arena, const PtxValues *values, const PtxPart *part, uint32_t first,
                   uint32_t end);
// Has these instructions looked at, again if need be.
void ptx_marks_visit(PtxMarks *marks, uint32_t first, uint32_t end);
bool ptx_marks_next(PtxMarks *marks, uint32_t *instruction);
// All the marks on the registers among an instruction's operands, from the `first` on.
uint8_t ptx_marks_of_operands(const PtxMarks *marks, const PtxInstruction *instruction,
                              unsigned first);
// Adds marks to an instruction's results. The readers of any that gains one are looked at again.
void ptx_mark_results(PtxMarks *marks, const PtxInstruction *instruction, uint8_t added);

// For each step, whether it goes into one of the `wanted` values. The search includes the steps
// that `stops` picks, but goes no further back from them.
typedef bool PtxStepTest(const void *context, uint32_t step);
const bool *ptx_slice(Arena *arena, const PtxValues *values, const PtxIndices *wanted,
                      PtxStepTest *stops, const void *context);
