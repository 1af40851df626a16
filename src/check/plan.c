// Chooses the sizes, the block shape and the grid of a plan. The usual problem has 2^24 items, as a
// line, a square or a cube: enough to fill any device, so that the cost of the launch itself hides
// nothing.
#include "check/plan.h"

#include "device/occupancy.h"
#include "exec/semantics/formats.h"
#include "support/bits.h"

#include <assert.h>
#include <fnmatch.h>
#include <math.h>

enum {
    HEAD_SIZE = 64,              // what one input over another comes to
    STRIDING_BLOCKS_PER_SM = 32, // for a reduction whose threads loop over the items
    RECORD_LENGTH = 8,
};

static const struct {
    uint32_t sides[3];  // by the number of dimensions
    uint32_t trips[3];  // of a loop, by dimensions: an image's loops are more often nested
    uint32_t rows, row; // where each thread has a row to itself
} scales[SCALE_COUNT] = {
    [SCALE_USUAL] = {{1 << 24, 1 << 12, 1 << 8}, {32, 8, 4}, 1 << 16, 1 << 10},
    [SCALE_LESSER] = {{1 << 22, 1 << 10, 1 << 7}, {32, 8, 4}, 1 << 16, 1 << 8},
    [SCALE_MEDIUM] = {{1 << 20, 1 << 8, 1 << 6}, {32, 8, 4}, 1 << 16, 1 << 7},
    [SCALE_SMALL] = {{1 << 16, 1 << 6, 1 << 5}, {8, 4, 4}, 1 << 12, 1 << 5},
    [SCALE_TINY] = {{1 << 12, 1 << 4, 1 << 3}, {2, 2, 2}, 1 << 10, 2},
};

static const double made_up_float = 0.75; // no shortcut for 0, 1 or a half applies

static unsigned grid_axes(const Usage *usage)
{
    return usage->axes[2].reads_block ? 3 : usage->axes[1].reads_block ? 2 : 1;
}

// Whether an input is like `columns` in `a[i * columns + c]`, where i is the thread's own.
static bool is_own_row(const Usage *usage, const InputSlot *slot)
{
    return grid_axes(usage) == 1 && slot->kind == SLOT_INTEGER &&
           (slot->roles & (ROLE_RECORD | ROLE_EXTENT | ROLE_MAGIC)) == ROLE_RECORD &&
           (slot->roles & (ROLE_TRIPS | ROLE_PITCH));
}

// Only its name tells the length of a record from that of a row.
static bool has_records(const Subject *subject)
{
    static const char *const words[] = {"*field*",   "*member*", "*component*", "n*comp",
                                        "*channel*", "*attr*",   "n*var*",      "n[fv]"};
    ARRAY_EACH (argument, &subject->arguments)
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (is_own_row(&subject->usage, argument->slot) &&
                !fnmatch(words[i], argument->name, FNM_CASEFOLD))
                return true;
    return false;
}

// A one-dimensional grid may still work on a matrix, with a thread or a block to a row.
static unsigned dimensions_of(const Usage *usage)
{
    unsigned dimensions = grid_axes(usage);
    ARRAY_EACH (slot, &usage->slots) {
        bool bounds_rows =
            (slot->roles & ROLE_EXTENT) && (slot->roles & (ROLE_TRIPS | ROLE_STRIDE));
        bool is_row = (slot->roles & ROLE_PITCH) || is_own_row(usage, slot);
        if (slot->kind == SLOT_INTEGER && (bounds_rows || is_row))
            dimensions = MAX(dimensions, 2);
    }
    return dimensions;
}

typedef struct Planner {
    const Subject *subject;
    const Usage *usage;
    Plan plan;
    uint32_t block[3], stated_grid[3];
    double extents[3], row;
    unsigned dimensions;
    bool has_own_rows;           // see is_own_row
    const InputSlot *row_length; // like `length` in `for (c = 0; c < length; c++) a[i * pitch + c]`
    bool is_split;               // one index runs over all the elements, and is divided into rows
} Planner;

