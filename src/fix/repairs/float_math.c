// The repair that keeps float arithmetic in float. A *seed* is what brings double into an
// expression of floats: a literal such as `0.7`, a constant such as `M_PI`, or a call such as
// `sin`.
//
// Seeds are demoted to float only if nothing else makes the expression double, and its result is
// narrowed again or compared. Code that reads a double variable, casts to double or ends up in a
// double is meant to be double, and is left alone.
#include "fix/repairer.h"
#include "fix/safety/rounding.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "support/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool is_math(const Node *node)
{
    return node_is(node, NODE_CALL, NULL) && !node->declaration &&
           (name_is_math(node->name) || name_is_among(node->name, "abs max min"));
}

static bool is_double(const Node *node)
{
    return node->type.scalar == SOURCE_DOUBLE && !node->type.is_pointer && !node->dimensions;
}

static bool is_comparison(const Node *node)
{
    return node_is(node, NODE_BINARY, NULL) && name_is_among(node->name, "< > <= >= == !=");
}

// The index of a node's first child that is a number it computes with; -1 if it is no arithmetic.
static int first_operand(const Node *node)
{
    if (is_math(node) || node_is(node, NODE_CONDITIONAL, NULL))
        return 1;
    bool is_operator = node_is(node, NODE_BINARY, NULL)  ? name_is_among(node->name, "+ - * /")
                       : node_is(node, NODE_UNARY, NULL) ? name_is_among(node->name, "+ -")
                                                         : false;
    return is_operator || is_comparison(node) ? 0 : -1;
}

// Whether a math call computes in double. nvcc does so for pow(float, int), though clang does not.
static bool widens(const Node *call)
{
    if (!is_math(call) || !name_is_math(call->name))
        return false;
    for (size_t i = 0; node_argument(call, i); i++)
        if (type_is_integer(node_bare(node_argument(call, i))->type))
            return true;
    return is_double(call);
}

static bool is_seed(const Node *node)
{
    return widens(node) ||
           (is_double(node) && (node->kind == NODE_FLOATING ||
                                (node->kind == NODE_NAME && node->flags & NODE_IS_CONSTANT)));
}

// Whether an expression has a double that is no seed, or a seed that a float cannot hold.
static bool holds_real_double(const Node *expression)
{
    const Node *node = node_bare(expression);
    int first = first_operand(node);
    for (int i = first; first >= 0 && node_child(node, i); i++)
        if (holds_real_double(node_child(node, i)))
            return true;
    double size = fabs(node->value);
    if (is_seed(node) && size != 0 && (size < FLT_MIN || size > FLT_MAX))
        return true;
    return first < 0 && is_double(node) && !is_seed(node);
}

// The largest piece of arithmetic that a node is part of.
static const Node *whole_expression(const Node *node)
{
    for (const Node *user; !is_comparison(node) && (user = node_user(node)); node = user) {
        int first = first_operand(user);
        if (first < 0 || (first && node_contains(node_child(user, 0), node)))
            break;
    }
    return node;
}

static bool is_narrowed(const Node *expression)
{
    const Node *user = node_user(expression), *outer = expression;
    while (outer->parent != user)
        outer = outer->parent;
    if (!is_double(outer) && !(outer->flags & NODE_IS_DEPENDENT))
        return true;
    if (node_is(user, NODE_RETURN, NULL))
        return outer->flags & NODE_IS_DEPENDENT &&
               !text_starts_with(node_enclosing(user, NODE_FUNCTION)->type.text, "double");
    if (node_is(user, NODE_ASSIGNMENT, NULL))
        return !is_double(node_child(user, 0));
    return user && !is_double(user) && (user->kind != NODE_CALL || user->flags & NODE_IS_DEPENDENT);
}

// Whether a seed makes double what was meant to be float, and may be demoted.
static bool is_stray(const RepairTask *task, Steering steering, const Node *seed)
{
    const Node *whole = whole_expression(seed);
    return !holds_real_double(whole) && is_narrowed(whole) &&
           rounding_may_change(task, steering, whole);
}

// `float x = 0.5` is converted by the compiler, and costs nothing.
static bool costs_time(const Node *seed)
{
    const Node *whole = whole_expression(seed), *user = node_user(whole);
    return !(whole->flags & NODE_IS_CONSTANT) ||
           (node_is(user, NODE_ASSIGNMENT, NULL) && !text_equal(user->name, "="));
}

// The type that a seed is demoted to: in a template, that of the numbers which it meets; else
// "float".
static const char *target_type(const Node *seed)
{
    const Node *whole = whole_expression(seed), *user = node_user(whole);
    EACH_NODE (node, node_is(user, NODE_ASSIGNMENT, NULL) ? user : whole) {
        const char *type = node->type.text;
        type += text_starts_with(type, "const ") ? strlen("const ") : 0;
        if (node->flags & NODE_IS_DEPENDENT && !strpbrk(type, "<*&[( "))
            return type;
    }
    return "float";
}

