// Sorts the uses of a variable into reads and changes, and answers the questions of values.h from
// the changes.
#include "source/values.h"

#include "source/calls.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "support/bits.h"
#include "support/text.h"

enum { VARIABLES_FOLLOWED = 12 };

static bool may_be_changed_through(const Node *declaration)
{
    return declaration->flags & NODE_IS_REFERENCE &&
           (!declaration->type.is_const || declaration->type.is_pointer);
}

static bool call_only_reads(const Codebase *code, const Node *call, const Node *argument)
{
    Nodes callees;
    CallTarget target = codebase_callees(code, call, &callees);
    if (call->kind == NODE_LAUNCH || call_through(argument))
        return true;
    if (target == CALL_LIBRARY && call->flags & NODE_IS_DEPENDENT) // its parameters are not known
        return library_call_is_pure(code->arena, call) || text_starts_with(call->name, "cuda") ||
               text_starts_with(call->name, "atomic") || text_starts_with(call->name, "__") ||
               name_is_among(call->name,
                             "free malloc calloc memcpy memset memcmp printf fprintf fread fwrite "
                             "fill fill_n copy iota sort accumulate equal generate transform");
    ARRAY_EACH (callee, &callees) {
        Nodes arguments = call_arguments(code->arena, call, *callee);
        Nodes parameters = node_parameters(code->arena, *callee);
        bool is_argument = false;
        for (size_t i = 0; i < arguments.count; i++) {
            if (!node_contains(arguments.items[i], argument))
                continue;
            is_argument = true;
            const Node *parameter =
                parameters.count ? parameters.items[MIN(i, parameters.count - 1)] : NULL;
            if (parameter &&
                (may_be_changed_through(parameter) || strstr(parameter->type.text, "&...")))
                return false;
        }
        if (!is_argument)
            return false;
    }
    return target == CALL_OWN;
}

// The outermost expression that still stands for the variable or for a part of it.
static const Node *whole_place(const Node *use)
{
    for (const Node *parent; (parent = use->parent); use = parent) {
        bool is_member = parent->kind == NODE_MEMBER && !node_is_arrow(parent);
        bool is_branch = parent->kind == NODE_CONDITIONAL && use != node_child(parent, 0);
        bool is_last = node_is(parent, NODE_BINARY, ",") && use == node_child(parent, 1);
        if (parent->kind != NODE_PARENTHESES && !is_member && !is_branch && !is_last)
            break;
    }
    return use;
}

static bool has_reference_fields(const Codebase *code)
{
    ARRAY_EACH (node, &code->nodes)
        if ((*node)->flags & NODE_IS_FIELD && may_be_changed_through(*node))
            return true;
    return false;
}

bool values_is_read(const Codebase *code, const Node *use)
{
    const Node *place = whole_place(use), *parent = place->parent;
    if (!parent)
        return false;
    if (place->kind == NODE_MEMBER && call_through(place)) // a method may change its object
        return place->declaration ? strstr(place->declaration->type.text, ") const") != NULL
                                  : text_equal(place->name, "size");
    if (node_is_call(parent) && parent->kind != NODE_IMPLICIT)
        return call_only_reads(code, parent, place);
    switch (parent->kind) {
    case NODE_IMPLICIT: return !parent->declaration || call_only_reads(code, parent, place);
    case NODE_ASSIGNMENT: return place != node_child(parent, 0);
    case NODE_UNARY: return !name_is_among(parent->name, "++ -- &");
    case NODE_BINARY: // in a template, this may be `input >> n`
        return !text_equal(parent->name, ">>") || place == node_child(parent, 0) ||
               node_child(parent, 0)->type.scalar != SOURCE_OTHER;
    case NODE_CAST: return !node_casts_to_reference(parent);
    case NODE_VARIABLE: return !may_be_changed_through(parent);
    case NODE_RETURN:
        return !node_enclosing(parent, NODE_LAMBDA) &&
               !(node_enclosing(parent, NODE_FUNCTION)->flags & NODE_IS_REFERENCE);
    case NODE_LAMBDA: return node_is_plain_capture(place);
    case NODE_CONSTRUCT: return !has_reference_fields(code); // values in braces
    case NODE_MEMBER:
    case NODE_SUBSCRIPT:
    case NODE_CONDITIONAL:
    case NODE_SIZEOF:
    case NODE_NEW:
    case NODE_DELETE:
    case NODE_IF:
    case NODE_WHILE:
    case NODE_DO: return true;
    default: return false;
    }
}