// How far one block advances an index.
static double coverage(const Planner *planner, unsigned axis)
{
    const UsageAxis *along = &planner->usage->axes[axis];
    return along->spans ? planner->block[axis] : along->tile ? along->tile : 1;
}

// The problem's sides come from a stated grid, else from the shape of a stated array.
static void choose_extents(Planner *planner)
{
    const uint32_t *sides = scales[planner->plan.scale].sides;
    double *extents = planner->extents;
    for (unsigned axis = 0; axis < 3; axis++)
        extents[axis] = sides[planner->dimensions - 1];
    planner->row = sides[MAX(planner->dimensions, 2) - 1];
    if (planner->has_own_rows) {
        extents[0] = scales[planner->plan.scale].rows;
        planner->row = scales[planner->plan.scale].row;
        if (has_records(planner->subject)) {
            extents[0] = sides[0];
            planner->row = MIN(planner->row, RECORD_LENGTH);
        }
    }
    const NpyArray *largest = NULL;
    ARRAY_EACH (argument, &planner->subject->arguments)
        if (argument->array.count > (largest ? largest->count : 0))
            largest = &argument->array;
    if (largest) {
        Dim3 shape = largest->shape;
        bool is_grid = shape.y > 1 && grid_axes(planner->usage) > 1;
        double side = floor(pow((double)largest->count + 0.5, 1.0 / planner->dimensions));
        planner->row = shape.y > 1 ? shape.x : planner->dimensions > 1 ? side : floor(sqrt(side));
        extents[0] = is_grid ? shape.x : shape.y > 1 && planner->dimensions > 1 ? shape.y : side;
        extents[1] = is_grid ? shape.y : side;
        extents[2] = is_grid ? shape.z : side;
    }
    for (unsigned axis = 0; axis < 3 && planner->stated_grid[0]; axis++)
        extents[axis] = planner->stated_grid[axis] * coverage(planner, axis);
    ARRAY_EACH (argument, &planner->subject->arguments) {
        const InputSlot *slot = argument->slot;
        if (argument->is_stated && slot->kind == SLOT_INTEGER && slot->degree == 1)
            extents[slot->axis] = (uint32_t)argument->bits;
        else if (argument->is_stated &&
                 (is_own_row(planner->usage, slot) || slot == planner->row_length))
            planner->row = (uint32_t)argument->bits;
        else if (argument->is_stated && (slot->roles & ROLE_PITCH) && !slot->unit &&
                 !planner->stated_grid[0])
            extents[0] = extents[1] = planner->row = (uint32_t)argument->bits;
    }
    if (grid_axes(planner->usage) > 1)
        planner->row = extents[0];
}

static double choose_integer(const Planner *planner, const InputSlot *slot)
{
    unsigned roles = slot->roles, dimensions = planner->dimensions, unit = MAX(slot->unit, 1);
    if (roles & (ROLE_MAGIC | ROLE_SHIFT)) // only a division by 1 is the same in every scheme
        return !(roles & ROLE_SHIFT);
    if (roles & ROLE_BLOCK_SIZE)
        return planner->block[0];
    if (roles == ROLE_EXTENT && slot->degree == 1 && planner->is_split)
        return planner->extents[0] * planner->row;
    if (roles & ROLE_EXTENT)
        return floor(pow(planner->extents[slot->axis] + 0.5,
                         dimensions == 1 || planner->has_own_rows ? 1.0 / slot->degree : 1));
    if (is_own_row(planner->usage, slot) || slot == planner->row_length)
        return planner->row * unit;
    if ((roles & (ROLE_PITCH | ROLE_SIDE)) ||
        (dimensions > 1 && (roles & ROLE_STRIDE) && !slot->unit))
        return planner->row * unit;
    if (roles & ROLE_TRIPS)
        return scales[planner->plan.scale].trips[dimensions - 1] * MAX(slot->per_trip, 1);
    if (roles & ROLE_STEP)
        return (dimensions > 1 || !planner->usage->axes[0].reads_block ? planner->row
                                                                       : planner->extents[0]) *
               unit;
    return roles == ROLE_OFFSET ? 0 : roles == ROLE_MARGIN ? 1 : unit;
}

