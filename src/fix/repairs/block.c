// The repair that changes a launch's block, and its grid to match. It proposes up to three ways:
//
// 1. Change the constant that both the block and the grid are computed from.
// 2. Change the block's declaration, if the grid is computed from that.
// 3. Rewrite the launch itself, which leaves every other launch alone.
//
// In the first two, whatever else is computed from the number would change too, so it must go
// nowhere but into the shapes of these launches. In the third, if the source does not show that the
// new grid has the right threads, the patch adds a helper that decides at run time.
#include "fix/generated.h"
#include "fix/repairer.h"
#include "fix/safety/reshape.h"
#include "fix/safety/thread_indices.h"
#include "source/calls.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "source/values.h"
#include "support/bits.h"

// ---- Changing the one number that the block comes from

enum { VARIABLES_FOLLOWED = 8 };

// Where a block size that is to change may flow: into the launches' shapes, also by way of the
// divisions that compute their grids.
typedef struct SizeFlow {
    const Reshape *reshape;
    ARRAY(Division) divisions;
    bool into_kernel; // every launch changes, so the kernel may have the size built in
} SizeFlow;

static bool is_contained(const SizeFlow *flow, const Node *value, int axis, int depth);

// Whether is_contained holds for every read of a variable. If the variable is a dim3, `axis` is the
// one that changes; for a number it is -1.
static bool uses_are_contained(const SizeFlow *flow, const Node *variable, int axis, int depth)
{
    Codebase *code = flow->reshape->task->codebase;
    Givens givens;
    Error ignored;
    if (!variable || variable->kind != NODE_VARIABLE || variable->flags & NODE_IS_FIELD ||
        depth > VARIABLES_FOLLOWED || !values_assigned(code, variable, &givens, &ignored) ||
        !codebase_sees_all_uses(code, variable, &ignored))
        return false;
    Nodes uses = codebase_uses(code, variable);
    ARRAY_EACH (use, &uses) {
        const Node *member = node_is(node_user(*use), NODE_MEMBER, NULL) ? node_user(*use) : NULL;
        if (values_is_read(code, *use) && (!member || node_axis(member) == axis) &&
            !is_contained(flow, member ? member : *use, member ? -1 : axis, depth + 1))
            return false;
    }
    return true;
}

// Whether a value goes nowhere but into the shapes of the launches.
static bool is_contained(const SizeFlow *flow, const Node *value, int axis, int depth)
{
    const RepairTask *task = flow->reshape->task;
    ARRAY_EACH (division, &flow->divisions)
        if (nodes_have(&division->sizes, value))
            return is_contained(flow, division->whole, -1, depth);
    for (int along = 0; flow->into_kernel && along < AXES; along++)
        if (threads_scale_by(task, value, along))
            return true;
    while (value->parent->kind >= NODE_IMPLICIT && value->parent->kind <= NODE_CAST)
        value = value->parent;
    const Node *parent = value->parent, *target = node_bare(node_child(parent, 0));
    bool is_shape = strstr(value->type.text, "dim3");
    axis = is_shape && axis < 0 ? 0 : axis;
    if (nodes_have(&flow->reshape->launches, parent->parent) &&
        parent == node_child(parent->parent, 1))
        return value == launch_part(parent->parent, LAUNCH_GRID) ||
               value == launch_part(parent->parent, LAUNCH_BLOCK);
    for (int part = 0; parent->kind == NODE_CONSTRUCT && !parent->declaration && part < AXES;
         part++)
        if (value == node_child(parent, part))
            return is_contained(flow, parent, part, depth);
    if (parent->initialiser == value)
        return uses_are_contained(flow, parent, axis, depth);
    if (!node_is(parent, NODE_ASSIGNMENT, "=") && !node_is(parent, NODE_CALL, "operator="))
        return false;
    return target->kind == NODE_MEMBER
               ? uses_are_contained(flow, node_variable(node_child(target, 0)), node_axis(target),
                                    depth)
               : uses_are_contained(flow, node_variable(target), axis, depth);
}

