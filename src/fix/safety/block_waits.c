// Looks for a barrier of the whole grid, and for loops that poll memory.
#include "fix/safety/block_waits.h"

#include "source/calls.h"
#include "source/values.h"
#include "support/text.h"

// Whether a node reads memory in a way that sees what other blocks write. An atomic that changes
// the word does not count: a loop around that takes a ticket, or waits for a lock whose holder is
// running.
static bool is_poll(Codebase *code, const Node *node)
{
    const Node *first = node->kind == NODE_CALL ? node_argument(node, 1) : NULL;
    const Node *base =
        node_variable(node_base(values_resolve(code, node_base(node) ? node_base(node) : node)));
    if (node->kind == NODE_ASSEMBLY)
        return strstr(span_text(code->arena, node->span), "ld.");
    if (node->kind == NODE_CALL && text_starts_with(node->name, "atomicCAS"))
        return first && node_argument(node, 2) &&
               span_reads_as(first->span, node_argument(node, 2)->span) &&
               node_is_spelled_out(first);
    if (node->kind == NODE_CALL && text_starts_with(node->name, "atomic"))
        return first && first->flags & NODE_IS_CONSTANT && !first->value &&
               !text_starts_with(node->name, "atomicExch");
    if (node->kind == NODE_CALL)
        return name_is_among(node->name, "load wait __nanosleep __ldcg __ldcv __threadfence") &&
               !node->declaration;
    return node->flags & NODE_IS_VOLATILE && !node->type.is_pointer && node->kind >= NODE_NAME &&
           !(base && base->flags & NODE_IS_SHARED);
}

// The first poll that a loop may run; null if there is none, or if it is no loop or a counted
// `for`.
static const Node *poll_in(Codebase *code, const Node *loop)
{
    bool is_counted = loop->kind == NODE_FOR && loop->children.count > 2;
    Nodes reach = node_repeats(loop) && !is_counted ? codebase_reach(code, loop) : (Nodes){0};
    ARRAY_EACH (node, &reach)
        if (is_poll(code, *node))
            return *node;
    return NULL;
}

bool blocks_never_wait(Codebase *code, const Node *kernel, Error *error)
{
    Nodes reach = codebase_reach(code, kernel);
    ARRAY_EACH (node, &reach)
        if (poll_in(code, *node) || node_is(*node, NODE_CALL, "this_grid"))
            return error_at(error, (*node)->span,
                            "blocks may wait for one another here, so as many must fit as before");
    return true;
}
