// Walks the syntax tree, and reads from it what needs no other unit.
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

bool node_repeats(const Node *node)
{
    const Node *test = node_child(node, -1);
    return node_is_loop(node) &&
           !(node->kind == NODE_DO && test->flags & NODE_IS_CONSTANT && !test->value);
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

const Node *node_sibling(const Node *statement, int step)
{
    const Node *parent = statement->parent;
    for (int i = 0; parent->kind == NODE_BLOCK && i < (int)parent->children.count; i++)
        if (node_child(parent, i) == statement)
            return i + step < 0 ? NULL : node_child(parent, i + step);
    return NULL;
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

// A part of a macro's body has the span of the macro's whole use, and so shares it with its parent
// or a sibling.
bool node_is_spelled_out(const Node *node)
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

const Node *node_spelled_statement(const Node *node)
{
    const Node *statement = node_statement(node);
    while (statement && !node_is_spelled_out(statement))
        statement = node_statement(statement->parent);
    return statement;
}

const Node *node_condition(const Node *node)
{
    const Node *test = node_child(node, node->kind == NODE_DO);
    if (node->kind == NODE_FOR) { // any of its three parts may be missing
        ARRAY_EACH (child, &node->children)
            if (*child != node_child(node, -1) && (*child)->kind >= NODE_EXPRESSION &&
                span_is(span_previous((*child)->span), ";") &&
                span_is(span_next((*child)->span), ";"))
                return *child;
        test = node->children.count == 4 ? node_child(node, 1) : NULL; // as in a macro
    } else if (node->kind != NODE_IF && node->kind != NODE_CONDITIONAL && !node_is_loop(node)) {
        return NULL;
    }
    return test && test->kind >= NODE_EXPRESSION ? test : NULL;
}

bool node_is_null(const Node *node)
{
    return node->kind == NODE_NULL || (node->flags & NODE_IS_CONSTANT && !node->value) ||
           (node->flags & NODE_IS_LIST && !node->children.count);
}

bool node_is_arrow(const Node *node)
{
    const Node *object = node_child(node, 0);
    return node->kind == NODE_MEMBER &&
           (!object || object->type.is_pointer || span_is(span_previous(node->token), "->"));
}

// An expression's type is never a reference. So this looks for a `&` in the cast's words, or for an
// operand that is a place and has not been converted to a value.
bool node_casts_to_reference(const Node *cast)
{
    const Node *operand = node_child(cast, -1);
    if (!operand || text_equal(cast->type.text, "void"))
        return false;
    SourceSpan opener = span_is(cast->token, "(") ? cast->token : span_next(cast->token);
    SourceSpan last = span_previous(span_closer(opener));
    if ((span_is(cast->token, "(") || span_is(opener, "<")) &&
        (span_is(last, "&") || span_is(last, "&&")))
        return true;
    while (operand->kind == NODE_PARENTHESES)
        operand = node_child(operand, -1);
    bool is_place = operand->kind == NODE_SUBSCRIPT || node_is(operand, NODE_UNARY, "*") ||
                    ((operand->kind == NODE_NAME || operand->kind == NODE_MEMBER) &&
                     node_variable(operand) && operand->declaration->kind != NODE_TEMPLATE_VALUE);
    return is_place && !((cast->flags | operand->flags) & NODE_IS_DEPENDENT);
}

bool node_is_plain_capture(const Node *name)
{
    SourceSpan before = span_previous(name->token), after = span_next(name->token);
    if (span_is(before, "&"))
        before = span_previous(before);
    return (span_is(before, "[") || span_is(before, ",")) &&
           (span_is(after, "]") || span_is(after, ","));
}

const char *node_built_in(const Node *member)
{
    const Node *name = node_is(member, NODE_MEMBER, NULL) ? node_bare(node_child(member, 0)) : NULL;
    return name && name->kind == NODE_NAME && !name->declaration &&
                   name_is_among(name->name, BUILT_INS)
               ? name->name
               : NULL;
}

int node_axis(const Node *member)
{
    return node_is(member, NODE_MEMBER, NULL) && name_is_among(member->name, "x y z")
               ? *member->name - 'x'
               : -1;
}

const Node *node_scope(const Node *declaration)
{
    const Node *scope = declaration->parent;
    if (node_is(scope, NODE_DECLARATIONS, NULL))
        scope = scope->parent;
    while (node_is(scope, NODE_OTHER, NULL) && node_enclosing(scope, NODE_BLOCK)) // a label
        scope = scope->parent;
    return scope && scope->kind > NODE_SCOPE ? scope : NULL;
}

bool nodes_have(const Nodes *nodes, const Node *node)
{
    ARRAY_EACH (each, nodes)
        if (*each == node)
            return true;
    return false;
}

bool nodes_add(Arena *arena, Nodes *nodes, const Node *node)
{
    return !nodes_have(nodes, node) && ARRAY_PUSH(arena, nodes, node);
}

bool name_is_among(const char *name, const char *names)
{
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

bool unit_has_file(const SourceUnit *unit, const SourceFile *file)
{
    ARRAY_EACH (own, &unit->files)
        if (*own == file)
            return true;
    return false;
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

const Node *node_variable(const Node *expression)
{
    const Node *name = node_uncast(expression);
    bool names = node_is(name, NODE_NAME, NULL) || node_is(name, NODE_MEMBER, NULL);
    const Node *variable = names ? name->declaration : NULL;
    return node_is(variable, NODE_FUNCTION, NULL) ? NULL : variable;
}

const Node *node_base(const Node *expression)
{
    const Node *node = node_uncast(expression);
    switch (node ? node->kind : NODE_OTHER) {
    case NODE_NAME: return node;
    case NODE_MEMBER: return node_is_address(node) ? node : node_base(node_child(node, 0));
    case NODE_SUBSCRIPT:
    case NODE_UNARY: return node_base(node_child(node, 0));
    case NODE_BINARY: return node_base(node_child(node, node_is_address(node_child(node, 1))));
    default: return NULL;
    }
}
