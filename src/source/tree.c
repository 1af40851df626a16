// Ways to get about the syntax tree.
#include "source/tree.h"

#include "support/text.h"

#include <string.h>

const Node *node_child(const Node *node, int index)
{
    if (!node)
        return NULL;
    size_t position = index < 0 ? node->children.count + (size_t)index : (size_t)index;
    return position < node->children.count ? node->children.items[position] : NULL;
}

static bool is_transparent(const Node *node)
{
    return node && (node->kind == NODE_IMPLICIT || node->kind == NODE_PARENTHESES);
}

const Node *node_bare(const Node *node)
{
    while (is_transparent(node) && node->children.count)
        node = node_child(node, -1);
    return node;
}

const Node *node_uncast(const Node *node)
{
    for (node = node_bare(node); node_is(node, NODE_CAST, NULL) && node->children.count;)
        node = node_bare(node_child(node, -1));
    return node;
}

const Node *node_user(const Node *node)
{
    do
        node = node->parent;
    while (is_transparent(node));
    return node;
}

const Node *node_enclosing(const Node *node, NodeKind kind)
{
    do
        node = node->parent;
    while (node && node->kind != kind);
    return node;
}

bool node_is_loop(const Node *node)
{
    return node->kind == NODE_FOR || node->kind == NODE_WHILE || node->kind == NODE_DO;
}

static bool is_statement(const Node *node)
{
    const Node *parent = node->parent;
    switch (parent->kind) {
    case NODE_BLOCK: return true;
    case NODE_IF: return node != node_child(parent, 0);
    case NODE_DO: return node == node_child(parent, 0);
    case NODE_FOR:
    case NODE_WHILE: return node == node_child(parent, -1);
    default: return false;
    }
}

const Node *node_statement(const Node *node)
{
    while (node->parent && !is_statement(node))
        node = node->parent;
    return node->parent ? node : NULL;
}

bool node_contains(const Node *node, const Node *inner)
{
    return node && inner && node->unit == inner->unit && node->index <= inner->index &&
           inner->index < node->after;
}

static bool overlap(SourceSpan a, SourceSpan b)
{
    return a.file == b.file && a.start < b.end && b.start < a.end;
}

// A part of a macro's body has the span of the whole use, and so does its parent or a sibling.
bool node_is_written(const Node *node)
{
    if (!node->span.file)
        return false;
    for (; node->parent; node = node->parent) {
        const Node *parent = node->parent;
        if (parent->kind == NODE_IMPLICIT)
            continue;
        if (parent->kind == NODE_DECLARATIONS) // its variables share their type's words
            return true;
        size_t sharers = 0;
        ARRAY_EACH (sibling, &parent->children)
            sharers += overlap((*sibling)->span, node->span);
        return sharers <= 1 && !span_equal(parent->span, node->span);
    }
    return true;
}

bool node_is_changed(const Node *node)
{
    const Node *user = node_user(node);
    if (node_is(user, NODE_MEMBER, NULL) && !node->type.is_pointer)
        return node_is_changed(user);
    if (node_is(user, NODE_ASSIGNMENT, NULL) || node_is(user, NODE_CALL, "operator="))
        return node_contains(node_child(user, 0), node);
    if (node_is(user, NODE_UNARY, NULL))
        return text_equal(user->name, "++") || text_equal(user->name, "--") ||
               text_equal(user->name, "&");
    // Passed by reference: a number that is only read would have been converted first.
    bool is_place =
        node->kind == NODE_NAME || node->kind == NODE_MEMBER || node->kind == NODE_SUBSCRIPT;
    return is_place && node_is(user, NODE_CALL, NULL) && node->parent == user &&
           !node->type.is_const && node->type.scalar != SOURCE_OTHER &&
           !(user->flags & NODE_IS_DEPENDENT);
}

const Node *node_argument(const Node *call, size_t index)
{
    return node_child(call, (int)index + (call->kind == NODE_LAUNCH ? 2 : 1));
}

const Node *node_body(const Node *function)
{
    const Node *last = node_child(function, -1);
    return node_is(last, NODE_BLOCK, NULL) ? last : NULL;
}

Nodes node_parameters(Arena *arena, const Node *function)
{
    Nodes parameters = {0};
    ARRAY_EACH (child, &function->children)
        if ((*child)->kind == NODE_PARAMETER)
            ARRAY_PUSH(arena, &parameters, *child);
    return parameters;
}

size_t node_position(const Node *node)
{
    size_t position = 0;
    ARRAY_EACH (sibling, &node->parent->children)
        position += (*sibling)->kind == node->kind && (*sibling)->index < node->index;
    return position;
}

const Node *node_callee(const Node *call)
{
    if (call->declaration)
        return node_body(call->declaration) ? call->declaration : NULL;
    // In a template, a call is not resolved.
    if (call->flags & NODE_IS_DEPENDENT)
        ARRAY_EACH (node, &call->unit->nodes)
            if (node_is(*node, NODE_FUNCTION, call->name) && node_body(*node))
                return *node;
    return NULL;
}

const Node *node_variable(const Node *expression)
{
    const Node *name = node_uncast(expression);
    bool names = node_is(name, NODE_NAME, NULL) || node_is(name, NODE_MEMBER, NULL);
    const Node *variable = names ? name->declaration : NULL;
    return node_is(variable, NODE_FUNCTION, NULL) ? NULL : variable;
}

static bool is_address(const Node *node)
{
    return node->type.is_pointer || node->dimensions;
}

const Node *node_base(const Node *expression)
{
    const Node *node = node_uncast(expression);
    switch (node ? node->kind : NODE_OTHER) {
    case NODE_NAME: return node;
    case NODE_MEMBER: return is_address(node) ? node : node_base(node_child(node, 0));
    case NODE_SUBSCRIPT:
    case NODE_UNARY: return node_base(node_child(node, 0));
    case NODE_BINARY: return node_base(node_child(node, is_address(node_child(node, 1))));
    default: return NULL;
    }
}

const Node *node_only_value(const Node *variable)
{
    if (!node_is(variable, NODE_VARIABLE, NULL))
        return NULL;
    const Node *value = variable->initialiser;
    ARRAY_EACH (use, &variable->uses) {
        if (!node_is_changed(*use))
            continue;
        const Node *user = node_user(*use);
        if (value || !node_is(user, NODE_ASSIGNMENT, "="))
            return NULL;
        value = node_child(user, 1);
    }
    return value;
}
