// Draws conclusions about a kernel's inputs and launch from its addresses and comparisons.
#include "check/walk.h"

#include "device/geometry.h"
#include "support/bits.h"

#include <math.h>

enum { MOST_BOUNDS_TESTS = 256, LARGEST_TILE = 1 << 16 };

#define EACH_SLOT_IN(slot, usage, factors) \
    ARRAY_EACH (slot, &(usage)->slots)     \
        if ((factors) >> (FACTOR_SLOT + (slot - (usage)->slots.items)) & 1)

static InputSlot *slot_of(Usage *usage, unsigned factor)
{
    return factor >= FACTOR_SLOT && factor < FACTOR_COUNT
               ? &usage->slots.items[factor - FACTOR_SLOT]
               : NULL;
}

// The input that a value is, or a multiple of; else null.
static InputSlot *lone_slot(Usage *usage, const Polynomial *value)
{
    return value->count == 1 ? slot_of(usage, value->terms[0].factors) : NULL;
}

unsigned usage_slot(Arena *arena, Usage *usage, const PtxVariable *variable, uint32_t offset,
                    PtxType type)
{
    size_t index = 0;
    for (; index < usage->slots.count; index++)
        if (usage->slots.items[index].variable == variable &&
            usage->slots.items[index].offset == offset)
            break;
    if (FACTOR_SLOT + index == FACTOR_COUNT || ptx_types[type].bits > 64)
        return FACTOR_UNKNOWN;
    if (index == usage->slots.count)
        ARRAY_PUSH(arena, &usage->slots,
                   (InputSlot){variable, offset, MAX(ptx_types[type].bits / 8, 1)});
    if (ptx_is_float(type))
        usage_note_kind(usage, &(Symbolic){polynomial_of(1, FACTOR_SLOT + index)}, SLOT_FLOAT,
                        type);
    return FACTOR_SLOT + index;
}

void usage_add_role(Usage *usage, FactorSet factors, Role role)
{
    EACH_SLOT_IN (slot, usage, factors)
        slot->roles |= role;
}

static void note_contents(InputSlot *pointer, BufferContents contents, PtxType type)
{
    if (!pointer || (contents <= pointer->contents && pointer->type))
        return;
    pointer->contents = contents;
    pointer->type = type ? type : pointer->type;
}

void usage_note_kind(Usage *usage, const Symbolic *value, SlotKind kind, PtxType type)
{
    InputSlot *slot = lone_slot(usage, &value->polynomial);
    if (slot && slot->kind == SLOT_INTEGER &&
        8 * slot->size == (kind == SLOT_FLOAT ? ptx_types[type].bits : 64)) {
        slot->kind = kind;
        slot->type = type;
    }
    if (kind == SLOT_FLOAT)
        note_contents(slot_of(usage, value->loaded_from), CONTENTS_FLOATS, type);
}

static void lower(uint32_t *limit, double value)
{
    if (value >= 2 && value <= LARGEST_TILE && (!*limit || value < *limit))
        *limit = (uint32_t)value;
}

static void note_tile(UsageAxis *along, double tile, double row)
{
    lower(&along->tile, tile);
    if (row >= 2 && row < tile && fmod(tile, row) == 0)
        lower(&along->tile_row, row);
}

// A tile that is smaller than `least` is taken for something else.
static void note_indices(Usage *usage, const Polynomial *index, double least)
{
    EACH_TERM (term, index) {
        FactorSet factors = term_factors(term);
        for (unsigned axis = 0; axis < 3; axis++) {
            if (!(factors & factor_set(FACTOR_BLOCK + axis, 1)))
                continue;
            UsageAxis *along = &usage->axes[axis];
            double thread = polynomial_scale(
                index, term_replace(term, FACTOR_BLOCK + axis, FACTOR_THREAD + axis));
            if (axis > 0 && (factors & factor_set(FACTOR_GRID_SIZE, 1)))
                along->reads_block = false; // it numbers the blocks in one row
            else if (factors & factor_set(FACTOR_BLOCK_SIZE + axis, 1))
                along->spans = true;
            else if (thread != 0 && fmod(term->scale, thread) == 0 && term->scale / thread >= least)
                note_tile(along, term->scale / thread,
                          axis ? 0 : polynomial_scale(index, FACTOR_THREAD + 1) / thread);
        }
    }
}

// A shared array limits the block: each thread index must stay within the next larger stride, or
// else within the array.
static void note_shared_array(Usage *usage, const Symbolic *address, bool is_guarded)
{
    for (unsigned axis = address->is_wrapped; axis < 3; axis++) {
        double stride = polynomial_scale(&address->polynomial, FACTOR_THREAD + axis);
        if (stride < 1)
            continue;
        UsageAxis *along = &usage->axes[axis];
        uint32_t *limit = is_guarded ? &along->guarded_limit : &along->shared_limit;
        lower(limit, (double)address->variable->size / stride);
        for (unsigned other = 0; other < 3; other++)
            lower(limit, polynomial_scale(&address->polynomial, FACTOR_THREAD + other) / stride);
    }
}

