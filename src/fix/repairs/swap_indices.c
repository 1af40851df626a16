// Exchanges x and y in a kernel's indices and in its launches. The same threads do the same work,
// but those of a warp now differ in what used to be y.
#include "fix/repairs/shape.h"

#include "support/text.h"

static bool is_index(const Node *node)
{
    return node_is(node, NODE_NAME, "threadIdx") || node_is(node, NODE_NAME, "blockIdx") ||
           node_is(node, NODE_NAME, "blockDim") || node_is(node, NODE_NAME, "gridDim");
}

// Whether a variable serves only the kernel's launches, so that it can be changed where it is made.
static bool is_only_launched(const Node *variable, const Nodes *launches)
{
    ARRAY_EACH (use, &variable->uses) {
        bool launched = false;
        ARRAY_EACH (launch, launches)
            launched |= node_contains(node_child(*launch, 1), *use);
        if (!launched || node_is(node_user(*use), NODE_MEMBER, NULL))
            return false;
    }
    return true;
}

static void transpose(Proposal *proposal, const Shape *shape, const Nodes *launches)
{
    Arena *arena = proposal->arena;
    SourceSpans listed = span_list(arena, shape->opener);
    if (listed.count >= 2 && (!shape->variable || is_only_launched(shape->variable, launches))) {
        const char *x = span_text(arena, listed.items[0]), *y = span_text(arena, listed.items[1]);
        if (!text_equal(x, y) && edit_replace(proposal, listed.items[0], "%s", y))
            edit_replace(proposal, listed.items[1], "%s", x);
        return;
    }
    if (listed.count >= 2 &&
        text_equal(span_text(arena, listed.items[0]), span_text(arena, listed.items[1])))
        return;
    const char *sizes[] = {shape_axis(arena, shape, 1), shape_axis(arena, shape, 0),
                           shape_axis(arena, shape, 2)};
    edit_replace(proposal, shape->spelling, "%s", shape_text(arena, sizes));
}

bool repair_swap_indices(RepairSite *site, Error *error)
{
    Nodes launches;
    if (!site_launches(site, true, &launches, error))
        return false;
    Proposal *proposal = site_propose(site, "swap the x and y indices");
    ARRAY_EACH (node, &site->code) {
        SourceSpan axis = is_index(*node) ? span_next(span_next((*node)->token)) : (SourceSpan){0};
        if (span_is(axis, "x") || span_is(axis, "y"))
            edit_replace(proposal, axis, span_is(axis, "x") ? "y" : "x");
    }
    ARRAY_EACH (launch, &launches) {
        Shape grid = shape_of_grid(site->arena, *launch),
              block = shape_of_block(site->arena, *launch);
        transpose(proposal, &grid, &launches);
        transpose(proposal, &block, &launches);
    }
    return true;
}