// The call of a library that is given a place, or its address, as `scanf` is; else null. Such a
// function is taken to set the variable, and to keep no pointer to it.
static const Node *library_call_given(const Codebase *code, const Node *place)
{
    const Node *user = node_user(place);
    while (node_is(user, NODE_UNARY, "&") || node_is(user, NODE_CAST, NULL))
        user = node_user(user);
    bool keeps = user && name_is_among(user->name, "ref tie addressof value");
    return node_is(user, NODE_CALL, NULL) && !keeps &&
                   codebase_callees(code, user, NULL) == CALL_LIBRARY
               ? user
               : NULL;
}

// Describes a use that changes a variable. Yields false if the change may happen elsewhere.
static bool read_change(const Codebase *code, const Node *use, Given *given)
{
    if (use->kind == NODE_FIELD_VALUE) {
        *given = (Given){use, node_child(use, 0)};
        return true;
    }
    const Node *place = whole_place(use), *parent = place->parent, *bare = node_bare(place);
    bool is_member = bare->kind == NODE_MEMBER && node_bare(node_child(bare, 0)) == use;
    *given = (Given){parent, .member = is_member ? bare->name : NULL};
    if (node_is(parent, NODE_ASSIGNMENT, NULL) || node_is(parent, NODE_CALL, "operator=")) {
        given->value = bare == use || is_member ? node_child(parent, -1) : NULL;
        given->step = name_is_among(parent->name, "= operator=") ? NULL : parent->name;
    } else if (node_is(parent, NODE_UNARY, "++") || node_is(parent, NODE_UNARY, "--")) {
        given->step = parent->name;
    } else {
        given->at = library_call_given(code, place);
    }
    return given->at;
}

bool values_assigned(Codebase *code, const Node *variable, Givens *givens, Error *error)
{
    *givens = (Givens){0};
    if (variable->kind != NODE_VARIABLE && variable->kind != NODE_PARAMETER)
        return error_at(error, variable->span, "`%s` comes from a template's argument",
                        variable->name);
    if (may_be_changed_through(variable) ||
        (variable->flags & NODE_IS_VOLATILE && !variable->type.is_pointer))
        return error_at(error, variable->span, "`%s` may be changed under another name",
                        variable->name);
    Nodes declarations = codebase_declarations(code, variable);
    ARRAY_EACH (declaration, &declarations)
        if (node_is((*declaration)->parent, NODE_FOR, NULL)) // it runs over a range
            ARRAY_PUSH(code->arena, givens, (Given){*declaration});
        else if ((*declaration)->initialiser && variable->kind == NODE_VARIABLE)
            ARRAY_PUSH(code->arena, givens, (Given){*declaration, (*declaration)->initialiser});
    if (variable->type.is_const && !variable->type.is_pointer)
        return true;
    Nodes uses = codebase_uses(code, variable);
    ARRAY_EACH (use, &uses) {
        Given given;
        if ((*use)->kind != NODE_FIELD_VALUE && values_is_read(code, *use))
            continue;
        if (!read_change(code, *use, &given))
            return error_at(error, (*use)->span,
                            "`%s` may be changed through a pointer or a reference", variable->name);
        ARRAY_PUSH(code->arena, givens, given);
    }
    SourceSpans unread = mentions_unexplained(code, variable);
    ARRAY_EACH (token, &unread)
        if (!mentions_is_read(code->arena, *token))
            return mentions_refuse(*token, error);
    return codebase_has_all_sources(code, variable, error);
}

bool values_given(Codebase *code, const Node *variable, Givens *givens, Error *error)
{
    Nodes calls = {0};
    if (!values_assigned(code, variable, givens, error) ||
        (variable->kind == NODE_PARAMETER &&
         !codebase_calls(code, variable->parent, "", &calls, error)))
        return false;
    size_t position = variable->kind == NODE_PARAMETER ? node_position(variable) : 0;
    ARRAY_EACH (call, &calls) {
        Nodes arguments = call_arguments(code->arena, *call, variable->parent);
        ARRAY_PUSH(code->arena, givens,
                   (Given){*call, position < arguments.count ? arguments.items[position]
                                                             : variable->initialiser});
    }
    return true;
}

const Node *values_only(Codebase *code, const Node *variable)
{
    Givens givens;
    Error ignored;
    if (!node_is(variable, NODE_VARIABLE, NULL) || variable->flags & NODE_IS_FIELD ||
        !values_assigned(code, variable, &givens, &ignored) || givens.count != 1)
        return NULL;
    const Given *given = &givens.items[0];
    bool starts_at_zero = variable->flags & NODE_IS_STATIC && given->at->kind != NODE_VARIABLE;
    return given->member || given->step || starts_at_zero ? NULL : given->value;
}