static unsigned find_base(Usage *usage, const Polynomial *address)
{
    unsigned base = 0;
    EACH_TERM (term, address) {
        const InputSlot *slot = slot_of(usage, term->factors);
        if (slot && slot->size == 8 && term->scale == 1 && (!base || slot->kind == SLOT_POINTER))
            base = term->factors;
    }
    return base;
}

static void note_multipliers(Usage *usage, const Polynomial *address, unsigned width)
{
    const FactorSet indices = THREAD_FACTORS | BLOCK_FACTORS | factor_set(FACTOR_UNKNOWN, 2);
    EACH_TERM (term, address) {
        FactorSet factors = term_factors(term);
        EACH_SLOT_IN (slot, usage, factors) {
            FactorSet own = factor_set(FACTOR_SLOT + (slot - usage->slots.items), 1);
            FactorSet elsewhere = 0, multiplied = 0;
            EACH_TERM (other, address)
                *(term_factors(other) & own ? &multiplied : &elsewhere) |= term_factors(other);
            if (!(factors & indices))
                slot->roles |= fabs(term->scale) > width ? ROLE_OFFSET | ROLE_STEP : ROLE_OFFSET;
            else if (factors & factor_set(FACTOR_COUNTER, 1))
                slot->roles |= ROLE_STEP;
            else
                slot->roles |= elsewhere & indices ? ROLE_PITCH : ROLE_STRIDE;
            // It is the length of a record only if each thread has its own: if the index of the
            // thread is elsewhere in the address too, the lanes share a row.
            if (factors & (factor_set(FACTOR_THREAD, 1) | factor_set(FACTOR_BLOCK_SIZE, 1)) &&
                (multiplied & factor_set(FACTOR_BLOCK, 1)) &&
                !(elsewhere & factor_set(FACTOR_THREAD, 1)))
                slot->roles |= ROLE_RECORD;
            if ((factors & indices) && term->scale == 1)
                slot->unit = MAX(slot->unit, width);
        }
    }
}

unsigned usage_note_address(Usage *usage, const PtxInstruction *instruction,
                            const Symbolic *address, bool is_guarded)
{
    PtxType type = instruction->types[0];
    unsigned base = address->variable ? 0 : find_base(usage, &address->polynomial);
    InputSlot *pointer = slot_of(usage, base);
    if (pointer) {
        bool is_shared = instruction->spaces[0] == PTX_SHARED && instruction->opcode != PTX_OP_CP;
        pointer->kind = is_shared ? SLOT_SHARED : SLOT_POINTER;
        pointer->is_packed |= instruction->vector > 1;
        EACH_TERM (term, &address->polynomial)
            pointer->is_packed |= term->factors != base && term->factors != FACTOR_UNKNOWN &&
                                  8 * fabs(term->scale) == ptx_types[type].bits;
        if (instruction->result_count || !pointer->type)
            note_contents(pointer, ptx_is_float(type) ? CONTENTS_FLOATS : CONTENTS_INTEGERS, type);
    }
    InputSlot *table = slot_of(usage, address->loaded_from);
    if (table && (base || address->variable || ptx_types[table->type].bits != 64))
        note_contents(table, CONTENTS_INDICES, PTX_NONE);
    else
        note_contents(table, CONTENTS_POINTERS, PTX_U64);
    if (address->variable && address->variable->space == PTX_SHARED)
        note_shared_array(usage, address, is_guarded);
    note_indices(usage, &address->polynomial, 0);
    note_multipliers(usage, &address->polynomial, ptx_types[type].bits / 8 * instruction->vector);
    return base;
}

static void note_bounds_test(Arena *arena, Usage *usage, const Polynomial *difference)
{
    unsigned axis =
        __builtin_ctzll((uint64_t)(polynomial_factors(difference) & BLOCK_FACTORS)) - FACTOR_BLOCK;
    if (usage->bounds_tests.count < MOST_BOUNDS_TESTS)
        ARRAY_PUSH(arena, &usage->bounds_tests, (BoundsTest){axis, *difference});
    note_indices(usage, difference, usage->axes[1].reads_thread ? 0 : WARP_SIZE);
    EACH_TERM (term, difference) {
        if (term_factors(term) & ~SLOT_FACTORS)
            continue;
        EACH_SLOT_IN (slot, usage, term_factors(term)) {
            slot->roles |= term->scale < 0 ? ROLE_EXTENT : ROLE_MARGIN;
            slot->axis = axis;
            slot->degree = MAX(slot->degree, term_degree(term));
        }
    }
}

