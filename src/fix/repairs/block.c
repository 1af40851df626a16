// Changes a launch's block, and its grid to cover as much. Where the grid is computed from the
// block, one number is enough: the constant that both come from, or the block's declaration.
// Failing those, the launch itself is rewritten, which leaves every other launch alone.
#include "fix/repairs/shape.h"

#include "support/bits.h"
#include "support/text.h"

enum { VARIABLES_FOLLOWED = 8 };

typedef struct Reshape {
    RepairSite *site;
    uint32_t old[AXES], wanted[AXES];
    const char *sizes[AXES]; // `wanted`, as text
    Proposal *at_origin, *at_declaration, *at_launch;
} Reshape;

// The literal that a size comes from, through variables and macros; null if it is computed.
static const Node *origin(const Node *size)
{
    for (int step = 0; size && step < VARIABLES_FOLLOWED; step++) {
        size = node_uncast(size);
        if (size->kind == NODE_INTEGER)
            return size->token.file ? size : NULL;
        size = node_only_value(node_variable(size));
    }
    return NULL;
}

static bool is_source_of(const Node *node, const Node *source, int axis)
{
    if (source->kind == NODE_INTEGER)
        return node->kind == NODE_INTEGER && span_equal(node->token, source->token);
    return node->kind == NODE_MEMBER && *node->name == 'x' + axis &&
           node_variable(node_child(node, 0)) == source;
}

// Whether an expression is computed from a literal, or from one axis of a dim3 variable.
static bool depends_on(const Node *expression, const Node *source, int axis, int depth)
{
    if (!expression || depth > VARIABLES_FOLLOWED)
        return false;
    EACH_NODE (node, expression) {
        if (is_source_of(node, source, axis))
            return true;
        const Node *variable = node->kind == NODE_NAME ? node_variable(node) : NULL;
        if (!variable)
            continue;
        if (depends_on(variable->initialiser, source, axis, depth + 1))
            return true;
        ARRAY_EACH (use, &variable->uses)
            if (node_is_changed(*use) && !node_contains(expression, *use) &&
                depends_on(node_statement(*use), source, axis, depth + VARIABLES_FOLLOWED / 2))
                return true;
    }
    return false;
}

static void change_origins(const Reshape *reshape, const Shape *grid, const Shape *block)
{
    const Node *origins[AXES] = {0};
    for (size_t axis = 0; axis < AXES && axis < block->parts.count; axis++)
        origins[axis] = origin(block->parts.items[axis]);
    for (int axis = 0; axis < AXES; axis++) {
        if (reshape->wanted[axis] == reshape->old[axis])
            continue;
        bool possible = origins[axis] && depends_on(grid->argument, origins[axis], axis, 0);
        for (int other = 0; possible && other < AXES; other++)
            possible = !origins[other] ||
                       !span_equal(origins[other]->token, origins[axis]->token) ||
                       reshape->wanted[other] == reshape->wanted[axis];
        edit_replace(reshape->at_origin, possible ? origins[axis]->token : (SourceSpan){0}, "%s",
                     reshape->sizes[axis]);
    }
}

static void change_declaration(const Reshape *reshape, const Shape *grid, const Shape *block)
{
    bool possible = block->variable && (span_is(block->opener, "(") || span_is(block->opener, "{"));
    for (int axis = 0; possible && axis < AXES; axis++)
        possible = reshape->wanted[axis] == reshape->old[axis] ||
                   depends_on(grid->argument, block->variable, axis, 0);
    SourceSpan list =
        span_join(span_next(block->opener), span_previous(span_closer(block->opener)));
    edit_replace(reshape->at_declaration, possible ? list : (SourceSpan){0}, "%s",
                 shape_list(reshape->site->arena, reshape->sizes));
}

static const char *scaled_grid(const Reshape *reshape, const Shape *grid, const Shape *block,
                               int axis)
{
    Arena *arena = reshape->site->arena;
    const char *blocks = shape_axis(arena, grid, axis), *threads = shape_axis(arena, block, axis);
    uint32_t old = reshape->old[axis], wanted = reshape->wanted[axis];
    bool fixed = block->parts.count &&
                 ((size_t)axis >= block->parts.count || origin(block->parts.items[axis]) ||
                  block->parts.items[axis]->flags & NODE_IS_CONSTANT);
    if (fixed && old == wanted)
        return blocks;
    char *end;
    uint64_t count = strtoul(blocks, &end, 10);
    if (fixed && !*end)
        return arena_format(arena, "%u", (unsigned)divide_up(count * old, wanted));
    if (fixed && old % wanted == 0)
        return arena_format(arena, "%s * %u", blocks, old / wanted);
    if (fixed && wanted % old == 0)
        return arena_format(arena, "(%s + %u) / %u", blocks, wanted / old - 1, wanted / old);
    if (wanted == 1)
        return arena_format(arena, "%s * %s", blocks, threads);
    return arena_format(arena, "(%s * %s + %u) / %u", blocks, threads, wanted - 1, wanted);
}

static void change_launch(const Reshape *reshape, const Shape *grid, const Shape *block)
{
    Arena *arena = reshape->site->arena;
    const char *blocks[AXES];
    for (int axis = 0; axis < AXES; axis++)
        blocks[axis] = scaled_grid(reshape, grid, block, axis);
    edit_replace(reshape->at_launch, grid->spelling, "%s", shape_text(arena, blocks));
    edit_replace(reshape->at_launch, block->spelling, "%s", shape_text(arena, reshape->sizes));
}

bool repair_block(RepairSite *site, Error *error)
{
    Nodes launches;
    if (!site_launches(site, false, &launches, error))
        return false;
    Arena *arena = site->arena;
    Dim3 old = site->finding->block, wanted = site->finding->repair.block;
    if (!dim3_volume(old) || !dim3_volume(wanted))
        return error_set(error, "the launch's block is not known");
    Reshape reshape = {site, {old.x, old.y, old.z}, {wanted.x, wanted.y, wanted.z}};
    for (int axis = 0; axis < AXES; axis++)
        reshape.sizes[axis] = arena_format(arena, "%u", reshape.wanted[axis]);
    const char *change = arena_format(arena, "use blocks of %s", shape_text(arena, reshape.sizes));
    reshape.at_origin = site_propose(site, "%s", change);
    reshape.at_declaration = site_propose(site, "%s, in their declaration", change);
    reshape.at_launch = site_propose(site, "%s, at the launch", change);
    ARRAY_EACH (launch, &launches) {
        Shape grid = shape_of_grid(arena, *launch), block = shape_of_block(arena, *launch);
        change_origins(&reshape, &grid, &block);
        change_declaration(&reshape, &grid, &block);
        change_launch(&reshape, &grid, &block);
    }
    return true;
}

bool repair_grid(RepairSite *site, Error *error)
{
    Nodes launches;
    if (!site_launches(site, false, &launches, error))
        return false;
    uint32_t blocks = site->finding->repair.blocks;
    Proposal *proposal = site_propose(site, "launch %u blocks", blocks);
    ARRAY_EACH (launch, &launches)
        edit_replace(proposal, shape_of_grid(site->arena, *launch).spelling, "%u", blocks);
    return true;
}
