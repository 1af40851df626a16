// Changes a block in one place, where the grid is computed from it: in the constant that both come
// from, or in the block's declaration. Whatever else is computed from that number would change too,
// so it must go nowhere but into the shapes of these launches.
#include "fix/repairs/reshape.h"

#include "fix/repairs/threads.h"
#include "source/effects.h"
#include "source/mentions.h"
#include "source/values.h"

enum { VARIABLES_FOLLOWED = 8 };

// Where the values that are to change may go.
typedef struct Spread {
    const Reshape *reshape;
    ARRAY(Division) divisions;
    bool into_kernel; // every launch changes, so the kernel may have the size built in
} Spread;

static bool is_contained(const Spread *spread, const Node *value, int axis, int depth);

// `axis` is that of a dim3 which changes, or -1 for a number.
static bool uses_are_contained(const Spread *spread, const Node *variable, int axis, int depth)
{
    Codebase *code = spread->reshape->site->codebase;
    Givens givens;
    Error ignored;
    if (!variable || variable->kind != NODE_VARIABLE || variable->flags & NODE_IS_FIELD ||
        depth > VARIABLES_FOLLOWED || !values_assigned(code, variable, &givens, &ignored) ||
        !codebase_sees_all_uses(code, variable, &ignored))
        return false;
    Nodes uses = codebase_uses(code, variable);
    ARRAY_EACH (use, &uses) {
        const Node *member = node_is(node_user(*use), NODE_MEMBER, NULL) ? node_user(*use) : NULL;
        if (values_is_read(code, *use) && (!member || node_axis(member) == axis) &&
            !is_contained(spread, member ? member : *use, member ? -1 : axis, depth + 1))
            return false;
    }
    return true;
}

// Whether a value goes nowhere but into the shapes of the launches.
static bool is_contained(const Spread *spread, const Node *value, int axis, int depth)
{
    const RepairSite *site = spread->reshape->site;
    ARRAY_EACH (division, &spread->divisions)
        if (nodes_have(&division->sizes, value))
            return is_contained(spread, division->whole, -1, depth);
    for (int along = 0; spread->into_kernel && along < AXES; along++)
        if (threads_scale_by(site, value, along))
            return true;
    while (value->parent->kind >= NODE_IMPLICIT && value->parent->kind <= NODE_CAST)
        value = value->parent;
    const Node *parent = value->parent, *target = node_bare(node_child(parent, 0));
    bool is_shape = strstr(value->type.text, "dim3");
    axis = is_shape && axis < 0 ? 0 : axis;
    if (nodes_have(&spread->reshape->launches, parent->parent) &&
        parent == node_child(parent->parent, 1))
        return value == launch_part(parent->parent, LAUNCH_GRID) ||
               value == launch_part(parent->parent, LAUNCH_BLOCK);
    for (int part = 0; parent->kind == NODE_CONSTRUCT && !parent->declaration && part < AXES;
         part++)
        if (value == node_child(parent, part))
            return is_contained(spread, parent, part, depth);
    if (parent->initialiser == value)
        return uses_are_contained(spread, parent, axis, depth);
    if (!node_is(parent, NODE_ASSIGNMENT, "=") && !node_is(parent, NODE_CALL, "operator="))
        return false;
    return target->kind == NODE_MEMBER
               ? uses_are_contained(spread, node_variable(node_child(target, 0)), node_axis(target),
                                    depth)
               : uses_are_contained(spread, node_variable(target), axis, depth);
}

// The literal that a size comes from, through variables, macros and the block's own members.
static const Node *origin_of(Codebase *code, const Shape *block, const Node *size)
{
    if (!size)
        return NULL;
    const Node *node = values_resolve(code, size);
    if (node_axis(node) >= 0 && block->variable &&
        node_variable(node_child(node, 0)) == block->variable)
        return origin_of(code, block, block->parts[node_axis(node)]);
    return node_is(node, NODE_INTEGER, NULL) && node->token.file ? node : NULL;
}

