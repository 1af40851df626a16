// The repair that lengthens the rows of a shared array, so that a column no longer lies in one
// bank. An array of one dimension has rows only in its indices, so those are rewritten.
// safety/padding.h finds out whether the array may be padded.
#include "device/geometry.h"
#include "fix/generated.h"
#include "fix/repairer.h"
#include "fix/safety/padding.h"
#include "source/calls.h"
#include "source/ranges.h"
#include "support/bits.h"
#include "support/text.h"

static const Node *find_array(const RepairTask *task)
{
    const char *name = task->finding->repair.variable;
    const Node *found = NULL;
    ARRAY_EACH (node, &task->code) {
        const Node *array = shared_array_named(*node);
        if (array && (name ? text_equal(array->name, name) : shared_array_is_dynamic(array)) &&
            (!found || task_is_blamed(task, *node)))
            found = array;
    }
    return found;
}

// A template's parameter that does nothing but size the rows is padded where it is given, which
// leaves the template's other users alone.
static void pad_template_argument(const PaddedArray *padding, const Node *parameter)
{
    RepairTask *task = padding->task;
    const Node *function = parameter->parent;
    Nodes calls;
    Error ignored;
    if (function->kind != NODE_FUNCTION || parameter->uses.count != 1 ||
        codebase_functions(task->codebase, function->name).count != 1 ||
        !codebase_sees_all_uses(task->codebase, parameter, &ignored) ||
        !codebase_calls(task->codebase, function, "", &calls, &ignored))
        return;
    Proposal *proposal = task_propose(task, "pad the rows of `%s` by %u, through `%s`",
                                      padding->array->name, padding->extra, parameter->name);
    size_t position = 0;
    while (node_child(function, (int)position) != parameter)
        position++;
    ARRAY_EACH (call, &calls) {
        SourceSpan opener = span_next(node_bare(node_child(*call, 0))->token);
        SourceSpans given = span_list(task->arena, opener);
        if (((*call)->kind == NODE_LAUNCH || nodes_have(&task->code, *call)) &&
            span_is(opener, "<") && position < given.count && node_is_spelled_out(*call))
            edit_replace(proposal, given.items[position], "%s",
                         source_sum(task->arena, span_text(task->arena, given.items[position]),
                                    padding->extra));
    }
}

// The text of a row's length plus the padding. The tree says if that needs parentheses, since one
// word may be a macro for `1 << 5`.
static const char *longer(const PaddedArray *padding, const Node *length, SourceSpan spelling)
{
    Arena *arena = padding->task->arena;
    const Node *node = length;
    while (node->kind == NODE_IMPLICIT)
        node = node_child(node, 0);
    bool binds_loosely = node->kind == NODE_CONDITIONAL ||
                         (node->kind == NODE_BINARY && !name_is_among(node->name, "+ - * / %"));
    const char *text = span_text(arena, spelling);
    return binds_loosely ? arena_format(arena, "(%s) + %u", text, padding->extra)
                         : source_sum(arena, text, padding->extra);
}

static void pad_rows(const PaddedArray *padding)
{
    const Node *length = node_child(padding->array, 0);
    ARRAY_EACH (child, &padding->array->children)
        if (span_equal((*child)->span, padding->size))
            length = *child;
    if (node_is(node_variable(length), NODE_TEMPLATE_VALUE, NULL))
        pad_template_argument(padding, node_variable(length));
    const char *size = longer(padding, length ? length : padding->array, padding->size);
    Proposal *proposal =
        task_propose(padding->task, "pad the rows of `%s` to %s", padding->array->name, size);
    edit_replace(proposal, padding->size, "%s", size);
}

// Finds ROW in `a * ROW + b`, and adds the range of `b` to `rest`. Null for any other expression.
static const Node *row_factor(const PaddedArray *padding, const Node *expression, ValueRange *rest)
{
    const Node *node = node_bare(expression);
    for (int side = 1; side >= 0; side--) {
        const Node *operand = node_child(node, side), *inner;
        if (node_is(node, NODE_BINARY, "*") && operand->flags & NODE_IS_CONSTANT &&
            operand->value == padding->row && node_is_spelled_out(operand))
            return operand;
        if (node_is(node, NODE_BINARY, "+") && (inner = row_factor(padding, operand, rest))) {
            ValueRange other = range_of(padding->task->codebase, node_child(node, !side));
            *rest = (ValueRange){rest->low + other.low, rest->high + other.high};
            return inner;
        }
    }
    return NULL;
}

// Pads ROW in `a * ROW + b`, where `b` must be known to lie between 0 and `most`.
static void widen(const PaddedArray *padding, Proposal *proposal, const Node *expression,
                  double most)
{
    ValueRange rest = {0, 0};
    const Node *factor = expression ? row_factor(padding, expression, &rest) : NULL;
    if (!factor || rest.low < 0 || rest.high > most) {
        proposal->out_of_reach = true;
        return;
    }
    const char *sum = longer(padding, factor, factor->span);
    edit_replace(proposal, factor->span, strchr(sum, '+') ? "(%s)" : "%s", sum);
}

// Pads a flat array by editing the row's length in every index, if each spells it out and is known
// to stay within a row. An argument of a macro may be used again outside the brackets, so no index
// may be in one.
static void pad_with_wider_rows(const PaddedArray *padding)
{
    Proposal *proposal =
        task_propose(padding->task, "pad the rows of `%s` from %u to %u", padding->array->name,
                     padding->row, padding->row + padding->extra);
    widen(padding, proposal, node_child(padding->array, 0), 0);
    ARRAY_EACH (subscript, &padding->subscripts) {
        proposal->out_of_reach |= !node_is_spelled_out(*subscript);
        widen(padding, proposal, node_child(*subscript, 1), padding->row - 1);
    }
}