const Node *values_resolve(Codebase *code, const Node *expression)
{
    const Node *node = node_uncast(expression), *value;
    for (int step = 0; step < VARIABLES_FOLLOWED && node_is(node, NODE_NAME, NULL) &&
                       (value = values_only(code, node->declaration));
         step++)
        node = node_uncast(value);
    return node;
}

static bool may_run_between(const Node *change, const Node *from, const Node *to)
{
    const Node *function = node_enclosing(from, NODE_FUNCTION);
    if (!node_contains(function, change) || !node_contains(function, to) ||
        node_enclosing(change, NODE_LAMBDA) || node_enclosing(to, NODE_LAMBDA) ||
        to->index < from->index)
        return true;
    EACH_NODE (node, function)
        if (node_is(node, NODE_JUMP, "goto") && node->index > to->index)
            return true;
    for (const Node *loop = change; loop != function; loop = loop->parent)
        if (node_is_loop(loop) && node_contains(loop, to) && !node_contains(loop, from))
            return true;
    return change->after > from->index && change->index < to->after;
}

bool values_kept(Codebase *code, const Node *variable, const Node *from, const Node *to)
{
    Givens givens;
    Error ignored;
    if (!values_assigned(code, variable, &givens, &ignored))
        return false;
    ARRAY_EACH (given, &givens)
        if (given->at->kind != NODE_VARIABLE &&
            (variable->flags & NODE_IS_FIELD || may_run_between(given->at, from, to)))
            return false;
    return true;
}

static bool is_visible(const Node *name, const Node *place)
{
    const Node *variable = name->declaration, *scope = node_scope(variable);
    const Node *function = node_enclosing(place, NODE_FUNCTION);
    if (variable->unit != place->unit || variable->after > place->index ||
        (scope && !node_contains(scope, place)))
        return false;
    EACH_NODE (node, function ? function : place)
        if (node != variable && node->kind < NODE_BLOCK && node->index < place->index &&
            text_equal(node->name, variable->name) && node_contains(node_scope(node), place) &&
            (!scope || node->index > variable->index))
            return false;
    return true;
}

static bool is_member_visible(const Node *member, const Node *place)
{
    const Node *function = node_enclosing(place, NODE_FUNCTION);
    if (!function || !(function->flags & NODE_IS_METHOD))
        return false;
    EACH_NODE (node, function)
        if (node != function && node->kind < NODE_BLOCK && text_equal(node->name, member->name))
            return false;
    return true;
}

bool values_visible(const Node *expression, const Node *place)
{
    EACH_NODE (node, expression) {
        bool is_own_member = node->kind == NODE_MEMBER && !node->children.count;
        if (node->kind == NODE_NAME && node->declaration && !is_visible(node, place))
            return false;
        if (is_own_member && !is_member_visible(node, place))
            return false;
    }
    return true;
}

static bool all_kept(Codebase *code, const Node *expression, const Node *place)
{
    EACH_NODE (node, expression)
        if ((node->kind == NODE_NAME || node->kind == NODE_MEMBER) && node_variable(node) &&
            !(node->flags & NODE_IS_CONSTANT) && node->declaration->kind != NODE_TEMPLATE_VALUE &&
            !(node_is(node_user(node), NODE_SIZEOF, NULL)) &&
            !values_kept(code, node->declaration, expression, place))
            return false;
    return true;
}

bool values_movable(Codebase *code, const Node *expression, const Node *place)
{
    return effects_is_harmless(code, expression) && values_visible(expression, place) &&
           all_kept(code, expression, place);
}

static bool is_alike(const Node *a, const Node *b)
{
    a = node_uncast(a);
    b = node_uncast(b);
    if (a->flags & b->flags & NODE_IS_CONSTANT)
        return a->value == b->value;
    if (a->kind != b->kind || !text_equal(a->name, b->name) || a->declaration != b->declaration ||
        a->children.count != b->children.count || a->kind == NODE_SIZEOF || !*a->name)
        return false;
    for (size_t i = 0; i < a->children.count; i++)
        if (!is_alike(a->children.items[i], b->children.items[i]))
            return false;
    return true;
}

static bool is_repeated(Codebase *code, const Node *a, const Node *b)
{
    if (a->index > b->index)
        return is_repeated(code, b, a);
    return is_alike(a, b) && effects_is_harmless(code, a) && all_kept(code, a, b);
}

bool values_equal(Codebase *code, const Node *a, const Node *b)
{
    const Node *first = values_resolve(code, a), *second = values_resolve(code, b);
    return is_repeated(code, a, b) || is_repeated(code, first, second);
}
