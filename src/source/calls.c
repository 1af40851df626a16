// Follows calls through the syntax tree. In a template a call is known only by its name, so it may
// lead to any function of that name.
#include "source/calls.h"

#include "support/text.h"

#include <assert.h>

bool node_is_call(const Node *node)
{
    if (!node)
        return false;
    bool constructs = node->kind == NODE_CONSTRUCT || node->kind == NODE_IMPLICIT;
    return node->kind == NODE_CALL || node->kind == NODE_LAUNCH ||
           (constructs && (node->declaration || node->identity));
}

// Whether a call is of an operator, as `a + b` or an object's `f(x)` is. Its function is then its
// second child, after the first operand.
static bool is_written_as_operator(const Node *call)
{
    return call->kind == NODE_CALL && text_starts_with(call->name, "operator") &&
           node_is(node_bare(node_child(call, 1)), NODE_NAME, call->name);
}

static const Node *lambda_named(const Node *expression)
{
    const Node *node = node_bare(expression), *variable = node_variable(node);
    if (node_is(variable, NODE_VARIABLE, NULL) && !variable->type.is_pointer &&
        !strstr(variable->type.text, "function"))
        node = node_bare(variable->initialiser);
    return node_is(node, NODE_LAMBDA, NULL) ? node : NULL;
}

static void add_definitions(const Codebase *code, Nodes functions, Nodes *definitions)
{
    ARRAY_EACH (function, &functions)
        if (node_body(*function))
            ARRAY_PUSH(code->arena, definitions, *function);
}

CallTarget codebase_callees(const Codebase *code, const Node *call, Nodes *callees)
{
    Nodes ignored;
    callees = callees ? callees : &ignored;
    *callees = (Nodes){0};
    const Node *first = call->kind == NODE_CALL ? node_child(call, 0) : NULL;
    const Node *declaration = call->declaration;
    bool calls_object = text_equal(call->name, "operator()") ||
                        (!is_written_as_operator(call) && node_variable(first));
    if (calls_object && lambda_named(first)) {
        ARRAY_PUSH(code->arena, callees, lambda_named(first));
    } else if (node_is(declaration, NODE_FUNCTION, NULL)) {
        if (!(declaration->flags & NODE_IS_VIRTUAL))
            add_definitions(code, codebase_declarations(code, declaration), callees);
    } else if (!declaration && !calls_object) {
        if (call->identity)
            return CALL_LIBRARY;
        // In a template, all that is known of a call is its name.
        Nodes named = codebase_functions(code, call->name);
        if (!named.count && node_is(node_bare(node_child(call, 0)), NODE_NAME, NULL))
            return CALL_LIBRARY;
        add_definitions(code, named, callees);
    }
    return callees->count ? CALL_OWN : CALL_UNKNOWN;
}

bool codebase_calls_library(const Codebase *code, const Node *node, const char *names)
{
    return node_is(node, NODE_CALL, NULL) && name_is_among(node->name, names) &&
           codebase_callees(code, node, NULL) == CALL_LIBRARY;
}

bool call_begins_capture(const Codebase *code, const Node *node)
{
    return codebase_calls_library(
        code, node, "cudaStreamBeginCapture cudaStreamBeginCaptureToGraph cuStreamBeginCapture_v2");
}

Nodes call_arguments(Arena *arena, const Node *call, const Node *callee)
{
    Nodes arguments = {0};
    size_t first = call->kind == NODE_LAUNCH ? 2 : call->kind == NODE_CALL;
    if (is_written_as_operator(call)) {
        first = 2;
        if (!callee || !(callee->kind == NODE_LAMBDA || callee->flags & NODE_IS_METHOD))
            ARRAY_PUSH(arena, &arguments, node_child(call, 0));
    }
    for (size_t i = first; i < call->children.count; i++)
        ARRAY_PUSH(arena, &arguments, call->children.items[i]);
    return arguments;
}

const Node *call_through(const Node *name)
{
    const Node *call = node_user(name);
    if (!node_is(call, NODE_CALL, NULL) && !node_is(call, NODE_LAUNCH, NULL))
        return NULL;
    return node_contains(node_child(call, is_written_as_operator(call)), name) ? call : NULL;
}

bool function_is_called_by_name(const Node *function)
{
    return function->kind == NODE_FUNCTION &&
           !(function->flags & (NODE_IS_VIRTUAL | NODE_IS_CONSTRUCTOR)) && *function->name != '~' &&
           !text_starts_with(function->name, "operator") && !text_equal(function->name, "main");
}