// The literal that a size comes from, through variables, macros and the block's own members.
static const Node *origin_of(Codebase *code, const ShapeArgument *block, const Node *size)
{
    if (!size)
        return NULL;
    const Node *node = values_resolve(code, size);
    if (node_axis(node) >= 0 && block->variable &&
        node_variable(node_child(node, 0)) == block->variable)
        return origin_of(code, block, block->parts[node_axis(node)]);
    return node_is(node, NODE_INTEGER, NULL) && node->token.file ? node : NULL;
}

// Whether a literal is the body of a macro that `#if` tests, that has another definition, or that
// code which was not parsed uses.
static bool has_unseen_effects(Codebase *code, const Node *literal)
{
    SourceSpan name = span_previous(literal->token);
    while (span_is(name, "("))
        name = span_previous(name);
    if (!span_is(span_previous(name), "define"))
        return false;
    if (!mentions_has_one_meaning(code, name))
        return true;
    SourceSpans mentions = mentions_of_library(code, NULL, span_text(code->arena, name));
    ARRAY_EACH (token, &mentions)
        if (span_is_unread(*token))
            return true;
    return false;
}

// Adds the division that computes each changing axis of a launch's grid. Fails unless it divides by
// the number that is to change: with `at_origin` the literal that the block comes from, and
// otherwise the block variable's own member.
static bool add_divisions(SizeFlow *flow, const Node *launch, bool at_origin)
{
    const Reshape *reshape = flow->reshape;
    Codebase *code = reshape->task->codebase;
    ShapeArgument block = shape_of(code, launch, LAUNCH_BLOCK);
    for (int axis = 0; axis < AXES && block.is_known; axis++) {
        const Node *origin = at_origin ? origin_of(code, &block, block.parts[axis]) : NULL;
        Extent extent;
        Error ignored;
        if (!extent_read(reshape, launch, axis, origin ? origin->token : (SourceSpan){0}, &extent,
                         &ignored))
            return false;
        if (!extent.changes)
            continue;
        if ((at_origin && !origin) || !extent_may_divide_anew(reshape, &extent))
            return false;
        ARRAY_EACH (size, &extent.division.sizes) {
            const Node *own = at_origin ? origin_of(code, &block, *size) : *size;
            if (!own || !(at_origin ? span_same_place(own->token, origin->token)
                                    : node_axis(own) == axis &&
                                          node_variable(node_child(own, 0)) == block.variable))
                return false;
        }
        ARRAY_PUSH(code->arena, &flow->divisions, extent.division);
    }
    return block.is_known;
}

// This and change_declarations yield false if the number also goes elsewhere, or if the grid would
// not follow it.
static bool change_constants(const Reshape *reshape, Proposal *proposal)
{
    Codebase *code = reshape->task->codebase;
    Nodes all;
    Error ignored;
    SizeFlow flow = {reshape,
                     .into_kernel = launches_of(code, reshape->task->kernel, &all, &ignored) &&
                                    all.count == reshape->launches.count};
    ARRAY_EACH (launch, &reshape->launches)
        if (!add_divisions(&flow, *launch, true))
            return false;
    ARRAY_EACH (launch, &reshape->launches) {
        ShapeArgument block = shape_of(code, *launch, LAUNCH_BLOCK);
        for (int axis = 0; axis < AXES; axis++) {
            const Node *origin = origin_of(code, &block, block.parts[axis]);
            if (!origin || origin->value == reshape->wanted[axis])
                continue;
            Nodes sharers = codebase_spelled_at(code, origin->token);
            ARRAY_EACH (sharer, &sharers)
                if ((*sharer)->kind == NODE_INTEGER && !is_contained(&flow, *sharer, -1, 0))
                    return false;
            for (int other = 0; other < AXES; other++) {
                const Node *shared = origin_of(code, &block, block.parts[other]);
                if (shared && span_same_place(shared->token, origin->token) &&
                    reshape->wanted[other] != reshape->wanted[axis])
                    return false;
            }
            if (has_unseen_effects(code, origin))
                return false;
            edit_replace(proposal, origin->token, "%s", reshape->sizes[axis]);
        }
    }
    return true;
}

