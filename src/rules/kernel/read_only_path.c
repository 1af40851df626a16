// read-only-path: data that no thread writes, and that would suit another cache. A small table that
// whole warps read is priced in constant memory, and an image that is read at computed coordinates
// as a texture. The finding is whichever gains more.
#include "device/access.h"
#include "rules/kernel/shared/moved_loads.h"
#include "rules/kernel/shared/spread.h"

// The uniform datapath fetches a warp's constants several bytes at a time, well ahead of their use.
static bool move_tables(Sketch *sketch)
{
    double all = loads_requests(sketch), moved = 0;
    const double *uniform = loads_uniform_bytes(sketch);
    ARRAY_EACH (site, &sketch->sites)
        site->blame = loads_is_table(sketch, site, uniform) ? site_requests(site) : 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (site->blame <= 0)
            continue;
        Cost better = {0};
        cost_add_instructions(&better, PIPE_UNIFORM,
                              site->blame * site->recorded->bytes /
                                  sketch->device->uniform_load_bytes);
        sketch_replace(sketch, site, &better);
        moved += site->blame;
    }
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    loads_drop_addressing(sketch, moved / all);
    sketch_show(sketch, site);
    sketch->finding.message =
        "whole warps read one entry at a time of a small table in global memory";
    sketch->finding.counted = SAY("%s of %s loads have one address for all lanes, in data that the "
                                  "kernel never writes",
                                  COUNT(moved), COUNT(all));
    sketch->finding.help =
        "put the table in `__constant__` memory, or pass it by value in a struct";
    return true;
}

// A texture is stored in small tiles, so a walk in any direction finds two texels in a sector.
static bool move_images(Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites) {
        if (spread_classify(sketch, site) != SPREAD_RESAMPLED)
            continue;
        Cost better = *site->cost;
        double sectors = MAX(site_sectors(site) / 2, site_ideal_sectors(site));
        site->blame = site_sectors(site) - sectors;
        sectors /= site_requests(site);
        cost_respread(&better, sectors, MAX(1, sectors / SECTORS_PER_LINE));
        sketch_replace(sketch, site, &better);
    }
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    Counters counters = sketch_blamed_cost(sketch).counters;
    sketch_show(sketch, site);
    sketch->finding.message = "this read follows computed coordinates across the rows of an image";
    sketch->finding.counted = SAY("%s sectors, %s needed", COUNT(counters.global_load_sectors),
                                  COUNT(counters.global_load_sectors_ideal));
    sketch->finding.help = "read it through a 2D texture, whose cache keeps neighbours in both "
                           "directions; before Volta, `__ldg` gives some of that";
    return true;
}

static bool find_read_only_path(Sketch *sketch)
{
    Sketch images = sketch_copy(sketch);
    bool has_tables = move_tables(sketch), has_images = move_images(&images);
    if (has_images && (!has_tables || sketch_us(&images) < sketch_us(sketch)))
        *sketch = images;
    return has_tables || has_images;
}

const Rule rule_read_only_path = {
    .name = "read-only-path",
    .summary = "data that suits constant or texture memory",
    .group = GROUP_MEMORY,
    .place = 8,
    .in_kernel = find_read_only_path,
    .threshold = THRESHOLD_ADVICE,
};
