// Walks up from a node, and reads the comparisons that must have held, or failed, for it to be
// reached. A function with a `goto` has no facts.
#include "source/facts.h"

// Adds what follows from a test having yielded `held`.
static void add_facts(Arena *arena, Facts *facts, const Node *test, bool held, const Node *region)
{
    test = node_bare(test);
    const Node *left = node_child(test, 0), *right = node_child(test, 1);
    if (node_is(test, NODE_UNARY, "!")) {
        add_facts(arena, facts, left, !held, region);
    } else if (node_is(test, NODE_BINARY, held ? "&&" : "||")) {
        add_facts(arena, facts, left, held, region);
        add_facts(arena, facts, right, held, region);
    } else if (node_is(test, NODE_BINARY, NULL) && name_is_among(test->name, "< <= > >=") &&
               left->type.scalar < SOURCE_FLOAT && right->type.scalar < SOURCE_FLOAT) {
        bool rises = (*test->name == '<') == held;
        ARRAY_PUSH(arena, facts,
                   (Fact){rises ? left : right, rises ? right : left,
                          (test->name[1] == '=') == held, region});
    } else if (node_is(test, NODE_BINARY, held ? "==" : "!=") && left->type.scalar < SOURCE_FLOAT &&
               right->type.scalar < SOURCE_FLOAT) {
        ARRAY_PUSH(arena, facts, (Fact){left, right, true, region});
        ARRAY_PUSH(arena, facts, (Fact){right, left, true, region});
    }
}

static bool only_returns(const Node *statement)
{
    if (statement->kind == NODE_BLOCK && statement->children.count == 1)
        statement = node_child(statement, 0);
    return statement->kind == NODE_RETURN;
}

static bool has_goto(const Node *function)
{
    EACH_NODE (node, function)
        if (node_is(node, NODE_JUMP, "goto"))
            return true;
    return false;
}

Facts facts_at(Arena *arena, const Node *node)
{
    Facts facts = {0};
    const Node *function = node_enclosing(node, NODE_FUNCTION);
    if (!function || has_goto(function))
        return facts;
    for (; node->parent != function && node->parent->kind != NODE_LAMBDA; node = node->parent) {
        const Node *parent = node->parent, *test = node_condition(parent);
        bool is_first_branch = node_child(parent, 1) == node;
        if (parent->kind == NODE_BLOCK) {
            bool is_switch = parent->parent->kind == NODE_OTHER; // it is entered at any label
            ARRAY_EACH (earlier, &parent->children)
                if (!is_switch && (*earlier)->index < node->index && node_condition(*earlier) &&
                    (*earlier)->kind == NODE_IF && only_returns(node_child(*earlier, 1)))
                    add_facts(arena, &facts, node_condition(*earlier), false, parent);
        } else if (node_is(parent, NODE_BINARY, "&&") || node_is(parent, NODE_BINARY, "||")) {
            if (is_first_branch)
                add_facts(arena, &facts, node_child(parent, 0), *parent->name == '&', parent);
        } else if (test && node != test && !node_is_loop(parent)) {
            add_facts(arena, &facts, test, is_first_branch, parent);
        } else if (test && parent->kind != NODE_DO && node == node_child(parent, -1)) {
            add_facts(arena, &facts, test, true, node);
        }
    }
    return facts;
}
