// The repair that exchanges x and y in a kernel's indices and in its launches. The same threads do
// the same work, but those of a warp now differ in what used to be y.
#include "fix/repairer.h"
#include "fix/safety/launch_shape.h"
#include "fix/safety/thread_indices.h"
#include "source/calls.h"

// Whether a variable serves only the kernel's launches, so that it can be changed where it is made.
static bool is_only_launched(const RepairTask *task, const Node *variable, const Nodes *launches)
{
    Nodes uses = codebase_uses(task->codebase, variable);
    Error ignored;
    ARRAY_EACH (use, &uses)
        if (!nodes_have(launches, node_user(*use)->parent) || node_user(*use)->kind != NODE_CALL ||
            node_user(*use) != node_child(node_user(*use)->parent, 1))
            return false;
    return node_is_spelled_out(variable) &&
           codebase_sees_all_uses(task->codebase, variable, &ignored);
}

// Swaps x and y of a grid or a block: in its own list if it has one, and otherwise at the launch.
static void transpose(const RepairTask *task, Proposal *proposal, ShapeArgument shape,
                      const Nodes *launches)
{
    Arena *arena = proposal->arena;
    SourceSpans listed = span_list(arena, shape.opener);
    bool is_listed =
        listed.count >= 2 && shape.parts[1] && listed.count == 2 + (size_t)(shape.parts[2] != NULL);
    if (is_listed && span_reads_as(listed.items[0], listed.items[1]))
        return;
    if (is_listed && (shape.variable ? is_only_launched(task, shape.variable, launches)
                                     : span_is(span_first(shape.spelling), "dim3"))) {
        if (edit_replace(proposal, listed.items[0], "%s", span_text(arena, listed.items[1])))
            edit_replace(proposal, listed.items[1], "%s", span_text(arena, listed.items[0]));
        return;
    }
    const char *sizes[] = {shape_axis(arena, &shape, 1), shape_axis(arena, &shape, 0),
                           shape_axis(arena, &shape, 2)};
    edit_replace(proposal, shape.spelling, "%s", shape_text(arena, sizes));
}

// Fails if another kernel runs the same text, as its indices would be swapped and its launches
// would not.
static bool check_index(const RepairTask *task, const Node *index, Error *error)
{
    Nodes sharers = codebase_spelled_at(task->codebase, index->token), kernels;
    Nodes declarations = task_declarations(task);
    ARRAY_EACH (sharer, &sharers) {
        if ((*sharer)->kind != NODE_MEMBER)
            continue;
        if (!codebase_kernels_running(task->codebase, *sharer, &kernels, error))
            return false;
        ARRAY_EACH (kernel, &kernels)
            if (!nodes_have(&declarations, *kernel))
                return error_at(error, (*sharer)->span, "`%s` uses this index too",
                                (*kernel)->name);
    }
    return task_owns_token(task, index, &sharers, error);
}

static bool repair_swap_indices(RepairTask *task, Error *error)
{
    if (!task_need_kernel(task, error) || !threads_are_plain(task, true, error))
        return false;
    Nodes launches = {0}, declarations = task_declarations(task);
    ARRAY_EACH (declaration, &declarations) {
        Nodes found;
        if (!launches_of(task->codebase, *declaration, &found, error))
            return false;
        ARRAY_EACH (launch, &found)
            nodes_add(task->arena, &launches, *launch);
    }
    Proposal *proposal = task_propose(task, "swap the x and y indices");
    ARRAY_EACH (node, &task->code) {
        if (!node_built_in(*node) || node_axis(*node) > 1)
            continue;
        if (!check_index(task, *node, error))
            return false;
        edit_replace(proposal, (*node)->token, node_axis(*node) ? "x" : "y");
    }
    ARRAY_EACH (launch, &launches) {
        if (!shape_can_rewrite(task, *launch, &launches, error))
            return false;
        transpose(task, proposal, shape_of(task->codebase, *launch, LAUNCH_GRID), &launches);
        transpose(task, proposal, shape_of(task->codebase, *launch, LAUNCH_BLOCK), &launches);
    }
    return launches.count || task_refuse_unlaunched(task, error);
}

const Repairer swap_indices_repairer = {
    .summary = "swap the x and y indices",
    .propose = repair_swap_indices,
    .least_gain = CLEAR_GAIN,
    .assumption = "the grid's new y extent stays within 65,535",
    .by_hand = "let `threadIdx.x` run along the rows, and swap x and y in each launch",
};
