// The repair that promises the compiler, with `__restrict__`, that a kernel's pointers do not
// overlap.
#include "fix/repairer.h"
#include "source/calls.h"
#include "source/values.h"

// Fails if a launch plainly passes one buffer twice. `--unsafe` assumes that no buffers overlap,
// and that cannot be assumed where the source shows otherwise.
static bool check_launch(const RepairTask *task, const Node *launch, Error *error)
{
    Nodes parameters = node_parameters(task->arena, task->kernel);
    for (size_t i = 0; i < parameters.count && node_argument(launch, i); i++)
        for (size_t other = 0; other < i; other++) {
            SourceType first = parameters.items[other]->type, second = parameters.items[i]->type;
            const Node *a = values_resolve(task->codebase, node_argument(launch, other));
            const Node *b = values_resolve(task->codebase, node_argument(launch, i));
            bool is_same = (a == b && a->kind != NODE_NULL) ||
                           (a->kind == NODE_NAME && a->declaration == b->declaration) ||
                           (a->kind == NODE_MEMBER && node_is_spelled_out(a) &&
                            span_reads_as(a->span, b->span));
            if (first.is_pointer && second.is_pointer && !(first.is_const && second.is_const) &&
                is_same)
                return error_at(error, launch->span, "`%s` and `%s` are given the same buffer",
                                parameters.items[other]->name, parameters.items[i]->name);
        }
    return true;
}

static void restrict_parameter(Proposal *proposal, const Node *parameter)
{
    if (!parameter->type.is_pointer || parameter->flags & NODE_IS_RESTRICT || !*parameter->name)
        return;
    SourceSpan name = parameter->token, bracket = span_next(name);
    const char *text = span_text(proposal->arena, name);
    if (span_is(bracket, "[")) // an array parameter is a pointer to its first row
        edit_replace(proposal, span_join(name, span_closer(bracket)),
                     parameter->dimensions ? "(*__restrict__ %s)" : "*__restrict__ %s", text);
    else
        edit_replace(proposal, name, "__restrict__ %s", text);
}

static bool repair_restrict(RepairTask *task, Error *error)
{
    if (!task_need_kernel(task, error))
        return false;
    Proposal *proposal = task_propose(task, "mark the pointers `__restrict__`");
    Nodes declarations = task_declarations(task), all = {0};
    Nodes uses = codebase_uses(task->codebase, task->kernel);
    ARRAY_EACH (use, &uses)
        if (call_through(*use) && !check_launch(task, call_through(*use), error))
            return false;
    ARRAY_EACH (declaration, &declarations) {
        Nodes parameters = node_parameters(task->arena, *declaration);
        ARRAY_EACH (parameter, &parameters)
            ARRAY_PUSH(task->arena, &all, *parameter);
    }
    ARRAY_EACH (parameter, &all) {
        if ((*parameter)->type.is_pointer && !task_owns_token(task, *parameter, &all, error))
            return false;
        restrict_parameter(proposal, *parameter);
    }
    return proposal->edits.count || error_set(error, "no parameter is a pointer that lacks it");
}

const Repairer restrict_repairer = {
    .summary = "add `__restrict__`",
    .propose = repair_restrict,
    .least_gain = SMALL_GAIN,
    .assumption = "no run passes buffers that overlap",
    .by_hand = "mark the pointers that never overlap `__restrict__`, or add into a local variable",
};
