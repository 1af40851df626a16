#include "fix/repairs/shape.h"

#include "source/effects.h"
#include "source/values.h"
#include "support/text.h"

static bool is_number(const Node *node)
{
    return node->type.scalar != SOURCE_OTHER || node->flags & NODE_IS_DEPENDENT;
}

static void read_value(Shape *shape, const Node *value)
{
    value = node_uncast(value);
    shape->is_known = value && (is_number(value) || value->kind == NODE_CONSTRUCT);
    if (shape->is_known && value->kind == NODE_CONSTRUCT) {
        for (int axis = 0; axis < AXES; axis++)
            shape->parts[axis] = node_child(value, axis);
        shape->opener = span_is(value->token, "{") ? value->token : span_next(value->token);
        shape->is_known = !shape->parts[0] || is_number(shape->parts[0]);
    } else if (shape->is_known) {
        shape->parts[0] = value;
    }
}

// `dim3 grid; grid.x = ...;`, where each assignment is sure to come before the launch.
static void read_variable(Codebase *code, Shape *shape, const Node *launch)
{
    Givens givens;
    Error ignored;
    if (shape->variable->kind != NODE_VARIABLE || shape->variable->flags & NODE_IS_FIELD ||
        !values_assigned(code, shape->variable, &givens, &ignored) || !givens.count)
        return;
    read_value(shape, givens.items[0].at == shape->variable ? givens.items[0].value : NULL);
    for (size_t i = 1; i < givens.count && shape->is_known; i++) {
        const Given *given = &givens.items[i];
        const Node *block = node_user(given->at);
        shape->opener = (SourceSpan){0};
        shape->is_known = given->value && !given->step && block == node_scope(shape->variable) &&
                          given->at->index < launch->index;
        if (shape->is_known && given->member) {
            shape->parts[*given->member - 'x'] = given->value;
        } else if (shape->is_known) {
            *shape = (Shape){shape->argument, shape->spelling, shape->variable};
            read_value(shape, given->value);
            shape->opener = (SourceSpan){0};
        }
    }
}

Shape shape_of(Codebase *code, const Node *launch, LaunchPart part)
{
    SourceSpans spellings = span_list(code->arena, node_child(launch, 1)->token);
    Shape shape = {node_uncast(launch_part(launch, part))};
    if (part < spellings.count)
        shape.spelling = spellings.items[part];
    if (!is_number(shape.argument) && shape.argument->kind == NODE_NAME)
        shape.variable = shape.argument->declaration;
    if (shape.variable)
        read_variable(code, &shape, launch);
    else
        read_value(&shape, shape.argument);
    return shape;
}

Range shape_range(Codebase *code, const Shape *shape, int axis)
{
    return !shape->is_known     ? range_of_axis(code, shape->argument, axis)
           : shape->parts[axis] ? range_of(code, shape->parts[axis])
                                : (Range){1, 1};
}

const char *shape_axis(Arena *arena, const Shape *shape, int axis)
{
    if (shape->is_known && !shape->parts[axis])
        return "1";
    if (shape->argument->type.scalar != SOURCE_OTHER)
        return edit_operand_at(arena, shape->argument, shape->spelling);
    SourceSpan first = span_first(shape->spelling);
    SourceSpans listed = span_list(arena, span_next(first));
    if (span_is(first, "dim3") && listed.count == shape->argument->children.count &&
        shape->parts[axis])
        return edit_operand_at(arena, shape->parts[axis], listed.items[axis]);
    return arena_format(arena, is_number(shape->argument) ? "dim3(%s).%c" : "%s.%c",
                        edit_operand_at(arena, shape->argument, shape->spelling), 'x' + axis);
}

const char *shape_list(Arena *arena, const char *const sizes[AXES])
{
    Strings listed = {(const char **)sizes, AXES};
    while (listed.count > 1 && text_equal(sizes[listed.count - 1], "1"))
        listed.count--;
    return text_join(arena, &listed, ", ");
}

const char *shape_text(Arena *arena, const char *const sizes[AXES])
{
    const char *list = shape_list(arena, sizes);
    return text_equal(list, sizes[0]) ? list : arena_format(arena, "dim3(%s)", list);
}

bool shape_can_rewrite(const RepairSite *site, const Node *launch, const Nodes *launches,
                       Error *error)
{
    const Node *configuration = node_child(launch, 1);
    Nodes configurations = {0};
    ARRAY_EACH (other, launches)
        if (span_same_place((*other)->span, launch->span))
            ARRAY_PUSH(site->arena, &configurations, node_child(*other, 1));
    for (LaunchPart part = LAUNCH_GRID; part <= LAUNCH_BLOCK; part++) {
        const Node *effect = effects_first(site->codebase, launch_part(launch, part), "");
        if (effect)
            return error_at(error, effect->span, "working out the launch's shape also does this");
    }
    size_t given = configuration->children.count - 1;
    if (span_list(site->arena, configuration->token).count != given)
        return error_at(error, launch->span, "a macro hides the shape of this launch");
    return site_owns_token(site, configuration, &configurations, error);
}

