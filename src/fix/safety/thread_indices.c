// Follows each built-in variable forwards, through casts and through variables that hold nothing
// else, and accepts a few patterns: the index in the grid, a loop that steps by the grid, and the
// test of the index against a limit.
#include "fix/safety/thread_indices.h"

#include "source/calls.h"
#include "source/effects.h"
#include "source/facts.h"
#include "source/mentions.h"
#include "source/values.h"
#include "support/bits.h"
#include "support/text.h"

enum { VARIABLES_FOLLOWED = 12 };

typedef struct ThreadAxis {
    Codebase *code;
    int number;
    SourceSpan size;
} ThreadAxis;

// Whether a call of a library may involve other threads. Outside any namespace these prefixes are
// all that do, and in a namespace other than `std` any function may.
static bool involves_warp(const Node *call)
{
    static const char *const prefixes[] = {"__shfl",     "__ballot", "__any",    "__all",
                                           "__match",    "__reduce", "__uni",    "__activemask",
                                           "__syncwarp", "__nvvm",   "__cluster"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(call->name, prefixes[i]))
            return true;
    SourceSpan before = span_previous(
        node_bare(node_child(call, 0)) ? node_bare(node_child(call, 0))->token : call->token);
    if (call->identity)
        return text_starts_with(call->identity, "c:@N@") &&
               !text_starts_with(call->identity, "c:@N@std@");
    return span_is(before, "::") && !span_is(span_previous(before), "std");
}

static const char *obstacle_in(const RepairTask *task, const Node *node, bool may_cooperate)
{
    const Node *variable = node_variable(node);
    CallTarget target =
        node_is_call(node) ? codebase_callees(task->codebase, node, NULL) : CALL_OWN;
    if (node->kind == NODE_ASSEMBLY || target == CALL_UNKNOWN)
        return "this may depend on the shape of the launch";
    if (target == CALL_LIBRARY && involves_warp(node))
        return "this depends on which threads share a warp or a block";
    if (node->kind == NODE_NAME && !node->declaration && name_is_among(node->name, BUILT_INS) &&
        node_axis(node_user(node)) < 0)
        return "the thread's place is used here as a whole";
    bool cooperates = (variable && variable->flags & NODE_IS_SHARED) ||
                      (target == CALL_LIBRARY && text_starts_with(node->name, "__sync")) ||
                      (target == CALL_LIBRARY && text_ends_with(node->name, "_block"));
    return cooperates && !may_cooperate ? "the threads of a block work together here" : NULL;
}

bool threads_are_plain(const RepairTask *task, bool may_cooperate, Error *error)
{
    ARRAY_EACH (node, &task->code) {
        const char *obstacle = obstacle_in(task, *node, may_cooperate);
        if (obstacle)
            return error_at(error, (*node)->span, "%s", obstacle);
        SourceSpans unread = (*node)->kind == NODE_FUNCTION
                                 ? mentions_of_library(task->codebase, *node, BUILT_INS)
                                 : (SourceSpans){0};
        if (unread.count)
            return mentions_refuse(unread.items[0], error);
    }
    Nodes implicit =
        nodes_have_objects(&task->code) ? codebase_implicit(task->codebase, true) : (Nodes){0};
    ARRAY_EACH (node, &implicit) {
        const Node *variable = node_variable(*node);
        bool knows_shape =
            node_built_in(*node) ||
            (variable && variable->flags & NODE_IS_SHARED && !may_cooperate) ||
            ((*node)->kind == NODE_CALL && !(*node)->declaration && involves_warp(*node));
        if (knows_shape && !nodes_have(&task->code, *node))
            return error_at(error, (*node)->span,
                            "the kernel may run this through one of its objects");
    }
    return true;
}

// ---- The index of a thread in the grid

static bool is_built_in(const ThreadAxis *axis, const Node *expression, const char *name)
{
    const Node *node = values_resolve(axis->code, expression);
    return (text_equal(node_built_in(node), name) && node_axis(node) == axis->number) ||
           (text_equal(name, "blockDim") && node->kind == NODE_INTEGER &&
            span_same_place(node->token, axis->size));
}