bool codebase_calls(Codebase *code, const Node *function, const char *harmless, Nodes *calls,
                    Error *error)
{
    *calls = (Nodes){0};
    if (!function_is_called_by_name(function))
        return error_at(error, function->span, "not all callers of this function can be found");
    Nodes uses = codebase_uses(code, function);
    ARRAY_EACH (use, &uses) {
        const Node *user = node_user(*use);
        while (node_is(user, NODE_CAST, NULL) || node_is(user, NODE_UNARY, "&"))
            user = node_user(user);
        if (call_through(*use))
            ARRAY_PUSH(code->arena, calls, call_through(*use));
        else if (!codebase_calls_library(code, user, harmless))
            return error_at(error, (*use)->span, "the address of `%s` is taken", function->name);
    }
    return codebase_sees_all_uses(code, function, error);
}

// The code that a node may set running: by a call, or by handing a function to someone who calls.
static Nodes started_by(const Codebase *code, const Node *node)
{
    Nodes started = {0};
    if (node_is_call(node))
        codebase_callees(code, node, &started);
    else if (node->kind == NODE_NAME && lambda_named(node))
        ARRAY_PUSH(code->arena, &started, lambda_named(node));
    else if (node_is(node->declaration, NODE_FUNCTION, NULL) && !call_through(node))
        add_definitions(code, codebase_declarations(code, node->declaration), &started);
    return started;
}

Nodes codebase_reach(const Codebase *code, const Node *root)
{
    Nodes reach = {0};
    Map entered = {0};
    EACH_NODE (node, root)
        ARRAY_PUSH(code->arena, &reach, node);
    for (size_t i = 0; i < reach.count; i++) {
        Nodes started = started_by(code, reach.items[i]);
        ARRAY_EACH (function, &started) {
            void **slot = map_slot(code->arena, &entered, function, sizeof *function);
            if (*slot || node_contains(root, *function))
                continue;
            *slot = &entered;
            EACH_NODE (node, *function)
                ARRAY_PUSH(code->arena, &reach, node);
        }
    }
    return reach;
}

static bool is_implicit(const Node *node, bool on_device)
{
    if (node->flags & NODE_IS_FIELD)
        return node->initialiser;
    if (node->kind == NODE_LAMBDA)
        return on_device && node->flags & NODE_IS_DEVICE;
    return node->kind == NODE_FUNCTION && !function_is_called_by_name(node) &&
           !text_equal(node->name, "main") &&
           (on_device ? node->flags & NODE_IS_DEVICE
                      : !(node->flags & NODE_IS_DEVICE) || node->flags & NODE_IS_HOST);
}

Nodes codebase_implicit(const Codebase *code, bool on_device)
{
    Nodes all = {0};
    ARRAY_EACH (node, &code->nodes) {
        Nodes reach = is_implicit(*node, on_device) ? codebase_reach(code, *node) : (Nodes){0};
        ARRAY_EACH (inner, &reach)
            ARRAY_PUSH(code->arena, &all, *inner);
    }
    return all;
}

bool nodes_have_objects(const Nodes *nodes)
{
    ARRAY_EACH (node, nodes) {
        NodeKind kind = (*node)->kind;
        bool has_type = kind == NODE_VARIABLE || kind == NODE_PARAMETER || kind == NODE_CONSTRUCT ||
                        kind == NODE_CAST;
        if (has_type && (*node)->type.scalar == SOURCE_OTHER &&
            !text_starts_with((*node)->type.text, "void"))
            return true;
    }
    return false;
}

bool codebase_kernels_running(Codebase *code, const Node *node, Nodes *kernels, Error *error)
{
    Nodes functions = {0}, calls = {0};
    *kernels = (Nodes){0};
    ARRAY_PUSH(code->arena, &calls, node);
    for (size_t i = 0; i < calls.count; i++) {
        const Node *call = calls.items[i], *function = node_enclosing(call, NODE_FUNCTION);
        if (!function || !(function->flags & (NODE_IS_KERNEL | NODE_IS_DEVICE)))
            return error_at(error, call->span, "the kernels that run this cannot be found");
        if (!nodes_add(code->arena, &functions, function))
            continue;
        Nodes callers = {0};
        if (function->flags & NODE_IS_KERNEL)
            ARRAY_PUSH(code->arena, kernels, function);
        else if (!codebase_calls(code, function, "", &callers, error))
            return false;
        ARRAY_EACH (caller, &callers)
            ARRAY_PUSH(code->arena, &calls, *caller);
    }
    return true;
}

const Node *launch_part(const Node *launch, LaunchPart part)
{
    assert(launch->kind == NODE_LAUNCH);
    return node_argument(node_child(launch, 1), part);
}

bool launches_of(Codebase *code, const Node *kernel, Nodes *launches, Error *error)
{
    return codebase_calls(code, kernel,
                          "cudaFuncSetAttribute cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig",
                          launches, error);
}
