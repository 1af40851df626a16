// The flow of data through a listing: which instructions write and read each value. Every question
// about where a value comes from, or what becomes of it, is asked of this one graph.
//
// A *value* is a register, or a .param variable that carries an argument or a result through a
// call. A *step* reads some values and writes others. The first steps are the instructions, by
// listing index; after them comes one for each argument or result that a direct call passes.
//
// The graph ignores the order of steps: every writer of a value may reach every reader. Little is
// lost, since compilers write most PTX registers only once. worklist.h spreads facts along the
// graph, and origins.h has the facts that are most often wanted.
#pragma once

#include "ptx/flow.h"

#define PTX_NO_VALUE UINT32_MAX
#define PTX_NO_STEP UINT32_MAX

// Some values, or some steps.
typedef struct PtxSpan {
    const uint32_t *items;
    size_t count;
} PtxSpan;

// Loops with `item` pointing at each in turn. Evaluates `span` twice.
#define PTX_EACH(item, span)                                                     \
    for (const uint32_t *item = (span).items, *item##_end = item + (span).count; \
         item < item##_end; item++)

// One function's part of the graph. The kernel's comes first, so both of its offsets are 0.
typedef struct PtxPart {
    const PtxFlow *flow;
    uint32_t start;       // the step of its first instruction
    uint32_t first_value; // the value of its register 0
} PtxPart;

typedef struct PtxStep {
    uint32_t part;
    uint32_t first; // in `named`: the values that it writes, then those it reads, then its base
    uint8_t write_count, read_count;
    bool has_base;
} PtxStep;

typedef struct PtxValues {
    const PtxListing *listing;
    const PtxPart *parts; // one for each of the listing's functions
    uint32_t step_count, value_count;

    // Read these through the functions below.
    const PtxStep *steps;
    const uint32_t *named;
    const uint32_t *users;      // steps: the writers of value 0, its readers, and so on
    const uint32_t *first_user; // where each of those runs starts, and where the last one ends
} PtxValues;

// Built at the first call, in time linear in the code, and kept in the module's arena.
const PtxValues *ptx_values(const PtxListing *listing);

// Those of some steps, in rising order, that lie from `first` up to `end`.
PtxSpan ptx_steps_within(PtxSpan steps, uint32_t first, uint32_t end);
// The value that an instruction's operand names; PTX_NO_VALUE unless that is a register.
uint32_t ptx_operand_value(const PtxValues *values, uint32_t step, uint32_t operand);
// Whether anything reads a register that an instruction writes.
bool ptx_result_is_read(const PtxValues *values, uint32_t step);
// The one instruction that computes a value, looking through copies. PTX_NO_STEP if there are
// several, or if it comes through a call. `value` may be PTX_NO_VALUE.
uint32_t ptx_definition(const PtxValues *values, uint32_t value);
// Whether an instruction's operand is a literal, or a register that only ever holds one.
bool ptx_literal(const PtxValues *values, uint32_t step, uint32_t operand, uint64_t *bits);

// Null for a step that passes an argument or a result.
static inline const PtxInstruction *ptx_step_instruction(const PtxValues *values, uint32_t step)
{
    const PtxListing *listing = values->listing;
    return step < listing->instructions.count ? listing->instructions.items[step] : NULL;
}

static inline const PtxPart *ptx_step_part(const PtxValues *values, uint32_t step)
{
    return &values->parts[values->steps[step].part];
}

// The basic block of a step that is an instruction.
static inline const PtxBlock *ptx_step_block(const PtxValues *values, uint32_t step)
{
    const PtxPart *part = ptx_step_part(values, step);
    return &part->flow->blocks.items[part->flow->block_of[step - part->start]];
}

static inline PtxSpan ptx_writes(const PtxValues *values, uint32_t step)
{
    const PtxStep *at = &values->steps[step];
    return (PtxSpan){values->named + at->first, at->write_count};
}

// The values that a step reads as data, in the order written, and last its guard. Not its base.
static inline PtxSpan ptx_reads(const PtxValues *values, uint32_t step)
{
    const PtxStep *at = &values->steps[step];
    return (PtxSpan){values->named + at->first + at->write_count, at->read_count};
}

// A step's base: the register in its first address, or PTX_NO_VALUE.
static inline uint32_t ptx_base(const PtxValues *values, uint32_t step)
{
    const PtxStep *at = &values->steps[step];
    return at->has_base ? values->named[at->first + at->write_count + at->read_count]
                        : PTX_NO_VALUE;
}

// The steps that write a value, in rising order, and each as often as it names the value.
static inline PtxSpan ptx_writers(const PtxValues *values, uint32_t value)
{
    const uint32_t *first = &values->first_user[2 * (size_t)value];
    return (PtxSpan){values->users + first[0], first[1] - first[0]};
}

// The steps that read a value, in the same order: as data, as a guard or as a base.
static inline PtxSpan ptx_readers(const PtxValues *values, uint32_t value)
{
    const uint32_t *first = &values->first_user[2 * (size_t)value + 1];
    return (PtxSpan){values->users + first[0], first[1] - first[0]};
}
