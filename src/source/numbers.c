// Follows a number forwards, through arithmetic, variables, parameters and results.
#include "source/numbers.h"

#include "source/calls.h"
#include "source/effects.h"
#include "source/values.h"
#include "support/text.h"

typedef struct NumberFlow {
    Codebase *code;
    Nodes pending, visited; // expressions to follow; variables and functions seen
    bool may_compare;       // the number may be compared, but not in a loop's test
} NumberFlow;

static bool is_float(const Node *node)
{
    return node && !node->type.is_pointer && !node->dimensions && node->type.scalar >= SOURCE_FLOAT;
}

// Goes on at each use of a variable, or at each call of a function, that is given the number.
// Yields false if some cannot be followed.
static bool hand(NumberFlow *flow, const Node *taker)
{
    if (!taker || taker->flags & NODE_IS_REFERENCE)
        return false;
    Nodes uses = nodes_add(flow->code->arena, &flow->visited, taker)
                     ? codebase_uses(flow->code, taker)
                     : (Nodes){0};
    ARRAY_EACH (use, &uses) {
        const Node *value = taker->kind == NODE_FUNCTION ? call_through(*use) : *use;
        if (!value)
            return false;
        ARRAY_PUSH(flow->code->arena, &flow->pending, value);
    }
    return true;
}

static bool hand_to_callees(NumberFlow *flow, const Node *value, const Nodes *callees)
{
    ARRAY_EACH (callee, callees) {
        Nodes arguments = call_arguments(flow->code->arena, value->parent, *callee);
        Nodes parameters = node_parameters(flow->code->arena, *callee);
        for (size_t i = 0; i < arguments.count; i++)
            if (arguments.items[i] == value &&
                !(i < parameters.count && hand(flow, parameters.items[i])))
                return false;
    }
    return true;
}

// Whether a place is in the memory that a kernel was given, as `out[i]` and `mesh.height[i]` are. A
// local array is not, nor is what a helper was told to fill.
static bool is_result(const Node *place)
{
    const Node *base = node_variable(node_base(place));
    const Node *function = node_enclosing(place, NODE_FUNCTION);
    if (!base || node_is(node_bare(place), NODE_NAME, NULL) ||
        !(base->type.is_pointer || base->flags & NODE_IS_DEPENDENT))
        return false;
    return base->flags & NODE_IS_FIELD ||
           (function && function->flags & NODE_IS_KERNEL && base->kind == NODE_PARAMETER);
}

static bool step_assignment(NumberFlow *flow, const Node *value)
{
    const Node *assignment = value->parent, *target = node_child(assignment, 0);
    if (value == target && text_equal(assignment->name, "="))
        return true;
    ARRAY_PUSH(flow->code->arena, &flow->pending, assignment);
    return is_result(target) ||
           (node_is(node_bare(target), NODE_NAME, NULL) && hand(flow, node_variable(target)));
}

// Follows a value into the node around it. Yields false if it goes anywhere but into more
// arithmetic or into a result.
static bool step(NumberFlow *flow, const Node *value)
{
    const Node *parent = value->parent;
    Nodes callees;
    CallTarget target =
        node_is_call(parent) ? codebase_callees(flow->code, parent, &callees) : CALL_UNKNOWN;
    if (node_statement(value) == value ||
        (parent->kind == NODE_FOR && value != node_condition(parent)))
        return true;
    if (flow->may_compare && parent->kind == NODE_BINARY &&
        name_is_among(parent->name, "< <= > >= == !=")) {
        const Node *test = parent;
        while (test->parent->kind >= NODE_EXPRESSION)
            test = test->parent;
        return !node_is_loop(test->parent);
    }
    if (target == CALL_OWN)
        return hand_to_callees(flow, value, &callees);
    if (parent->kind == NODE_VARIABLE)
        return hand(flow, parent);
    if (parent->kind == NODE_RETURN)
        return !node_enclosing(parent, NODE_LAMBDA) &&
               hand(flow, node_enclosing(parent, NODE_FUNCTION));
    if (parent->kind == NODE_ASSIGNMENT)
        return step_assignment(flow, value);
    bool computes =
        (parent->kind >= NODE_IMPLICIT && parent->kind <= NODE_CAST) ||
        parent->kind == NODE_MEMBER ||
        (parent->kind == NODE_UNARY && name_is_among(parent->name, "+ -")) ||
        (parent->kind == NODE_BINARY && name_is_among(parent->name, "+ - * / << >> & |")) ||
        (parent->kind == NODE_CONDITIONAL && value != node_child(parent, 0)) ||
        (target == CALL_LIBRARY && (library_call_is_pure(flow->code->arena, parent) ||
                                    name_is_among(parent->name, "atomicAdd printf") ||
                                    text_starts_with(parent->name, "make_")));
    if (computes)
        ARRAY_PUSH(flow->code->arena, &flow->pending, parent);
    return computes && !parent->type.is_pointer;
}

static bool is_only_stored(Codebase *code, const Node *number, bool may_compare)
{
    NumberFlow flow = {code, .may_compare = may_compare};
    ARRAY_PUSH(code->arena, &flow.pending,
               number->kind == NODE_ASSIGNMENT ? node_child(number, 1) : number);
    for (size_t i = 0; i < flow.pending.count; i++)
        if (!flow.pending.items[i]->parent || !step(&flow, flow.pending.items[i]))
            return false;
    return true;
}

bool number_is_only_stored(Codebase *code, const Node *number)
{
    return is_only_stored(code, number, false);
}

static bool makes_integer(const Node *node)
{
    const Node *last = node_child(node, -1);
    bool converts = node->kind == NODE_IMPLICIT || node->kind == NODE_CAST ||
                    node->kind == NODE_ASSIGNMENT ||
                    (node->kind == NODE_CALL && !node->declaration && !strstr(node->name, "_as_"));
    return (converts || node->kind == NODE_VARIABLE) && type_is_integer(node->type) && last &&
           !(node->flags & NODE_IS_CONSTANT) &&
           (is_float(last) || (last->flags & NODE_IS_DEPENDENT && node->kind == NODE_CAST));
}

// Whether a node is a loop that a float ends, and that steps an index which its test does not
// bound.
static bool runs_index(const Codebase *code, const Node *loop)
{
    const Node *test = node_is_loop(loop) ? node_condition(loop) : NULL;
    bool has_float = false;
    if (test)
        EACH_NODE (node, test)
            has_float |= is_float(node);
    if (has_float)
        EACH_NODE (node, loop) {
            const Node *variable =
                node->kind == NODE_NAME && !values_is_read(code, node) ? node_variable(node) : NULL;
            bool indexes = variable && variable->type.is_pointer, is_tested = false;
            if (variable && (indexes || type_is_integer(variable->type)))
                ARRAY_EACH (use, &variable->uses) {
                    indexes |= node_enclosing(*use, NODE_SUBSCRIPT) != NULL;
                    is_tested |= node_contains(test, *use);
                }
            if (indexes && !is_tested)
                return true;
        }
    return false;
}

bool numbers_steer(Codebase *code, const Nodes *nodes)
{
    ARRAY_EACH (node, nodes) {
        const Node *value = (*node)->kind == NODE_VARIABLE ? node_child(*node, -1) : *node;
        if (runs_index(code, *node) || (makes_integer(*node) && !is_only_stored(code, value, true)))
            return true;
    }
    return false;
}