static bool change_declarations(const Reshape *reshape, Proposal *proposal)
{
    Codebase *code = reshape->task->codebase;
    SizeFlow flow = {reshape};
    ARRAY_EACH (launch, &reshape->launches)
        if (!add_divisions(&flow, *launch, false))
            return false;
    ARRAY_EACH (launch, &reshape->launches) {
        ShapeArgument block = shape_of(code, *launch, LAUNCH_BLOCK);
        if (!block.variable || !(span_is(block.opener, "(") || span_is(block.opener, "{")) ||
            !node_is_spelled_out(block.variable) || !effects_none(code, block.variable))
            return false;
        for (int axis = 0; axis < AXES; axis++)
            if (shape_range(code, &block, axis).high != reshape->wanted[axis] &&
                !uses_are_contained(&flow, block.variable, axis, 0))
                return false;
        edit_replace(proposal,
                     span_join(span_next(block.opener), span_previous(span_closer(block.opener))),
                     "%s", shape_list(code->arena, reshape->sizes));
    }
    return true;
}

// ---- Changing the launch itself

static const char helper[] =
    "// A launch's threads in blocks of `wanted`, "
    "or as they were if no such grid does the same work.\n"
    "// From a limit on, the kernel idles threads, so more of those do no harm.\n"
    "struct $_shape { dim3 grid, block; };\n"
    "static inline $_shape $(dim3 grid, dim3 block, dim3 wanted, "
    "long long limit_x = -1, long long limit_y = -1)\n"
    "{\n"
    "    const long long x = 1LL * grid.x * block.x, y = 1LL * grid.y * block.y;\n"
    "    const long long across = (x + wanted.x - 1) / wanted.x, "
    "down = (y + wanted.y - 1) / wanted.y;\n"
    "    const bool same_x = x % wanted.x == 0 || (limit_x >= 0 && x >= limit_x);\n"
    "    const bool same_y = y % wanted.y == 0 || (limit_y >= 0 && y >= limit_y);\n"
    "    if (!same_x || !same_y || across > 2147483647 || down > 65535) return {grid, block};\n"
    "    return {dim3((unsigned)across, (unsigned)down, grid.z), wanted};\n"
    "}\n";

// The text for one axis of the new grid: enough of the new blocks to hold the old threads.
static const char *scaled_grid(const Reshape *reshape, const ShapeArgument *grid,
                               const Extent *extent)
{
    Arena *arena = reshape->task->arena;
    const char *blocks = shape_axis(arena, grid, extent->axis);
    uint32_t old = (uint32_t)extent->threads.low, wanted = reshape->wanted[extent->axis];
    char *end;
    uint64_t count = strtoul(blocks, &end, 10);
    if (old == wanted)
        return blocks;
    if (!*end)
        return arena_format(arena, "%u", (unsigned)divide_up(count * old, wanted));
    if (grid->parts[extent->axis] &&
        node_bare(grid->parts[extent->axis])->type.scalar >= SOURCE_FLOAT)
        blocks = arena_format(arena, "(unsigned)%s", blocks);
    if (old % wanted == 0)
        return arena_format(arena, "%s * %u", blocks, old / wanted);
    if (wanted % old == 0)
        return arena_format(arena, "(%s + %u) / %u", blocks, wanted / old - 1, wanted / old);
    return arena_format(arena, "(%s * %uLL + %u) / %u", blocks, old, wanted - 1, wanted);
}

