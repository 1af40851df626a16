// Follows a launch's grid or block back to the expressions for its axes, and spells new ones.
#include "fix/safety/launch_shape.h"

#include "source/calls.h"
#include "source/effects.h"
#include "source/ranges.h"
#include "source/values.h"
#include "support/text.h"

static bool is_number(const Node *node)
{
    return node->type.scalar != SOURCE_OTHER || node->flags & NODE_IS_DEPENDENT;
}

static void read_value(ShapeArgument *shape, const Node *value)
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

// Reads `dim3 grid; grid.x = ...;`, where each assignment must be sure to come before the launch.
static void read_variable(Codebase *code, ShapeArgument *shape, const Node *launch)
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
            *shape = (ShapeArgument){shape->argument, shape->spelling, shape->variable};
            read_value(shape, given->value);
            shape->opener = (SourceSpan){0};
        }
    }
}

ShapeArgument shape_of(Codebase *code, const Node *launch, LaunchPart part)
{
    SourceSpans spellings = span_list(code->arena, node_child(launch, 1)->token);
    ShapeArgument shape = {node_uncast(launch_part(launch, part))};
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

ValueRange shape_range(Codebase *code, const ShapeArgument *shape, int axis)
{
    return !shape->is_known     ? range_of_axis(code, shape->argument, axis)
           : shape->parts[axis] ? range_of(code, shape->parts[axis])
                                : (ValueRange){1, 1};
}

const char *shape_axis(Arena *arena, const ShapeArgument *shape, int axis)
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

bool shape_can_rewrite(const RepairTask *task, const Node *launch, const Nodes *launches,
                       Error *error)
{
    const Node *configuration = node_child(launch, 1);
    Nodes configurations = {0};
    ARRAY_EACH (other, launches)
        if (span_same_place((*other)->span, launch->span))
            ARRAY_PUSH(task->arena, &configurations, node_child(*other, 1));
    for (LaunchPart part = LAUNCH_GRID; part <= LAUNCH_BLOCK; part++) {
        const Node *effect = effects_first(task->codebase, launch_part(launch, part), "");
        if (effect)
            return error_at(error, effect->span, "working out the launch's shape also does this");
    }
    size_t given = configuration->children.count - 1;
    if (span_list(task->arena, configuration->token).count != given)
        return error_at(error, launch->span, "a macro hides the shape of this launch");
    return task_owns_token(task, configuration, &configurations, error);
}