void usage_note_step(Usage *usage, const Symbolic *start, const Polynomial *step)
{
    FactorSet factors = polynomial_factors(step);
    double thread = polynomial_scale(&start->polynomial, FACTOR_THREAD);
    if (!(factors & ~SLOT_FACTORS))
        usage_add_role(usage, factors, ROLE_STEP);
    usage->strides_over_grid |= (factors & factor_set(FACTOR_GRID_SIZE, 1)) != 0;
    if (factors || thread <= 0 || start->is_wrapped)
        return;
    double threads = polynomial_scale(step, 0) / thread;
    if (threads >= WARP_SIZE && fmod(threads, WARP_SIZE) == 0)
        lower(&usage->axes[0].loop_step, threads);
}

void usage_note_division(Usage *usage, const Symbolic *dividend, const Symbolic *divisor)
{
    FactorSet by = polynomial_factors(&divisor->polynomial);
    usage_add_role(usage, by, dividend->sources & BLOCK_FACTORS ? ROLE_SIDE : ROLE_DIVISOR);
    if ((dividend->sources & BLOCK_FACTORS) && (dividend->sources & THREAD_FACTORS))
        usage_add_role(usage, by, ROLE_SPLITS);
    // The compiler counts the trips of `for (i = threadIdx.x; i < n; i += step)` by dividing.
    if (!(dividend->sources & BLOCK_FACTORS) && !dividend->is_wrapped &&
        polynomial_scale(&dividend->polynomial, FACTOR_THREAD) == -1)
        usage_add_role(usage, by, ROLE_BLOCK_SIZE);
    InputSlot *whole = lone_slot(usage, &dividend->polynomial);
    if (whole && lone_slot(usage, &divisor->polynomial))
        whole->divided_by = divisor->polynomial.terms[0].factors;
}

static bool comes_of(const Usage *usage, const Symbolic *value, Role role)
{
    EACH_SLOT_IN (slot, usage, value->sources)
        if (slot->roles & role)
            return true;
    return false;
}

void usage_note_scaling(Usage *usage, const Symbolic *a, const Symbolic *b, bool is_high,
                        bool is_shift)
{
    InputSlot *slot = lone_slot(usage, &b->polynomial);
    const Symbolic *other = slot ? a : b;
    slot = slot || is_shift ? slot : lone_slot(usage, &a->polynomial);
    if (!slot || !(other->sources & (THREAD_FACTORS | BLOCK_FACTORS)))
        return;
    if (is_shift && comes_of(usage, other, ROLE_MAGIC))
        slot->roles |= ROLE_SHIFT;
    // The divisor is kept beside its shift: in one struct, or as the next parameter but one at
    // most.
    bool is_divisor = false;
    EACH_SLOT_IN (shift, usage, other->sources)
        is_divisor |=
            (shift->roles & ROLE_SHIFT) &&
            (shift->variable->is_array ? shift->variable == slot->variable
                                       : labs(shift - slot) <= 2 && slot->size == shift->size);
    if (!is_shift && (is_high || is_divisor))
        slot->roles |= ROLE_MAGIC;
}

// What a comparison of a loop's counter shows: how the bound was divided, or that an input is the
// step from each thread's own start.
static void note_loop_test(Usage *usage, const Symbolic *side)
{
    const Polynomial *value = &side->polynomial;
    const FactorSet own = factor_set(FACTOR_THREAD, 1) | factor_set(FACTOR_COUNTER, 1);
    bool is_thread_loop = value->count == 3 && !side->is_wrapped &&
                          (polynomial_factors(value) & ~SLOT_FACTORS) == own &&
                          polynomial_scale(value, FACTOR_THREAD) == 1;
    EACH_TERM (term, value) {
        InputSlot *slot = slot_of(usage, term->factors);
        if (slot && is_thread_loop && term->scale == 1)
            slot->roles |= ROLE_BLOCK_SIZE;
        if (slot && fabs(term->scale) < 1 && fabs(term->scale) * LARGEST_TILE >= 1)
            slot->per_trip = MAX(slot->per_trip, (unsigned)round(1 / fabs(term->scale)));
    }
}

void usage_note_equality(Usage *usage, const Symbolic *a, const Symbolic *b)
{
    for (unsigned axis = 0; axis < 3; axis++)
        if (a->polynomial.count == 1 &&
            polynomial_scale(&a->polynomial, FACTOR_BLOCK_SIZE + axis) == 1 &&
            !polynomial_factors(&b->polynomial))
            lower(&usage->axes[axis].expected_size, polynomial_scale(&b->polynomial, 0));
}

