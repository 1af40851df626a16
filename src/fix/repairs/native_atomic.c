// The repair that replaces a loop around atomicCAS with the atomic that it imitates.
// safety/cas_loop.h finds out which that is.
#include "fix/generated.h"
#include "fix/repairer.h"
#include "fix/safety/cas_loop.h"
#include "source/calls.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "source/values.h"
#include "support/bits.h"
#include "support/text.h"

#include <math.h>

// atomicAdd turns subnormal floats into zero, and the loop does not. Beside an addend this large, a
// subnormal is lost in rounding anyway, and no sum is subnormal.
#define LARGE_ADDEND 1e-30
#define LARGE_ADDEND_TEXT "1e-30f"

static const struct {
    const char *operation, *atomic;
} atomics[] = {{"+", "atomicAdd"}, {"-", "atomicAdd"},   {"&", "atomicAnd"},  {"|", "atomicOr"},
               {"^", "atomicXor"}, {"max", "atomicMax"}, {"min", "atomicMin"}};

typedef struct Replacement {
    RepairTask *task;
    CasLoop loop;
    SourceType type;     // the type that the atomic works on
    const Node *pointer; // the expression that its address is written from
    const Node *last;    // the last statement that it replaces
} Replacement;

// The loop's operand without the parentheses around it, unless they are a macro's.
static const Node *written_operand(const CasLoop *loop)
{
    const Node *operand = node_bare(loop->operand);
    while (!node_is_spelled_out(operand) && operand != loop->operand)
        operand = operand->parent;
    return operand;
}

static const char *type_name(SourceType type)
{
    bool wide = type.bytes > sizeof(int);
    switch (type.scalar) {
    case SOURCE_SIGNED: return wide ? "long long" : "int";
    case SOURCE_UNSIGNED: return wide ? "unsigned long long" : "unsigned";
    default: return wide ? "double" : "float";
    }
}

// The text of the atomic's address: the pointer as it was before it was cast to a pointer to
// integers, if that can be written here, and otherwise a cast back.
static const char *typed_pointer(Replacement *replacement)
{
    RepairTask *task = replacement->task;
    const Node *given = node_argument(replacement->loop.swap, 0), *loop = replacement->loop.loop;
    for (const Node *node = node_bare(given); node;) {
        bool is_usable = node_contains(loop, node) || values_movable(task->codebase, node, loop);
        bool is_typed = node->type.scalar == replacement->type.scalar &&
                        node->type.bytes == replacement->type.bytes &&
                        !(node->flags & NODE_IS_VOLATILE);
        if (is_typed && is_usable && node_is_spelled_out(node) &&
            (node == node_bare(given) || node->type.scalar >= SOURCE_FLOAT ||
             node->type.bytes == sizeof(int) || strstr(node->type.text, "long long"))) {
            replacement->pointer = node;
            return span_text(task->arena, node->span);
        }
        node =
            node_bare(node->kind == NODE_CAST ? node_child(node, -1)
                                              : values_only(task->codebase, node_variable(node)));
    }
    replacement->pointer = given;
    return arena_format(task->arena, "(%s *)%s", type_name(replacement->type),
                        edit_operand(task->arena, given));
}

static bool is_used_later(const Replacement *replacement, const Node *variable)
{
    const Node *loop = replacement->loop.loop;
    uint64_t from = replacement->last->after;
    for (const Node *outer = loop->parent; outer && !node_contains(outer, variable);
         outer = outer->parent)
        if (node_repeats(outer) || outer->kind == NODE_LAMBDA)
            from = 0;
    ARRAY_EACH (use, &variable->uses)
        if (!node_contains(loop, *use) &&
            ((*use)->index >= from || node_enclosing(*use, NODE_LAMBDA)) &&
            !(node_is((*use)->parent, NODE_ASSIGNMENT, "=") &&
              *use == node_child((*use)->parent, 0)))
            return true;
    SourceSpans unread = mentions_unexplained(replacement->task->codebase, variable);
    ARRAY_EACH (token, &unread)
        if (token->start >= replacement->last->span.end)
            return true;
    return false;
}