// Whether a suffix on a macro's literal would harm none of the macro's other uses.
static bool may_change_macro(const RepairTask *task, Steering steering, const Node *literal,
                             bool only_on_device)
{
    ARRAY_EACH (other, &task->codebase->nodes) {
        SourceSpan token = (*other)->token;
        if ((*other)->kind != NODE_FLOATING || token.start != literal->token.start || !token.file ||
            !text_equal(token.file->path, literal->token.file->path))
            continue;
        const Node *function = node_enclosing(*other, NODE_FUNCTION);
        bool on_device = function && function->flags & (NODE_IS_KERNEL | NODE_IS_DEVICE);
        if (only_on_device
                ? !on_device || !is_stray(task, steering, *other)
                : !is_stray(task, steering, *other) && (float)literal->value != literal->value)
            return false;
    }
    return true;
}

// Casts the system's constants, such as M_PI, in the definition of a macro of the user's.
static void cast_in_macro(const RepairTask *task, Proposal *proposal, const Node *literal)
{
    SourceSpans bodies = mentions_macro(task->codebase, span_first(literal->span));
    SourceSpan body = bodies.count ? bodies.items[0] : (SourceSpan){0};
    for (SourceSpan token = span_first(body); token.file && token.start < body.end;
         token = span_next(token))
        if (text_starts_with(span_text(task->arena, token), "M_"))
            edit_replace(proposal, token, "float(%s)", span_text(task->arena, token));
}

static void demote_constant(const RepairTask *task, Steering steering, Proposal *proposal,
                            const Node *seed)
{
    Arena *arena = task->arena;
    const char *type = target_type(seed);
    bool can_suffix = seed->kind == NODE_FLOATING && seed->token.file && text_equal(type, "float");
    const Node *written = seed;
    while (!node_is_spelled_out(written) && written->parent->flags & NODE_IS_CONSTANT)
        written = written->parent;
    if (!node_is_spelled_out(written))
        written = NULL;
    if (can_suffix &&
        (span_equal(seed->token, seed->span) || may_change_macro(task, steering, seed, written)))
        edit_replace(proposal, seed->token, "%sf", span_text(arena, seed->token));
    else if (written)
        edit_replace(proposal, written->span, "%s(%s)", type, span_text(arena, written->span));
    else if (seed->kind == NODE_NAME && seed->token.file && !steering.in_any_code)
        edit_replace(proposal, seed->token, "float(%s)", seed->name);
    else if (!seed->token.file && !steering.in_any_code)
        cast_in_macro(task, proposal, seed);
}

// A call in a template, in `std::` or in a macro may serve doubles too, so it keeps its name and
// is left to overloading.
static void demote_call(const RepairTask *task, Proposal *proposal, const Node *call)
{
    SourceSpan name = node_bare(node_child(call, 0))->token;
    const char *type = target_type(call);
    if (text_equal(type, "float") && node_is_spelled_out(call) && span_is(name, call->name) &&
        !span_is(span_previous(name), "::")) {
        edit_replace(proposal, name, "%sf", call->name);
        return;
    }
    SourceSpans arguments = span_list(task->arena, span_next(name));
    for (size_t i = 0; i < arguments.count && node_argument(call, i); i++)
        if (type_is_integer(node_bare(node_argument(call, i))->type))
            edit_replace(proposal, arguments.items[i], "%s(%s)", type,
                         span_text(task->arena, arguments.items[i]));
}

static Proposal *propose(RepairTask *task, Steering steering, bool in_comparisons)
{
    Proposal *proposal = task_propose(task, "use float literals and functions%s",
                                      in_comparisons ? "" : ", except in comparisons");
    ARRAY_EACH (node, &task->code) {
        if (!is_seed(*node) || !is_stray(task, steering, *node) || !costs_time(*node) ||
            (!in_comparisons && is_comparison(whole_expression(*node))))
            continue;
        if ((*node)->kind == NODE_CALL)
            demote_call(task, proposal, *node);
        else
            demote_constant(task, steering, proposal, *node);
    }
    return proposal;
}

// A value that sits on a threshold takes the other branch once the threshold is rounded: 0.2f >
// 0.2. So a second proposal leaves comparisons alone.
static bool repair_float_math(RepairTask *task, Error *error)
{
    Steering steering = rounding_find_steering(task);
    size_t edits = propose(task, steering, true)->edits.count;
    if (propose(task, steering, false)->edits.count == edits)
        task_withdraw(task);
    return edits ||
           error_set(error,
                     steering.in_kernel
                         ? "its doubles are declared as such, or decide where it reads or writes"
                         : "its doubles are declared or cast as such, and are left alone");
}

const Repairer float_math_repairer = {
    .summary = "compute in float",
    .propose = repair_float_math,
    .least_gain = SMALL_GAIN,
    .assumption = "other rounding",
    .changes_rounding = true,
    .by_hand = "write `0.7f` and `sinf` where float is precise enough",
};
