// Finds a decoded kernel's formulas, and swaps them for compiled code.
#include "exec/compiled/formula.h"

#include "exec/general.h"
#include "exec/parts.h"
#include "support/map.h"

// A longer formula would outgrow the CPU's cache of decoded instructions.
enum { MOST_TERMS = 96, STEPS_PER_TERM = 3 };

static void add_text(Arena *arena, Map *texts, Handler *run, const LaneText *text)
{
    *map_slot(arena, texts, &run, sizeof run) = (void *)text;
}

static Map texts_by_handler(Arena *arena, const InstructionSet *set)
{
    static const LaneText sum = {{"U32", "U32", "U32"}, "a + b"};
    Map texts = {0};
    for (size_t i = 0; i < COUNT_OF(set->forms); i++)
        for (const VectorForm *form = set->forms[i]; form->run; form++)
            if (form->texts && form->texts->expression)
                add_text(arena, &texts, form->run, form->texts);
    add_text(arena, &texts, set->add_scalar, &sum);
    return texts;
}

static uint32_t *block_tallies(Arena *arena, const ExecKernel *kernel)
{
    uint32_t *tallies = ARENA_ARRAY(arena, uint32_t, kernel->listing->instructions.count);
    ARRAY_EACH (scope, &kernel->tallies)
        if (scope->kind == TALLY_BLOCK || scope->kind == TALLY_SKIPPING_BLOCK)
            for (uint32_t listed = scope->first; listed < scope->end; listed++)
                tallies[listed] = (uint32_t)(scope - kernel->tallies.items);
    return tallies;
}

// The longest that starts at an operation. It may be empty.
static Formula formula_at(Arena *arena, const ExecKernel *kernel, uint32_t first, const Map *texts,
                          const uint32_t *tallies)
{
    const Op *start = &kernel->code.items[first], *end = kernel->code.items + kernel->code.count;
    Formula formula = {first, .tally = tallies[start->listed]};
    if (start->run == general_run_scalars && start->length <= MOST_TERMS) {
        formula.scalars = start;
        formula.length = 1;
        formula.size = (double)start->length / STEPS_PER_TERM;
    }
    for (const Op *op = start + formula.length; op < end && formula.size < MOST_TERMS; op++) {
        if (op->run == general_breathe && op > start)
            continue;
        const LaneText *text = map_find(texts, &op->run, sizeof op->run);
        if (!text || op->plain->instruction->guard || tallies[op->listed] != formula.tally)
            break;
        for (unsigned result = 0; result < op->plain->result_count; result++)
            ARRAY_PUSH(arena, &formula.terms, (Term){op, &text[result], result});
        formula.size += op->plain->result_count;
        formula.length = (uint32_t)(op + 1 - start);
    }
    return formula;
}

Formulas formulas_find(Arena *arena, const ExecKernel *kernel)
{
    Arena scratch = {0};
    Map texts = texts_by_handler(&scratch, kernel->set);
    const uint32_t *tallies = block_tallies(&scratch, kernel);
    Formulas formulas = {0};
    for (uint32_t first = 0; first < kernel->code.count;) {
        Formula formula = formula_at(arena, kernel, first, &texts, tallies);
        first += MAX(formula.length, 1);
        if (formula.size > 1)
            ARRAY_PUSH(arena, &formulas, formula);
    }
    arena_free(&scratch);
    return formulas;
}

void formula_install(Arena *arena, ExecKernel *kernel, Formula *formula, Handler *compiled)
{
    Op *first = &kernel->code.items[formula->first];
    Op *copy = ARENA_ARRAY(arena, Op, formula->length + 1);
    for (uint32_t i = 0; i < formula->length; i++) {
        copy[i] = first[i];
        copy[i].spare = 0; // the other lanes hold compiled results
    }
    copy[formula->length].run = general_stop;
    formula->interpreted = copy;
    __atomic_store_n(&first->run, compiled, __ATOMIC_RELEASE);
}

void formula_uninstall(ExecKernel *kernel, const Formula *formula)
{
    __atomic_store_n(&kernel->code.items[formula->first].run, formula->interpreted->run,
                     __ATOMIC_RELAXED);
}

void formula_settle(Team *team, Formula *formula, const uint32_t (*doubts)[WARP_SIZE])
{
    TeamMask running = team->mask, doubtful = {0};
    EACH_MEMBER (member, running.members) {
        LaneMask lanes = 0;
        EACH_LANE (lane)
            lanes |= doubts[member][lane] & lane_bits[lane];
        mask_add_lanes(&doubtful, member, lanes);
    }
    if (team->worker->index == 0)
        formula->settled += member_count(doubtful.members);
    team->mask = doubtful;
    parts_count_running(team);
    for (const Op *op = formula->interpreted + (formula->scalars != NULL); op;)
        op = op->run(team, op);
    team->mask = running;
    parts_count_running(team);
}
