// The repair that moves a launch's managed arguments to the GPU before it starts. The calls go into
// the function that allocates them, which knows their sizes: outside any loop if that serves, else
// inside.
//
// A prefetch changes no value, and its helper leaves no error behind, whatever it is given. So it
// is right wherever its arguments can be evaluated.
#include "fix/generated.h"
#include "fix/repairer.h"
#include "source/calls.h"
#include "source/effects.h"
#include "source/order.h"
#include "source/values.h"
#include "support/text.h"

enum { CALLS_FOLLOWED = 4 };

static const char helper[] =
    "// Starts moving managed memory to the GPU. It is only a hint, so it leaves no error behind.\n"
    "static inline void $(const void *memory, size_t bytes, cudaStream_t stream)\n"
    "{\n"
    "    int device;\n"
    "    if (!memory || cudaPeekAtLastError() != cudaSuccess) return;\n"
    "    if (cudaGetDevice(&device) == cudaSuccess)\n"
    "#if CUDART_VERSION >= 13000\n"
    "        cudaMemPrefetchAsync(memory, bytes, {cudaMemLocationTypeDevice, device}, 0, stream);\n"
    "#else\n"
    "        cudaMemPrefetchAsync(memory, bytes, device, stream);\n"
    "#endif\n"
    "    cudaGetLastError();\n"
    "}\n";

typedef struct Prefetch {
    const Node *launch;
    const Node *anchor; // the launch, or the call that leads to it
    const Node *pointer, *size;
} Prefetch;

typedef ARRAY(Prefetch) Prefetches;

// The size that cudaMallocManaged is given for a variable; null if it is never called for it. Of
// several calls the last in the text counts, as a later one usually grows the buffer.
static const Node *managed_size(const RepairTask *task, const Node *variable)
{
    const Node *size = NULL;
    Nodes uses = codebase_uses(task->codebase, variable);
    ARRAY_EACH (use, &uses) {
        const Node *call = node_enclosing(*use, NODE_CALL);
        if (node_is(call, NODE_CALL, "cudaMallocManaged") &&
            node_contains(node_argument(call, 0), *use))
            size = node_argument(call, 1);
    }
    return size;
}

// Follows an argument back, through the parameters of its callers, to a managed allocation.
static void trace(const RepairTask *task, Prefetch prefetch, const Node *argument, int depth,
                  Prefetches *found)
{
    prefetch.pointer = node_base(argument);
    const Node *variable = node_variable(prefetch.pointer);
    if (!variable || !variable->type.is_pointer || depth > CALLS_FOLLOWED)
        return;
    if ((prefetch.size = managed_size(task, variable))) {
        ARRAY_EACH (other, found)
            if (other->anchor == prefetch.anchor &&
                span_reads_as(other->pointer->span, prefetch.pointer->span))
                return;
        ARRAY_PUSH(task->arena, found, prefetch);
    } else if (variable->kind == NODE_PARAMETER && variable->parent->kind == NODE_FUNCTION) {
        Nodes uses = codebase_uses(task->codebase, variable->parent);
        ARRAY_EACH (use, &uses)
            if ((prefetch.anchor = call_through(*use)))
                trace(task, prefetch, node_argument(prefetch.anchor, node_position(variable)),
                      depth + 1, found);
    }
}

static bool is_set_in(const RepairTask *task, const Prefetch *prefetch, const Node *loop)
{
    Nodes uses = codebase_uses(task->codebase, node_variable(prefetch->pointer));
    ARRAY_EACH (use, &uses)
        if (node_contains(loop, *use) && !values_is_read(task->codebase, *use))
            return true;
    return !values_visible(prefetch->pointer, loop);
}

// The statement to put a prefetch before. With `hoist`, that is the outermost loop that leaves the
// pointer as it is.
static const Node *place(const RepairTask *task, const Prefetch *prefetch, bool hoist)
{
    const Node *statement = node_spelled_statement(prefetch->anchor);
    hoist &= effects_is_harmless(task->codebase, prefetch->pointer);
    for (const Node *outer = statement; hoist && outer && outer->kind != NODE_LAMBDA;
         outer = outer->parent)
        if (node_repeats(outer) && node_is_spelled_out(outer) && !is_set_in(task, prefetch, outer))
            statement = outer;
    return statement;
}

// Whether an expression may be evaluated once more, before a statement: either that statement is
// about to evaluate it anyway, or it is harmless anywhere.
static bool can_repeat(const RepairTask *task, const Prefetch *prefetch, const Node *expression,
                       const Node *statement)
{
    bool is_anchor = node_bare(statement) == prefetch->anchor;
    return values_visible(expression, statement) && effects_none(task->codebase, expression) &&
           (is_anchor || effects_is_harmless(task->codebase, expression));
}

static const char *text_of(const RepairTask *task, const Node *expression)
{
    const Node *bare = node_bare(expression);
    return node_is_spelled_out(expression) ? span_text(task->arena, expression->span)
           : bare->kind == NODE_NAME       ? bare->name
                                           : NULL;
}