// Pads a flat array by passing every index through a helper that leaves a gap after each row. That
// suits any index.
static bool pad_with_gaps(const PaddedArray *padding, Error *error)
{
    RepairTask *task = padding->task;
    Arena *arena = task->arena;
    Proposal *proposal = task_propose(task, "leave a gap of %u after every %u items of `%s`",
                                      padding->extra, padding->row, padding->array->name);
    Nodes names = {0}, users = {0};
    ARRAY_EACH (array, &padding->arrays)
        ARRAY_PUSH(arena, &users, *array);
    ARRAY_EACH (subscript, &padding->subscripts)
        ARRAY_PUSH(arena, &names, node_bare(node_child(*subscript, 0)));
    ARRAY_EACH (launch, &padding->launches)
        if (!padding->size.file)
            ARRAY_PUSH(arena, &users, *launch);
    const char *padded =
        generated_name(task->codebase, arena_format(arena, "%s_padded", padding->array->name));
    generated_helper(
        task->codebase, proposal, padded,
        arena_format(arena,
                     "// Leaves gaps in `%s`, so that lanes meet different banks.\n"
                     "static __host__ __device__ constexpr unsigned $(unsigned i) "
                     "{ return i + i / %u%s; }\n",
                     padding->array->name, padding->row,
                     padding->extra > 1 ? arena_format(arena, " * %u", padding->extra) : ""),
        &users);
    if (padding->size.file)
        edit_replace(proposal, padding->size, "%s(%s)", padded, span_text(arena, padding->size));
    ARRAY_EACH (launch, &padding->launches) { // dynamic memory grows by the same share
        const Node *configuration = node_child(*launch, 1);
        SourceSpans given = span_list(arena, configuration->token);
        if (padding->size.file || given.count <= LAUNCH_SHARED)
            continue;
        Nodes sharers = codebase_spelled_at(task->codebase, configuration->token);
        ARRAY_EACH (sharer, &sharers)
            if ((*sharer)->kind == NODE_CALL && !nodes_have(&padding->launches, (*sharer)->parent))
                return error_at(error, (*sharer)->span,
                                "another kernel's launch shares this macro");
        edit_replace(proposal, given.items[LAUNCH_SHARED], "%s(%s)", padded,
                     span_text(arena, given.items[LAUNCH_SHARED]));
    }
    ARRAY_EACH (name, &names) {
        SourceSpan opener = span_next((*name)->token);
        if (!task_owns_token(task, *name, &names, error))
            return false;
        if (!span_is(opener, "["))
            return error_at(error, (*name)->span, "a macro hides the index of `%s`", (*name)->name);
        if (edit_replace(proposal, opener, "[%s(", padded))
            edit_replace(proposal, span_closer(opener), ")]");
    }
    return true;
}

// Finds the text between the last brackets of the array's declaration.
static bool find_size(PaddedArray *padding, Error *error)
{
    SourceSpan opener = span_next(padding->array->token);
    uint32_t brackets = 1;
    for (; span_is(span_next(span_closer(opener)), "["); brackets++)
        opener = span_next(span_closer(opener));
    if (!span_is(opener, "[") || brackets != padding->array->dimensions)
        return error_at(error, padding->array->span, "the size of `%s` is not in its declaration",
                        padding->array->name);
    if (brackets > 1 && shared_array_is_dynamic(padding->array))
        return error_at(error, padding->array->span, "the rows of `%s` are counted at its launch",
                        padding->array->name);
    SourceSpans size = span_list(padding->task->arena, opener);
    padding->size =
        size.count ? span_join(size.items[0], size.items[size.count - 1]) : (SourceSpan){0};
    return true;
}

static bool repair_pad_shared(RepairTask *task, Error *error)
{
    const Repair *repair = &task->finding->repair;
    PaddedArray padding = {task, find_array(task)};
    if (!padding.array)
        return error_set(error, "the shared array's declaration was not found");
    padding.element = padding.array->type.bytes ? padding.array->type.bytes : BANK_BYTES;
    padding.row = MAX(repair->row_bytes / padding.element, 1);
    if (!find_size(&padding, error) || !padding_check(&padding, error))
        return false;
    // A wide access needs the rows aligned as they were, even if this run made none.
    uint32_t bytes = (uint32_t)round_up(repair->padding_bytes, MAX(padding.widest, 1));
    padding.extra = (uint32_t)divide_up(bytes, padding.element);
    if (!padding.array->type.bytes) // another instance of its template may have smaller elements
        padding.extra = (uint32_t)round_up(padding.extra, MAX(padding.widest, 1));
    if (padding_is_flat(&padding)) {
        pad_with_wider_rows(&padding);
        if (!pad_with_gaps(&padding, error))
            return false;
    } else {
        pad_rows(&padding);
        // Rows that stay aligned keep the wide loads that the smallest padding may lose.
        if (padding.extra * padding.element % WIDEST_ACCESS_BYTES) {
            padding.extra = (uint32_t)divide_up(WIDEST_ACCESS_BYTES, padding.element);
            pad_rows(&padding);
        }
    }
    ARRAY_EACH (proposal, &task->proposals)
        (*proposal)->assumption = padding_assumption(&padding);
    return true;
}

const Repairer pad_shared_repairer = {
    .summary = "pad a shared array",
    .propose = repair_pad_shared,
    .least_gain = SMALL_GAIN,
    .by_hand = "lengthen the rows, and give the new length to all code that steps from row to row",
};