static bool is_product(const Node *node)
{
    return node_is(node, NODE_BINARY, "*") ||
           (node_is(node, NODE_CALL, NULL) && name_is_among(node->name, "__mul24 __umul24"));
}

// Whether a node is `name.x * blockDim.x`, in either order.
static bool is_scaled(const ThreadAxis *axis, const Node *node, const char *name)
{
    const Node *left = node_child(node, -2), *right = node_child(node, -1);
    return is_product(node) &&
           ((is_built_in(axis, left, name) && is_built_in(axis, right, "blockDim")) ||
            (is_built_in(axis, right, name) && is_built_in(axis, left, "blockDim")));
}

// How many terms of a sum are `threadIdx.x`, `blockIdx.x * blockDim.x`, and anything else.
typedef struct IndexTerms {
    int threads, blocks, others;
} IndexTerms;

static void count_terms(const ThreadAxis *axis, const Node *expression, IndexTerms *terms,
                        int depth)
{
    const Node *node = values_resolve(axis->code, expression);
    if (node->kind == NODE_BINARY && name_is_among(node->name, "+ -") &&
        depth < VARIABLES_FOLLOWED) {
        count_terms(axis, node_child(node, 0), terms, depth + 1);
        if (*node->name == '+')
            count_terms(axis, node_child(node, 1), terms, depth + 1);
        else
            terms->others++;
    } else {
        ++*(is_built_in(axis, node, "threadIdx") ? &terms->threads
            : is_scaled(axis, node, "blockIdx")  ? &terms->blocks
                                                 : &terms->others);
    }
}

static IndexTerms terms_of(const ThreadAxis *axis, const Node *expression)
{
    IndexTerms terms = {0};
    count_terms(axis, expression, &terms, 0);
    return terms;
}

// The outermost node that has the same value.
static const Node *with_casts(const Node *node)
{
    while ((node->parent->kind == NODE_IMPLICIT || node->parent->kind == NODE_PARENTHESES ||
            node->parent->kind == NODE_CAST) &&
           node->parent->type.scalar < SOURCE_FLOAT &&
           (node->parent->type.bytes >= sizeof(int) || node->parent->type.scalar == SOURCE_OTHER))
        node = node->parent;
    return node;
}

// The variable that is given a value; null if it goes elsewhere.
static const Node *taker_of(const Node *value)
{
    const Node *parent = value->parent;
    if (parent->initialiser == value)
        return parent;
    return parent->kind == NODE_ASSIGNMENT && value == node_child(parent, 1)
               ? node_variable(node_child(parent, 0))
               : NULL;
}

static Nodes reads_of(Codebase *code, const Node *variable)
{
    Nodes reads = {0};
    ARRAY_EACH (use, &variable->uses)
        if (values_is_read(code, *use))
            ARRAY_PUSH(code->arena, &reads, *use);
    return reads;
}

// Whether a variable holds nothing but a value, and all its uses can be seen.
static bool is_another_name(const ThreadAxis *axis, const Node *variable, const Node *value,
                            int depth)
{
    return variable && depth < VARIABLES_FOLLOWED && values_only(axis->code, variable) == value &&
           !(variable->flags & NODE_IS_STATIC) && !mentions_unexplained(axis->code, variable).count;
}

typedef const Node *UseFinder(const ThreadAxis *axis, const Node *part, int depth);

static const Node *find_in_reads(const ThreadAxis *axis, const Node *variable, UseFinder *find,
                                 int depth)
{
    Nodes reads = reads_of(axis->code, variable);
    const Node *found = NULL;
    for (size_t i = 0; i < reads.count && !found; i++)
        found = find(axis, reads.items[i], depth + 1);
    return found;
}

