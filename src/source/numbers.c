#include "source/numbers.h"

#include "source/effects.h"
#include "support/text.h"

typedef struct Search {
    Codebase *code;
    Nodes pending, visited; // expressions; variables and functions
    bool may_compare;       // outside the test of a loop
} Search;

static bool is_float(const Node *node)
{
    return node && !node->type.is_pointer && !node->dimensions && node->type.scalar >= SOURCE_FLOAT;
}

static bool hand(Search *search, const Node *taker)
{
    if (!taker || taker->flags & NODE_IS_REFERENCE)
        return false;
    Nodes uses = nodes_add(search->code->arena, &search->visited, taker)
                     ? codebase_uses(search->code, taker)
                     : (Nodes){0};
    ARRAY_EACH (use, &uses) {
        const Node *value = taker->kind == NODE_FUNCTION ? call_through(*use) : *use;
        if (!value)
            return false;
        ARRAY_PUSH(search->code->arena, &search->pending, value);
    }
    return true;
}

static bool hand_to_callees(Search *search, const Node *value, const Nodes *callees)
{
    ARRAY_EACH (callee, callees) {
        Nodes arguments = call_arguments(search->code->arena, value->parent, *callee);
        Nodes parameters = node_parameters(search->code->arena, *callee);
        for (size_t i = 0; i < arguments.count; i++)
            if (arguments.items[i] == value &&
                !(i < parameters.count && hand(search, parameters.items[i])))
                return false;
    }
    return true;
}

// `out[i]`, or `mesh.height[i]`, and not a local array or what a helper was told to fill.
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

static bool step_assignment(Search *search, const Node *value)
{
    const Node *assignment = value->parent, *target = node_child(assignment, 0);
    if (value == target && text_equal(assignment->name, "="))
        return true;
    ARRAY_PUSH(search->code->arena, &search->pending, assignment);
    return is_result(target) ||
           (node_is(node_bare(target), NODE_NAME, NULL) && hand(search, node_variable(target)));
}

// Yields false if the value goes anywhere else.
static bool step(Search *search, const Node *value)
{
    const Node *parent = value->parent;
    Nodes callees;
    CallTarget target =
        node_is_call(parent) ? codebase_callees(search->code, parent, &callees) : CALL_UNKNOWN;
    if (node_statement(value) == value ||
        (parent->kind == NODE_FOR && value != node_condition(parent)))
        return true;
    if (search->may_compare && parent->kind == NODE_BINARY &&
        name_is_among(parent->name, "< <= > >= == !=")) {
        const Node *test = parent;
        while (test->parent->kind >= NODE_EXPRESSION)
            test = test->parent;
        return !node_is_loop(test->parent);
    }
    if (target == CALL_OWN)
        return hand_to_callees(search, value, &callees);
    if (parent->kind == NODE_VARIABLE)
        return hand(search, parent);
    if (parent->kind == NODE_RETURN)
        return !node_enclosing(parent, NODE_LAMBDA) &&
               hand(search, node_enclosing(parent, NODE_FUNCTION));
    if (parent->kind == NODE_ASSIGNMENT)
        return step_assignment(search, value);
    bool computes =
        (parent->kind >= NODE_IMPLICIT && parent->kind <= NODE_CAST) ||
        parent->kind == NODE_MEMBER ||
        (parent->kind == NODE_UNARY && name_is_among(parent->name, "+ -")) ||
        (parent->kind == NODE_BINARY && name_is_among(parent->name, "+ - * / << >> & |")) ||
        (parent->kind == NODE_CONDITIONAL && value != node_child(parent, 0)) ||
        (target == CALL_LIBRARY && (library_call_is_pure(search->code->arena, parent) ||
                                    name_is_among(parent->name, "atomicAdd printf") ||
                                    text_starts_with(parent->name, "make_")));
    if (computes)
        ARRAY_PUSH(search->code->arena, &search->pending, parent);
    return computes && !parent->type.is_pointer;
}

static bool is_only_stored(Codebase *code, const Node *number, bool may_compare)
{
    Search search = {code, .may_compare = may_compare};
    ARRAY_PUSH(code->arena, &search.pending,
               number->kind == NODE_ASSIGNMENT ? node_child(number, 1) : number);
    for (size_t i = 0; i < search.pending.count; i++)
        if (!search.pending.items[i]->parent || !step(&search, search.pending.items[i]))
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

// A loop that a float ends, and that steps an index which its test does not bound.
static bool runs_index(const Node *loop)
{
    const Node *test = node_is_loop(loop) ? node_condition(loop) : NULL;
    bool has_float = false;
    if (test)
        EACH_NODE (node, test)
            has_float |= is_float(node);
    if (has_float)
        EACH_NODE (node, loop) {
            const Node *variable =
                node->kind == NODE_NAME && node_is_changed(node) ? node_variable(node) : NULL;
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
        if (runs_index(*node) || (makes_integer(*node) && !is_only_stored(code, value, true)))
            return true;
    }
    return false;
}