// The text for a prefetch's size, or null. A size whose expression may have changed since the
// allocation is kept in a new variable, beside the pointer. Failing that it is evaluated again,
// since a wrong size costs only time.
static const char *size_text(const RepairTask *task, Proposal *proposal, const Prefetch *prefetch,
                             const Node *statement)
{
    const Node *size = prefetch->size, *variable = node_variable(prefetch->pointer);
    if (text_of(task, size) && values_movable(task->codebase, size, statement))
        return text_of(task, size);
    const Node *declarations = variable->parent;
    if (!node_is_spelled_out(size) || !node_is(declarations, NODE_DECLARATIONS, NULL) ||
        declarations->parent->kind != NODE_BLOCK || !node_is_spelled_out(declarations) ||
        variable->flags & NODE_IS_STATIC || node_enclosing(size, NODE_LAMBDA))
        return effects_is_harmless(task->codebase, size) && values_visible(size, statement)
                   ? text_of(task, size)
                   : NULL;
    const char *name =
        generated_name(task->codebase, arena_format(task->arena, "%s_bytes", variable->name));
    if (edit_replace(proposal, size->span, "%s = %s", name, span_text(task->arena, size->span)))
        edit_add_statements(proposal, declarations,
                            arena_format(task->arena, "size_t %s = 0;", name), false);
    return name;
}

// The text for a prefetch's stream. The default stream would make the others wait, so it serves
// only a launch that uses it.
static const char *stream_text(const RepairTask *task, const Prefetch *prefetch,
                               const Node *statement)
{
    const Node *stream = launch_part(prefetch->launch, LAUNCH_STREAM);
    if (!stream)
        return "0";
    bool repeats = node_bare(statement) == prefetch->launch && text_of(task, stream) &&
                   can_repeat(task, prefetch, stream, statement);
    return repeats ? text_of(task, stream) : "cudaStreamPerThread";
}

static bool propose(RepairTask *task, const Prefetches *prefetches, bool hoist, Error *error)
{
    Arena *arena = task->arena;
    Proposal *proposal = task_propose(task, "%s", "");
    Strings names = {0};
    Nodes anchors = {0};
    ARRAY_EACH (prefetch, prefetches)
        ARRAY_PUSH(arena, &anchors, prefetch->anchor);
    const char *function =
        generated_helper(task->codebase, proposal, "prefetch_to_gpu", helper, &anchors);
    for (size_t i = 0; i < prefetches->count;) {
        const Node *statement = place(task, &prefetches->items[i], hoist);
        Strings lines = {0};
        for (; i < prefetches->count && place(task, &prefetches->items[i], hoist) == statement;
             i++) {
            const Prefetch *prefetch = &prefetches->items[i];
            const char *pointer = text_of(task, prefetch->pointer), *size = NULL;
            if (statement && pointer && can_repeat(task, prefetch, prefetch->pointer, statement))
                size = size_text(task, proposal, prefetch, statement);
            if (!size) {
                error_at(error, prefetch->size->span,
                         "this buffer or its size cannot be named at the launch");
                continue;
            }
            ARRAY_PUSH(arena, &lines,
                       arena_format(arena, "%s(%s, %s, %s);", function, pointer, size,
                                    stream_text(task, prefetch, statement)));
            ARRAY_PUSH(arena, &names, pointer);
        }
        if (lines.count)
            edit_add_statements(proposal, statement, text_join(arena, &lines, "\n"), false);
    }
    proposal->description = arena_format(arena, "prefetch `%s`%s", text_join(arena, &names, "`, `"),
                                         hoist ? " before the loop" : "");
    if (!names.count)
        task_withdraw(task);
    return names.count;
}

// A prefetch in the middle of a capture would end that with an error.
static bool check_captures(const RepairTask *task, const Prefetches *prefetches, Error *error)
{
    Nodes launches = {0};
    ARRAY_EACH (prefetch, prefetches)
        ARRAY_PUSH(task->arena, &launches, prefetch->launch);
    ARRAY_EACH (node, &task->codebase->nodes)
        if (call_begins_capture(task->codebase, *node) &&
            order_find_among(task->codebase, *node, &launches))
            return error_at(error, (*node)->span, "the launch may be part of this capture");
    return true;
}

static bool repair_prefetch(RepairTask *task, Error *error)
{
    Prefetches prefetches = {0};
    ARRAY_EACH (node, &task->codebase->nodes)
        if ((*node)->kind == NODE_LAUNCH && task_is_blamed(task, *node))
            for (size_t i = 0; node_argument(*node, i); i++)
                trace(task, (Prefetch){*node, *node}, node_argument(*node, i), 0, &prefetches);
    if (!prefetches.count)
        return error_set(error, "no argument of the launch leads to a `cudaMallocManaged`");
    if (!check_captures(task, &prefetches, error))
        return false;
    if (place(task, &prefetches.items[0], true) != place(task, &prefetches.items[0], false))
        propose(task, &prefetches, true, error);
    return propose(task, &prefetches, false, error) || task->proposals.count;
}

const Repairer prefetch_repairer = {
    .summary = "prefetch managed memory",
    .propose = repair_prefetch,
    .least_gain = CLEAR_GAIN,
    .by_hand =
        "call `cudaMemPrefetchAsync` before the launch, on each managed buffer that is not null",
};
