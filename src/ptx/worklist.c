// The worklist, and the two searches that are built on it. Its levels of bits make a tree, in which
// the next waiting step is found in a few instructions, however far off it is.
#include "ptx/worklist.h"

#include <assert.h>

enum { WORD_BITS = 64 };

PtxWorklist ptx_worklist(Arena *arena, uint32_t first, uint32_t end)
{
    assert(first <= end);
    PtxWorklist work = {first, end};
    size_t bits = end - first;
    for (unsigned level = 0; level < PTX_WORKLIST_LEVELS; level++) {
        bits = bits / WORD_BITS + 1; // a search may start just past the last bit
        work.waiting[level] = ARENA_ARRAY(arena, uint64_t, bits);
    }
    assert(bits == 1);
    return work;
}

static void add(PtxWorklist *work, uint32_t step)
{
    uint32_t bit = step - work->first;
    for (unsigned level = 0; level < PTX_WORKLIST_LEVELS; level++, bit /= WORD_BITS) {
        uint64_t *word = &work->waiting[level][bit / WORD_BITS], before = *word;
        *word |= UINT64_C(1) << bit % WORD_BITS;
        if (before)
            break;
    }
}

void ptx_worklist_add(PtxWorklist *work, PtxSpan steps)
{
    steps = ptx_steps_within(steps, work->first, work->end);
    PTX_EACH (step, steps)
        add(work, *step);
}

void ptx_worklist_add_range(PtxWorklist *work, uint32_t first, uint32_t end)
{
    assert(first >= work->first && end <= work->end);
    for (uint32_t step = first; step < end; step++)
        add(work, step);
}

// The first bit of a level that is set, at `from` or after; or PTX_NO_STEP.
static uint32_t first_set(const PtxWorklist *work, unsigned level, uint32_t from)
{
    uint32_t word = from / WORD_BITS;
    uint64_t bits = work->waiting[level][word] & UINT64_MAX << from % WORD_BITS;
    if (!bits) {
        word = level + 1 < PTX_WORKLIST_LEVELS ? first_set(work, level + 1, word + 1) : PTX_NO_STEP;
        if (word == PTX_NO_STEP)
            return PTX_NO_STEP;
        bits = work->waiting[level][word];
    }
    return word * WORD_BITS + (uint32_t)__builtin_ctzll(bits);
}

bool ptx_worklist_take(PtxWorklist *work, uint32_t *step)
{
    uint32_t bit = first_set(work, 0, work->next);
    if (bit == PTX_NO_STEP) {
        if ((bit = first_set(work, 0, 0)) == PTX_NO_STEP)
            return false;
        work->sweep++;
    }
    *step = work->first + bit;
    work->next = bit + 1;
    for (unsigned level = 0; level < PTX_WORKLIST_LEVELS; level++, bit /= WORD_BITS)
        if (work->waiting[level][bit / WORD_BITS] &= ~(UINT64_C(1) << bit % WORD_BITS))
            break;
    return true;
}

// ---- Spreading marks forwards

PtxMarks ptx_marks(Arena *arena, const PtxValues *values, const PtxPart *part, uint32_t first,
                   uint32_t end)
{
    const PtxFunction *function = part->flow->function;
    assert(end <= function->instructions.count);
    return (PtxMarks){values, part, ARENA_ARRAY(arena, uint8_t, function->registers.count),
                      ptx_worklist(arena, part->start + first, part->start + end)};
}

void ptx_marks_visit(PtxMarks *marks, uint32_t first, uint32_t end)
{
    ptx_worklist_add_range(&marks->work, marks->part->start + first, marks->part->start + end);
}

bool ptx_marks_next(PtxMarks *marks, uint32_t *instruction)
{
    if (!ptx_worklist_take(&marks->work, instruction))
        return false;
    *instruction -= marks->part->start;
    return true;
}

uint8_t ptx_marks_of_operands(const PtxMarks *marks, const PtxInstruction *instruction,
                              unsigned first)
{
    uint8_t all = 0;
    for (unsigned i = first; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER)
            all |= marks->of[instruction->operands[i].index];
    return all;
}

void ptx_mark_results(PtxMarks *marks, const PtxInstruction *instruction, uint8_t added)
{
    for (unsigned i = 0; i < instruction->result_count; i++) {
        const PtxOperand *result = &instruction->operands[i];
        if (result->kind != PTX_REGISTER || !(added & ~marks->of[result->index]))
            continue;
        marks->of[result->index] |= added;
        ptx_worklist_add(&marks->work,
                         ptx_readers(marks->values, marks->part->first_value + result->index));
    }
}

// ---- Slicing backwards

static void want(PtxWorklist *work, const PtxValues *values, bool *is_wanted, uint32_t value)
{
    if (value == PTX_NO_VALUE || is_wanted[value])
        return;
    is_wanted[value] = true;
    ptx_worklist_add(work, ptx_writers(values, value));
}

const bool *ptx_slice(Arena *arena, const PtxValues *values, const PtxIndices *wanted,
                      PtxStepTest *stops, const void *context)
{
    Arena scratch = {0};
    bool *is_in_slice = ARENA_ARRAY(arena, bool, values->step_count);
    bool *is_wanted = ARENA_ARRAY(&scratch, bool, values->value_count);
    PtxWorklist work = ptx_worklist(&scratch, 0, values->step_count);
    ARRAY_EACH (value, wanted)
        want(&work, values, is_wanted, *value);
    for (uint32_t step; ptx_worklist_take(&work, &step);) {
        is_in_slice[step] = true;
        if (stops(context, step))
            continue;
        PTX_EACH (value, ptx_reads(values, step))
            want(&work, values, is_wanted, *value);
        want(&work, values, is_wanted, ptx_base(values, step));
    }
    arena_free(&scratch);
    return is_in_slice;
}
