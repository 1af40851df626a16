#include "source/order.h"

#include "support/text.h"

typedef struct Walk {
    Codebase *code;
    const OrderQuery *query;
    Nodes left;  // functions whose callers have been searched
    bool jumped; // in the present function, a jump may pass over the next fence
    bool thrown; // an exception may pass over every fence from here on
    const Node *found;
} Walk;

static void search_after(Walk *walk, const Node *start);

// `if (status != cudaSuccess) return ...;` is a way out, on which no result is used.
static bool handles_failure(const Node *jump)
{
    const Node *branch = node_enclosing(jump, NODE_IF);
    const Node *test = branch ? node_bare(node_condition(branch)) : NULL;
    if (!test || jump->kind == NODE_JUMP || !node_contains(node_child(branch, 1), jump))
        return false;
    EACH_NODE (node, test)
        if (text_ends_with(node->name, "Query"))
            return false;
    return node_is(test, NODE_BINARY, "!=")
               ? text_equal(node_bare(node_child(test, 0))->name, "cudaSuccess") ||
                     text_equal(node_bare(node_child(test, 1))->name, "cudaSuccess")
               : strstr(test->type.text, "cudaError") != NULL;
}

static bool leaves(const Node *jump, const Node *statement)
{
    if (jump->kind != NODE_JUMP && jump->kind != NODE_RETURN && jump->kind != NODE_THROW)
        return false;
    bool is_local = jump->kind == NODE_JUMP && !text_equal(jump->name, "goto");
    for (const Node *outer = jump; outer != statement->parent; outer = outer->parent)
        if (outer->kind == NODE_LAMBDA || (is_local && node_is_loop(outer)))
            return false;
    return !handles_failure(jump);
}

// Looks at all that a piece of code may run, but for `done`, which has run already.
static void scan(Walk *walk, const Node *root, const Node *done)
{
    if (walk->found || !root)
        return;
    if (node_contains(root, done)) {
        if (root != done && walk->query->is_sought(walk->query->context, root))
            walk->found = root;
        if (root != done)
            ARRAY_EACH (child, &root->children)
                scan(walk, *child, done);
        return;
    }
    Nodes reach = codebase_reach(walk->code, root);
    ARRAY_EACH (node, &reach) {
        if (walk->query->is_sought(walk->query->context, *node) ||
            (node_is_call(*node) && (*node)->kind == NODE_CALL &&
             codebase_callees(walk->code, *node, NULL) == CALL_UNKNOWN)) {
            walk->found = *node;
            return;
        }
        walk->jumped |= node_contains(root, *node) && leaves(*node, root);
        walk->thrown |= (*node)->kind == NODE_THROW && !handles_failure(*node);
    }
}

// Whether a node runs whenever a statement does.
static bool always_runs(const Node *node, const Node *statement)
{
    for (; node != statement; node = node->parent) {
        const Node *parent = node->parent;
        bool branches = parent->kind == NODE_IF || parent->kind == NODE_CONDITIONAL ||
                        parent->kind == NODE_WHILE || node_is(parent, NODE_BINARY, "&&") ||
                        node_is(parent, NODE_BINARY, "||");
        if ((branches && node != node_child(parent, 0)) || parent->kind == NODE_FOR ||
            parent->kind == NODE_LAMBDA || parent->kind == NODE_OTHER)
            return false;
    }
    return true;
}

static bool ends_search(const Walk *walk, const Node *statement)
{
    const OrderQuery *query = walk->query;
    EACH_NODE (node, statement) {
        bool ends =
            codebase_calls_library(walk->code, node, "exit _exit _Exit abort quick_exit") ||
            (query->is_fence && node->kind == NODE_CALL && query->is_fence(query->context, node));
        if (ends && always_runs(node, statement))
            return true;
    }
    return false;
}

static void search_callers(Walk *walk, const Node *function)
{
    Nodes calls;
    Error ignored;
    if (text_equal(function->name, "main") || !nodes_add(walk->code->arena, &walk->left, function))
        return;
    if (!codebase_calls(walk->code, function, "", &calls, &ignored))
        walk->found = function;
    ARRAY_EACH (call, &calls)
        search_after(walk, *call);
}

typedef enum BlockEnd { BLOCK_FALLS_THROUGH, BLOCK_RETURNS, BLOCK_STOPS } BlockEnd;

static BlockEnd search_block(Walk *walk, const Node *block, const Node *done)
{
    ARRAY_EACH (statement, &block->children) {
        if ((*statement)->index < done->index)
            continue;
        if (*statement != done)
            scan(walk, *statement, NULL);
        if (*statement != done && !walk->jumped && !walk->thrown && ends_search(walk, *statement))
            return BLOCK_STOPS;
        if ((*statement)->kind == NODE_RETURN && !walk->thrown &&
            (*statement == done || !walk->jumped))
            return BLOCK_RETURNS;
    }
    return BLOCK_FALLS_THROUGH;
}

static void search_after(Walk *walk, const Node *start)
{
    const Node *function = node_enclosing(start, NODE_FUNCTION);
    if (walk->found)
        return;
    if (!function) { // it runs before `main`
        walk->found = start;
        return;
    }
    walk->jumped = false;
    EACH_NODE (node, function)
        if (node_is(node, NODE_JUMP, "goto"))
            scan(walk, node_body(function), start);
    for (const Node *node = start; node != function && !walk->found; node = node->parent) {
        const Node *parent = node->parent;
        BlockEnd end = BLOCK_FALLS_THROUGH;
        walk->jumped |= parent->kind == NODE_LAMBDA; // it may be called anywhere after it
        if (parent->kind == NODE_BLOCK)
            end = search_block(walk, parent, node);
        else if (parent->kind == NODE_LAMBDA || node_repeats(parent))
            scan(walk, parent, NULL);
        else if (parent != function && (parent->kind != NODE_IF || node == node_child(parent, 0)))
            scan(walk, parent, node);
        if (end == BLOCK_STOPS)
            return;
        if (end == BLOCK_RETURNS && !node_enclosing(node, NODE_LAMBDA))
            break;
    }
    search_callers(walk, function);
}

const Node *order_find_after(Codebase *code, const Node *start, const OrderQuery *query)
{
    Walk walk = {code, query};
    search_after(&walk, start);
    return walk.found;
}

static bool is_among(void *context, const Node *node)
{
    return nodes_have(context, node);
}

const Node *order_find_among(Codebase *code, const Node *start, const Nodes *sought)
{
    return order_find_after(code, start, &(OrderQuery){is_among, .context = (void *)sought});
}
