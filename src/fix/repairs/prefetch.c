// Moves a launch's managed arguments to the GPU before it starts. The calls go into the function
// that allocates them, which knows their sizes: outside any loop if that serves, else inside.
#include "fix/repair.h"

#include "support/text.h"

enum { CALLS_FOLLOWED = 4 };

typedef struct Prefetch {
    const Node *anchor; // the launch, or the call that leads to it
    const Node *pointer, *size;
} Prefetch;

typedef ARRAY(Prefetch) Prefetches;

static const Node *managed_allocation(const Node *variable)
{
    ARRAY_EACH (use, &variable->uses) {
        const Node *call = node_enclosing(*use, NODE_CALL);
        if (node_is(call, NODE_CALL, "cudaMallocManaged") &&
            node_contains(node_argument(call, 0), *use))
            return call;
    }
    return NULL;
}

static void trace(const RepairSite *site, const Node *anchor, const Node *argument, int depth,
                  Prefetches *found)
{
    const Node *name = node_base(argument), *variable = node_variable(name);
    if (!variable || !variable->type.is_pointer || depth > CALLS_FOLLOWED)
        return;
    const Node *allocation = managed_allocation(variable);
    if (allocation) {
        ARRAY_EACH (other, found)
            if (other->anchor == anchor && node_variable(other->pointer) == variable)
                return;
        ARRAY_PUSH(site->arena, found, (Prefetch){anchor, name, node_argument(allocation, 1)});
    } else if (variable->kind == NODE_PARAMETER) {
        Nodes calls = site_calls(site, variable->parent);
        ARRAY_EACH (call, &calls)
            trace(site, *call, node_argument(*call, node_position(variable)), depth + 1, found);
    }
}

// The statement to put them before. When hoisting, that is the outermost loop that does not
// hold the allocation.
static const Node *place(const Prefetch *prefetch, bool hoist)
{
    const Node *statement = node_statement(prefetch->anchor);
    while (statement && !node_is_written(statement))
        statement = node_statement(statement->parent);
    for (const Node *outer = statement; hoist && outer && !node_contains(outer, prefetch->size);
         outer = outer->parent)
        if (node_is_loop(outer) && node_is_written(outer))
            statement = outer;
    return statement;
}

static void propose(RepairSite *site, const Prefetches *prefetches, bool hoist)
{
    Arena *arena = site->arena;
    Proposal *proposal = site_propose(site, "%s", "");
    Strings names = {0};
    for (size_t i = 0, places = 0; i < prefetches->count; places++) {
        const Node *statement = place(&prefetches->items[i], hoist);
        const char *gpu =
            site_fresh_name(site, places ? arena_format(arena, "gpu_%zu", places) : "gpu");
        Text lines = {arena};
        text_addf(&lines,
                  "cudaMemLocation %s = {cudaMemLocationTypeDevice};\ncudaGetDevice(&%s.id);", gpu,
                  gpu);
        for (; i < prefetches->count && place(&prefetches->items[i], hoist) == statement; i++) {
            const Prefetch *prefetch = &prefetches->items[i];
            const char *pointer = span_text(arena, prefetch->pointer->span);
            const Node *stream = prefetch->anchor->kind == NODE_LAUNCH && !hoist
                                     ? node_argument(node_child(prefetch->anchor, 1), 3)
                                     : NULL;
            text_addf(&lines, "\ncudaMemPrefetchAsync(%s, %s, %s, 0, %s);", pointer,
                      span_text(arena, prefetch->size->span), gpu,
                      stream ? span_text(arena, stream->span) : "0");
            ARRAY_PUSH(arena, &names, pointer);
        }
        if (statement)
            edit_add_statements(proposal, statement, text_string(&lines), false);
    }
    proposal->description = arena_format(arena, "prefetch `%s`%s", text_join(arena, &names, "`, `"),
                                         hoist ? " before the loop" : "");
}

bool repair_prefetch(RepairSite *site, Error *error)
{
    Prefetches prefetches = {0};
    ARRAY_EACH (node, &site->everything)
        if ((*node)->kind == NODE_LAUNCH && site_is_blamed(site, *node))
            for (size_t i = 0; node_argument(*node, i); i++)
                trace(site, *node, node_argument(*node, i), 0, &prefetches);
    if (!prefetches.count)
        return error_set(error, "no argument of the launch leads to a `cudaMallocManaged`");
    if (place(&prefetches.items[0], true) != place(&prefetches.items[0], false))
        propose(site, &prefetches, true);
    propose(site, &prefetches, false);
    return true;
}
