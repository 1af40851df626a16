// Finds the registers that a loop carries round, and follows each through the loop's body. A
// register is carried if it is written both before the loop and in it.
#include "rules/kernel/shared/carried.h"

typedef struct Body {
    Arena *arena;
    const Sketch *sketch;
    const PtxValues *values;
    Trips *trips;
    // It is read as an online softmax, which rescales a sum whenever a maximum grows. Threads can
    // share that too, by rescaling their sums at the end.
    bool rescales;
    bool scans; // every trip may store a running sum
} Body;

typedef enum Combination {
    COMBINES_NOTHING, // it only hands the running value on
    COMBINES_SUM,
    COMBINES_PRODUCT,
    COMBINES_CHOICE, // a minimum, a maximum, or the place of one
    COMBINES_AND,
    COMBINES_OR,
    COMBINES_XOR,
    COMBINES_OTHERWISE,
} Combination;

uint64_t carried_array(const SketchSite *site)
{
    const ProfileSite *recorded = site->recorded;
    uint64_t name = recorded->space == PTX_GLOBAL ? (uint32_t)recorded->buffer
                                                  : (uintptr_t)site->step->address->variable;
    return name * PTX_SPACE_COUNT + recorded->space;
}

static uint32_t number_in(const Map *map, uint32_t value)
{
    const uint32_t *number = map_find(map, &value, sizeof value);
    return number ? *number : 0;
}

static uint32_t *number_slot(Arena *arena, Map *map, uint32_t value)
{
    void **slot = map_slot(arena, map, &value, sizeof value);
    return *slot = *slot ? *slot : ARENA_NEW(arena, uint32_t);
}

uint32_t carried_marks(const Trips *trips, uint32_t value)
{
    return number_in(&trips->marks, value);
}

// Null if it is outside the body.
static const CodeStep *step_within(const Body *body, uint32_t index)
{
    const Code *code = body->sketch->code;
    const CodeStep *step = index < code->steps.count ? &code->steps.items[index] : NULL;
    return step && trips_hold(body->trips, &(SketchSite){.step = step}) ? step : NULL;
}

// Marks a value, and all that the body computes from it. Returns the steps that read any of these.
static PtxIndices mark(const Body *body, Map *marks, uint32_t value, uint32_t bit)
{
    PtxIndices pending = {0}, readers = {0};
    ARRAY_PUSH(body->arena, &pending, value);
    while (pending.count) {
        uint32_t next = pending.items[--pending.count];
        uint32_t *bits = number_slot(body->arena, marks, next);
        if (*bits & bit)
            continue;
        *bits |= bit;
        PTX_EACH (reader, ptx_readers(body->values, next)) {
            if (!step_within(body, *reader))
                continue;
            ARRAY_PUSH(body->arena, &readers, *reader);
            if (body->rescales && step_within(body, *reader)->instruction->opcode == PTX_OP_SUB)
                continue;
            PTX_EACH (written, ptx_writes(body->values, *reader))
                ARRAY_PUSH(body->arena, &pending, *written);
        }
    }
    return readers;
}

static uint32_t address_marks(const Body *body, const CodeStep *step)
{
    return carried_marks(body->trips, ptx_base(body->values, step->index));
}

// ---- Counters

static bool runs_on_every_trip(const Body *body, const CodeStep *step)
{
    const PtxBlock *block = code_block(step);
    uint32_t header = body->trips->head->block;
    bool is_last = ptx_block_leaves_loop(step->flow, block);
    ARRAY_EACH (next, &block->successors)
        is_last |= *next == header;
    return !step->instruction->guard && block->loop == header && (is_last || step->block == header);
}

// Whether every trip adds the same to it, so that any trip can work it out.
static bool is_counter(const Body *body, uint32_t carried)
{
    enum { MOST_STEPS = 64 }; // by then they are going round
    uint32_t value = carried;
    for (int steps = 0; steps < MOST_STEPS && (!steps || value != carried); steps++) {
        const CodeStep *writer = NULL;
        size_t writers = 0, varying = 0;
        PTX_EACH (index, ptx_writers(body->values, value))
            if (step_within(body, *index) && !writers++)
                writer = step_within(body, *index);
        if (writers != 1 || !runs_on_every_trip(body, writer))
            return false;
        PTX_EACH (read, ptx_reads(body->values, writer->index))
            if (carried_marks(body->trips, *read) && !varying++)
                value = *read;
        PtxOpcode opcode = writer->instruction->opcode;
        if (varying != 1 || (opcode != PTX_OP_ADD && opcode != PTX_OP_SUB && opcode != PTX_OP_MOV &&
                             opcode != PTX_OP_CVT))
            return false;
    }
    return true;
}