// Follows a part of `blockIdx.x * blockDim.x + threadIdx.x`. Yields null if it goes nowhere but
// into that whole index, or into the count of all threads; otherwise where it does go.
static const Node *stray_use(const ThreadAxis *axis, const Node *part, int depth)
{
    const Node *value = with_casts(part), *parent = value->parent, *taker = taker_of(value);
    if (is_another_name(axis, taker, value, depth))
        return find_in_reads(axis, taker, stray_use, depth);
    if (is_scaled(axis, parent, "gridDim"))
        return NULL;
    if (is_scaled(axis, parent, "blockIdx"))
        return stray_use(axis, parent, depth);
    IndexTerms own = terms_of(axis, value), all = terms_of(axis, parent);
    bool adds = node_is(parent, NODE_BINARY, "+") ||
                (node_is(parent, NODE_BINARY, "-") && value == node_child(parent, 0));
    if (!adds || own.threads + own.blocks != 1)
        return value;
    return all.threads == 1 && all.blocks == 1 ? NULL : stray_use(axis, parent, depth);
}

bool threads_use_only_index(const RepairTask *task, int axis, SourceSpan size, Error *error)
{
    ARRAY_EACH (node, &task->code) {
        const Node *stray = node_built_in(*node) && node_axis(*node) == axis
                                ? stray_use(&(ThreadAxis){task->codebase, axis, size}, *node, 0)
                                : NULL;
        if (stray)
            return error_at(error, stray->span,
                            "`%s.%s` is used for more than the thread's index in the grid",
                            node_built_in(*node), (*node)->name);
    }
    return true;
}

bool threads_scale_by(const RepairTask *task, const Node *node, int axis)
{
    const Node *product = with_casts(node)->parent;
    ThreadAxis along = {task->codebase, axis, values_resolve(task->codebase, node)->token};
    return node_contains(task->kernel, node) &&
           (is_scaled(&along, product, "blockIdx") || is_scaled(&along, product, "gridDim"));
}

// ---- Loops that step by the grid

static bool depends_on(const ThreadAxis *axis, const Node *expression, const char *name, int depth)
{
    EACH_NODE (node, expression) {
        const Node *value =
            node->kind == NODE_NAME ? values_only(axis->code, node->declaration) : NULL;
        if ((text_equal(node_built_in(node), name) && node_axis(node) == axis->number) ||
            (value && depth < VARIABLES_FOLLOWED && depends_on(axis, value, name, depth + 1)))
            return true;
    }
    return false;
}

static bool is_bounded(Arena *arena, const Node *use, const Node *step)
{
    const Node *user = node_user(use);
    Facts facts = facts_at(arena, use);
    ARRAY_EACH (fact, &facts)
        if (node_variable(fact->less) == use->declaration &&
            !(node_contains(fact->region, step) && step->after <= use->index))
            return true;
    return (user->kind == NODE_BINARY && name_is_among(user->name, "< <= > >=")) ||
           (node_is(user, NODE_BINARY, "+") && taker_of(with_casts(user)) == use->declaration);
}

// Whether a variable counts a loop over the grid: it starts from the block's place, steps by the
// grid, and is used only below its bound.
static bool is_counter(const ThreadAxis *axis, const Node *variable)
{
    Givens givens;
    Error ignored;
    if (!variable || variable->kind != NODE_VARIABLE ||
        variable->flags & (NODE_IS_STATIC | NODE_IS_FIELD) ||
        !values_assigned(axis->code, variable, &givens, &ignored) || givens.count != 2)
        return false;
    Given start = givens.items[0], step = givens.items[1];
    Nodes reads = reads_of(axis->code, variable);
    ARRAY_EACH (read, &reads)
        if (!is_bounded(axis->code->arena, *read, step.at))
            return false;
    return start.value && !start.step && step.value &&
           depends_on(axis, start.value, "blockIdx", 0) &&
           (!step.step || text_equal(step.step, "+=")) &&
           depends_on(axis, step.value, "gridDim", 0);
}

