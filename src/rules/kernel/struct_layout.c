// struct-layout: each thread walks the fields of its own record, or its own short run of a flat
// array, so a warp's lanes are that far apart. Priced as vector accesses where those gain nearly as
// much as a new layout, and otherwise as the new layout.
#include "device/access.h"
#include "rules/kernel/shared/alignment.h"
#include "rules/kernel/shared/spread.h"
#include "rules/kernel/shared/traffic.h"

#include <inttypes.h>

// Vectors change no other kernel, so they are the repair if they give this share of the speed-up,
// or if a record is no more than a sector.
static const double least_vector_share = 0.7;
// A vector moves every byte, so nearly all must be wanted.
static const double least_wanted_share = 0.85;

// Coalesces an access whose array starts inside a sector, as one field's does when the array before
// it ends there.
static void coalesce_off_grid(Cost *cost)
{
    SketchSite site = {.cost = cost};
    double sectors = site_ideal_sectors(&site) / site_requests(&site) + 1;
    cost_respread(cost, sectors, 1 + (sectors - 1) / SECTORS_PER_LINE);
}

// Whether an argument gives the record's length, which another launch may then change.
static bool has_variable_length(const Sketch *sketch, const SketchSite *site)
{
    uint64_t stride = stride_size(site->geometry->across);
    for (size_t i = 0; i < MIN(sketch->kernel->arguments.count, 64); i++) {
        const ProfileArgument *argument = &sketch->kernel->arguments.items[i];
        if (site->step->address->parameters >> i & 1 && !argument->pointer &&
            argument->bits * site->recorded->bytes == stride)
            return true;
    }
    return false;
}

static bool is_wanted_whole(const Sketch *sketch, const SketchSite *site,
                            const ArrayTraffic *traffic)
{
    const ArrayTraffic *buffer = &traffic[sketch_buffer_place(sketch, site)];
    double wanted = site->recorded->kind == ACCESS_LOAD ? buffer->loaded : buffer->stored;
    return wanted >= least_wanted_share * buffer->touched;
}

// The widest vector that could move the site's whole record; 0 if none would be wider than now.
static uint32_t vector_bytes(const Sketch *sketch, const SketchSite *site,
                             const ArrayTraffic *traffic)
{
    uint64_t stride = stride_size(site->geometry->across);
    uint32_t bytes = MIN(stride & -stride, WIDEST_ACCESS_BYTES);
    bool is_wider = bytes > geometry_machine_bytes(site->recorded);
    return is_wider && is_wanted_whole(sketch, site, traffic) && !has_variable_length(sketch, site)
               ? bytes
               : 0;
}

// Several accesses of a thread become one, which touches the sectors that each of them did.
static void merge_into_vectors(Sketch *sketch, const ArrayTraffic *traffic)
{
    Alignments alignments = {.by_runs = true};
    spread_blame(sketch, SPREAD_RECORDS);
    ARRAY_EACH (site, &sketch->sites) {
        uint32_t bytes = site->blame > 0 ? vector_bytes(sketch, site, traffic) : 0;
        if (!bytes || !alignment_holds(sketch, &alignments, site, bytes)) {
            site->blame = 0;
            continue;
        }
        const Counters *was = &site->cost->counters;
        Cost better = *site->cost;
        Counters *now = &better.counters;
        cost_drop_repeats(&better, (double)geometry_machine_bytes(site->recorded) / bytes);
        now->global_load_sectors_ideal =
            MIN(was->global_load_sectors_ideal, now->global_load_sectors);
        now->global_store_sectors_ideal =
            MIN(was->global_store_sectors_ideal, now->global_store_sectors);
        now->l2_write_sectors = MIN(was->l2_write_sectors, now->global_store_sectors);
        // Neighbouring fields were mostly waited for together, and the vector misses as they did.
        now->l2_trips = was->l2_trips;
        now->dram_trips = was->dram_trips;
        cost_set_global_waits(&better, site->cost->machine.waits[PIPE_GLOBAL]);
        better.machine.global_load_bytes = site->cost->machine.global_load_bytes;
        if (bytes == stride_size(site->geometry->across))
            cost_coalesce(&better);
        sketch_replace(sketch, site, &better);
    }
}

// A record that is fetched by its index brings its fields in one sector. Apart, each brings its
// own.
static void scatter_gathers(Sketch *sketch)
{
    double *fields = ARENA_ARRAY(sketch->arena, double, sketch->group->buffers.count + 1);
    ARRAY_EACH (site, &sketch->sites)
        if (site->blame > 0)
            fields[sketch_buffer_place(sketch, site)] =
                (double)MIN(stride_size(site->geometry->across), SECTOR_BYTES) /
                site->recorded->bytes;
    ARRAY_EACH (site, &sketch->sites) {
        double apart = fields[sketch_buffer_place(sketch, site)];
        if (site->blame > 0 || apart <= 1 || !site_is_global_load(site) ||
            site->geometry->across.regular || !(site->step->address->traits & PTX_FROM_GATHER) ||
            !neighbours_within(sketch->neighbours, sketch_buffer_place(sketch, site),
                               site->recorded, 1, SECTOR_BYTES))
            continue;
        Cost worse = *site->cost;
        worse.counters.l2_read_sectors *= apart;
        worse.counters.l2_read_lines *= apart;
        counters_scale_dram(&worse.counters, apart);
        sketch_replace(sketch, site, &worse);
    }
}

// The compiler cannot tell that items a variable distance apart are distinct, so an update in place
// loads each only once the one before is stored.
static void serialise_updates(Sketch *sketch)
{
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileBuffer *buffer = sketch_buffer(sketch, site);
        if (site->blame <= 0 || !site_is_global_load(site) || !buffer || !buffer->written)
            continue;
        Cost worse = *site->cost;
        cost_set_global_waits(&worse, site_requests(site));
        sketch_replace(sketch, site, &worse);
    }
}