// ---- Reductions

// What an instruction makes of a running value. `running` has a bit for each operand that holds it.
static Combination combination(const PtxInstruction *instruction, uint32_t running)
{
    enum { FIRST = 1 << 1, SECOND = 1 << 2, THIRD = 1 << 3 };
    Combination result;
    bool fits = running == FIRST || running == SECOND;
    switch (instruction->opcode) {
    case PTX_OP_MOV:
    case PTX_OP_CVT: return COMBINES_NOTHING;
    case PTX_OP_SELP: return running & THIRD ? COMBINES_CHOICE : COMBINES_NOTHING;
    case PTX_OP_SUB: return running == FIRST ? COMBINES_SUM : COMBINES_OTHERWISE;
    case PTX_OP_FMA:
    case PTX_OP_MAD:
    case PTX_OP_DP4A: return running == THIRD ? COMBINES_SUM : COMBINES_OTHERWISE;
    case PTX_OP_ADD: result = COMBINES_SUM; break;
    case PTX_OP_MUL: result = COMBINES_PRODUCT; break;
    case PTX_OP_MIN:
    case PTX_OP_MAX:
    case PTX_OP_SETP: result = COMBINES_CHOICE; break;
    case PTX_OP_AND: result = COMBINES_AND; break;
    case PTX_OP_OR: result = COMBINES_OR; break;
    case PTX_OP_XOR: result = COMBINES_XOR; break;
    default: return COMBINES_OTHERWISE;
    }
    return fits ? result : COMBINES_OTHERWISE;
}

static Combination rescaling_combination(const PtxInstruction *instruction, uint32_t running)
{
    PtxOpcode opcode = instruction->opcode;
    if (opcode == PTX_OP_SUB || opcode == PTX_OP_BRA)
        return COMBINES_CHOICE;
    bool scales =
        (opcode == PTX_OP_MUL || opcode == PTX_OP_FMA) && __builtin_popcount(running) == 1;
    return scales ? COMBINES_SUM : combination(instruction, running);
}

static uint32_t operands_among(const Body *body, const CodeStep *step, const Map *values)
{
    enum { MOST_OPERANDS = 31 };
    uint32_t found = 0, count = MIN(step->instruction->operand_count, MOST_OPERANDS);
    for (uint32_t i = step->instruction->result_count; i < count; i++)
        found |= (uint32_t)(number_in(values, ptx_operand_value(body->values, step->index, i)) > 0)
                 << i;
    return found;
}

// Whether the body only ever combines it with other values, in one way. It may also store it at a
// fixed address, as `sums[row] += x` does.
static bool is_reduction(const Body *body, uint32_t carried)
{
    Map running = {0};
    PtxIndices readers = mark(body, &running, carried, 1);
    Combination only = COMBINES_NOTHING;
    ARRAY_EACH (reader, &readers) {
        const CodeStep *step = step_within(body, *reader);
        if (step->instruction->opcode == PTX_OP_ST && (body->scans || !address_marks(body, step)) &&
            !number_in(&running, ptx_base(body->values, step->index)))
            continue;
        Combination made = (body->rescales ? rescaling_combination : combination)(
            step->instruction, operands_among(body, step, &running));
        if (made == COMBINES_OTHERWISE || (made && only && made != only))
            return false;
        only = made ? made : only;
    }
    if (only == COMBINES_SUM)
        body->trips->sums++;
    else
        body->trips->other_reductions++;
    return true;
}

// ---- Memory

typedef ARRAY(const SketchSite *) BodySites;

// With `exactly`, the key is of the address and not only of its array.
static void **place_slot(const Body *body, Map *places, const SketchSite *site, bool exactly)
{
    const PtxOperand *address = ptx_address(site->step->instruction);
    const uint64_t key[] = {carried_array(site), ptx_base(body->values, site->step->index),
                            address ? address->value : 0};
    return map_slot(body->arena, places, key, exactly ? sizeof key : sizeof *key);
}

