// Interval arithmetic over the syntax tree. A variable's range covers every value that it is given
// (values.h), and is narrowed by the tests around its use (facts.h).
#include "source/ranges.h"

#include "source/calls.h"
#include "source/facts.h"
#include "source/values.h"
#include "support/bits.h"
#include "support/text.h"

#include <math.h>

// A search that takes more steps than this, or goes deeper, gives an unknown range.
enum { STEPS = 2000, DEPTH_LIMIT = 40 };

#define UNKNOWN ((ValueRange){-INFINITY, INFINITY})
#define EMPTY ((ValueRange){INFINITY, -INFINITY})

typedef struct Bounder {
    Codebase *code;
    const Node *block; // an expression that is known to be a valid block, or null
    int steps, depth;
} Bounder;

static ValueRange bound(Bounder *bounder, const Node *expression);
static ValueRange bound_axis(Bounder *bounder, const Node *shape, int axis);

static ValueRange hull(ValueRange a, ValueRange b)
{
    return (ValueRange){MIN(a.low, b.low), MAX(a.high, b.high)};
}

static double times(double a, double b)
{
    return a == 0 || b == 0 ? 0 : a * b;
}

static ValueRange product(ValueRange a, ValueRange b)
{
    const double corners[] = {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low),
                              times(a.high, b.high)};
    ValueRange range = EMPTY;
    for (size_t i = 0; i < COUNT_OF(corners); i++)
        range = hull(range, (ValueRange){corners[i], corners[i]});
    return range;
}

static ValueRange arithmetic(const char *operation, ValueRange a, ValueRange b)
{
    bool shifts = name_is_among(operation, "<< >>");
    if (shifts)
        b = b.low >= 0 ? (ValueRange){exp2(b.low), exp2(b.high)} : UNKNOWN;
    if (text_equal(operation, "+"))
        return (ValueRange){a.low + b.low, a.high + b.high};
    if (text_equal(operation, "-"))
        return (ValueRange){a.low - b.high, a.high - b.low};
    if (name_is_among(operation, "* <<"))
        return product(a, b);
    if (text_equal(operation, "&") && (a.low >= 0 || b.low >= 0))
        return (ValueRange){0, MIN(a.low >= 0 ? a.high : INFINITY, b.low >= 0 ? b.high : INFINITY)};
    if (text_equal(operation, "%") && b.low > 0)
        return (ValueRange){a.low >= 0 ? 0 : 1 - b.high, MIN(MAX(a.high, 0), b.high - 1)};
    if (name_is_among(operation, "/ >>") && a.low >= 0 && b.low > 0)
        return (ValueRange){floor(a.low / b.high), floor(a.high / b.low)};
    if (name_is_among(operation, "| ^") && a.low >= 0 && b.low >= 0)
        return (ValueRange){0, exp2(ceil(log2(MAX(a.high, b.high) + 1))) - 1};
    if (text_equal(operation, "min"))
        return (ValueRange){MIN(a.low, b.low), MIN(a.high, b.high)};
    if (text_equal(operation, "max"))
        return (ValueRange){MAX(a.low, b.low), MAX(a.high, b.high)};
    return UNKNOWN;
}

// A range after conversion to the type of a node. A value of `int` or wider that merely has no
// known bound is taken not to overflow.
static ValueRange as_type(ValueRange range, const Node *node)
{
    if (node->type.is_pointer || node->type.scalar >= SOURCE_FLOAT || isnan(range.low) ||
        isnan(range.high))
        return UNKNOWN;
    if (node->type.scalar == SOURCE_BOOL)
        return (ValueRange){0, 1};
    if (node->type.scalar == SOURCE_OTHER)
        return range;
    bool is_signed = node->type.scalar == SOURCE_SIGNED, narrow = node->type.bytes < sizeof(int);
    double most = exp2(8.0 * node->type.bytes - is_signed) - 1, least = is_signed ? -most - 1 : 0;
    bool wraps = (range.high > most && (narrow || isfinite(range.high))) ||
                 (range.low < least && (narrow || !is_signed));
    return !wraps ? range : is_signed && !narrow ? UNKNOWN : (ValueRange){least, most};
}

