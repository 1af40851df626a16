// read-only-path: data that no thread writes, and that would suit another cache. A small table that
// whole warps read is priced in constant memory, and an image that is read at computed coordinates
// as a texture. The finding is whichever gains more.
#include "device/access.h"
#include "rules/kernel/shared/moved_loads.h"
#include "rules/kernel/shared/spread.h"

// What warps can read at an index with no miss. Beyond it, constant memory is the slower by far.
enum { HOT_TABLE_BYTES = CONSTANT_HOT_LINES * CONSTANT_LINE_BYTES };

// For each buffer, the bytes of it that a warp reads, if all its lanes read one address at a time.
static const double *bytes_for_a_warp(const Sketch *sketch)
{
    double *bytes = ARENA_ARRAY(sketch->arena, double, sketch->group->buffers.count + 1);
    // Warps that store nothing may have left before they read anything.
    double warps = 1;
    ARRAY_EACH (site, &sketch->sites)
        if (site_is_global(site) && !site_is_global_load(site))
            warps = MAX(warps, (double)site->recorded->executed.enabled_warps);
    warps = MIN(warps, workload_warps(&sketch->group->workload));
    ARRAY_EACH (site, &sketch->sites)
        if (site_is_global(site))
            bytes[sketch_buffer_place(sketch, site)] +=
                (double)site->recorded->executed.enabled_warps * site->recorded->bytes / warps;
    return bytes;
}

// The size of the table that a load reads, at one place for the whole warp; 0 if it is none, or if
// a thread writes it.
static double table_bytes(const Sketch *sketch, const SketchSite *site, const double *for_a_warp)
{
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    if (!site_is_global_load(site) || !buffer || buffer->written ||
        site->cost->counters.uniform_requests < site_requests(site))
        return 0;
    // Of a larger buffer, it may read a small part that is the same for the whole grid.
    bool is_same_part = !(site->step->address->traits & (PTX_FROM_POSITION | PTX_FROM_LOAD));
    return is_same_part ? MIN((double)buffer->size, for_a_warp[site->recorded->buffer])
                        : (double)buffer->size;
}

// Whether the place in the table is worked out as the kernel runs.
static bool is_indexed(const Sketch *sketch, const SketchSite *site)
{
    const PtxOrigin *address = site->step->address;
    if (address->traits & (PTX_FROM_POSITION | PTX_FROM_LOAD) ||
        __builtin_popcountll(address->parameters) > 1)
        return true;
    uint32_t base = ptx_base(sketch->code->values, site->step->index);
    const CodeStep *source = code_source(sketch->code, base);
    return base != PTX_NO_VALUE && (!source || code_loop(source) != PTX_NO_BLOCK);
}

// The uniform datapath fetches a warp's constants several bytes at a time. An index that comes from
// the thread's position, or from a load, takes an ordinary load through the constant cache.
static void read_as_constant(Sketch *sketch, SketchSite *site)
{
    bool by_position = site->step->address->traits & (PTX_FROM_POSITION | PTX_FROM_LOAD);
    double requests = site_requests(site), bytes = requests * site->recorded->bytes;
    double loads = MAX(bytes / sketch->device->uniform_load_bytes, by_position ? requests : 0);
    // A first read comes from as far away as before.
    Cost better = *site->cost;
    cost_drop_repeats(&better, MIN(better.counters.l2_trips / requests, 1));
    cost_add_instructions(&better, by_position ? PIPE_CONSTANT : PIPE_UNIFORM, loads);
    if (is_indexed(sketch, site))
        better.machine.waits[PIPE_CONSTANT] += site->cost->machine.hit_waits;
    if (by_position) {
        better.counters.constant_requests = better.counters.constant_passes = loads;
        cost_add_instructions(&better, PIPE_INTEGER, loads);
    }
    site->blame = requests;
    sketch_replace(sketch, site, &better);
}

static bool move_tables(Sketch *sketch)
{
    const double *for_a_warp = bytes_for_a_warp(sketch);
    double *sizes = ARENA_ARRAY(sketch->arena, double, sketch->group->buffers.count + 1);
    double all = loads_requests(sketch), moved = 0, size = 0;
    bool has_index = false;
    Sketch before = sketch_copy(sketch);
    ARRAY_EACH (site, &sketch->sites) {
        double bytes = table_bytes(sketch, site, for_a_warp);
        double *counted = &sizes[sketch_buffer_place(sketch, site)];
        if (bytes <= 0 || bytes > sketch->device->constant_working_set_bytes)
            continue;
        size += MAX(bytes - *counted, 0);
        *counted = MAX(*counted, bytes);
        has_index |= is_indexed(sketch, site);
        moved += site->blame = site_requests(site);
    }
    if (!moved || size > (has_index ? HOT_TABLE_BYTES : sketch->device->constant_working_set_bytes))
        return false;
    ARRAY_EACH (site, &sketch->sites)
        if (site->blame > 0)
            read_as_constant(sketch, site);
    loads_settle(sketch, &before);
    sketch_show(sketch, sketch_culprit(sketch));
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
