#include "fix/repairs/shape.h"

#include "support/text.h"

static bool is_number(const Node *node)
{
    return node->type.scalar != SOURCE_OTHER || node->flags & NODE_IS_DEPENDENT;
}

static Shape shape_of(Arena *arena, const Node *launch, size_t position)
{
    const Node *configuration = node_child(launch, 1);
    SourceSpans spellings = span_list(arena, configuration->token);
    Shape shape = {node_uncast(node_argument(configuration, position))};
    if (position < spellings.count)
        shape.spelling = spellings.items[position];
    const Node *value = shape.argument;
    if (!is_number(value) && value->kind != NODE_CONSTRUCT) {
        const Node *variable = node_variable(value);
        value = node_uncast(node_only_value(variable));
        shape.variable = value ? variable : NULL;
    }
    if (value && node_is(value, NODE_CONSTRUCT, NULL)) {
        shape.parts = value->children;
        shape.opener = span_is(value->token, "{") ? value->token : span_next(value->token);
    } else if (value && is_number(value)) {
        ARRAY_PUSH(arena, &shape.parts, value);
    }
    return shape;
}

Shape shape_of_grid(Arena *arena, const Node *launch)
{
    return shape_of(arena, launch, 0);
}

Shape shape_of_block(Arena *arena, const Node *launch)
{
    return shape_of(arena, launch, 1);
}

const char *shape_axis(Arena *arena, const Shape *shape, int axis)
{
    if (shape->parts.count && (size_t)axis >= shape->parts.count)
        return "1";
    if (is_number(shape->argument))
        return edit_operand(arena, shape->spelling);
    SourceSpan first = span_first(shape->spelling);
    SourceSpans listed = span_list(arena, span_next(first));
    if (span_is(first, "dim3") && (size_t)axis < listed.count)
        return edit_operand(arena, listed.items[axis]);
    return arena_format(arena, "%s.%c", edit_operand(arena, shape->spelling), 'x' + axis);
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
