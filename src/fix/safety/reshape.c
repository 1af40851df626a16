// Compares the threads of a launch before and after its block changes, one axis at a time.
#include "fix/safety/reshape.h"

#include "fix/safety/thread_indices.h"
#include "source/effects.h"
#include "source/ranges.h"
#include "source/values.h"

#include <math.h>

static bool is_fixed(ValueRange range)
{
    return range.low == range.high;
}

bool extent_read(const Reshape *reshape, const Node *launch, int axis, SourceSpan size,
                 Extent *extent, Error *error)
{
    RepairTask *task = reshape->task;
    Codebase *code = task->codebase;
    ShapeArgument grid = shape_of(code, launch, LAUNCH_GRID),
                  block = shape_of(code, launch, LAUNCH_BLOCK);
    Error ignored;
    *extent =
        (Extent){launch, axis, shape_range(code, &grid, axis), shape_range(code, &block, axis),
                 division_read(code, grid.is_known ? grid.parts[axis] : NULL)};
    extent->changes = !is_fixed(extent->threads) || extent->threads.low != reshape->wanted[axis];
    if (!extent->changes)
        return true;
    extent->strides = threads_stride(task, axis, &ignored);
    extent->limit = threads_limit(task, axis, size);
    return threads_use_only_index(task, axis, size, error);
}

// What the launch gives for a kernel's parameter that never changes; null for anything else.
static const Node *given_for(const Reshape *reshape, const Node *launch, const Node *node)
{
    const Node *parameter = node_variable(node);
    Givens givens;
    Error ignored;
    return node_is(parameter, NODE_PARAMETER, NULL) && parameter->parent == reshape->task->kernel &&
                   values_assigned(reshape->task->codebase, parameter, &givens, &ignored) &&
                   !givens.count
               ? node_argument(launch, node_position(parameter))
               : NULL;
}

const char *extent_limit_text(const Reshape *reshape, const Node *launch, const Node *limit)
{
    Codebase *code = reshape->task->codebase;
    const Node *node = values_resolve(code, limit), *given = given_for(reshape, launch, node);
    if (node->flags & NODE_IS_CONSTANT)
        return arena_format(code->arena, "%.0f", node->value);
    if (given)
        return node_is_spelled_out(given) && effects_is_harmless(code, given)
                   ? edit_operand(code->arena, given)
                   : NULL;
    if (node->kind != NODE_BINARY || !name_is_among(node->name, "+ - *"))
        return NULL;
    const char *left = extent_limit_text(reshape, launch, node_child(node, 0));
    const char *right = extent_limit_text(reshape, launch, node_child(node, 1));
    return left && right ? arena_format(code->arena, "(%s %s %s)", left, node->name, right) : NULL;
}

// Whether the kernel idles every thread from `count` on.
static bool idles_from(const Reshape *reshape, const Extent *extent, const Node *count)
{
    Codebase *code = reshape->task->codebase;
    if (!extent->limit)
        return false;
    const Node *limit = values_resolve(code, extent->limit), *less = node_child(limit, 1);
    if (node_is(limit, NODE_BINARY, "-") && less->flags & NODE_IS_CONSTANT && less->value >= 0 &&
        limit->type.scalar == SOURCE_SIGNED)
        limit = values_resolve(code, node_child(limit, 0));
    const Node *given =
        limit->flags & NODE_IS_CONSTANT ? limit : given_for(reshape, extent->launch, limit);
    return given && (range_of(code, given).high <= range_of(code, count).low ||
                     values_equal(code, given, count));
}

static bool fits_grid(const Reshape *reshape, const Extent *extent)
{
    double wanted = reshape->wanted[extent->axis];
    return !extent->axis || extent->threads.high <= wanted ||
           ceil(extent->blocks.high * extent->threads.high / wanted) <= LARGEST_GRID_YZ;
}

bool extent_may_round_up(const Reshape *reshape, const Extent *extent)
{
    Codebase *code = reshape->task->codebase;
    const Division *division = &extent->division;
    double old = extent->threads.low, wanted = reshape->wanted[extent->axis];
    if (!is_fixed(extent->threads) || !fits_grid(reshape, extent))
        return false;
    if (extent->strides || fmod(old, wanted) == 0 ||
        (is_fixed(extent->blocks) && fmod(extent->blocks.low * old, wanted) == 0))
        return true;
    return division->whole && range_of(code, division->sizes.items[0]).high <= old &&
           (division->rounds_up || division->added >= old - 1) &&
           idles_from(reshape, extent, division->count);
}

bool extent_may_divide_anew(const Reshape *reshape, const Extent *extent)
{
    const Division *division = &extent->division;
    if (!division->whole || !is_fixed(extent->threads) || !fits_grid(reshape, extent))
        return false;
    ValueRange count = range_of(reshape->task->codebase, division->count);
    double total = extent->blocks.low * extent->threads.low;
    bool is_exact = is_fixed(count) && is_fixed(extent->blocks) && total == count.low &&
                    fmod(total, reshape->wanted[extent->axis]) == 0 &&
                    division->added == -division->rounds_up * (division->sizes.count > 1);
    return is_exact || (division->rounds_up &&
                        (extent->strides || idles_from(reshape, extent, division->count)));
}
