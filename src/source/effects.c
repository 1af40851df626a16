// Looks for effects in all the code that a node may run. A call of a library has one unless its
// name is on a list of pure functions.
#include "source/effects.h"

#include "source/calls.h"
#include "support/text.h"

bool name_is_math(const char *name)
{
    return name_is_among(
        name, "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc "
              "erfcinv erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma "
              "log log10 log1p log2 nearbyint normcdf normcdfinv pow rcbrt remainder rint round "
              "rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc");
}

bool library_call_is_pure(Arena *arena, const Node *call)
{
    const char *name = call->name + strspn(call->name, "_");
    return name_is_math(name) ||
           (text_ends_with(name, "f") && name_is_math(arena_copy(arena, name, strlen(name) - 1))) ||
           name_is_among(name, "abs llabs labs min max umin umax ullmin ullmax llmin llmax dim3 "
                               "isnan isinf isfinite ldg mul24 umul24 popc clz ffs fdividef "
                               "half2float size") ||
           (strstr(name, "_as_") && name != call->name) ||
           (call->kind != NODE_CALL && call->identity && strstr(call->identity, "@S@") &&
            !strstr(call->identity, "@N@")); // a copy of a plain struct, such as a float4
}

bool node_accesses_memory(const Node *node)
{
    if (node->kind == NODE_SUBSCRIPT && node_is(node_user(node), NODE_UNARY, "&"))
        return false;
    return node->kind == NODE_SUBSCRIPT || node_is(node, NODE_UNARY, "*") || node_is_arrow(node) ||
           node_is(node, NODE_CALL, "__ldg");
}

// Whether a place is a variable that lives only while `root`, or a function that it calls, runs.
static bool is_private(const Node *root, const Node *place)
{
    for (place = node_bare(place); node_is(place, NODE_MEMBER, NULL) && !node_is_arrow(place);)
        place = node_bare(node_child(place, 0));
    const Node *variable = node_is(place, NODE_NAME, NULL) ? place->declaration : NULL;
    if (!variable || variable->flags & (NODE_IS_STATIC | NODE_IS_REFERENCE))
        return false;
    return node_contains(root, variable) ||
           (!node_contains(root, place) && !node_enclosing(place, NODE_LAMBDA));
}

static bool has_effect(const Codebase *code, const Node *root, const Node *node,
                       const char *allowed)
{
    if (node->flags & NODE_IS_VOLATILE)
        return true;
    if (node_is_call(node)) {
        CallTarget target = codebase_callees(code, node, NULL);
        return node->kind == NODE_LAUNCH || target == CALL_UNKNOWN ||
               (target == CALL_LIBRARY && !library_call_is_pure(code->arena, node) &&
                !name_is_among(node->name, allowed));
    }
    switch (node->kind) {
    case NODE_UNARY:
        return name_is_among(node->name, "++ --") && !is_private(root, node_child(node, 0));
    case NODE_ASSIGNMENT: return !is_private(root, node_child(node, 0));
    case NODE_JUMP:
    case NODE_RETURN: return node_contains(root, node);
    case NODE_NEW:
    case NODE_DELETE:
    case NODE_THROW:
    case NODE_ASSEMBLY: return true;
    default: return false;
    }
}

const Node *effects_first(const Codebase *code, const Node *root, const char *allowed)
{
    Nodes reach = codebase_reach(code, root);
    ARRAY_EACH (node, &reach)
        if (has_effect(code, root, *node, allowed))
            return *node;
    return NULL;
}

bool effects_none(const Codebase *code, const Node *root)
{
    return !effects_first(code, root, "");
}

bool effects_is_harmless(const Codebase *code, const Node *expression)
{
    for (size_t i = expression->index; i < expression->after;) {
        const Node *node = expression->unit->nodes.items[i];
        bool is_known = node->kind == NODE_SIZEOF || node->flags & NODE_IS_CONSTANT;
        i = is_known ? node->after : i + 1;
        bool divides = node->kind == NODE_BINARY && name_is_among(node->name, "/ %") &&
                       !(node_child(node, 1)->flags & NODE_IS_CONSTANT);
        bool calls = node_is_call(node) && (codebase_callees(code, node, NULL) != CALL_LIBRARY ||
                                            text_equal(node->name, "size"));
        bool is_own_member = node->kind == NODE_MEMBER && !node->children.count;
        if (!is_known && (divides || calls || (node_accesses_memory(node) && !is_own_member)))
            return false;
    }
    return effects_none(code, expression);
}
