// Takes a quotient apart into its count, its divisor and whatever is added to round it up.
#include "fix/safety/division.h"

#include "source/calls.h"
#include "source/values.h"
#include "support/text.h"

typedef struct DivisionReader {
    Codebase *code;
    const Node *call, *callee; // of a function such as `divide_up`, while its body is read
    Nodes terms;
    double constant;
} DivisionReader;

// An expression without casts. In a function's body, a parameter is replaced by its argument.
static const Node *argument_for(const DivisionReader *reader, const Node *expression)
{
    const Node *node = node_uncast(expression), *variable = node_variable(node);
    bool is_parameter = reader->call && node_is(variable, NODE_PARAMETER, NULL) &&
                        variable->parent == reader->callee;
    const Node *argument =
        is_parameter ? node_argument(reader->call, node_position(variable)) : NULL;
    return argument ? node_uncast(argument) : node;
}

// Splits a sum into its terms. Only a literal `- 1` goes into `constant`, since a size may be a
// constant too.
static void add_terms(DivisionReader *reader, const Node *expression)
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

// Reads `count / size`. `one_more` says that the code around it rounds up, with `+ 1` or `ceil`.
static Division read_quotient(DivisionReader *reader, const Node *node, bool one_more)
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

static Division read_division(DivisionReader *reader, const Node *node)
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
        *reader = (DivisionReader){reader->code, node, callees.items[0]};
        return body->children.count == 1 && only->kind == NODE_RETURN && only->children.count
                   ? read_division(reader, node_uncast(node_child(only, 0)))
                   : (Division){0};
    }
    for (int side = 0; side < 2 && node_is(node, NODE_BINARY, "+"); side++)
        if (node_child(node, side)->flags & NODE_IS_CONSTANT && node_child(node, side)->value == 1)
            return read_quotient(reader, node_uncast(node_child(node, !side)), true);
    return node->type.scalar >= SOURCE_FLOAT ? (Division){0} : read_quotient(reader, node, false);
}

Division division_read(Codebase *code, const Node *blocks)
{
    const Node *whole = blocks ? values_resolve(code, blocks) : NULL;
    Division division = whole ? read_division(&(DivisionReader){code}, whole) : (Division){0};
    division.whole = division.whole ? whole : NULL;
    return division;
}
