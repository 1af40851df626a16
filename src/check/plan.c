// Chooses the sizes, the block shape and the grid of a plan. The usual problem has 2^24 items, as a
// line, a square or a cube: enough to fill any device, so that the cost of the launch itself hides
// nothing.
#include "check/plan.h"

#include "device/occupancy.h"
#include "exec/semantics/formats.h"
#include "support/bits.h"

#include <assert.h>
#include <math.h>

enum { USUAL_THREADS = 256 };

static const struct {
    uint32_t sides[3]; // by the number of dimensions
    uint32_t trips[3]; // of a loop, by dimensions: an image's loops are more often nested
    uint32_t record;   // the fields of one
} scales[SCALE_COUNT] = {
    [SCALE_USUAL] = {{1 << 24, 1 << 12, 1 << 8}, {32, 8, 4}, 8},
    [SCALE_SMALL] = {{1 << 12, 1 << 6, 1 << 4}, {2, 2, 2}, 2},
};

static const double made_up_float = 0.75; // no shortcut for 0, 1 or a half applies

static unsigned grid_axes(const Usage *usage)
{
    return usage->axes[2].reads_block ? 3 : usage->axes[1].reads_block ? 2 : 1;
}

// Whether an input is like `fields` in `a[i * fields + f]`, with a loop over f.
static bool is_record_length(const Usage *usage, const InputSlot *slot)
{
    return grid_axes(usage) == 1 &&
           (slot->roles & (ROLE_RECORD | ROLE_TRIPS | ROLE_EXTENT)) == (ROLE_RECORD | ROLE_TRIPS);
}

// A one-dimensional grid may still work on a matrix, with a thread or a block to a row.
static unsigned dimensions_of(const Usage *usage)
{
    unsigned dimensions = grid_axes(usage);
    ARRAY_EACH (slot, &usage->slots) {
        bool bounds_rows =
            (slot->roles & ROLE_EXTENT) && (slot->roles & (ROLE_TRIPS | ROLE_STRIDE));
        bool is_row = (slot->roles & ROLE_PITCH) && !is_record_length(usage, slot);
        if (slot->kind == SLOT_INTEGER && (bounds_rows || is_row))
            dimensions = MAX(dimensions, 2);
    }
    return dimensions;
}

static uint32_t floor_power_of_two(uint32_t value)
{
    return 1U << (31 - __builtin_clz(value));
}

static Dim3 likeliest_block(const Subject *subject)
{
    static const uint32_t usual[][3] = {{USUAL_THREADS, 1, 1}, {32, 8, 1}, {32, 4, 2}};
    const UsageAxis *axes = subject->usage.axes;
    Dim3 bounds = subject->listing->kernel->most_threads;
    if (bounds.y > 1)
        return bounds;
    unsigned count = axes[2].reads_thread ? 3 : axes[1].reads_thread ? 2 : 1;
    if (count == 1 && bounds.x)
        return bounds;
    uint32_t sizes[3];
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t limit = axes[axis].shared_limit, tile = axes[axis].spans ? 0 : axes[axis].tile;
        sizes[axis] = usual[count - 1][axis];
        if (tile)
            sizes[axis] = tile <= subject->device->max_threads_per_block ? tile : sizes[axis];
        else if (limit && (count > 1 || limit >= WARP_SIZE))
            sizes[axis] = MIN(floor_power_of_two(limit),
                              count > 1 ? WARP_SIZE : subject->device->max_threads_per_block);
        if (!axes[axis].reads_thread && !axes[axis].spans)
            sizes[axis] = 1;
    }
    // The block's rows lie end to end in one tile.
    if (axes[0].tile_row && axes[0].tile > axes[0].tile_row && !axes[0].spans && !axes[1].tile &&
        !axes[1].spans)
        return (Dim3){axes[0].tile_row, axes[0].tile / axes[0].tile_row, sizes[2]};
    return (Dim3){sizes[0], sizes[1], sizes[2]};
}

static bool fits(const Subject *subject, Dim3 block)
{
    uint64_t threads = dim3_volume(block),
             most = dim3_volume(subject->listing->kernel->most_threads);
    OccupancyRequest request = {threads, subject->resources.registers};
    return threads <= subject->device->max_threads_per_block && (!most || threads <= most) &&
           occupancy_of(subject->device, request).blocks > 0;
}

Shapes plan_blocks(Arena *arena, const Subject *subject)
{
    Shapes shapes = {0};
    Dim3 block = subject->statement.block.x ? subject->statement.block
                                            : subject->listing->kernel->required_threads;
    if (block.x) {
        ARRAY_PUSH(arena, &shapes, block);
        return shapes;
    }
    // A tile is often covered by fewer threads, which each take several of its rows.
    for (block = likeliest_block(subject); block.x;) {
        if (fits(subject, block))
            ARRAY_PUSH(arena, &shapes, block);
        if (dim3_volume(block) <= WARP_SIZE)
            break;
        *(block.z > 1 ? &block.z : block.y > 1 ? &block.y : &block.x) /= 2;
    }
    return shapes;
}

typedef struct Planner {
    const Subject *subject;
    const Usage *usage;
    Plan plan;
    uint32_t block[3], stated_grid[3];
    double extents[3], row;
    unsigned dimensions;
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
    if (roles & ROLE_EXTENT)
        return floor(
            pow(planner->extents[slot->axis] + 0.5, dimensions == 1 ? 1.0 / slot->degree : 1));
    if (is_record_length(planner->usage, slot))
        return scales[planner->plan.scale].record;
    if ((roles & (ROLE_PITCH | ROLE_SIDE)) ||
        (dimensions > 1 && (roles & ROLE_STRIDE) && !slot->unit))
        return planner->row * unit;
    if (roles & ROLE_TRIPS)
        return scales[planner->plan.scale].trips[dimensions - 1];
    if (roles & ROLE_STEP)
        return (dimensions > 1 ? planner->row : planner->extents[0]) * unit;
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
        blocks = ceil(planner->extents[axis] /
                      (step == 1 && planner->dimensions == 1 ? planner->block[0] : step));
    }
    return (uint32_t)fmin(fmax(blocks, 1), axis ? LARGEST_GRID_YZ : LARGEST_GRID_X);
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
    choose_extents(&planner);
    ARRAY_EACH (given, &subject->arguments) {
        Argument *argument = ARRAY_PUSH(arena, &planner.plan.arguments, *given);
        const InputSlot *slot = argument->slot;
        if (!argument->is_stated && slot->kind == SLOT_INTEGER)
            argument->bits = (uint64_t)fmin(choose_integer(&planner, slot),
                                            exp2(MIN(8 * slot->size, 32) - 1) - 1);
        else if (!argument->is_stated && slot->kind == SLOT_FLOAT && format_of(slot->type))
            argument->bits = format_encode(format_of(slot->type), made_up_float, ROUND_NEAREST);
    }
    planner.plan.grid =
        (Dim3){count_blocks(&planner, 0), count_blocks(&planner, 1), count_blocks(&planner, 2)};
    return planner.plan;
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