// Whether each trip reads, of what the loop writes, only the place that it writes itself. What it
// loads from a fixed place is carried like a register.
static bool keeps_to_own_places(const Body *body, const BodySites *sites, PtxIndices *carried)
{
    Map written = {0};
    size_t strays = 0;
    ARRAY_EACH (at, sites) {
        const SketchSite *site = *at;
        if (site->step->instruction->opcode != PTX_OP_ST || site->recorded->space == PTX_PARAM)
            continue;
        if (site->recorded->space == PTX_LOCAL ||
            (!address_marks(body, site->step) && !trips_hold_directly(body->trips, site)))
            return false;
        *place_slot(body, &written, site, false) = &written;
        *place_slot(body, &written, site, true) = &written;
    }
    ARRAY_EACH (at, sites) {
        const SketchSite *site = *at;
        if (site->step->instruction->opcode != PTX_OP_LD || !site->recorded->bytes ||
            !*place_slot(body, &written, site, false))
            continue;
        uint32_t marks = address_marks(body, site->step);
        // An unrolled scan in place reads its first item, and need not write it.
        bool is_own = *place_slot(body, &written, site, true) ||
                      (body->scans && body->trips->is_unrolled && !strays++);
        if (!is_own || marks & CARRIED_LOADED)
            return false;
        if (!marks && !body->trips->is_unrolled)
            PTX_EACH (value, ptx_writes(body->values, site->step->index))
                ARRAY_PUSH(body->arena, carried, *value);
    }
    return true;
}

// Whether it ties a trip to other threads, or does something that cannot be seen from here.
static bool is_opaque(const Body *body, const CodeStep *step)
{
    const PtxInstruction *instruction = step->instruction;
    const PtxFunction *callee = ptx_callee(instruction);
    PtxClass class = ptx_class(instruction);
    if (instruction->opcode == PTX_OP_CALL)
        return !callee || !text_starts_with(callee->name, "__internal");
    const PtxOperand *last =
        instruction->operand_count ? &instruction->operands[instruction->operand_count - 1] : NULL;
    if (instruction->opcode == PTX_OP_NANOSLEEP ||
        (last && last->kind == PTX_SPECIAL && last->special >= PTX_SPECIAL_CLOCK &&
         last->special <= PTX_SPECIAL_GLOBALTIMER_HI))
        return true;
    if (instruction->opcode == PTX_OP_ATOM)
        return ptx_result_is_read(body->values, step->index);
    return class == PTX_CLASS_BARRIER || class == PTX_CLASS_FENCE || class == PTX_CLASS_WARP ||
           class == PTX_CLASS_MATRIX || ptx_has(instruction, PTX_MOD_VOLATILE);
}

// ---- The whole body

static PtxIndices carried_registers(const Body *body, const BodySites *sites)
{
    PtxIndices carried = {0};
    Map seen = {0};
    ARRAY_EACH (at, sites)
        PTX_EACH (value, ptx_writes(body->values, (*at)->step->index)) {
            if ((*number_slot(body->arena, &seen, *value))++)
                continue;
            bool is_set_outside = false;
            PTX_EACH (writer, ptx_writers(body->values, *value))
                is_set_outside |=
                    *writer < body->sketch->code->steps.count && !step_within(body, *writer);
            if (is_set_outside)
                ARRAY_PUSH(body->arena, &carried, *value);
        }
    return carried;
}

static void mark_loaded(const Body *body, const BodySites *sites)
{
    ARRAY_EACH (at, sites) {
        const CodeStep *step = (*at)->step;
        bool moves = body->trips->is_unrolled || address_marks(body, step) ||
                     ptx_class(step->instruction) == PTX_CLASS_TEXTURE;
        if (moves && ptx_uses_memory(step->instruction))
            PTX_EACH (value, ptx_writes(body->values, step->index))
                mark(body, &body->trips->marks, *value, CARRIED_LOADED);
    }
}

// A search, or a loop that runs until it converges, cannot say beforehand which trips there are.
static bool ends_on_data(const Body *body, const BodySites *sites)
{
    ARRAY_EACH (at, sites) {
        const CodeStep *step = (*at)->step;
        bool leaves = false;
        ARRAY_EACH (next, &code_block(step)->successors)
            leaves |= !ptx_loop_holds(step->flow, body->trips->head->block, *next);
        if (leaves && ptx_class(step->instruction) == PTX_CLASS_CONTROL)
            PTX_EACH (read, ptx_reads(body->values, step->index))
                if (carried_marks(body->trips, *read) & CARRIED_LOADED)
                    return true;
    }
    return false;
}

static bool carries_only_reductions(const Body *body, const PtxIndices *carried)
{
    body->trips->sums = body->trips->other_reductions = 0;
    ARRAY_EACH (value, carried)
        if (!is_counter(body, *value) && !is_reduction(body, *value))
            return false;
    return true;
}