void usage_note_comparison(Arena *arena, Usage *usage, const Symbolic *a, const Symbolic *b)
{
    const FactorSet indices = THREAD_FACTORS | BLOCK_FACTORS;
    const Symbolic *index = a->sources & indices ? a : b, *bound = index == a ? b : a;
    note_loop_test(usage, a);
    note_loop_test(usage, b);
    if (!(index->sources & indices) || (bound->sources & THREAD_FACTORS))
        return;
    Polynomial difference = polynomial_sum(&index->polynomial, -1, &bound->polynomial);
    FactorSet factors = polynomial_factors(&difference),
              bounds = polynomial_factors(&bound->polynomial);
    if (!(factors & BLOCK_FACTORS) || (factors & factor_set(FACTOR_UNKNOWN, 1)))
        usage_add_role(usage, bounds, ROLE_SIDE);
    else
        note_bounds_test(arena, usage, &difference);
    EACH_TERM (term, &bound->polynomial)
        if (term->scale < 0 && bound->polynomial.count > 1)
            usage_add_role(usage, term_factors(term), ROLE_MARGIN);
}

static void note_operand(Usage *usage, const PtxOperand *operand)
{
    if (operand->kind == PTX_SPECIAL && operand->special <= PTX_SPECIAL_TID_Z)
        usage->axes[operand->special - PTX_SPECIAL_TID_X].reads_thread = true;
    if (operand->kind == PTX_SPECIAL && operand->special >= PTX_SPECIAL_CTAID_X &&
        operand->special <= PTX_SPECIAL_CTAID_Z)
        usage->axes[operand->special - PTX_SPECIAL_CTAID_X].reads_block = true;
    if (operand->kind == PTX_SPECIAL) {
        usage->axes[0].reads_block_size |= operand->special == PTX_SPECIAL_NTID_X;
        usage->reads_grid_height |= operand->special == PTX_SPECIAL_NCTAID_Y;
        usage->is_cooperative |= operand->special == PTX_SPECIAL_ENVREG1;
    }
    if (operand->kind == PTX_VARIABLE && operand->variable->space == PTX_SHARED)
        usage->has_dynamic_shared |= operand->variable->is_extern;
}

// A 64-bit input with no other use is most likely a pointer that is passed on.
static void settle_kinds(Usage *usage)
{
    ARRAY_EACH (slot, &usage->slots) {
        bool is_marked = slot->variable->is_pointer && slot->size == 8;
        if (!(slot->roles & ROLE_STEP))
            slot->roles &= ~ROLE_BLOCK_SIZE;
        if (slot->roles & ROLE_MARGIN) {
            slot->roles = ROLE_MARGIN;
            slot->degree = 0;
        }
        if (is_marked && slot->variable->pointee_space == PTX_SHARED)
            slot->kind = SLOT_SHARED;
        else if (slot->kind == SLOT_INTEGER && (is_marked || (slot->size == 8 && !slot->roles)))
            slot->kind = SLOT_POINTER;
    }
}

// Cooperative groups read all three indices, only to number threads and blocks in one row.
// Yields whether the kernel does so.
static bool settle_axes(Usage *usage)
{
    const UsageAxis *depth = &usage->axes[2];
    if (depth->spans || depth->tile)
        return false;
    bool ranks_threads = depth->reads_thread;
    bool ranks_blocks = depth->reads_block && usage->reads_grid_height;
    for (UsageAxis *axis = &usage->axes[1]; axis <= depth; axis++) {
        if (axis->spans || axis->tile)
            continue;
        axis->reads_thread &= !ranks_threads || axis->shared_limit || axis->guarded_limit;
        axis->reads_block &= !ranks_blocks;
    }
    return ranks_threads || ranks_blocks;
}

static void study(Arena *arena, Usage *usage, const PtxListing *listing)
{
    ARRAY_EACH (parameter, &listing->kernel->parameters)
        if (!(*parameter)->is_array)
            usage_slot(arena, usage, *parameter, 0, (*parameter)->type);
    walk_kernel(arena, usage, listing);
    settle_kinds(usage);
}

Usage usage_of(Arena *arena, const PtxListing *listing)
{
    Usage usage = {0};
    ARRAY_EACH (instruction, &listing->instructions) {
        for (uint32_t i = 0; i < (*instruction)->operand_count; i++)
            note_operand(&usage, &(*instruction)->operands[i]);
        PtxOpcode opcode = (*instruction)->opcode;
        usage.joins_threads |=
            opcode == PTX_OP_ATOM || opcode == PTX_OP_RED || ptx_is_block_barrier(*instruction);
    }
    study(arena, &usage, listing);
    if (!settle_axes(&usage))
        return usage;
    // A rank over three axes has too many factors for a polynomial, and over one it is an index.
    usage.is_flat = true;
    usage.slots.count = usage.bounds_tests.count = 0;
    study(arena, &usage, listing);
    return usage;
}