static ValueRange bound_built_in(Bounder *bounder, const Node *member)
{
    const char *name = node_built_in(member);
    bool of_block = name_is_among(name, "threadIdx blockDim");
    Nodes kernels, launches;
    Error ignored;
    ValueRange size = EMPTY;
    bool known = node_axis(member) >= 0 &&
                 codebase_kernels_running(bounder->code, member, &kernels, &ignored);
    for (size_t i = 0; known && i < kernels.count; i++) {
        known = launches_of(bounder->code, kernels.items[i], &launches, &ignored);
        ARRAY_EACH (launch, &launches)
            size =
                hull(size, bound_axis(bounder,
                                      launch_part(*launch, of_block ? LAUNCH_BLOCK : LAUNCH_GRID),
                                      node_axis(member)));
    }
    if (!known || size.low > size.high)
        size = UNKNOWN;
    return text_ends_with(name, "Idx") ? (ValueRange){0, size.high - 1}
                                       : (ValueRange){MAX(size.low, 1), size.high};
}

// Widens a range by a step such as `i += n`, taken any number of times.
static ValueRange with_step(Bounder *bounder, ValueRange range, const Given *given)
{
    ValueRange by = given->value ? bound(bounder, given->value) : (ValueRange){1, 1};
    bool grows = name_is_among(given->step, "++ +=") ||
                 (name_is_among(given->step, "<<= *=") && range.low >= 0 && by.low >= 1);
    if (by.low >= 0 && grows)
        return (ValueRange){range.low, INFINITY};
    if (by.low >= 0 && name_is_among(given->step, "-- -="))
        return (ValueRange){-INFINITY, range.high};
    if (by.low >= 1 && name_is_among(given->step, ">>= /="))
        return hull(range, (ValueRange){0, 0});
    return UNKNOWN;
}

// The range of one axis of a dim3 variable, or of a number if `axis` is -1.
static ValueRange bound_variable(Bounder *bounder, const Node *variable, int axis)
{
    Givens givens;
    Error ignored;
    if (!variable || variable->flags & NODE_IS_FIELD ||
        !values_given(bounder->code, variable, &givens, &ignored) || !givens.count)
        return UNKNOWN;
    ValueRange range =
        variable->flags & NODE_IS_STATIC && !variable->initialiser ? (ValueRange){0, 0} : EMPTY;
    ARRAY_EACH (given, &givens) {
        if (given->member && (axis < 0 || *given->member != 'x' + axis))
            continue;
        if (!given->step && !given->value)
            return UNKNOWN;
        if (!given->step)
            range =
                hull(range, axis < 0 || given->member ? bound(bounder, given->value)
                                                      : bound_axis(bounder, given->value, axis));
    }
    // A step of one kind may undo the bound that another kept, so all are applied twice.
    for (int round = 0; round < 2; round++)
        ARRAY_EACH (given, &givens)
            if (given->step && (!given->member || *given->member == 'x' + axis))
                range = with_step(bounder, range, given);
    return range.low <= range.high ? range : UNKNOWN;
}

static bool is_same_place(const Node *a, const Node *b)
{
    b = node_bare(b);
    if (node_built_in(a))
        return text_equal(node_built_in(a), node_built_in(b)) && text_equal(a->name, b->name);
    return b->kind == NODE_NAME && a->declaration == b->declaration;
}

static bool is_changed_in(Bounder *bounder, const Node *place, const Node *region)
{
    Givens givens;
    Error ignored;
    if (node_built_in(place))
        return false;
    if (!place->declaration || place->declaration->flags & NODE_IS_STATIC ||
        !values_assigned(bounder->code, place->declaration, &givens, &ignored))
        return true;
    ARRAY_EACH (given, &givens)
        if (given->at->kind != NODE_VARIABLE &&
            (node_contains(region, given->at) || node_enclosing(given->at, NODE_LAMBDA)))
            return true;
    return false;
}