// Reading `(n + BLOCK - 1) / BLOCK`

typedef struct Reader {
    Codebase *code;
    const Node *call, *callee; // of a function such as `divide_up`, whose body is being read
    Nodes terms;
    double constant;
} Reader;

// A parameter stands for its argument.
static const Node *argument_for(const Reader *reader, const Node *expression)
{
    const Node *node = node_uncast(expression), *variable = node_variable(node);
    bool is_parameter = reader->call && node_is(variable, NODE_PARAMETER, NULL) &&
                        variable->parent == reader->callee;
    const Node *argument =
        is_parameter ? node_argument(reader->call, node_position(variable)) : NULL;
    return argument ? node_uncast(argument) : node;
}

// Only a bare 1 is taken apart from the rest, since a size may be a constant too.
static void add_terms(Reader *reader, const Node *expression)
{
    const Node *node = node_uncast(expression), *right = node_uncast(node_child(node, 1));
    if (node_is(node, NODE_BINARY, "+")) {
        add_terms(reader, node_child(node, 0));
        add_terms(reader, right);
    } else if (node_is(node, NODE_BINARY, "-") && right->kind == NODE_INTEGER &&
               right->value == 1) {
        add_terms(reader, node_child(node, 0));
        reader->constant--;
    } else {
        ARRAY_PUSH(reader->code->arena, &reader->terms, argument_for(reader, node));
    }
}

static bool is_written_alike(const Node *a, const Node *b)
{
    if (a->kind != b->kind || a->declaration != b->declaration || !text_equal(a->name, b->name))
        return false;
    return a->kind == NODE_MEMBER
               ? is_written_alike(node_bare(node_child(a, 0)), node_bare(node_child(b, 0)))
               : a->kind == NODE_NAME ||
                     (a->kind == NODE_INTEGER && span_same_place(a->token, b->token));
}

static Division read_quotient(Reader *reader, const Node *node, bool one_more)
{
    Division division = {0};
    if (!node_is(node, NODE_BINARY, "/") || !node_child(node, 1))
        return division;
    const Node *size = argument_for(reader, node_child(node, 1));
    add_terms(reader, node_child(node, 0));
    ARRAY_PUSH(reader->code->arena, &division.sizes, size);
    bool adds_size = false;
    ARRAY_EACH (term, &reader->terms) {
        if (!adds_size && reader->terms.count > 1 &&
            (*term)->children.count == size->children.count && is_written_alike(*term, size))
            adds_size = ARRAY_PUSH(reader->code->arena, &division.sizes, *term);
        else if (division.count && (*term)->flags & NODE_IS_CONSTANT)
            division.added += (*term)->value;
        else if (division.count)
            return (Division){0};
        else
            division.count = *term;
    }
    division.added += reader->constant;
    division.rounds_up = (adds_size || one_more) && division.added >= -1;
    division.whole =
        division.count && (division.rounds_up || !(adds_size || one_more)) ? node : NULL;
    return division;
}

static Division read_division(Reader *reader, const Node *node)
{
    Nodes callees;
    if (codebase_calls_library(reader->code, node, "ceil ceilf")) {
        const Node *quotient = node_uncast(node_argument(node, 0));
        return quotient->type.scalar >= SOURCE_FLOAT ? read_quotient(reader, quotient, true)
                                                     : (Division){0};
    }
    if (!reader->call && node->kind == NODE_CALL &&
        codebase_callees(reader->code, node, &callees) == CALL_OWN) {
        const Node *body = node_body(callees.items[0]), *only = node_child(body, 0);
        *reader = (Reader){reader->code, node, callees.items[0]};
        return body->children.count == 1 && only->kind == NODE_RETURN && only->children.count
                   ? read_division(reader, node_uncast(node_child(only, 0)))
                   : (Division){0};
    }
    for (int side = 0; side < 2 && node_is(node, NODE_BINARY, "+"); side++)
        if (node_child(node, side)->flags & NODE_IS_CONSTANT && node_child(node, side)->value == 1)
            return read_quotient(reader, node_uncast(node_child(node, !side)), true);
    return node->type.scalar >= SOURCE_FLOAT ? (Division){0} : read_quotient(reader, node, false);
}

Division shape_division(Codebase *code, const Node *blocks)
{
    const Node *whole = blocks ? values_resolve(code, blocks) : NULL;
    Division division = whole ? read_division(&(Reader){code}, whole) : (Division){0};
    division.whole = division.whole ? whole : NULL;
    return division;
}
