// Changes a launch's block, and its grid to match. Where the grid is computed from the block, one
// number is enough. Failing that, the launch itself is rewritten, which leaves every other launch
// alone. If it cannot be known beforehand that the threads will be right, a helper looks at run
// time.
#include "fix/repairs/reshape.h"

#include "fix/repairs/threads.h"
#include "support/bits.h"

static const char helper[] =
    "// A launch's threads in blocks of `wanted`, or as they were if no such grid does the same "
    "work.\n"
    "// From a limit on, the kernel idles threads, so more of those do no harm.\n"
    "struct $_shape { dim3 grid, block; };\n"
    "static inline $_shape $(dim3 grid, dim3 block, dim3 wanted, long long limit_x = -1, long long "
    "limit_y = -1)\n"
    "{\n"
    "    const long long x = 1LL * grid.x * block.x, y = 1LL * grid.y * block.y;\n"
    "    const long long across = (x + wanted.x - 1) / wanted.x, down = (y + wanted.y - 1) / "
    "wanted.y;\n"
    "    const bool same_x = x % wanted.x == 0 || (limit_x >= 0 && x >= limit_x);\n"
    "    const bool same_y = y % wanted.y == 0 || (limit_y >= 0 && y >= limit_y);\n"
    "    if (!same_x || !same_y || across > 2147483647 || down > 65535) return {grid, block};\n"
    "    return {dim3((unsigned)across, (unsigned)down, grid.z), wanted};\n"
    "}\n";

static const char *scaled_grid(const Reshape *reshape, const Shape *grid, const Extent *extent)
{
    Arena *arena = reshape->site->arena;
    const char *blocks = shape_axis(arena, grid, extent->axis);
    uint32_t old = (uint32_t)extent->threads.low, wanted = reshape->wanted[extent->axis];
    char *end;
    uint64_t count = strtoul(blocks, &end, 10);
    if (old == wanted)
        return blocks;
    if (!*end)
        return arena_format(arena, "%u", (unsigned)divide_up(count * old, wanted));
    if (grid->parts[extent->axis] &&
        node_bare(grid->parts[extent->axis])->type.scalar >= SOURCE_FLOAT)
        blocks = arena_format(arena, "(unsigned)%s", blocks);
    if (old % wanted == 0)
        return arena_format(arena, "%s * %u", blocks, old / wanted);
    if (wanted % old == 0)
        return arena_format(arena, "(%s + %u) / %u", blocks, wanted / old - 1, wanted / old);
    return arena_format(arena, "(%s * %uLL + %u) / %u", blocks, old, wanted - 1, wanted);
}

static bool decide_at_run_time(const Reshape *reshape, Proposal *proposal, const Extent *extents,
                               const char **function, Error *error)
{
    RepairSite *site = reshape->site;
    Arena *arena = site->arena;
    const Node *launch = extents->launch, *statement = node_statement(launch);
    Shape grid = shape_of(site->codebase, launch, LAUNCH_GRID),
          block = shape_of(site->codebase, launch, LAUNCH_BLOCK);
    if (node_bare(statement) != launch || !node_is_written(statement) || extents[2].changes)
        return error_at(error, launch->span,
                        "for some sizes, no grid of the new blocks has this launch's threads");
    const char *limits[2];
    for (int axis = 0; axis < 2; axis++)
        limits[axis] = extents[axis].strides ? "0"
                       : extents[axis].limit
                           ? extent_limit_text(reshape, launch, extents[axis].limit)
                           : NULL;
    if (!*function)
        *function = site_add_helper(site, proposal, "reblock", helper, &reshape->launches);
    const char *name =
        site_fresh_name(site, reshape->launches.count > 1
                                  ? arena_format(arena, "shape_%u", span_range(launch->span).line)
                                  : "shape");
    edit_add_statements(
        proposal, statement,
        arena_format(arena, "const auto %s = %s(%s, %s, %s%s%s%s%s);", name, *function,
                     span_text(arena, grid.spelling), span_text(arena, block.spelling),
                     shape_text(arena, reshape->sizes), limits[0] || limits[1] ? ", " : "",
                     limits[0]   ? limits[0]
                     : limits[1] ? "-1"
                                 : "",
                     limits[1] ? ", " : "", limits[1] ? limits[1] : ""),
        false);
    edit_replace(proposal, grid.spelling, "%s.grid", name);
    edit_replace(proposal, block.spelling, "%s.block", name);
    return true;
}

static bool change_launches(const Reshape *reshape, Proposal *proposal, Error *error)
{
    RepairSite *site = reshape->site;
    const char *function = NULL;
    ARRAY_EACH (launch, &reshape->launches) {
        Extent extents[AXES];
        Error ignored;
        bool is_known = shape_can_rewrite(site, *launch, &reshape->launches, &ignored);
        for (int axis = 0; axis < AXES; axis++) {
            if (!extent_read(reshape, *launch, axis, (SourceSpan){0}, &extents[axis], error))
                return false;
            is_known &= !extents[axis].changes || extent_may_round_up(reshape, &extents[axis]);
        }
        if (!is_known && !decide_at_run_time(reshape, proposal, extents, &function, error))
            return false;
        if (!is_known)
            continue;
        Shape grid = shape_of(site->codebase, *launch, LAUNCH_GRID);
        const char *blocks[AXES];
        for (int axis = 0; axis < AXES; axis++)
            blocks[axis] = scaled_grid(reshape, &grid, &extents[axis]);
        edit_replace(proposal, grid.spelling, "%s", shape_text(site->arena, blocks));
        edit_replace(proposal, shape_of(site->codebase, *launch, LAUNCH_BLOCK).spelling, "%s",
                     shape_text(site->arena, reshape->sizes));
    }
    return true;
}

bool repair_block(RepairSite *site, Error *error)
{
    Dim3 wanted = site->finding->repair.block;
    Reshape reshape = {site, .wanted = {wanted.x, wanted.y, wanted.z}};
    if (!site_launches(site, &reshape.launches, error) || !threads_are_plain(site, false, error))
        return false;
    if (!dim3_volume(wanted))
        return error_set(error, "the launch's block is not known");
    for (int axis = 0; axis < AXES; axis++)
        reshape.sizes[axis] = arena_format(site->arena, "%u", reshape.wanted[axis]);
    const char *change =
        arena_format(site->arena, "use blocks of %s", shape_text(site->arena, reshape.sizes));
    Proposal *proposal = site_propose(site, "%s", change);
    site->proposals.count -= !reshape_at_origins(&reshape, proposal);
    proposal = site_propose(site, "%s, in their declaration", change);
    site->proposals.count -= !reshape_at_declarations(&reshape, proposal);
    proposal = site_propose(site, "%s, at the launch", change);
    site->proposals.count -= !change_launches(&reshape, proposal, error);
    return site->proposals.count;
}
