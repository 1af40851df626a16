// Replaces a loop around atomicCAS with the atomic that it imitates. The operation is read off the
// value that the loop tries to store, looking through casts of bits and through temporaries.
#include "fix/repair.h"

#include "support/bits.h"
#include "support/text.h"

#include <string.h>

static const struct {
    const char *spelling, *atomic;
    bool for_floats;
} operations[] = {
    {"+", "atomicAdd", true},    {"-", "atomicAdd", true},  {"&", "atomicAnd", false},
    {"|", "atomicOr", false},    {"^", "atomicXor", false}, {"max", "atomicMax", false},
    {"min", "atomicMin", false},
};

typedef struct CasLoop {
    RepairSite *site;
    const Node *swap, *loop;
    const Node *expected, *seen; // variables: what the swap is given, and what it yields
    const Node *operand, *pointer;
    SourceScalar scalar;
    bool negated;
} CasLoop;

static bool is_bit_cast(const Node *node)
{
    return node_is(node, NODE_CALL, NULL) && strstr(node->name, "_as_");
}

static const Node *without_casts(const Node *node)
{
    for (node = node_uncast(node); is_bit_cast(node);)
        node = node_uncast(node_argument(node, 0));
    return node;
}

// The last value that the loop gives a variable before the swap.
static const Node *value_in_loop(const CasLoop *cas, const Node *variable)
{
    const Node *value = node_contains(cas->loop, variable) ? variable->initialiser : NULL;
    ARRAY_EACH (use, &variable->uses)
        if (node_contains(cas->loop, *use) && node_is(node_user(*use), NODE_ASSIGNMENT, "=") &&
            node_is_changed(*use) && node_user(*use)->after <= cas->swap->index)
            value = node_child(node_user(*use), 1);
    return value;
}

static const Node *resolve(const CasLoop *cas, const Node *node)
{
    for (int step = 0; step < 8; step++) {
        const Node *variable = node_variable(node = without_casts(node));
        const Node *value = variable ? value_in_loop(cas, variable) : NULL;
        if (!value)
            break;
        node = value;
    }
    return node;
}

static bool is_old(const CasLoop *cas, const Node *expression)
{
    const Node *variable = node_variable(resolve(cas, expression));
    return variable && (variable == cas->expected || variable == cas->seen);
}

static const Node *receiver(const Node *swap)
{
    const Node *user = node_user(swap);
    while (is_bit_cast(user) || node_is(user, NODE_CAST, NULL))
        user = node_user(user);
    return node_is(user, NODE_ASSIGNMENT, "=")  ? node_variable(node_child(user, 0))
           : node_is(user, NODE_VARIABLE, NULL) ? user
                                                : NULL;
}

// The atomics that the loop may stand for. A loop that compares and then stores its operand is a
// maximum or a minimum, and the proof tells which.
static Strings read_operation(CasLoop *cas)
{
    Arena *arena = cas->site->arena;
    const Node *stored = resolve(cas, node_argument(cas->swap, 2));
    const Node *left = node_child(stored, -2), *right = node_child(stored, -1);
    cas->scalar = stored->type.scalar;
    bool is_float = cas->scalar >= SOURCE_FLOAT;
    Strings atomics = {0};
    for (size_t i = 0; i < COUNT_OF(operations) && left; i++) {
        cas->negated = text_equal(stored->name, "-");
        if (!text_equal(stored->name, operations[i].spelling) ||
            (is_float && !operations[i].for_floats))
            continue;
        if (is_old(cas, left) || (is_old(cas, right) && !cas->negated)) {
            cas->operand = node_bare(is_old(cas, left) ? right : left);
            ARRAY_PUSH(arena, &atomics, operations[i].atomic);
        }
        return atomics;
    }
    if (is_float)
        return atomics;
    cas->operand = stored;
    if (stored->kind == NODE_CONDITIONAL)
        cas->operand = node_bare(is_old(cas, left) ? right : left);
    return text_split(arena, "atomicMax atomicMin", ' ');
}

// The address as it was before it was cast to a pointer to integers.
static const char *typed_pointer(CasLoop *cas)
{
    Arena *arena = cas->site->arena;
    const Node *given = node_argument(cas->swap, 0);
    for (const Node *node = node_bare(given); node;) {
        if (node->type.scalar == cas->scalar && node_is_written(node)) {
            cas->pointer = node;
            return span_text(arena, node->span);
        }
        node = node_bare(node->kind == NODE_CAST ? node_child(node, -1)
                                                 : node_only_value(node_variable(node)));
    }
    cas->pointer = given;
    return arena_format(arena, "(%s *)%s", cas->scalar == SOURCE_FLOAT ? "float" : "double",
                        edit_operand(arena, given->span));
}

// Whether the loop does anything besides working towards its swap.
static bool has_other_work(const CasLoop *cas)
{
    EACH_NODE (node, cas->loop) {
        if (node->kind == NODE_CALL && node != cas->swap && !is_bit_cast(node) &&
            !node_contains(cas->operand, node) && !text_equal(node->name, "max") &&
            !text_equal(node->name, "min"))
            return true;
        if (node->kind == NODE_ASSIGNMENT && !node_variable(node_child(node, 0)))
            return true;
        const Node *variable = node->kind == NODE_NAME ? node_variable(node) : NULL;
        if (!variable || !node_is_changed(node) || variable == cas->seen ||
            variable == cas->expected)
            continue;
        ARRAY_EACH (use, &variable->uses)
            if ((*use)->index >= cas->loop->after)
                return true;
    }
    return false;
}

