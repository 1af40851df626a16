// The repair that replaces precise float functions and division with the hardware's approximations.
// The functions lose much more accuracy than division does, so a second proposal leaves them alone.
#include "fix/repairer.h"
#include "fix/safety/rounding.h"
#include "source/calls.h"
#include "source/effects.h"
#include "source/values.h"
#include "support/bits.h"
#include "support/text.h"

#include <math.h>

static const char *const approximated[] = {"sin",   "cos", "tan",  "sincos", "exp",
                                           "exp10", "log", "log2", "log10",  "pow"};

static bool is_float(const Node *node)
{
    return node && node->type.scalar == SOURCE_FLOAT;
}

// Code that the host runs too cannot call the intrinsics.
static bool runs_only_on_device(const Node *node)
{
    const Node *function = node_enclosing(node, NODE_FUNCTION);
    return function && !(function->flags & NODE_IS_HOST);
}

static bool is_call_of(Arena *arena, const Node *node, const char *name)
{
    return node_is(node, NODE_CALL, NULL) && !node->declaration &&
           is_float(node_argument(node, 0)) &&
           (text_equal(node->name, name) ||
            text_equal(node->name, arena_format(arena, "%sf", name)));
}

// The span of the function's name in a call, with any `std::`.
static SourceSpan called_name(const Node *call)
{
    const Node *name = node_bare(node_child(call, 0));
    return node_is_spelled_out(name) ? name->span : name->token;
}

// Rewrites `powf(x, 2)` as `x * x`, and yields whether it did. `__powf` would fail on a negative
// base.
static bool square(const RepairTask *task, Proposal *proposal, const Node *call)
{
    const Node *base = node_bare(node_argument(call, 0)), *exponent = node_argument(call, 1);
    if (!is_call_of(proposal->arena, call, "pow") || !exponent ||
        !(exponent->flags & NODE_IS_CONSTANT) || exponent->value != 2 || !node_is_spelled_out(call))
        return false;
    EACH_NODE (node, base)
        if (node->kind == NODE_CALL || node_is(node, NODE_BINARY, "/"))
            return false;
    if (!effects_none(task->codebase, base) || !node_is_spelled_out(base))
        return false;
    const char *text = edit_operand(proposal->arena, base);
    edit_replace(proposal, call->span, "(%s * %s)", text, text);
    return true;
}

// Whether `__powf`, which has no value for a negative base, may replace `powf`. It may if the base
// is not negative, or if the exponent is a fraction, for which `powf` has no such value either.
static bool suits_fast_power(const RepairTask *task, const Node *call)
{
    const Node *base = values_resolve(task->codebase, node_argument(call, 0));
    const Node *exponent = values_resolve(task->codebase, node_argument(call, 1));
    if (exponent->flags & NODE_IS_CONSTANT && exponent->value != floor(exponent->value))
        return true;
    if (base->flags & NODE_IS_CONSTANT)
        return base->value > 0;
    return exponent->flags & NODE_IS_CONSTANT && exponent->value != 0 &&
           codebase_calls_library(task->codebase, base, "fabs fabsf sqrt sqrtf exp expf");
}

// Whether a call's name may be edited. If that is in a macro, every other use of the macro must be
// one that this repair would change too.
static bool may_rename(const RepairTask *task, Steering steering, const Node *call)
{
    Nodes sharers = codebase_spelled_at(task->codebase, node_bare(node_child(call, 0))->token);
    ARRAY_EACH (name, &sharers) {
        const Node *other = (*name)->kind == NODE_NAME ? call_through(*name) : call;
        if (!other)
            return false;
        bool is_twin = other == call ||
                       (other->unit != call->unit && span_same_place(other->span, call->span));
        if (!is_twin && !(nodes_have(&task->code, other) && is_float(node_argument(other, 0)) &&
                          runs_only_on_device(other) &&
                          rounding_may_change(task, steering, other) && !strstr(call->name, "pow")))
            return false;
    }
    return true;
}

static void approximate_call(const RepairTask *task, Steering steering, Proposal *proposal,
                             const Node *call)
{
    if (is_call_of(proposal->arena, call, "pow") &&
        !(node_argument(call, 1) && suits_fast_power(task, call)))
        return;
    for (size_t i = 0; i < COUNT_OF(approximated); i++)
        if (is_call_of(proposal->arena, call, approximated[i]) && may_rename(task, steering, call))
            edit_replace(proposal, called_name(call), "__%sf", approximated[i]);
}

static void approximate_division(const RepairTask *task, Proposal *proposal, const Node *node)
{
    Arena *arena = proposal->arena;
    const Node *left = node_child(node, 0), *right = node_child(node, 1);
    if (!node_is_spelled_out(node) || !node_is_spelled_out(left) || !node_is_spelled_out(right) ||
        !span_is(span_next(left->span), node->name) || !is_float(left) || !is_float(right) ||
        node->flags & NODE_IS_CONSTANT)
        return;
    SourceSpan between = {node->span.file, left->span.end, right->span.start};
    bool plain = span_equal(span_next(span_next(left->span)), span_first(right->span)) &&
                 between.end - between.start <= 3;
    if (node->kind == NODE_ASSIGNMENT) {
        if (node_variable(left) && effects_none(task->codebase, left) &&
            edit_replace(proposal, span_next(left->span), "=")) {
            edit_before(proposal, right->span, "__fdividef(%s, ", span_text(arena, left->span));
            edit_after(proposal, node->span, ")");
        }
    } else if (left->flags & NODE_IS_CONSTANT && left->value == 1 && plain &&
               is_call_of(arena, node_bare(right), "sqrt") && right->kind != NODE_PARENTHESES) {
        edit_replace(proposal, span_join(left->span, called_name(node_bare(right))), "rsqrtf");
    } else if (edit_replace(proposal, plain ? between : span_next(left->span),
                            plain ? ", " : ",")) {
        edit_before(proposal, node->span, "__fdividef(");
        edit_after(proposal, node->span, ")");
    }
}

static bool repair_fast_math(RepairTask *task, Error *error)
{
    Steering steering = rounding_find_steering(task);
    Proposal *all = task_propose(task, "use fast intrinsics");
    Proposal *mild = task_propose(task, "use fast division and plain squares");
    ARRAY_EACH (each, &task->code) {
        const Node *node = *each;
        bool divides = node_is(node, NODE_BINARY, "/") || node_is(node, NODE_ASSIGNMENT, "/=");
        if (!(divides || node->kind == NODE_CALL) || !runs_only_on_device(node) ||
            !rounding_may_change(task, steering, node))
            continue;
        if (divides) {
            approximate_division(task, all, node);
            approximate_division(task, mild, node);
        } else if (node_argument(node, 0)) {
            if (!(square(task, all, node) && square(task, mild, node)))
                approximate_call(task, steering, all, node);
        }
    }
    if (mild->edits.count == all->edits.count)
        task_withdraw(task);
    return all->edits.count ||
           error_set(error, steering.in_kernel ? "its float math decides where it reads or writes"
                                               : "none of its float math has a fast intrinsic");
}

const Repairer fast_math_repairer = {
    .summary = "use fast intrinsics",
    .propose = repair_fast_math,
    .least_gain = CLEAR_GAIN,
    .assumption = "lower accuracy, most of all for large arguments",
    .changes_rounding = true,
    .by_hand = "call `__sinf`, `__expf` and the like where their accuracy is enough",
};
