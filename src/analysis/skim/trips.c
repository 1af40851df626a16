// Evaluates the comparison that ends a loop, with each value as a straight line in the number of
// trips made. The numbers are doubles, so nothing wraps round: the answer is only an estimate.
#include "analysis/skim/trips.h"

#include "analysis/fold.h"
#include "ptx/steering.h"
#include "support/bits.h"

#include <math.h>

enum { MOST_STEPS = 4000, DEEPEST = 100, LONG_LOOP = 64 };

// `start + slope * trips`. An unknown value has a NaN in it.
typedef struct Trend {
    double start, slope;
} Trend;

#define UNKNOWN ((Trend){NAN, NAN})

typedef struct TripSearch {
    const PtxValues *values;
    const PtxFlow *flow;
    const ExecLaunch *launch;
    Dim3 position;
    uint32_t header;
    uint32_t counter; // the value whose step is being found, which counts as zero; or none
    unsigned steps, depth;
} TripSearch;

static Trend trend_of_value(TripSearch *search, uint32_t value);

static double special_value(const TripSearch *search, PtxSpecial special)
{
    const ExecLaunch *launch = search->launch;
    switch (special) {
    case PTX_SPECIAL_TID_X:
    case PTX_SPECIAL_TID_Y:
    case PTX_SPECIAL_TID_Z:
    case PTX_SPECIAL_LANEID: return 0;
    case PTX_SPECIAL_NTID_X: return launch->block.x;
    case PTX_SPECIAL_NTID_Y: return launch->block.y;
    case PTX_SPECIAL_NTID_Z: return launch->block.z;
    case PTX_SPECIAL_CTAID_X: return search->position.x;
    case PTX_SPECIAL_CTAID_Y: return search->position.y;
    case PTX_SPECIAL_CTAID_Z: return search->position.z;
    case PTX_SPECIAL_NCTAID_X: return launch->grid.x;
    case PTX_SPECIAL_NCTAID_Y: return launch->grid.y;
    case PTX_SPECIAL_NCTAID_Z: return launch->grid.z;
    default: return NAN;
    }
}

static Trend trend_of_operand(TripSearch *search, uint32_t step, uint32_t number)
{
    const PtxInstruction *instruction = ptx_step_instruction(search->values, step);
    if (number >= instruction->operand_count)
        return UNKNOWN;
    const PtxOperand *operand = &instruction->operands[number];
    switch (operand->kind) {
    case PTX_LITERAL: return (Trend){(double)(int64_t)operand->value};
    case PTX_SPECIAL: return (Trend){special_value(search, operand->special)};
    case PTX_REGISTER:
        return trend_of_value(search, ptx_operand_value(search->values, step, number));
    default: return UNKNOWN;
    }
}

static Trend trend_of_argument(const TripSearch *search, const PtxInstruction *load)
{
    const PtxOperand *address = ptx_address(load);
    const PtxFunction *kernel = search->values->listing->kernel;
    unsigned width = ptx_access_width(load);
    if (load->spaces[0] != PTX_PARAM || load->vector > 1 || address->kind != PTX_VARIABLE ||
        ptx_parameter_number(kernel, address->variable) < 0 || width > sizeof(uint64_t) ||
        address->value >= address->variable->size ||
        width > address->variable->size - address->value)
        return UNKNOWN;
    uint64_t bits = 0;
    memcpy(&bits,
           (const char *)search->launch->parameters + address->variable->offset + address->value,
           width);
    return (Trend){(double)bits};
}

static Trend product(Trend a, Trend b)
{
    return a.slope != 0 && b.slope != 0
               ? UNKNOWN
               : (Trend){a.start * b.start, a.start * b.slope + a.slope * b.start};
}

// For operations that keep no straight line, both operands must stay the same on every trip.
static Trend trend_of_constants(PtxOpcode opcode, Trend a, Trend b)
{
    if (a.slope != 0 || b.slope != 0 || !(fabs(a.start) + fabs(b.start) < 0x1p62))
        return UNKNOWN;
    switch (opcode) {
    case PTX_OP_MIN: return (Trend){fmin(a.start, b.start)};
    case PTX_OP_MAX: return (Trend){fmax(a.start, b.start)};
    case PTX_OP_SHR: return (Trend){floor(a.start / exp2(b.start))};
    case PTX_OP_DIV: return (Trend){trunc(a.start / b.start)};
    case PTX_OP_REM: return (Trend){fmod(a.start, b.start)};
    case PTX_OP_AND: return (Trend){(double)((int64_t)a.start & (int64_t)b.start)};
    case PTX_OP_OR: return (Trend){(double)((int64_t)a.start | (int64_t)b.start)};
    default: return UNKNOWN;
    }
}