// Passes a launch's shape through the helper. `function` is the helper's name, once it is defined.
static bool decide_at_run_time(const Reshape *reshape, Proposal *proposal, const Extent *extents,
                               const char **function, Error *error)
{
    RepairTask *task = reshape->task;
    Arena *arena = task->arena;
    const Node *launch = extents->launch, *statement = node_statement(launch);
    ShapeArgument grid = shape_of(task->codebase, launch, LAUNCH_GRID),
                  block = shape_of(task->codebase, launch, LAUNCH_BLOCK);
    if (node_bare(statement) != launch || !node_is_spelled_out(statement) || extents[2].changes)
        return error_at(error, launch->span,
                        "for some sizes, no grid of the new blocks has this launch's threads");
    const char *limits[2];
    for (int axis = 0; axis < 2; axis++)
        limits[axis] = extents[axis].strides ? "0"
                       : extents[axis].limit
                           ? extent_limit_text(reshape, launch, extents[axis].limit)
                           : NULL;
    if (!*function)
        *function =
            generated_helper(task->codebase, proposal, "reblock", helper, &reshape->launches);
    const char *name = generated_name(
        task->codebase, reshape->launches.count > 1
                            ? arena_format(arena, "shape_%u", span_range(launch->span).line)
                            : "shape");
    edit_add_statements(
        proposal, statement,
        arena_format(arena, "const auto %s = %s(%s, %s, %s%s%s%s%s);", name, *function,
                     span_text(arena, grid.spelling), span_text(arena, block.spelling),
                     shape_text(arena, reshape->sizes), limits[0] || limits[1] ? ", " : "",
                     limits[0]   ? limits[0]
                     : limits[1] ? "-1"
                                 : "",
                     limits[1] ? ", " : "", limits[1] ? limits[1] : ""),
        false);
    edit_replace(proposal, grid.spelling, "%s.grid", name);
    edit_replace(proposal, block.spelling, "%s.block", name);
    return true;
}

static bool change_launches(const Reshape *reshape, Proposal *proposal, Error *error)
{
    RepairTask *task = reshape->task;
    const char *function = NULL;
    ARRAY_EACH (launch, &reshape->launches) {
        Extent extents[AXES];
        Error ignored;
        bool is_known = shape_can_rewrite(task, *launch, &reshape->launches, &ignored);
        for (int axis = 0; axis < AXES; axis++) {
            if (!extent_read(reshape, *launch, axis, (SourceSpan){0}, &extents[axis], error))
                return false;
            is_known &= !extents[axis].changes || extent_may_round_up(reshape, &extents[axis]);
        }
        if (!is_known && !decide_at_run_time(reshape, proposal, extents, &function, error))
            return false;
        if (!is_known)
            continue;
        ShapeArgument grid = shape_of(task->codebase, *launch, LAUNCH_GRID);
        const char *blocks[AXES];
        for (int axis = 0; axis < AXES; axis++)
            blocks[axis] = scaled_grid(reshape, &grid, &extents[axis]);
        edit_replace(proposal, grid.spelling, "%s", shape_text(task->arena, blocks));
        edit_replace(proposal, shape_of(task->codebase, *launch, LAUNCH_BLOCK).spelling, "%s",
                     shape_text(task->arena, reshape->sizes));
    }
    return true;
}

static bool repair_block(RepairTask *task, Error *error)
{
    Dim3 wanted = task->finding->repair.block;
    Reshape reshape = {task, .wanted = {wanted.x, wanted.y, wanted.z}};
    if (!task_launches(task, &reshape.launches, error) || !threads_are_plain(task, false, error))
        return false;
    if (!dim3_volume(wanted))
        return error_set(error, "the launch's block is not known");
    for (int axis = 0; axis < AXES; axis++)
        reshape.sizes[axis] = arena_format(task->arena, "%u", reshape.wanted[axis]);
    const char *change =
        arena_format(task->arena, "use blocks of %s", shape_text(task->arena, reshape.sizes));
    Proposal *proposal = task_propose(task, "%s", change);
    if (!change_constants(&reshape, proposal))
        task_withdraw(task);
    proposal = task_propose(task, "%s, in their declaration", change);
    if (!change_declarations(&reshape, proposal))
        task_withdraw(task);
    proposal = task_propose(task, "%s, at the launch", change);
    if (!change_launches(&reshape, proposal, error))
        task_withdraw(task);
    return task->proposals.count;
}

const Repairer block_repairer = {
    .summary = "change the block",
    .propose = repair_block,
    .least_gain = CLEAR_GAIN,
    .assumption = "no thread relies on which others share its warp",
    .by_hand = "change the block, the grid and all that is sized by them together, and test each "
               "thread's index against the size",
    .last_is_narrowest = true,
};