static double numeric_value(const Argument *argument)
{
    return argument->slot->size == 4 ? (int32_t)argument->bits : (double)(int64_t)argument->bits;
}

// The fewest blocks that reach the furthest bound; without one, enough to cover the extent.
static uint32_t count_blocks(const Planner *planner, unsigned axis)
{
    if (planner->stated_grid[0] || !planner->usage->axes[axis].reads_block)
        return MAX(planner->stated_grid[axis], 1);
    double values[FACTOR_COUNT] = {0}, blocks = 0;
    for (unsigned i = 0; i < 3; i++)
        values[FACTOR_BLOCK_SIZE + i] = planner->block[i];
    for (size_t i = 0; i < planner->plan.arguments.count; i++)
        values[FACTOR_SLOT + i] = numeric_value(&planner->plan.arguments.items[i]);
    bool is_bounded = false;
    ARRAY_EACH (test, &planner->usage->bounds_tests) {
        values[FACTOR_BLOCK + axis] = 0;
        double start = polynomial_evaluate(&test->difference, values);
        values[FACTOR_BLOCK + axis] = 1;
        double step = polynomial_evaluate(&test->difference, values) - start;
        if (test->axis != axis || step == 0)
            continue;
        blocks = fmax(blocks, ceil(-start / step));
        is_bounded |= blocks > 1;
        for (size_t i = 0; i < planner->usage->slots.count; i++)
            is_bounded |= planner->usage->slots.items[i].degree &&
                          (polynomial_factors(&test->difference) & factor_set(FACTOR_SLOT + i, 1));
    }
    if (!is_bounded || blocks < 1) {
        double step = coverage(planner, axis);
        blocks = ceil(planner->extents[axis] * (planner->is_split ? planner->row : 1) /
                      (step == 1 && planner->dimensions == 1 ? planner->block[0] : step));
    }
    return (uint32_t)fmin(fmax(blocks, 1), axis ? LARGEST_GRID_YZ : LARGEST_GRID_X);
}

static void set_integer(Argument *argument, double value)
{
    if (!argument->is_stated && argument->slot->kind == SLOT_INTEGER)
        argument->bits = (uint64_t)fmin(value, exp2(MIN(8 * argument->slot->size, 32) - 1) - 1);
}

// Makes `width / heads` come to something, by a smaller divisor if the width is a size already.
static void fit_quotients(Plan *plan)
{
    ARRAY_EACH (whole, &plan->arguments) {
        if (!whole->slot->divided_by)
            continue;
        Argument *divisor = &plan->arguments.items[whole->slot->divided_by - FACTOR_SLOT];
        if (numeric_value(whole) >= HEAD_SIZE * numeric_value(divisor))
            continue;
        if (whole->is_stated || (whole->slot->roles & (ROLE_EXTENT | ROLE_SIDE | ROLE_PITCH)))
            set_integer(divisor, fmax(floor(numeric_value(whole) / HEAD_SIZE), 1));
        else
            set_integer(whole, HEAD_SIZE * numeric_value(divisor));
    }
}

// The only bound of a loop, if each thread's row has a pitch that is not that bound. Else null.
static const InputSlot *find_row_length(const Usage *usage)
{
    const InputSlot *bound = NULL;
    ARRAY_EACH (slot, &usage->slots) {
        if (!(slot->roles & ROLE_TRIPS))
            continue;
        if (bound || slot->roles != ROLE_TRIPS)
            return NULL;
        bound = slot;
    }
    return bound;
}

