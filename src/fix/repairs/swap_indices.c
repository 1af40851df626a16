// Exchanges x and y in a kernel's indices and in its launches. The same threads do the same work,
// but those of a warp now differ in what used to be y.
#include "fix/repairs/shape.h"

#include "fix/repairs/threads.h"
#include "support/text.h"

// Whether a variable serves only the kernel's launches, so that it can be changed where it is made.
static bool is_only_launched(const RepairSite *site, const Node *variable, const Nodes *launches)
{
    Nodes uses = codebase_uses(site->codebase, variable);
    Error ignored;
    ARRAY_EACH (use, &uses)
        if (!nodes_have(launches, node_user(*use)->parent) || node_user(*use)->kind != NODE_CALL ||
            node_user(*use) != node_child(node_user(*use)->parent, 1))
            return false;
    return node_is_written(variable) && codebase_sees_all_uses(site->codebase, variable, &ignored);
}

static void transpose(const RepairSite *site, Proposal *proposal, Shape shape,
                      const Nodes *launches)
{
    Arena *arena = proposal->arena;
    SourceSpans listed = span_list(arena, shape.opener);
    bool is_listed =
        listed.count >= 2 && shape.parts[1] && listed.count == 2 + (size_t)(shape.parts[2] != NULL);
    if (is_listed && span_reads_as(listed.items[0], listed.items[1]))
        return;
    if (is_listed && (shape.variable ? is_only_launched(site, shape.variable, launches)
                                     : span_is(span_first(shape.spelling), "dim3"))) {
        if (edit_replace(proposal, listed.items[0], "%s", span_text(arena, listed.items[1])))
            edit_replace(proposal, listed.items[1], "%s", span_text(arena, listed.items[0]));
        return;
    }
    const char *sizes[] = {shape_axis(arena, &shape, 1), shape_axis(arena, &shape, 0),
                           shape_axis(arena, &shape, 2)};
    edit_replace(proposal, shape.spelling, "%s", shape_text(arena, sizes));
}

// Whatever else ran the same text would have its indices swapped, and not its launches.
static bool check_index(const RepairSite *site, const Node *index, Error *error)
{
    Nodes sharers = codebase_spelled_at(site->codebase, index->token), kernels;
    Nodes declarations = site_declarations(site);
    ARRAY_EACH (sharer, &sharers) {
        if ((*sharer)->kind != NODE_MEMBER)
            continue;
        if (!codebase_kernels_running(site->codebase, *sharer, &kernels, error))
            return false;
        ARRAY_EACH (kernel, &kernels)
            if (!nodes_have(&declarations, *kernel))
                return error_at(error, (*sharer)->span, "`%s` uses this index too",
                                (*kernel)->name);
    }
    return site_owns_token(site, index, &sharers, error);
}

bool repair_swap_indices(RepairSite *site, Error *error)
{
    if (!site_need_kernel(site, error) || !threads_are_plain(site, true, error))
        return false;
    Nodes launches = {0}, declarations = site_declarations(site);
    ARRAY_EACH (declaration, &declarations) {
        Nodes found;
        if (!launches_of(site->codebase, *declaration, &found, error))
            return false;
        ARRAY_EACH (launch, &found)
            nodes_add(site->arena, &launches, *launch);
    }
    Proposal *proposal = site_propose(site, "swap the x and y indices");
    ARRAY_EACH (node, &site->code) {
        if (!node_built_in(*node) || node_axis(*node) > 1)
            continue;
        if (!check_index(site, *node, error))
            return false;
        edit_replace(proposal, (*node)->token, node_axis(*node) ? "x" : "y");
    }
    ARRAY_EACH (launch, &launches) {
        if (!shape_can_rewrite(site, *launch, &launches, error))
            return false;
        transpose(site, proposal, shape_of(site->codebase, *launch, LAUNCH_GRID), &launches);
        transpose(site, proposal, shape_of(site->codebase, *launch, LAUNCH_BLOCK), &launches);
    }
    return launches.count || error_set(error, "no `%s<<<...>>>` was found", site->kernel->name);
}
