// Replaces precise float functions and division with the hardware's approximations. Since some
// lose much more than others, the milder half is proposed on its own too.
#include "fix/repair.h"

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

// The host has no intrinsics.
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

// With any `std::`.
static SourceSpan called_name(const Node *call)
{
    const Node *name = node_bare(node_child(call, 0));
    return node_is_written(name) ? name->span : name->token;
}

// `__powf` fails on a negative base, and a square needs no logarithm.
static bool square(const RepairSite *site, Proposal *proposal, const Node *call)
{
    const Node *base = node_bare(node_argument(call, 0)), *exponent = node_argument(call, 1);
    if (!is_call_of(proposal->arena, call, "pow") || !exponent ||
        !(exponent->flags & NODE_IS_CONSTANT) || exponent->value != 2 || !node_is_written(call))
        return false;
    EACH_NODE (node, base)
        if (node->kind == NODE_CALL || node_is(node, NODE_BINARY, "/"))
            return false;
    if (!effects_none(site->codebase, base) || !node_is_written(base))
        return false;
    const char *text = edit_operand(proposal->arena, base);
    edit_replace(proposal, call->span, "(%s * %s)", text, text);
    return true;
}

// Where `powf` of a negative base has no value either, or the base is not negative.
static bool suits_fast_power(const RepairSite *site, const Node *call)
{
    const Node *base = values_resolve(site->codebase, node_argument(call, 0));
    const Node *exponent = values_resolve(site->codebase, node_argument(call, 1));
    if (exponent->flags & NODE_IS_CONSTANT && exponent->value != floor(exponent->value))
        return true;
    if (base->flags & NODE_IS_CONSTANT)
        return base->value > 0;
    return exponent->flags & NODE_IS_CONSTANT && exponent->value != 0 &&
           codebase_calls_library(site->codebase, base, "fabs fabsf sqrt sqrtf exp expf");
}

// In a macro, every other use must be one that this repair would change too.
static bool may_rename(const RepairSite *site, const Node *call)
{
    Nodes sharers = codebase_spelled_at(site->codebase, node_bare(node_child(call, 0))->token);
    ARRAY_EACH (name, &sharers) {
        const Node *other = (*name)->kind == NODE_NAME ? call_through(*name) : call;
        if (!other)
            return false;
        bool is_twin = other == call ||
                       (other->unit != call->unit && span_same_place(other->span, call->span));
        if (!is_twin && !(nodes_have(&site->code, other) && is_float(node_argument(other, 0)) &&
                          runs_only_on_device(other) && site_may_round(site, other) &&
                          !strstr(call->name, "pow")))
            return false;
    }
    return true;
}

static void approximate_call(const RepairSite *site, Proposal *proposal, const Node *call)
{
    if (is_call_of(proposal->arena, call, "pow") &&
        !(node_argument(call, 1) && suits_fast_power(site, call)))
        return;
    for (size_t i = 0; i < COUNT_OF(approximated); i++)
        if (is_call_of(proposal->arena, call, approximated[i]) && may_rename(site, call))
            edit_replace(proposal, called_name(call), "__%sf", approximated[i]);
}

static void approximate_division(const RepairSite *site, Proposal *proposal, const Node *node)
{
    Arena *arena = proposal->arena;
    const Node *left = node_child(node, 0), *right = node_child(node, 1);
    if (!node_is_written(node) || !node_is_written(left) || !node_is_written(right) ||
        !span_is(span_next(left->span), node->name) || !is_float(left) || !is_float(right) ||
        node->flags & NODE_IS_CONSTANT)
        return;
    SourceSpan between = {node->span.file, left->span.end, right->span.start};
    bool plain = span_equal(span_next(span_next(left->span)), span_first(right->span)) &&
                 between.end - between.start <= 3;
    if (node->kind == NODE_ASSIGNMENT) {
        if (node_variable(left) && effects_none(site->codebase, left) &&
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

bool repair_fast_math(RepairSite *site, Error *error)
{
    site_find_steering(site);
    Proposal *all = site_propose(site, "use fast intrinsics");
    Proposal *mild = site_propose(site, "use fast division and plain squares");
    ARRAY_EACH (each, &site->code) {
        const Node *node = *each;
        bool divides = node_is(node, NODE_BINARY, "/") || node_is(node, NODE_ASSIGNMENT, "/=");
        if (!(divides || node->kind == NODE_CALL) || !runs_only_on_device(node) ||
            !site_may_round(site, node))
            continue;
        if (divides) {
            approximate_division(site, all, node);
            approximate_division(site, mild, node);
        } else if (node_argument(node, 0)) {
            if (!(square(site, all, node) && square(site, mild, node)))
                approximate_call(site, all, node);
        }
    }
    if (mild->edits.count == all->edits.count)
        site->proposals.count--;
    return all->edits.count ||
           error_set(error, site->steers ? "its float math decides where it reads or writes"
                                         : "none of its float math has a fast intrinsic");
}