static Trend trend_of_step(TripSearch *search, uint32_t step)
{
    const PtxInstruction *instruction = ptx_step_instruction(search->values, step);
    if (!instruction || instruction->guard || ptx_is_float(instruction->types[0]) ||
        ptx_has(instruction, PTX_MOD_HI))
        return UNKNOWN;
    if (instruction->opcode == PTX_OP_LD)
        return trend_of_argument(search, instruction);
    if (instruction->result_count != 1 || !ptx_is_pure(instruction))
        return UNKNOWN;
    Trend a = trend_of_operand(search, step, 1), b = trend_of_operand(search, step, 2);
    switch (instruction->opcode) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA: return instruction->operand_count == 2 ? a : UNKNOWN;
    case PTX_OP_NEG: return (Trend){-a.start, -a.slope};
    case PTX_OP_NOT: return (Trend){-a.start - 1, -a.slope};
    case PTX_OP_ADD: return (Trend){a.start + b.start, a.slope + b.slope};
    case PTX_OP_SUB: return (Trend){a.start - b.start, a.slope - b.slope};
    case PTX_OP_MUL: return product(a, b);
    case PTX_OP_SHL: return b.slope == 0 ? product(a, (Trend){exp2(b.start)}) : UNKNOWN;
    case PTX_OP_MAD: {
        Trend both = product(a, b), c = trend_of_operand(search, step, 3);
        return (Trend){both.start + c.start, both.slope + c.slope};
    }
    default: return trend_of_constants(instruction->opcode, a, b);
    }
}

static bool is_in_loop(const TripSearch *search, uint32_t step)
{
    return step < search->flow->function->instructions.count &&
           ptx_loop_holds(search->flow, search->header, search->flow->block_of[step]);
}

// A value with several writers is taken to start as the first of them leaves it. It is a counter if
// one of the others is in the loop, and adds the same to it each time.
static Trend trend_of_writers(TripSearch *search, uint32_t value, PtxSpan writers)
{
    uint32_t inside = PTX_NO_STEP, outside = PTX_NO_STEP;
    PTX_EACH (writer, writers) {
        if (!is_in_loop(search, *writer))
            outside = MIN(outside, *writer);
        else if (inside == PTX_NO_STEP)
            inside = *writer;
        else
            return UNKNOWN;
    }
    if (outside == PTX_NO_STEP || (inside != PTX_NO_STEP && search->counter != PTX_NO_VALUE))
        return UNKNOWN;
    Trend first = trend_of_step(search, outside);
    if (inside == PTX_NO_STEP)
        return first;
    search->counter = value;
    Trend next = trend_of_step(search, inside);
    search->counter = PTX_NO_VALUE;
    return next.slope == 1 ? (Trend){first.start, next.start} : UNKNOWN;
}

static Trend trend_of_value(TripSearch *search, uint32_t value)
{
    if (value == search->counter)
        return (Trend){0, 1};
    PtxSpan writers = ptx_writers(search->values, value);
    if (!writers.count || ++search->steps > MOST_STEPS || search->depth == DEEPEST)
        return UNKNOWN;
    search->depth++;
    Trend trend = writers.count == 1 ? trend_of_step(search, writers.items[0])
                                     : trend_of_writers(search, value, writers);
    search->depth--;
    return trend;
}

// The trips after which the two sides of a branch's comparison meet; or NaN.
static double trips_to_exit(TripSearch *search, uint32_t branch)
{
    PtxSpan guard = ptx_reads(search->values, branch);
    uint32_t test = guard.count ? ptx_definition(search->values, guard.items[0]) : PTX_NO_STEP;
    if (test == PTX_NO_STEP)
        return NAN;
    const PtxInstruction *compare = ptx_step_instruction(search->values, test);
    if (compare->opcode != PTX_OP_SETP || compare->operand_count != 3 ||
        ptx_is_float(compare->types[0]))
        return NAN;
    Trend a = trend_of_operand(search, test, 1), b = trend_of_operand(search, test, 2);
    double trips = ceil((b.start - a.start) / (a.slope - b.slope)) + 1;
    return isfinite(trips) && trips > 0 ? trips : NAN;
}

static bool may_trap(const PtxValues *values, const PtxFlow *flow, const PtxBlock *block)
{
    ARRAY_EACH (next, &block->successors)
        if (ptx_step_instruction(values, flow->blocks.items[*next].first)->opcode == PTX_OP_TRAP)
            return true;
    return false;
}

