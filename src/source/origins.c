// Follows a pointer backwards, through variables, parameters and results, to the expressions that
// made it.
#include "source/origins.h"

#include "source/calls.h"
#include "source/values.h"

typedef struct OriginSearch {
    Codebase *code;
    Nodes pending, visited; // expressions to follow; variables and functions seen
    Nodes *origins;
} OriginSearch;

static void add(OriginSearch *search, const Node *expression)
{
    ARRAY_PUSH(search->code->arena, &search->pending, expression);
}

// Fails if a field may be set without being named: through a union, or by a list in braces.
static bool check_lists(const Codebase *code, const Node *field, Error *error)
{
    if (!(field->parent->flags & NODE_IS_RECORD))
        return error_at(error, field->span, "`%s` is a member of a union", field->name);
    ARRAY_EACH (node, &code->nodes) {
        bool is_list = (*node)->flags & NODE_IS_LIST && (*node)->type.scalar == SOURCE_OTHER;
        if (is_list)
            EACH_NODE (item, *node)
                if (node_is_address(item) && item->type.scalar == field->type.scalar &&
                    !(item->flags & NODE_IS_LIST) && node_uncast(item)->kind != NODE_NULL &&
                    node_uncast(item)->kind != NODE_INTEGER)
                    return error_at(error, item->span, "`%s` may be set by this list", field->name);
    }
    return true;
}

static bool trace_variable(OriginSearch *search, const Node *variable, Error *error)
{
    if (!nodes_add(search->code->arena, &search->visited, variable))
        return true;
    Givens givens;
    bool known = values_given(search->code, variable, &givens, error) &&
                 (!(variable->flags & NODE_IS_FIELD) || check_lists(search->code, variable, error));
    ARRAY_EACH (given, &givens)
        if (given->value && !given->step)
            add(search, given->value);
        else if (!given->step && known)
            known = error_at(error, given->at->span, "`%s` gets a pointer from elsewhere",
                             variable->name);
    return known;
}

static void trace_results(OriginSearch *search, const Nodes *callees)
{
    ARRAY_EACH (callee, callees)
        if (nodes_add(search->code->arena, &search->visited, *callee))
            EACH_NODE (node, *callee)
                if (node->kind == NODE_RETURN && node->children.count)
                    add(search, node_child(node, 0));
}

static bool trace(OriginSearch *search, const Node *expression, Error *error)
{
    const Node *node = node_uncast(expression), *first = node_child(node, 0);
    const Node *variable = node_variable(node), *element = node_bare(first);
    Nodes callees;
    if (variable && (variable->type.is_pointer || variable->flags & NODE_IS_DEPENDENT))
        return trace_variable(search, variable, error);
    if (node->kind == NODE_CONDITIONAL) {
        add(search, node_child(node, 1));
        add(search, node_child(node, 2));
    } else if (node_is(node, NODE_ASSIGNMENT, "=") || node_is(node, NODE_BINARY, ",")) {
        add(search, node_child(node, 1));
    } else if (node->kind == NODE_BINARY && name_is_among(node->name, "+ -")) {
        add(search, node_child(node, node_is_address(node_child(node, 1))));
    } else if (node_is(node, NODE_UNARY, "&") && element->kind == NODE_SUBSCRIPT) {
        add(search, node_child(element, 0));
    } else if (node->kind == NODE_CALL &&
               codebase_callees(search->code, node, &callees) == CALL_OWN) {
        trace_results(search, &callees);
    } else {
        nodes_add(search->code->arena, search->origins, node);
    }
    return true;
}

bool origins_of_pointer(Codebase *code, const Node *pointer, Nodes *origins, Error *error)
{
    OriginSearch search = {code, .origins = origins};
    Error later;
    bool known = true;
    add(&search, pointer);
    for (size_t i = 0; i < search.pending.count; i++)
        known &= trace(&search, search.pending.items[i], known ? error : &later);
    return known;
}