static void study_rows(Planner *planner)
{
    const Subject *subject = planner->subject;
    bool splits = false;
    ARRAY_EACH (slot, &subject->usage.slots) {
        planner->has_own_rows |= is_own_row(&subject->usage, slot);
        splits |= (slot->roles & ROLE_SPLITS) != 0;
    }
    planner->row_length = planner->has_own_rows ? find_row_length(&subject->usage) : NULL;
    planner->is_split = splits && !planner->has_own_rows && planner->dimensions > 1 &&
                        grid_axes(&subject->usage) == 1 && !planner->stated_grid[0];
}

// Chooses the grid too, if `grid` is zeros.
static Plan plan_with(Arena *arena, const Subject *subject, Dim3 grid, Dim3 block, Scale scale)
{
    assert(subject->arguments.count == subject->usage.slots.count);
    Planner planner = {subject,
                       &subject->usage,
                       {.block = block, .scale = scale},
                       {block.x, block.y, block.z},
                       {grid.x, grid.y, grid.z},
                       .dimensions = dimensions_of(&subject->usage)};
    study_rows(&planner);
    choose_extents(&planner);
    ARRAY_EACH (given, &subject->arguments) {
        Argument *argument = ARRAY_PUSH(arena, &planner.plan.arguments, *given);
        const InputSlot *slot = argument->slot;
        if (slot->kind == SLOT_INTEGER)
            set_integer(argument, choose_integer(&planner, slot));
        else if (!argument->is_stated && slot->kind == SLOT_FLOAT && format_of(slot->type))
            argument->bits = format_encode(format_of(slot->type), made_up_float, ROUND_NEAREST);
    }
    fit_quotients(&planner.plan);
    planner.plan.grid =
        (Dim3){count_blocks(&planner, 0), count_blocks(&planner, 1), count_blocks(&planner, 2)};
    return planner.plan;
}

Plan plan_copy(Arena *arena, const Plan *plan)
{
    Plan copy = {plan->grid, plan->block, .scale = plan->scale, .has_zeros = plan->has_zeros,
                 .is_long = plan->is_long};
    ARRAY_EACH (argument, &plan->arguments) {
        Argument *own = ARRAY_PUSH(arena, &copy.arguments, *argument);
        own->low = own->high = 0;
    }
    return copy;
}

uint64_t plan_resident_blocks(const Subject *subject, const Plan *plan)
{
    uint32_t dynamic_shared = MAX(plan->dynamic_shared, subject->statement.shared_bytes);
    OccupancyRequest request = {dim3_volume(plan->block), subject->resources.registers,
                                subject->resources.shared_bytes + dynamic_shared};
    return (uint64_t)occupancy_of(subject->device, request).blocks * subject->device->sm_count;
}

// A cooperative grid is cut to fit, and the sizes then follow it. One block an SM fits whatever
// shared memory it turns out to need, and only a stated size is a reason for more.
Plan plan_launch(Arena *arena, const Subject *subject, Dim3 block, Scale scale)
{
    const Statement *stated = &subject->statement;
    Plan plan = plan_with(arena, subject, stated->grid, block, scale);
    if (subject->usage.strides_over_grid && subject->usage.joins_threads && !stated->grid.x &&
        dim3_volume(plan.grid) == plan.grid.x)
        plan.grid.x = MIN(plan.grid.x, STRIDING_BLOCKS_PER_SM * subject->device->sm_count);
    if (!subject->usage.is_cooperative || stated->grid.x)
        return plan;
    bool knows_shared = stated->shared_bytes || !subject->usage.has_dynamic_shared;
    uint64_t most = subject->device->sm_count;
    if (stated->arguments.count && knows_shared)
        most = MAX(plan_resident_blocks(subject, &plan), 1);
    if (dim3_volume(plan.grid) <= most)
        return plan;
    Dim3 grid = {MIN(plan.grid.x, most)};
    grid.y = MIN(plan.grid.y, most / grid.x);
    grid.z = MIN(plan.grid.z, most / grid.x / grid.y);
    return plan_with(arena, subject, grid, block, scale);
}
