// Follows a number forwards, through arithmetic, variables and calls, to see whether addresses
// depend on it. Values that pass through memory are not followed.
#include "source/uses.h"

#include "support/text.h"

typedef struct Search {
    Codebase *code;
    Nodes pending, visited; // expressions; variables and functions
} Search;

static bool is_integer(const Node *node)
{
    return !node->type.is_pointer &&
           (node->type.scalar == SOURCE_SIGNED || node->type.scalar == SOURCE_UNSIGNED);
}

static void hand(Search *search, const Node *taker)
{
    if (!taker || !nodes_add(search->code->arena, &search->visited, taker))
        return;
    Nodes uses = codebase_uses(search->code, taker);
    ARRAY_EACH (use, &uses)
        ARRAY_PUSH(search->code->arena, &search->pending,
                   taker->kind == NODE_FUNCTION && call_through(*use) ? call_through(*use) : *use);
}

static void hand_to_callees(Search *search, const Node *value, const Nodes *callees)
{
    ARRAY_EACH (callee, callees) {
        Nodes arguments = call_arguments(search->code->arena, value->parent, *callee);
        Nodes parameters = node_parameters(search->code->arena, *callee);
        for (size_t i = 0; i < arguments.count && i < parameters.count; i++)
            if (arguments.items[i] == value)
                hand(search, parameters.items[i]);
    }
}

static bool is_index(const Node *value)
{
    const Node *parent = value->parent;
    bool bounds_loop = parent->kind == NODE_BINARY && name_is_among(parent->name, "< > <= >= !=") &&
                       is_integer(value) && node_user(parent) && node_is_loop(node_user(parent));
    return bounds_loop || (parent->kind == NODE_SUBSCRIPT && value == node_child(parent, 1)) ||
           (name_is_among(parent->name, "+ - += -=") && parent->type.is_pointer) ||
           (node_is(parent, NODE_CALL, "operator[]") && value == node_child(parent, -1));
}

// Whether whatever it is, the result lies between two integers that do not depend on it.
static bool is_clamped(const Search *search, const Node *value)
{
    const Node *parent = value->parent;
    return is_integer(parent) &&
           (node_is(parent, NODE_BINARY, "%") || node_is(parent, NODE_BINARY, "&") ||
            codebase_calls_library(search->code, parent, "min"));
}

static void step(Search *search, const Node *value)
{
    const Node *parent = value->parent;
    Nodes callees;
    bool decides = (parent->kind == NODE_CONDITIONAL && value == node_child(parent, 0)) ||
                   parent->type.scalar == SOURCE_BOOL;
    if (node_is_call(parent) && codebase_callees(search->code, parent, &callees) == CALL_OWN)
        hand_to_callees(search, value, &callees);
    else if (parent->kind == NODE_VARIABLE)
        hand(search, parent);
    else if (parent->kind == NODE_RETURN)
        hand(search, node_enclosing(parent, NODE_FUNCTION));
    else if (parent->kind == NODE_ASSIGNMENT)
        hand(search, node_variable(node_child(parent, 0)));
    else if (parent->kind >= NODE_EXPRESSION && !decides && !is_clamped(search, value))
        ARRAY_PUSH(search->code->arena, &search->pending, parent);
}

bool uses_reach_index(Codebase *code, const Node *number)
{
    Search search = {code};
    ARRAY_PUSH(code->arena, &search.pending, number);
    if (number->kind == NODE_ASSIGNMENT)
        hand(&search, node_variable(node_child(number, 0)));
    for (size_t i = 0; i < search.pending.count; i++) {
        const Node *value = search.pending.items[i];
        if (value->parent && is_index(value))
            return true;
        if (value->parent)
            step(&search, value);
    }
    return false;
}
