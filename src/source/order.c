// Walks outwards from a node, through the statements that follow it in each enclosing block, and
// then on from every call of its function.
#include "source/order.h"

#include "source/calls.h"
#include "support/text.h"

typedef struct OrderSearch {
    Codebase *code;
    const OrderQuery *query;
    Nodes left;  // functions whose callers have been searched
    bool jumped; // in the present function, a jump may pass over the next fence
    bool thrown; // an exception may pass over every fence from here on
    const Node *found;
} OrderSearch;

static void search_after(OrderSearch *search, const Node *start);

// Whether a jump is the way out in `if (status != cudaSuccess) return ...;`. No result is used on
// that path, so the search ignores it.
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

// Whether a node is a jump that may leave a statement.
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
static void scan(OrderSearch *search, const Node *root, const Node *done)
{
    if (search->found || !root)
        return;
    if (node_contains(root, done)) {
        if (root != done && search->query->is_sought(search->query->context, root))
            search->found = root;
        if (root != done)
            ARRAY_EACH (child, &root->children)
                scan(search, *child, done);
        return;
    }
    Nodes reach = codebase_reach(search->code, root);
    ARRAY_EACH (node, &reach) {
        if (search->query->is_sought(search->query->context, *node) ||
            (node_is_call(*node) && (*node)->kind == NODE_CALL &&
             codebase_callees(search->code, *node, NULL) == CALL_UNKNOWN)) {
            search->found = *node;
            return;
        }
        search->jumped |= node_contains(root, *node) && leaves(*node, root);
        search->thrown |= (*node)->kind == NODE_THROW && !handles_failure(*node);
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

static bool ends_search(const OrderSearch *search, const Node *statement)
{
    const OrderQuery *query = search->query;
    EACH_NODE (node, statement) {
        bool ends =
            codebase_calls_library(search->code, node, "exit _exit _Exit abort quick_exit") ||
            (query->is_fence && node->kind == NODE_CALL && query->is_fence(query->context, node));
        if (ends && always_runs(node, statement))
            return true;
    }
    return false;
}

static void search_callers(OrderSearch *search, const Node *function)
{
    Nodes calls;
    Error ignored;
    if (text_equal(function->name, "main") ||
        !nodes_add(search->code->arena, &search->left, function))
        return;
    if (!codebase_calls(search->code, function, "", &calls, &ignored))
        search->found = function;
    ARRAY_EACH (call, &calls)
        search_after(search, *call);
}

typedef enum BlockEnd { BLOCK_FALLS_THROUGH, BLOCK_RETURNS, BLOCK_STOPS } BlockEnd;

static BlockEnd search_block(OrderSearch *search, const Node *block, const Node *done)
{
    ARRAY_EACH (statement, &block->children) {
        if ((*statement)->index < done->index)
            continue;
        if (*statement != done)
            scan(search, *statement, NULL);
        if (*statement != done && !search->jumped && !search->thrown &&
            ends_search(search, *statement))
            return BLOCK_STOPS;
        if ((*statement)->kind == NODE_RETURN && !search->thrown &&
            (*statement == done || !search->jumped))
            return BLOCK_RETURNS;
    }
    return BLOCK_FALLS_THROUGH;
}

static void search_after(OrderSearch *search, const Node *start)
{
    const Node *function = node_enclosing(start, NODE_FUNCTION);
    if (search->found)
        return;
    if (!function) { // it runs before `main`
        search->found = start;
        return;
    }
    search->jumped = false;
    EACH_NODE (node, function)
        if (node_is(node, NODE_JUMP, "goto"))
            scan(search, node_body(function), start);
    for (const Node *node = start; node != function && !search->found; node = node->parent) {
        const Node *parent = node->parent;
        BlockEnd end = BLOCK_FALLS_THROUGH;
        search->jumped |= parent->kind == NODE_LAMBDA; // it may be called anywhere after it
        if (parent->kind == NODE_BLOCK)
            end = search_block(search, parent, node);
        else if (parent->kind == NODE_LAMBDA || node_repeats(parent))
            scan(search, parent, NULL);
        else if (parent != function && (parent->kind != NODE_IF || node == node_child(parent, 0)))
            scan(search, parent, node);
        if (end == BLOCK_STOPS)
            return;
        if (end == BLOCK_RETURNS && !node_enclosing(node, NODE_LAMBDA))
            break;
    }
    search_callers(search, function);
}

const Node *order_find_after(Codebase *code, const Node *start, const OrderQuery *query)
{
    OrderSearch search = {code, query};
    search_after(&search, start);
    return search.found;
}

static bool is_among(void *context, const Node *node)
{
    return nodes_have(context, node);
}

const Node *order_find_among(Codebase *code, const Node *start, const Nodes *sought)
{
    return order_find_after(code, start, &(OrderQuery){is_among, .context = (void *)sought});
}