static const SketchSite *change_layout(Sketch *sketch, void (*coalesce)(Cost *cost))
{
    const SketchSite *site = spread_repair(sketch, SPREAD_RECORDS, coalesce);
    if (site)
        scatter_gathers(sketch);
    return site;
}

// Whether one expression makes all such accesses to the buffer, as in a loop over a flat array.
static bool is_flat(const Sketch *sketch, const SketchSite *culprit)
{
    const ProfileSite *first = culprit->recorded;
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileSite *other = site->recorded;
        if (site->blame > 0 && other->buffer == first->buffer && other->kind == first->kind &&
            (other->at.line != first->at.line || other->at.column != first->at.column))
            return false;
    }
    return true;
}

static const char *say_vectors(const Sketch *sketch, const SketchSite *site, uint32_t bytes)
{
    uint32_t items = bytes / site->recorded->bytes;
    PtxType type = site->step->instruction->types[0];
    const char *name = type == PTX_F64   ? "double2"
                       : type == PTX_F32 ? SAY("float%zu", bytes / sizeof(float))
                       : bytes > 4       ? SAY("int%zu", bytes / sizeof(int))
                                         : SAY("uchar%u", bytes);
    bool loads = false, stores = false;
    ARRAY_EACH (other, &sketch->sites) {
        loads |= other->blame > 0 && other->recorded->kind == ACCESS_LOAD;
        stores |= other->blame > 0 && other->recorded->kind != ACCESS_LOAD;
    }
    const char *verb = loads && stores ? "load and store" : loads ? "load" : "store";
    const char *whole = bytes == stride_size(site->geometry->across)
                            ? SAY(", or as one struct that is `alignas(%u)`", bytes)
                            : "";
    return SAY("%s %u at a time, as `%s`%s", verb, items, name, whole);
}

static void describe(Sketch *sketch, const SketchSite *site, bool flat)
{
    uint64_t record = stride_size(site->geometry->across);
    SectorCount each = spread_request_sectors(site), all = spread_blamed_sectors(sketch);
    sketch_show(sketch, site);
    sketch->finding.message_phrases =
        PHRASES({SAY("each thread walks its own %" PRIu64 "-byte %s, so each %s", record,
                     flat ? "run" : "record", site_verb(site))},
                {"", " of `{array}`"},
                {SAY(" touches %.2g sectors where %.2g would do", each.touched, each.needed)});
    sketch->finding.counted = SAY("%s sectors, %s needed; lanes are %" PRIu64 " bytes apart",
                                  COUNT(all.touched), COUNT(all.needed), record);
}

static bool find_struct_layout(Sketch *sketch)
{
    Sketch before = *sketch, tiles = sketch_copy(sketch);
    const SketchSite *site = change_layout(&tiles, cost_coalesce);
    if (!site)
        return false;
    Sketch arrays = sketch_copy(sketch), vectors = sketch_copy(sketch);
    uint64_t record = stride_size(site->geometry->across);
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    bool on_grid = !buffer || buffer->size / record * site->recorded->bytes % SECTOR_BYTES == 0;
    change_layout(&arrays, on_grid ? cost_coalesce : coalesce_off_grid);
    const ArrayTraffic *traffic = traffic_by_buffer(sketch);
    merge_into_vectors(&vectors, traffic);
    bool flat = is_wanted_whole(sketch, site, traffic) && is_flat(&tiles, site);
    if (flat)
        serialise_updates(&tiles);

    double us = sketch_us(&before), by_tiles = us / sketch_us(&tiles);
    double by_arrays = us / sketch_us(&arrays), by_vectors = us / sketch_us(&vectors);
    const char *layout =
        flat ? SAY("put a thread's k-th item at `k * blockDim.x + threadIdx.x` of its block's "
                   "part (%.1fx)",
                   by_tiles)
             : SAY("store it as a struct of arrays (%.1fx) or as tiles of 32 records (%.1fx); "
                   "<warplint/layout.h> indexes either by one switch",
                   by_arrays, by_tiles);
    // A struct that is copied whole looks flat too.
    if (flat && !vector_bytes(sketch, site, traffic))
        layout = SAY("%s; if the runs are records, <warplint/layout.h> indexes them as tiles of 32",
                     layout);
    const SketchSite *merged = sketch_culprit(&vectors);
    const char *wide =
        merged ? say_vectors(&vectors, merged, vector_bytes(sketch, merged, traffic)) : NULL;
    bool prefers_vectors =
        merged && (by_vectors >= least_vector_share * by_tiles || record <= SECTOR_BYTES) &&
        finding_level(by_vectors, false) >= finding_level(by_tiles, false);
    *sketch = prefers_vectors ? vectors : tiles;
    sketch_require_gain(sketch, &before, SPREAD_LEAST_SPEEDUP, STANDING_REMARK);
    describe(sketch, prefers_vectors ? merged : site, flat);
    if (prefers_vectors)
        sketch->finding.help = finding_level(by_tiles / by_vectors, false) == LEVEL_WARNING
                                   ? SAY("%s (%.1fx); or %s", wide, by_vectors, layout)
                                   : wide;
    else if (merged && finding_level(by_vectors, false) == LEVEL_WARNING)
        sketch->finding.help =
            SAY("%s; or keep the layout, and %s (%.1fx)", layout, wide, by_vectors);
    else
        sketch->finding.help = layout;
    return true;
}

const Rule rule_struct_layout = {
    .name = "struct-layout",
    .summary = "each thread walks its own record",
    .group = GROUP_MEMORY,
    .place = 2,
    .in_kernel = find_struct_layout,
    .threshold = THRESHOLD_COUNTED,
};