// Whether nothing needs some declarations once the loop is replaced.
static bool is_left_unused(const Replacement *replacement, const Node *declarations)
{
    Codebase *codebase = replacement->task->codebase;
    EACH_NODE (node, declarations) {
        if (node->kind == NODE_VARIABLE &&
            (!node->uses.count || node->type.scalar == SOURCE_OTHER ||
             mentions_unexplained(codebase, node).count))
            return false;
        ARRAY_EACH (use, &node->uses)
            if ((*use)->index >= replacement->last->after ||
                node_contains(replacement->loop.operand, *use) ||
                node_contains(replacement->pointer, *use))
                return false;
    }
    return effects_none(codebase, declarations) && node_is_spelled_out(declarations);
}

// Removes the declarations just before the loop that only the loop needed.
static void remove_declarations(const Replacement *replacement, Proposal *proposal)
{
    const Node *before = node_sibling(replacement->loop.loop, -1);
    for (; node_is(before, NODE_DECLARATIONS, NULL) && is_left_unused(replacement, before);
         before = node_sibling(before, -1))
        edit_remove_statement(proposal, before);
    if (!node_is(before, NODE_DECLARATIONS, NULL) || !node_is_spelled_out(before))
        return;
    // Of `int *word = ..., old, assumed;`, the unused declarators at the end go.
    int needed = (int)before->children.count;
    while (needed > 1 && is_left_unused(replacement, node_child(before, needed - 1)))
        needed--;
    if (node_child(before, needed))
        edit_replace(proposal,
                     span_join(span_next(node_child(before, needed - 1)->span),
                               node_child(before, -1)->span),
                     "%s", "");
}

// The statement that makes the call, and leaves its result where the loop would have.
static const char *statement_for(const Replacement *replacement, const char *call, Error *error)
{
    Arena *arena = replacement->task->arena;
    const CasLoop *loop = &replacement->loop;
    if (loop->returns_old || replacement->last != loop->loop)
        return arena_format(arena, "return %s;", call);
    if (loop->returns)
        return arena_format(arena, "{ %s; return; }", call);
    const Node *obstacle = NULL;
    ARRAY_EACH (variable, &loop->spoiled)
        if (is_used_later(replacement, *variable))
            obstacle = *variable;
    bool is_float =
        // Whether the text built so far, the call and the assignments before it, yields a float.
        replacement->type.scalar >= SOURCE_FLOAT;
    ARRAY_EACH (variable, &loop->olds) {
        if (!is_used_later(replacement, *variable))
            continue;
        if (is_float && (*variable)->type.scalar < SOURCE_FLOAT)
            call = arena_format(arena,
                                replacement->type.bytes > sizeof(float) ? "__double_as_longlong(%s)"
                                                                        : "__float_as_int(%s)",
                                call);
        else if (!is_float && (*variable)->type.scalar >= SOURCE_FLOAT)
            obstacle = *variable;
        is_float = (*variable)->type.scalar >= SOURCE_FLOAT;
        call = arena_format(arena, "%s = %s", (*variable)->name, call);
    }
    if (obstacle)
        error_at(error, obstacle->span,
                 "`%s` is used after the loop, and an atomic would not set it", obstacle->name);
    return obstacle ? NULL : arena_format(arena, "%s;", call);
}

// The addend that subtracts an operand. An unsigned or a narrow number is converted before it is
// negated, as the loop did.
static const char *negated(const Replacement *replacement, const Node *operand)
{
    Arena *arena = replacement->task->arena;
    SourceType type = replacement->type;
    if (operand->type.scalar >= SOURCE_FLOAT ||
        (operand->flags & NODE_IS_CONSTANT && operand->type.scalar == SOURCE_SIGNED))
        return arena_format(arena, "-%s", edit_operand(arena, operand));
    type.scalar = type.scalar == SOURCE_SIGNED ? SOURCE_UNSIGNED : type.scalar;
    return arena_format(arena, "-(%s)%s", type_name(type), edit_operand(arena, operand));
}

// Whether keep_for_small_addends has already put a loop behind its test.
static bool is_kept_for_small_addends(const Node *loop)
{
    const Node *test = node_is(loop->parent, NODE_IF, NULL) ? node_condition(loop->parent) : NULL;
    return test && span_is(node_child(test, -1)->span, LARGE_ADDEND_TEXT);
}