static ValueRange with_facts(Bounder *bounder, const Node *place, ValueRange range)
{
    Facts facts = facts_at(bounder->code->arena, place);
    ARRAY_EACH (fact, &facts) {
        bool is_less = is_same_place(place, fact->less), is_more = is_same_place(place, fact->more);
        if (is_less == is_more || is_changed_in(bounder, place, fact->region))
            continue;
        // A negative number that is compared as unsigned passes for a large one.
        bool converted = fact->more->type.scalar == SOURCE_UNSIGNED && range.low < 0;
        if (is_less)
            range.high = MIN(range.high, bound(bounder, fact->more).high - !fact->or_equal);
        else if (!converted)
            range.low = MAX(range.low, bound(bounder, fact->less).low + !fact->or_equal);
    }
    return range;
}

static ValueRange bound_node(Bounder *bounder, const Node *node)
{
    const Node *left = node_child(node, -2), *right = node_child(node, -1);
    switch (node->kind) {
    case NODE_IMPLICIT:
    case NODE_PARENTHESES:
    case NODE_CAST: return right && !node->declaration ? bound(bounder, right) : UNKNOWN;
    case NODE_CONDITIONAL: return hull(bound(bounder, left), bound(bounder, right));
    case NODE_NAME:
        return with_facts(bounder, node, bound_variable(bounder, node->declaration, -1));
    case NODE_MEMBER:
        if (node_built_in(node))
            return with_facts(bounder, node, bound_built_in(bounder, node));
        return node->identity && strstr(node->identity, "@dim3@") && !node_is_arrow(node)
                   ? bound_axis(bounder, right, node_axis(node))
                   : UNKNOWN;
    case NODE_CALL:
        if (!codebase_calls_library(bounder->code, node, "min max") || node->children.count != 3)
            return UNKNOWN;
        return arithmetic(node->name, bound(bounder, left), bound(bounder, right));
    case NODE_BINARY: return arithmetic(node->name, bound(bounder, left), bound(bounder, right));
    default: return UNKNOWN;
    }
}

static bool enter(Bounder *bounder)
{
    return ++bounder->steps <= STEPS && bounder->depth < DEPTH_LIMIT && ++bounder->depth;
}

static ValueRange bound(Bounder *bounder, const Node *expression)
{
    if (expression->flags & NODE_IS_CONSTANT)
        return (ValueRange){expression->value, expression->value};
    if (!enter(bounder))
        return UNKNOWN;
    ValueRange range = as_type(bound_node(bounder, expression), expression);
    bounder->depth--;
    if (bounder->block && expression->kind == NODE_NAME &&
        values_equal(bounder->code, expression, bounder->block))
        range = (ValueRange){MAX(range.low, 1), MIN(range.high, LARGEST_BLOCK)};
    return range;
}

static bool is_number(const Node *node)
{
    return node->type.scalar != SOURCE_OTHER;
}

static ValueRange bound_axis(Bounder *bounder, const Node *shape, int axis)
{
    const Node *node = node_bare(shape);
    while (node->kind == NODE_CAST && !is_number(node) && node->children.count)
        node = node_bare(node_child(node, -1));
    if (is_number(node))
        return axis ? (ValueRange){1, 1} : bound(bounder, node);
    if (node->kind == NODE_CONSTRUCT && !node->declaration) {
        const Node *part = node_child(node, axis), *first = node_child(node, 0);
        if (first && !is_number(first) && !node_built_in(first))
            return bound_axis(bounder, first, axis);
        return part ? bound(bounder, part) : (ValueRange){1, 1};
    }
    if (!enter(bounder))
        return UNKNOWN;
    ValueRange range = node->kind == NODE_NAME ? bound_variable(bounder, node->declaration, axis)
                       : node->kind == NODE_CONDITIONAL
                           ? hull(bound_axis(bounder, node_child(node, 1), axis),
                                  bound_axis(bounder, node_child(node, 2), axis))
                           : UNKNOWN;
    bounder->depth--;
    return range;
}

ValueRange range_of(Codebase *code, const Node *expression)
{
    return bound(&(Bounder){code}, expression);
}

ValueRange range_at_launch(Codebase *code, const Node *launch, const Node *expression)
{
    const Node *block = node_bare(launch_part(launch, LAUNCH_BLOCK));
    return bound(&(Bounder){code, is_number(block) ? block : NULL}, expression);
}

ValueRange range_of_axis(Codebase *code, const Node *shape, int axis)
{
    return bound_axis(&(Bounder){code}, shape, axis);
}