// Negative if they are not known. A loop may leave by any of its exits, so all of those must be.
static double trips_of_loop(const PtxListing *listing, const ExecLaunch *launch, uint64_t block,
                            uint32_t header)
{
    const PtxValues *values = ptx_values(listing);
    TripSearch search = {values, values->parts[0].flow, launch, dim3_position(launch->grid, block),
                         header, PTX_NO_VALUE};
    double least = INFINITY;
    ARRAY_EACH (each, &search.flow->blocks) {
        if (each->loop != header || !ptx_leaves_loop(values, each->end - 1) ||
            may_trap(values, search.flow, each))
            continue;
        double trips = trips_to_exit(&search, each->end - 1);
        if (isnan(trips))
            return -1;
        least = fmin(least, trips);
    }
    return isfinite(least) ? least : -1;
}

static bool is_header_within(const PtxFlow *flow, uint32_t block, uint32_t outer)
{
    return flow->blocks.items[block].loop == block && flow->blocks.items[block].outer_loop == outer;
}

double trips_of_only_long_loop(const PtxListing *listing, const ExecLaunch *launch, uint64_t block,
                               uint32_t *length)
{
    const PtxFlow *flow = ptx_values(listing)->parts[0].flow;
    uint32_t found = PTX_NO_BLOCK;
    double most = 0;
    for (uint32_t header = 0; header < flow->blocks.count; header++) {
        double trips = is_header_within(flow, header, PTX_NO_BLOCK)
                           ? trips_of_loop(listing, launch, block, header)
                           : 0;
        if (trips < LONG_LOOP)
            continue;
        if (found != PTX_NO_BLOCK)
            return 0;
        found = header;
        most = trips;
    }
    *length = 0;
    for (uint32_t each = 0; found != PTX_NO_BLOCK && each < flow->blocks.count; each++)
        if (ptx_loop_holds(flow, found, each))
            *length += flow->blocks.items[each].end - flow->blocks.items[each].first;
    return most;
}

// The loop just inside `outer` in which most instructions ran, or none.
static uint32_t busiest_loop(const PtxFlow *flow, uint32_t outer, const ExecCount *counts)
{
    Arena scratch = {0};
    uint64_t *work = ARENA_ARRAY(&scratch, uint64_t, flow->blocks.count);
    uint32_t busiest = PTX_NO_BLOCK;
    ARRAY_EACH (block, &flow->blocks) {
        uint32_t header = block->loop;
        while (header != PTX_NO_BLOCK && flow->blocks.items[header].outer_loop != outer)
            header = flow->blocks.items[header].outer_loop;
        if (header == PTX_NO_BLOCK || !counts[block->first].warps)
            continue;
        work[header] += counts[block->first].warps * (block->end - block->first);
        busiest = busiest == PTX_NO_BLOCK || work[header] > work[busiest] ? header : busiest;
    }
    arena_free(&scratch);
    return busiest;
}

// The trips that a mean warp made, each time that it came to the loop.
static double trips_made(const PtxFlow *flow, uint32_t header, const ExecCount *counts)
{
    const PtxBlock *blocks = flow->blocks.items;
    uint64_t entries = 0;
    ARRAY_EACH (before, &blocks[header].predecessors)
        if (!ptx_loop_holds(flow, header, *before))
            entries += counts[blocks[*before].first].warps;
    return (double)counts[blocks[header].first].warps / (double)MAX(entries, 1);
}

bool trips_complete(const PtxListing *listing, const ExecLaunch *launch, uint64_t block,
                    ExecCount *counts)
{
    const PtxFlow *flow = ptx_values(listing)->parts[0].flow;
    uint32_t outermost = busiest_loop(flow, PTX_NO_BLOCK, counts);
    double factor = 1, made = 0;
    // A loop that is still on its first trip was cut short in one inside it.
    for (uint32_t header = outermost; made <= 1; header = busiest_loop(flow, header, counts)) {
        double trips = header == PTX_NO_BLOCK ? -1 : trips_of_loop(listing, launch, block, header);
        if (trips < 0)
            return false;
        made = trips_made(flow, header, counts);
        factor *= fmax(trips / fmax(made, 1), 1);
    }
    // The functions that the kernel calls are taken to be called from the loop.
    for (size_t i = 0; i < listing->instructions.count; i++) {
        ExecCount seen = counts[i];
        if (i >= flow->function->instructions.count ||
            ptx_loop_holds(flow, outermost, flow->block_of[i]))
            fold_executed(&counts[i], &seen, 1, factor - 1);
    }
    return true;
}