static bool loop_allows_sharing(const Body *body, const BodySites *sites)
{
    PtxIndices carried = carried_registers(body, sites);
    ARRAY_EACH (value, &carried)
        mark(body, &body->trips->marks, *value, CARRIED_VARIES);
    mark_loaded(body, sites);
    body->trips->is_open = ends_on_data(body, sites);
    if (body->trips->is_open || !keeps_to_own_places(body, sites, &carried))
        return false;
    if (carries_only_reductions(body, &carried))
        return true;
    Body softmax = *body;
    ARRAY_EACH (at, sites) {
        if ((*at)->step->instruction->opcode == PTX_OP_ST)
            return false;
        softmax.rescales |= (*at)->step->instruction->opcode == PTX_OP_EX2;
    }
    return softmax.rescales && carries_only_reductions(&softmax, &carried) && body->trips->sums &&
           body->trips->other_reductions;
}

// Whether a value is only a link in a reduction: `reader` alone takes it, and does as its writer.
static Combination link_between(const Body *body, uint32_t value, const CodeStep *reader)
{
    const CodeStep *writer = code_source(body->sketch->code, value);
    if (!writer || writer->instruction->opcode != reader->instruction->opcode ||
        ptx_readers(body->values, value).count > (body->scans ? 2 : 1))
        return COMBINES_OTHERWISE;
    PTX_EACH (other, ptx_readers(body->values, value)) {
        const PtxInstruction *instruction = ptx_step_instruction(body->values, *other);
        if (*other != reader->index && (!instruction || instruction->opcode != PTX_OP_ST))
            return COMBINES_OTHERWISE;
    }
    Map running = {0};
    *number_slot(body->arena, &running, value) = 1;
    return combination(reader->instruction, operands_among(body, reader, &running));
}

// In unrolled code, a dependence shows as a chain of instructions with a link for each trip.
static bool unrolled_allows_sharing(const Body *body, const BodySites *sites)
{
    enum { MOST_ACCESSES_A_TRIP = 3 }; // to one array, where each is counted as a trip
    Map depths = {0};
    Trips *trips = body->trips;
    double sum_links = 0, other_links = 0;
    ARRAY_EACH (at, sites) {
        const CodeStep *step = (*at)->step;
        uint32_t depth = 0;
        PTX_EACH (read, ptx_reads(body->values, step->index)) {
            Combination link = link_between(body, *read, step);
            sum_links += link == COMBINES_SUM;
            other_links += link != COMBINES_SUM && link != COMBINES_OTHERWISE;
            depth = MAX(depth, number_in(&depths, *read) + (link == COMBINES_OTHERWISE));
        }
        if (ptx_uses_memory(step->instruction) && ptx_writes(body->values, step->index).count)
            depth = step->address->traits & PTX_FROM_LOAD
                        ? number_in(&depths, ptx_base(body->values, step->index))
                        : 0;
        if (!step->makes_data && !(step->inputs->traits & PTX_FROM_LOAD) &&
            !ptx_uses_memory(step->instruction))
            depth = 0;
        if (depth > trips->count / MOST_ACCESSES_A_TRIP)
            return false;
        PTX_EACH (value, ptx_writes(body->values, step->index))
            *number_slot(body->arena, &depths, *value) = depth;
    }
    trips->sums = (uint32_t)(sum_links / trips->count + 0.5);
    trips->other_reductions = (uint32_t)(other_links / trips->count + 0.5);
    mark_loaded(body, sites);
    return keeps_to_own_places(body, sites, NULL);
}

static bool allows_sharing(const Sketch *sketch, Trips *trips, bool scans)
{
    Body body = {sketch->arena, sketch, sketch->code->values, trips, .scans = scans};
    BodySites sites = {0};
    bool has_opaque = false;
    for (uint32_t i = trips->first; i < trips->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        if (!trips_hold(trips, site))
            continue;
        // A barrier ends a basic block, so in unrolled code it comes after the last trip.
        has_opaque |= is_opaque(&body, site->step) && !(trips->is_unrolled && i + 1 == trips->end);
        ARRAY_PUSH(sketch->arena, &sites, site);
    }
    return (trips->is_unrolled ? unrolled_allows_sharing(&body, &sites)
                               : loop_allows_sharing(&body, &sites)) &&
           !has_opaque;
}

bool carried_allows_sharing(const Sketch *sketch, Trips *trips)
{
    return allows_sharing(sketch, trips, false);
}

bool carried_allows_scan(const Sketch *sketch, Trips *trips)
{
    trips->is_scan = allows_sharing(sketch, trips, true) && trips->sums && !trips->other_reductions;
    return trips->is_scan;
}
