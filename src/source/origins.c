// Follows a pointer backwards, to the expressions that made it.
#include "source/uses.h"

#include "source/values.h"
#include "support/text.h"

typedef struct Search {
    Codebase *code;
    Nodes pending, visited; // expressions; variables and functions
    Nodes *origins;
} Search;

static void add(Search *search, const Node *expression)
{
    ARRAY_PUSH(search->code->arena, &search->pending, expression);
}

// A list in braces sets fields without naming them.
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

static bool trace_variable(Search *search, const Node *variable, Error *error)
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

static void trace_results(Search *search, const Nodes *callees)
{
    ARRAY_EACH (callee, callees)
        if (nodes_add(search->code->arena, &search->visited, *callee))
            EACH_NODE (node, *callee)
                if (node->kind == NODE_RETURN && node->children.count)
                    add(search, node_child(node, 0));
}

static bool trace(Search *search, const Node *expression, Error *error)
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

bool uses_origins(Codebase *code, const Node *pointer, Nodes *origins, Error *error)
{
    Search search = {code, .origins = origins};
    Error later;
    bool known = true;
    add(&search, pointer);
    for (size_t i = 0; i < search.pending.count; i++)
        known &= trace(&search, search.pending.items[i], known ? error : &later);
    return known;
}
