// Recognises accesses in the syntax tree. A call is one if it is of an object, as `grid(i, j)` is,
// or of a short function that returns an access or assigns to one.
#include "source/accesses.h"

#include "support/text.h"

enum { DEEPEST_ACCESSOR = 4, MOST_STATEMENTS = 8, MOST_ALIASES = 4, LONGEST_NAME = 40 };

// Whether an expression is assigned to, stepped, or has its address taken.
static bool looks_changed(const Node *node)
{
    const Node *user = node_user(node);
    if (node_is(user, NODE_MEMBER, NULL) && !node->type.is_pointer)
        return looks_changed(user);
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

// The value that a variable is given, if the tree shows just one; else null.
static const Node *likely_value(const Node *variable)
{
    if (!node_is(variable, NODE_VARIABLE, NULL))
        return NULL;
    const Node *value = variable->initialiser;
    ARRAY_EACH (use, &variable->uses) {
        if (!looks_changed(*use))
            continue;
        const Node *user = node_user(*use);
        if (value || !node_is(user, NODE_ASSIGNMENT, "="))
            return NULL;
        value = node_child(user, 1);
    }
    return value;
}

// Whether a node is the whole of `a[i][j]` or `*p`, and not a row on the way to it.
static bool is_plain_access(const Node *node)
{
    if (node->kind != NODE_SUBSCRIPT && !node_is(node, NODE_UNARY, "*"))
        return false;
    const Node *user = node_user(node);
    return !node->dimensions && !node_is(user, NODE_UNARY, "&") &&
           !(node_is(user, NODE_SUBSCRIPT, NULL) && node->flags & NODE_IS_DEPENDENT &&
             node_contains(node_child(user, 0), node));
}

static bool is_read(const Node *node)
{
    const Node *user = node_user(node);
    if (node_is(user, NODE_MEMBER, NULL))
        return is_read(user);
    bool assigns = node_is(user, NODE_ASSIGNMENT, "=") || node_is(user, NODE_CALL, "operator=");
    return !assigns || !looks_changed(node);
}

// The array that a holder names, through any pointer that is set to it once.
static const Node *array_of(const Node *holder)
{
    const Node *variable = node_variable(holder);
    for (int step = 0; step < MOST_ALIASES && variable && variable->type.is_pointer; step++) {
        const Node *target = node_variable(node_base(likely_value(variable)));
        if (!target || target->type.is_pointer)
            break;
        variable = target;
    }
    return variable;
}

static WrittenAccess access_within(const Node *node, unsigned depth);

// node_base goes on from a member that is no pointer to its object, but `fields.density` may be a
// view.
static const Node *holder_of(const Node *expression)
{
    const Node *node = node_uncast(expression);
    if (node_is(node, NODE_SUBSCRIPT, NULL))
        return node_is(node_uncast(node_child(node, 0)), NODE_MEMBER, NULL)
                   ? node_uncast(node_child(node, 0))
                   : holder_of(node_child(node, 0));
    return node_is(node, NODE_MEMBER, NULL) ? node : node_base(node);
}

static WrittenAccess used_in_place(const Node *node, const Node *holder)
{
    return (WrittenAccess){node, holder, array_of(holder), .reads = is_read(node),
                           .writes = looks_changed(node)};
}

// The access that a function or a lambda is there to make.
static WrittenAccess purpose_of(const Node *function, unsigned depth)
{
    const Node *body = function ? node_body(function) : NULL;
    if (!body || depth == DEEPEST_ACCESSOR || body->children.count > MOST_STATEMENTS)
        return (WrittenAccess){0};
    const Node *last = node_child(body, -1);
    if (!last || node_is_loop(last))
        return (WrittenAccess){0};
    EACH_NODE (node, last) {
        WrittenAccess access = access_within(node, depth + 1);
        if (access.node)
            return access;
    }
    return (WrittenAccess){0};
}

// In a template, a call's function is known only by its name.
static const Node *function_called(const Node *call)
{
    if (node_is(call->declaration, NODE_FUNCTION, NULL) && node_body(call->declaration))
        return call->declaration;
    if (call->identity)
        return NULL;
    ARRAY_EACH (node, &call->unit->nodes)
        if (node_is(*node, NODE_FUNCTION, call->name) && node_body(*node))
            return *node;
    return NULL;
}

// Whether a record has other arrays that its methods might have reached.
static bool has_fellows(const Node *field)
{
    size_t alike = 0;
    if (field && field->flags & NODE_IS_FIELD)
        ARRAY_EACH (other, &field->parent->children)
            alike += (*other)->flags & NODE_IS_FIELD &&
                     (field->type.is_pointer ? (*other)->type.is_pointer
                                             : text_equal((*other)->type.text, field->type.text));
    return alike > 1;
}

// `inner` is what the function does, and `object` is null unless it is a method.
static WrittenAccess through_call(const Node *call, const Node *object, WrittenAccess inner)
{
    if (!inner.node)
        return inner;
    const Node *variable = node_variable(inner.holder), *holder = inner.holder;
    if (node_is(variable, NODE_PARAMETER, NULL) &&
        variable->parent == node_enclosing(inner.node, NODE_FUNCTION) &&
        !node_enclosing(inner.node, NODE_LAMBDA))
        holder = holder_of(node_argument(call, node_position(variable)));
    else if (object)
        holder = holder_of(object);
    WrittenAccess access = used_in_place(call, holder);
    if (object && holder != inner.holder && variable && variable->flags & NODE_IS_FIELD) {
        access.array = inner.array;
        access.method =
            has_fellows(variable) && !text_starts_with(call->name, "operator") ? call : NULL;
    }
    access.writes |= inner.writes;
    access.reads &= inner.reads;
    return access;
}

// An operation, such as `op(a, b)`, may be told from a view by what it is given.
static bool takes_floats(const Node *call)
{
    ARRAY_EACH (child, &call->children) {
        SourceType type = (*child)->type;
        if (child > call->children.items && !node_is_address(*child) &&
            (type.scalar == SOURCE_FLOAT || type.scalar == SOURCE_DOUBLE))
            return true;
    }
    return false;
}

static WrittenAccess call_access(const Node *call, unsigned depth)
{
    const Node *first = node_bare(node_child(call, 0)), *variable = node_variable(first);
    if (name_is_among(call->name, "__ldg __ldca __ldcg __ldcs __ldlu __ldcv"))
        return used_in_place(call, holder_of(node_argument(call, 0)));
    bool is_operator = name_is_among(call->name, "operator() operator[]");
    const Node *value = variable ? node_bare(variable->initialiser) : NULL;
    if (node_is(value, NODE_LAMBDA, NULL))
        return through_call(call, NULL, purpose_of(value, depth));
    // An object that is called: a view, unless it is a functor of the user's that does more.
    if (is_operator || variable) {
        const Node *function = is_operator ? call->declaration : NULL;
        if (node_is(function, NODE_FUNCTION, NULL) && node_body(function))
            return through_call(call, first, purpose_of(function, depth));
        return takes_floats(call) ? (WrittenAccess){0} : used_in_place(call, holder_of(first));
    }
    const Node *object = node_is(first, NODE_MEMBER, NULL) ? node_child(first, 0) : NULL;
    return through_call(call, object, purpose_of(function_called(call), depth));
}

static WrittenAccess access_within(const Node *node, unsigned depth)
{
    if (is_plain_access(node))
        return used_in_place(node,
                             node->kind == NODE_SUBSCRIPT ? holder_of(node) : node_base(node));
    bool is_call = node->kind == NODE_CALL && !text_starts_with(node->name, "__fetch");
    return is_call ? call_access(node, depth) : (WrittenAccess){0};
}

WrittenAccess access_at(const Node *node)
{
    return access_within(node, 0);
}

const char *access_name(Arena *arena, const WrittenAccess *access)
{
    const Node *holder = access->holder;
    if (!holder)
        return NULL;
    const char *name = holder->name, *text = span_text(arena, holder->span);
    if (holder->kind == NODE_NAME && access->array && !(access->array->flags & NODE_IS_FIELD))
        name = access->array->name;
    else if (node_is_spelled_out(holder) && strlen(text) <= LONGEST_NAME &&
             !strpbrk(text, "([ \n") && !text_starts_with(text, "this"))
        name = text;
    if (access->method)
        return arena_format(arena, "%s%s%s", name, holder->type.is_pointer ? "->" : ".",
                            access->method->name);
    return *name ? name : NULL;
}

// ---- Choosing among a line's arrays

// Where a holder's pointer lies among the kernel's parameters.
typedef struct ArrayPlace {
    bool is_known;
    int parameter;               // -1 if it is in a lambda or a functor, which may be any parameter
    size_t outer, middle, inner; // in rising order of the pointers' offsets
} ArrayPlace;

// A lambda holds what it captures in the order that it first names each.
static size_t first_use(const Node *lambda, const Node *variable)
{
    ARRAY_EACH (use, &variable->uses)
        if (node_contains(lambda, *use))
            return (*use)->index;
    return 0;
}

static ArrayPlace place_of(const WrittenAccess *access)
{
    ArrayPlace place = {.parameter = -1,
                        .inner = access->method && access->array ? access->array->index : 0};
    const Node *holder = access->holder, *variable = node_variable(holder);
    const Node *function = node_enclosing(access->node, NODE_FUNCTION);
    const Node *lambda = node_enclosing(access->node, NODE_LAMBDA);
    bool in_kernel = function && function->flags & NODE_IS_KERNEL;
    const Node *code = in_kernel || !lambda ? function : lambda;
    for (int step = 0; step < MOST_ALIASES && code && node_is(variable, NODE_VARIABLE, NULL) &&
                       node_contains(code, variable);
         step++)
        variable = node_variable(holder = holder_of(likely_value(variable)));
    if (node_is(holder, NODE_MEMBER, NULL) && variable) {
        place.middle = variable->index;
        const Node *object = node_bare(node_child(holder, 0));
        if (!object || object->kind == NODE_EXPRESSION) { // a member of `this`
            place.is_known = true;
            return place;
        }
        variable = node_is(object, NODE_NAME, NULL) ? node_variable(object) : NULL;
    }
    if (variable && in_kernel) {
        place.is_known = variable->kind == NODE_PARAMETER && variable->parent == function;
        place.parameter = place.is_known ? (int)node_position(variable) : -1;
    } else if (variable && lambda) {
        place.is_known = !node_contains(lambda, variable);
        place.outer = first_use(lambda, variable);
    }
    return place;
}

static int compare_places(const void *first, const void *second)
{
    const ArrayPlace *a = first, *b = second;
    if (a->outer != b->outer)
        return a->outer < b->outer ? -1 : 1;
    if (a->middle != b->middle)
        return a->middle < b->middle ? -1 : 1;
    return (a->inner > b->inner) - (a->inner < b->inner);
}

static bool is_in_parameter(const ArrayPlace *place, SourceChoice choice)
{
    return place->is_known && (place->parameter < 0 || place->parameter == (int)choice.parameter);
}

WrittenAccesses accesses_choose(Arena *arena, const WrittenAccesses *accesses, SourceChoice choice)
{
    ARRAY(ArrayPlace) places = {0}, distinct = {0};
    ARRAY_EACH (access, accesses) {
        ArrayPlace place = place_of(access);
        if (is_in_parameter(&place, choice))
            ARRAY_PUSH(arena, &places, place);
    }
    ARRAY_SORT(&places, compare_places);
    ARRAY_EACH (place, &places)
        if (place == places.items || compare_places(place - 1, place))
            ARRAY_PUSH(arena, &distinct, *place);
    if (!choice.count || distinct.count != choice.count)
        return *accesses;
    WrittenAccesses chosen = {0};
    ARRAY_EACH (access, accesses) {
        ArrayPlace place = place_of(access);
        if (is_in_parameter(&place, choice) &&
            !compare_places(&place, &distinct.items[choice.place]))
            ARRAY_PUSH(arena, &chosen, *access);
    }
    return chosen;
}