// Follows `blockIdx` or `gridDim`. Yields null if it goes nowhere but into such a counter;
// otherwise where it does go.
static const Node *unstrided_use(const ThreadAxis *axis, const Node *part, int depth)
{
    const Node *value = with_casts(part), *parent = value->parent, *taker = taker_of(value);
    if (is_product(parent) ||
        (parent->kind == NODE_BINARY && name_is_among(parent->name, "+ / >> <<")))
        return unstrided_use(axis, parent, depth);
    if (is_another_name(axis, taker, value, depth))
        return find_in_reads(axis, taker, unstrided_use, depth);
    // A test for index 0 picks one thread in any grid.
    bool is_first = node_is(parent, NODE_BINARY, "==") &&
                    node_child(parent, 1)->flags & NODE_IS_CONSTANT &&
                    !node_child(parent, 1)->value;
    return is_first || is_counter(axis, taker) ? NULL : value;
}

// Whether a node is an atomic whose result is used, outside the loop over the grid. Every thread
// runs it, so more threads would take more of what it hands out, such as slots in a list.
static bool takes_ticket(const ThreadAxis *axis, const Node *node)
{
    if (node->kind != NODE_CALL || !text_starts_with(node->name, "atomic") ||
        text_starts_with(node->name, "atomicCAS") || node_uncast(node_statement(node)) == node)
        return false;
    Facts facts = facts_at(axis->code->arena, node);
    ARRAY_EACH (fact, &facts)
        if (node_is_loop(fact->region->parent) && is_counter(axis, node_variable(fact->less)))
            return false;
    return true;
}

bool threads_stride(const RepairTask *task, int axis, Error *error)
{
    bool strides = false;
    ARRAY_EACH (node, &task->code) {
        if (takes_ticket(&(ThreadAxis){task->codebase, axis}, *node))
            return error_at(error, (*node)->span, "more threads would make this count higher");
        const char *name = node_axis(*node) == axis ? node_built_in(*node) : NULL;
        if (!name || !name_is_among(name, "blockIdx gridDim"))
            continue;
        const Node *stray = unstrided_use(&(ThreadAxis){task->codebase, axis}, *node, 0);
        if (stray)
            return error_at(error, stray->span,
                            "`%s.%s` is used for more than a loop over the grid", name,
                            (*node)->name);
        strides |= text_equal(name, "gridDim");
    }
    return strides || error_at(error, task->kernel->span, "the kernel has no loop over the grid");
}

// ---- The test of the index

static bool does_work(Codebase *code, const Node *node)
{
    const Node *target = node->kind == NODE_ASSIGNMENT || name_is_among(node->name, "++ --")
                             ? node_variable(node_child(node, 0))
                             : NULL;
    return node_accesses_memory(node) || (target && target->flags & NODE_IS_STATIC) ||
           (node_is_call(node) && !effects_is_harmless(code, node)) || node_repeats(node);
}

static const Node *limit_at(const ThreadAxis *axis, const Node *node, const Node *wanted)
{
    Facts facts = facts_at(axis->code->arena, node);
    ARRAY_EACH (fact, &facts) {
        IndexTerms terms = terms_of(axis, fact->less);
        if (terms.threads == 1 && terms.blocks == 1 && !terms.others && !fact->or_equal &&
            (!wanted || fact->more == wanted))
            return fact->more;
    }
    return NULL;
}

const Node *threads_limit(const RepairTask *task, int axis, SourceSpan size)
{
    const Node *limit = NULL;
    if (span_is_unread(task->kernel->span))
        return NULL;
    ARRAY_EACH (node, &task->code)
        if (text_equal(node_built_in(*node), "gridDim") && node_axis(*node) == axis)
            return NULL;
    EACH_NODE (node, node_body(task->kernel))
        if (does_work(task->codebase, node) &&
            !(limit = limit_at(&(ThreadAxis){task->codebase, axis, size}, node, limit)))
            return NULL;
    return limit;
}
