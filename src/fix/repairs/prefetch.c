// Moves a launch's managed arguments to the GPU before it starts. The calls go into the function
// that allocates them, which knows their sizes: outside any loop if that serves, else inside.
//
// A prefetch changes no value, and its helper leaves no error behind, whatever it is given. So it
// is right wherever its arguments can be evaluated.
#include "fix/repair.h"

#include "source/effects.h"
#include "source/order.h"
#include "source/ranges.h"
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

// The last in the text, as one that is repeated usually grows the buffer.
static const Node *managed_size(const RepairSite *site, const Node *variable)
{
    const Node *size = NULL;
    Nodes uses = codebase_uses(site->codebase, variable);
    ARRAY_EACH (use, &uses) {
        const Node *call = node_enclosing(*use, NODE_CALL);
        if (node_is(call, NODE_CALL, "cudaMallocManaged") &&
            node_contains(node_argument(call, 0), *use))
            size = node_argument(call, 1);
    }
    return size;
}

static void trace(const RepairSite *site, Prefetch prefetch, const Node *argument, int depth,
                  Prefetches *found)
{
    prefetch.pointer = node_base(argument);
    const Node *variable = node_variable(prefetch.pointer);
    if (!variable || !variable->type.is_pointer || depth > CALLS_FOLLOWED)
        return;
    if ((prefetch.size = managed_size(site, variable))) {
        ARRAY_EACH (other, found)
            if (other->anchor == prefetch.anchor &&
                span_reads_as(other->pointer->span, prefetch.pointer->span))
                return;
        ARRAY_PUSH(site->arena, found, prefetch);
    } else if (variable->kind == NODE_PARAMETER && variable->parent->kind == NODE_FUNCTION) {
        Nodes uses = codebase_uses(site->codebase, variable->parent);
        ARRAY_EACH (use, &uses)
            if ((prefetch.anchor = call_through(*use)))
                trace(site, prefetch, node_argument(prefetch.anchor, node_position(variable)),
                      depth + 1, found);
    }
}

static bool is_set_in(const RepairSite *site, const Prefetch *prefetch, const Node *loop)
{
    Nodes uses = codebase_uses(site->codebase, node_variable(prefetch->pointer));
    ARRAY_EACH (use, &uses)
        if (node_contains(loop, *use) && !values_is_read(site->codebase, *use))
            return true;
    return !values_visible(prefetch->pointer, loop);
}

// The statement to put it before. When hoisting, that is the outermost loop that leaves the pointer
// as it is.
static const Node *place(const RepairSite *site, const Prefetch *prefetch, bool hoist)
{
    const Node *statement = node_statement(prefetch->anchor);
    while (statement && !node_is_written(statement))
        statement = node_statement(statement->parent);
    hoist &= effects_is_harmless(site->codebase, prefetch->pointer);
    for (const Node *outer = statement; hoist && outer && outer->kind != NODE_LAMBDA;
         outer = outer->parent)
        if (node_repeats(outer) && node_is_written(outer) && !is_set_in(site, prefetch, outer))
            statement = outer;
    return statement;
}

// The launch evaluates it anyway, and at once, or else it can be evaluated anywhere.
static bool can_repeat(const RepairSite *site, const Prefetch *prefetch, const Node *expression,
                       const Node *statement)
{
    bool is_anchor = node_bare(statement) == prefetch->anchor;
    return values_visible(expression, statement) && effects_none(site->codebase, expression) &&
           (is_anchor || effects_is_harmless(site->codebase, expression));
}

static const char *text_of(const RepairSite *site, const Node *expression)
{
    const Node *bare = node_bare(expression);
    return node_is_written(expression) ? span_text(site->arena, expression->span)
           : bare->kind == NODE_NAME   ? bare->name
                                       : NULL;
}