static const Node *sibling(const Node *statement, int step)
{
    const Node *parent = statement->parent;
    for (int i = 0; parent->kind == NODE_BLOCK && i < (int)parent->children.count; i++)
        if (node_child(parent, i) == statement)
            return i + step < 0 ? NULL : node_child(parent, i + step);
    return NULL;
}

// Whether nothing needs some declarations once the statements up to `last` are replaced.
static bool is_left_unused(const CasLoop *cas, const Node *declarations, const Node *last)
{
    EACH_NODE (node, declarations) {
        if (node->kind == NODE_CALL && !is_bit_cast(node) &&
            !text_starts_with(node->name, "__fetch"))
            return false;
        if (node->kind == NODE_VARIABLE && !node->uses.count)
            return false;
        ARRAY_EACH (use, &node->uses)
            if ((*use)->index >= last->after || node_contains(cas->operand, *use) ||
                node_contains(cas->pointer, *use))
                return false;
    }
    return true;
}

static const Node *used_later(const CasLoop *cas, const Node *variable, const Node *last)
{
    if (variable && !node_contains(cas->loop, variable))
        ARRAY_EACH (use, &variable->uses)
            if ((*use)->index >= last->after)
                return variable;
    return NULL;
}

static void propose(CasLoop *cas, const char *atomic)
{
    Arena *arena = cas->site->arena;
    Proposal *proposal = site_propose(cas->site, "replace the loop with `%s`", atomic);
    const char *call =
        arena_format(arena, "%s%s(%s, %s%s)", atomic, cas->swap->name + strlen("atomicCAS"),
                     typed_pointer(cas), cas->negated ? "-" : "",
                     (cas->negated ? edit_operand : span_text)(arena, cas->operand->span));
    const Node *last = cas->loop, *next = sibling(cas->loop, 1);
    bool returned = node_is(next, NODE_RETURN, NULL) && next->children.count &&
                    is_old(cas, node_child(next, 0));
    if (returned) {
        last = next;
        call = arena_format(arena, "return %s", call);
    }
    const Node *to_bits = node_uncast(node_argument(cas->swap, 2));
    const Node *olds[] = {used_later(cas, cas->seen, last), used_later(cas, cas->expected, last)};
    if ((olds[0] || olds[1]) && is_bit_cast(to_bits) &&
        (olds[0] ? olds[0] : olds[1])->type.scalar != cas->scalar)
        call = arena_format(arena, "%s(%s)", to_bits->name, call);
    for (size_t i = 0; i < COUNT_OF(olds); i++)
        if (olds[i])
            call = arena_format(arena, "%s = %s", olds[i]->name, call);
    edit_replace(proposal, span_join(cas->loop->span, edit_statement_span(last)), "%s;", call);

    const Node *before = sibling(cas->loop, -1);
    for (; node_is(before, NODE_DECLARATIONS, NULL) && is_left_unused(cas, before, last);
         before = sibling(before, -1))
        edit_remove_statement(proposal, before);
    if (!node_is(before, NODE_DECLARATIONS, NULL))
        return;
    int needed = (int)before->children.count; // of `int *word = ..., old, assumed;`
    while (needed > 1 && is_left_unused(cas, node_child(before, needed - 1), last))
        needed--;
    if (node_child(before, needed))
        edit_replace(proposal,
                     span_join(span_next(node_child(before, needed - 1)->span),
                               node_child(before, -1)->span),
                     "%s", "");
}

static bool repair_loop(RepairSite *site, const Node *swap, Error *error)
{
    CasLoop cas = {site, swap, swap};
    while (cas.loop && !node_is_loop(cas.loop))
        cas.loop = cas.loop->parent;
    if (!cas.loop || !node_is_written(cas.loop) || !node_argument(swap, 2))
        return error_set(error, "the loop is inside a macro, or in another function");
    cas.seen = receiver(swap);
    cas.expected = node_variable(without_casts(node_argument(swap, 1)));
    Strings atomics = read_operation(&cas);
    if (!atomics.count || !node_is_written(cas.operand))
        return error_set(error, "no native atomic does what the loop does");
    if (has_other_work(&cas))
        return error_set(error, "the loop does more than one atomic would");
    ARRAY_EACH (atomic, &atomics)
        propose(&cas, *atomic);
    return true;
}

bool repair_native_atomic(RepairSite *site, Error *error)
{
    error_set(error, "no `atomicCAS` was found in the kernel");
    for (int blamed = 1; blamed >= 0 && !site->proposals.count; blamed--)
        ARRAY_EACH (node, &site->code)
            if ((*node)->kind == NODE_CALL && text_starts_with((*node)->name, "atomicCAS") &&
                site_is_blamed(site, *node) == blamed)
                repair_loop(site, *node, error);
    return site->proposals.count;
}