static bool has_unseen_effects(Codebase *code, const Node *literal)
{
    SourceSpan name = span_previous(literal->token);
    while (span_is(name, "("))
        name = span_previous(name);
    if (!span_is(span_previous(name), "define"))
        return false;
    if (!mentions_has_one_meaning(code, name))
        return true;
    SourceSpans mentions = mentions_of_library(code, NULL, span_text(code->arena, name));
    ARRAY_EACH (token, &mentions)
        if (span_is_unread(*token))
            return true;
    return false;
}

// With `at_origin`, the block's sizes must come from literals, and else from its own list.
static bool add_divisions(Spread *spread, const Node *launch, bool at_origin)
{
    const Reshape *reshape = spread->reshape;
    Codebase *code = reshape->site->codebase;
    Shape block = shape_of(code, launch, LAUNCH_BLOCK);
    for (int axis = 0; axis < AXES && block.is_known; axis++) {
        const Node *origin = at_origin ? origin_of(code, &block, block.parts[axis]) : NULL;
        Extent extent;
        Error ignored;
        if (!extent_read(reshape, launch, axis, origin ? origin->token : (SourceSpan){0}, &extent,
                         &ignored))
            return false;
        if (!extent.changes)
            continue;
        if ((at_origin && !origin) || !extent_may_divide_anew(reshape, &extent))
            return false;
        ARRAY_EACH (size, &extent.division.sizes) {
            const Node *own = at_origin ? origin_of(code, &block, *size) : *size;
            if (!own || !(at_origin ? span_same_place(own->token, origin->token)
                                    : node_axis(own) == axis &&
                                          node_variable(node_child(own, 0)) == block.variable))
                return false;
        }
        ARRAY_PUSH(code->arena, &spread->divisions, extent.division);
    }
    return block.is_known;
}

bool reshape_at_origins(const Reshape *reshape, Proposal *proposal)
{
    Codebase *code = reshape->site->codebase;
    Nodes all;
    Error ignored;
    Spread spread = {reshape,
                     .into_kernel = launches_of(code, reshape->site->kernel, &all, &ignored) &&
                                    all.count == reshape->launches.count};
    ARRAY_EACH (launch, &reshape->launches)
        if (!add_divisions(&spread, *launch, true))
            return false;
    ARRAY_EACH (launch, &reshape->launches) {
        Shape block = shape_of(code, *launch, LAUNCH_BLOCK);
        for (int axis = 0; axis < AXES; axis++) {
            const Node *origin = origin_of(code, &block, block.parts[axis]);
            if (!origin || origin->value == reshape->wanted[axis])
                continue;
            Nodes sharers = codebase_spelled_at(code, origin->token);
            ARRAY_EACH (sharer, &sharers)
                if ((*sharer)->kind == NODE_INTEGER && !is_contained(&spread, *sharer, -1, 0))
                    return false;
            for (int other = 0; other < AXES; other++) {
                const Node *shared = origin_of(code, &block, block.parts[other]);
                if (shared && span_same_place(shared->token, origin->token) &&
                    reshape->wanted[other] != reshape->wanted[axis])
                    return false;
            }
            if (has_unseen_effects(code, origin))
                return false;
            edit_replace(proposal, origin->token, "%s", reshape->sizes[axis]);
        }
    }
    return true;
}

bool reshape_at_declarations(const Reshape *reshape, Proposal *proposal)
{
    Codebase *code = reshape->site->codebase;
    Spread spread = {reshape};
    ARRAY_EACH (launch, &reshape->launches)
        if (!add_divisions(&spread, *launch, false))
            return false;
    ARRAY_EACH (launch, &reshape->launches) {
        Shape block = shape_of(code, *launch, LAUNCH_BLOCK);
        if (!block.variable || !(span_is(block.opener, "(") || span_is(block.opener, "{")) ||
            !node_is_written(block.variable) || !effects_none(code, block.variable))
            return false;
        for (int axis = 0; axis < AXES; axis++)
            if (shape_range(code, &block, axis).high != reshape->wanted[axis] &&
                !uses_are_contained(&spread, block.variable, axis, 0))
                return false;
        edit_replace(proposal,
                     span_join(span_next(block.opener), span_previous(span_closer(block.opener))),
                     "%s", shape_list(code->arena, reshape->sizes));
    }
    return true;
}