// A size that may have changed is kept in a new variable, beside the pointer. Failing that, a size
// that is out of date costs only time.
static const char *size_text(const RepairSite *site, Proposal *proposal, const Prefetch *prefetch,
                             const Node *statement)
{
    const Node *size = prefetch->size, *variable = node_variable(prefetch->pointer);
    if (text_of(site, size) && values_movable(site->codebase, size, statement))
        return text_of(site, size);
    const Node *declarations = variable->parent;
    if (!node_is_written(size) || !node_is(declarations, NODE_DECLARATIONS, NULL) ||
        declarations->parent->kind != NODE_BLOCK || !node_is_written(declarations) ||
        variable->flags & NODE_IS_STATIC || node_enclosing(size, NODE_LAMBDA))
        return effects_is_harmless(site->codebase, size) && values_visible(size, statement)
                   ? text_of(site, size)
                   : NULL;
    const char *name = site_fresh_name(site, arena_format(site->arena, "%s_bytes", variable->name));
    if (edit_replace(proposal, size->span, "%s = %s", name, span_text(site->arena, size->span)))
        edit_add_statements(proposal, declarations,
                            arena_format(site->arena, "size_t %s = 0;", name), false);
    return name;
}

// The default stream would make the other streams wait, so it serves only a launch that uses it.
static const char *stream_text(const RepairSite *site, const Prefetch *prefetch,
                               const Node *statement)
{
    const Node *stream = launch_part(prefetch->launch, LAUNCH_STREAM);
    if (!stream)
        return "0";
    bool repeats = node_bare(statement) == prefetch->launch && text_of(site, stream) &&
                   can_repeat(site, prefetch, stream, statement);
    return repeats ? text_of(site, stream) : "cudaStreamPerThread";
}

static bool propose(RepairSite *site, const Prefetches *prefetches, bool hoist, Error *error)
{
    Arena *arena = site->arena;
    Proposal *proposal = site_propose(site, "%s", "");
    Strings names = {0};
    Nodes anchors = {0};
    ARRAY_EACH (prefetch, prefetches)
        ARRAY_PUSH(arena, &anchors, prefetch->anchor);
    const char *function = site_add_helper(site, proposal, "prefetch_to_gpu", helper, &anchors);
    for (size_t i = 0; i < prefetches->count;) {
        const Node *statement = place(site, &prefetches->items[i], hoist);
        Strings lines = {0};
        for (; i < prefetches->count && place(site, &prefetches->items[i], hoist) == statement;
             i++) {
            const Prefetch *prefetch = &prefetches->items[i];
            const char *pointer = text_of(site, prefetch->pointer), *size = NULL;
            if (statement && pointer && can_repeat(site, prefetch, prefetch->pointer, statement))
                size = size_text(site, proposal, prefetch, statement);
            if (!size) {
                error_at(error, prefetch->size->span,
                         "this buffer or its size cannot be named at the launch");
                continue;
            }
            ARRAY_PUSH(arena, &lines,
                       arena_format(arena, "%s(%s, %s, %s);", function, pointer, size,
                                    stream_text(site, prefetch, statement)));
            ARRAY_PUSH(arena, &names, pointer);
        }
        if (lines.count)
            edit_add_statements(proposal, statement, text_join(arena, &lines, "\n"), false);
    }
    proposal->description = arena_format(arena, "prefetch `%s`%s", text_join(arena, &names, "`, `"),
                                         hoist ? " before the loop" : "");
    site->proposals.count -= !names.count;
    return names.count;
}

// A prefetch in the middle of a capture would end that with an error.
static bool check_captures(const RepairSite *site, const Prefetches *prefetches, Error *error)
{
    Nodes launches = {0};
    ARRAY_EACH (prefetch, prefetches)
        ARRAY_PUSH(site->arena, &launches, prefetch->launch);
    ARRAY_EACH (node, &site->codebase->nodes)
        if (codebase_calls_library(site->codebase, *node, CAPTURE_CALLS) &&
            order_find_among(site->codebase, *node, &launches))
            return error_at(error, (*node)->span, "the launch may be part of this capture");
    return true;
}

bool repair_prefetch(RepairSite *site, Error *error)
{
    Prefetches prefetches = {0};
    ARRAY_EACH (node, &site->codebase->nodes)
        if ((*node)->kind == NODE_LAUNCH && site_is_blamed(site, *node))
            for (size_t i = 0; node_argument(*node, i); i++)
                trace(site, (Prefetch){*node, *node}, node_argument(*node, i), 0, &prefetches);
    if (!prefetches.count)
        return error_set(error, "no argument of the launch leads to a `cudaMallocManaged`");
    if (!check_captures(site, &prefetches, error))
        return false;
    if (place(site, &prefetches.items[0], true) != place(site, &prefetches.items[0], false))
        propose(site, &prefetches, true, error);
    return propose(site, &prefetches, false, error) || site->proposals.count;
}