// Rewrites the loop as `if (fabsf(addend) >= LARGE_ADDEND) atomicAdd(...); else` and the loop.
static void keep_for_small_addends(const Replacement *replacement, Proposal *proposal,
                                   const char *addend, const char *statement)
{
    Arena *arena = proposal->arena;
    const Node *loop = replacement->loop.loop, *operand = written_operand(&replacement->loop);
    SourceSpan span = edit_statement_span(loop);
    bool in_block = loop->parent->kind == NODE_BLOCK;
    const char *gap = arena_format(arena, "\n%s", edit_indent(arena, span));
    edit_before(proposal, span,
                "%s// atomicAdd flushes subnormals to zero, which only a tiny addend would show.%s",
                in_block ? "" : "{ ", gap);
    if (!span_is(operand->span, addend)) {
        edit_before(proposal, span, "const float %s = %s;%s", addend,
                    span_text(arena, operand->span), gap);
        edit_replace(proposal, operand->span, "%s", addend);
    }
    edit_before(proposal, span, "if (fabsf(%s) >= " LARGE_ADDEND_TEXT ") %s%selse ", addend,
                statement, gap);
    if (!in_block)
        edit_after(proposal, span, " }");
}

static bool propose(RepairTask *task, const Node *swap, Error *error)
{
    Arena *arena = task->arena;
    Replacement replacement = {task};
    CasLoop *loop = &replacement.loop;
    if (!cas_loop_read(task->codebase, swap, loop, error))
        return false;
    const Node *operand = written_operand(loop);
    if (!node_is_spelled_out(operand) || !node_is_spelled_out(node_argument(swap, 0)))
        return error_at(error, swap->span, "a macro hides the address or the operand");
    if (is_kept_for_small_addends(loop->loop))
        return error_at(error, loop->loop->span,
                        "only tiny addends reach this loop, which atomicAdd would lose");
    size_t row = 0;
    while (!text_equal(atomics[row].operation, loop->operation))
        row++;
    bool orders = name_is_among(loop->operation, "max min"), subtracts = *loop->operation == '-';
    replacement.type = orders || loop->type.scalar >= SOURCE_FLOAT ? loop->type : swap->type;
    bool keeps_loop = loop->type.scalar == SOURCE_FLOAT &&
                      !(operand->flags & NODE_IS_CONSTANT && fabs(operand->value) >= LARGE_ADDEND);
    replacement.last =
        loop->next_returns_old && !keeps_loop ? node_sibling(loop->loop, 1) : loop->loop;

    const char *addend =
        subtracts ? negated(&replacement, operand) : span_text(arena, operand->span);
    const char *name = operand->kind == NODE_NAME && operand->type.scalar == SOURCE_FLOAT
                           ? span_text(arena, operand->span)
                           : generated_name(task->codebase, "addend");
    if (keeps_loop)
        addend = arena_format(arena, "%s%s", subtracts ? "-" : "", name);
    const char *statement = statement_for(&replacement,
                                          arena_format(arena, "%s%s(%s, %s)", atomics[row].atomic,
                                                       swap->name + strlen("atomicCAS"),
                                                       typed_pointer(&replacement), addend),
                                          error);
    if (!statement)
        return false;
    Proposal *proposal = task_propose(
        task, keeps_loop ? "use `%s`, but for tiny addends" : "replace the loop with `%s`",
        atomics[row].atomic);
    if (keeps_loop) {
        keep_for_small_addends(&replacement, proposal, name, statement);
    } else if (loop->guard) {
        edit_replace(proposal, edit_statement_span(loop->loop),
                     loop->loop->parent->kind == NODE_BLOCK ? "if (%s) %s" : "{ if (%s) %s }",
                     span_text(arena, loop->guard->span), statement);
    } else {
        edit_replace(proposal, span_join(loop->loop->span, edit_statement_span(replacement.last)),
                     "%s", statement);
        remove_declarations(&replacement, proposal);
    }
    return true;
}

// Proposes to replace each loop on the finding's lines, or else each loop that the kernel has.
static bool repair_native_atomic(RepairTask *task, Error *error)
{
    bool found = false;
    for (int blamed = 1; blamed >= 0 && !found; blamed--)
        ARRAY_EACH (node, &task->code)
            if (codebase_calls_library(task->codebase, *node,
                                       "atomicCAS atomicCAS_block atomicCAS_system") &&
                task_is_blamed(task, *node) == blamed) {
                found = true;
                propose(task, *node, error);
            }
    return found ? task->proposals.count
                 : error_set(error, "no `atomicCAS` was found in the kernel");
}

const Repairer native_atomic_repairer = {
    .summary = "use a native atomic",
    .propose = repair_native_atomic,
    .least_gain = SMALL_GAIN,
    .by_hand = "call the native atomic wherever the loop's other cases cannot arise",
};
