// Classifies global accesses by why they spread, from their strides and from where their addresses
// come from, and prices them as coalesced.
#include "rules/kernel/shared/spread.h"

#include "device/access.h"
#include "rules/kernel/shared/indexing.h"

// An access is tight if less than this share of its sectors are needless.
static const double least_excess_share = 0.01;
// An irregular access may touch this many times the sectors that it needs, and one more a request.
static const double irregular_sectors = 1.5;

// Whether the thread also touches another address of this buffer within `distance` bytes.
static bool has_neighbour(const Sketch *sketch, const SketchSite *site, uint64_t distance)
{
    return neighbours_within(sketch->neighbours, sketch_buffer_place(sketch, site), site->recorded,
                             1, distance);
}

// Scattered indices matter once the buffer outgrows half of L1, and its sectors are touched, or
// come from DRAM, more than twice over. Lanes that are in order gain nothing from another order.
static bool is_refetched(const Sketch *sketch, const SketchSite *site)
{
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    if (buffer && buffer->size <= sketch->device->l1_bytes / 2)
        return false;
    const Counters *counters = &site->cost->counters;
    double dram_bytes = counters->dram_read_bytes + counters->dram_write_bytes;
    return (site_sectors(site) > 2 * site_ideal_sectors(site) && !indexing_is_ordered(site)) ||
           (buffer && dram_bytes > 2 * (double)buffer->size * sketch->workload.launches);
}

bool spread_walks_alone(const SketchSite *site)
{
    const ProfileSite *recorded = site->recorded;
    size_t walking = 0, later = 0;
    ARRAY_EACH (sample, &recorded->samples) {
        later += sample->execution > 0;
        walking += sample->execution > 0 && geometry_has_neighbour(sample, recorded, LINE_BYTES);
    }
    return later && walking == later && code_loop(site->step) != PTX_NO_BLOCK;
}

// Whether the index is loaded anew on each trip of the access's loop, as in x[column[j]].
static bool index_is_loaded_in_loop(const Sketch *sketch, const SketchSite *site)
{
    enum { MOST_STEPS = 8 }; // from the load of the index to the address
    const CodeStep *step =
        code_source(sketch->code, ptx_base(sketch->code->values, site->step->index));
    for (int depth = 0; step && depth < MOST_STEPS; depth++) {
        if (ptx_class(step->instruction) == PTX_CLASS_MEMORY)
            return code_loop(step) == code_loop(site->step);
        uint32_t gathered = PTX_NO_VALUE;
        PTX_EACH (read, ptx_reads(sketch->code->values, step->index))
            if (sketch->code->origins->of[*read].traits & PTX_FROM_GATHER)
                gathered = *read;
        step = code_source(sketch->code, gathered);
    }
    return false;
}

static SectorSpread classify_irregular(const Sketch *sketch, const SketchSite *site)
{
    uint32_t traits = site->step->address->traits;
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    if (traits & PTX_FROM_GATHER &&
        (!spread_walks_alone(site) || index_is_loaded_in_loop(sketch, site)))
        return is_refetched(sketch, site) ? SPREAD_GATHERED : SPREAD_TIGHT;
    if (site_sectors(site) < irregular_sectors * site_ideal_sectors(site) + site_requests(site))
        return SPREAD_TIGHT;
    if (traits & PTX_FROM_COORDINATE && site_is_global_load(site) && buffer && !buffer->written)
        return SPREAD_RESAMPLED;
    return SPREAD_STRIDED;
}

SectorSpread spread_classify(const Sketch *sketch, const SketchSite *site)
{
    if (!site_is_global(site))
        return SPREAD_TIGHT;
    const Geometry *geometry = site->geometry;
    uint32_t traits = site->step->address->traits;
    uint64_t stride = stride_size(geometry->across);
    double excess = site_sectors(site) - site_ideal_sectors(site);
    bool contiguous = geometry->across.regular && stride <= site->recorded->bytes;
    if (contiguous && traits & PTX_FROM_GATHER)
        return is_refetched(sketch, site) ? SPREAD_GATHERED : SPREAD_TIGHT;
    if (excess < least_excess_share * site_sectors(site))
        return SPREAD_TIGHT;
    if (traits & PTX_FROM_COORDINATE || !geometry->worst || geometry->worst_waste <= 1)
        return classify_irregular(sketch, site);
    if (geometry->across.regular && !contiguous) {
        // Where loaded offsets set the stride, as in a sparse matrix, it is no record's.
        bool is_loaded = traits & PTX_FROM_GATHER;
        if (is_loaded && code_loop(site->step) != PTX_NO_BLOCK &&
            index_is_loaded_in_loop(sketch, site))
            return classify_irregular(sketch, site);
        bool records =
            !is_loaded && stride <= LARGEST_RECORD && has_neighbour(sketch, site, stride);
        return records ? SPREAD_RECORDS : SPREAD_STRIDED;
    }

    // Rows shorter than a warp are left to block-shape, and idle lanes to divergent-branch.
    double rows = MAX(1.0, (double)WARP_SIZE / sketch->group->workload.block.x);
    if (!geometry->across.seen || (contiguous && rows > 2))
        return SPREAD_TIGHT;
    if (!contiguous || excess > rows * site_requests(site))
        return contiguous && rows > 1 ? SPREAD_TIGHT : classify_irregular(sketch, site);
    // A stencil reads neighbouring elements, and no alignment puts them all on the sector grid.
    bool off_grid = stride && geometry_first_address(geometry->worst) % SECTOR_BYTES;
    return off_grid && geometry->worst->mask == UINT32_MAX &&
                   !has_neighbour(sketch, site, SECTOR_BYTES)
               ? SPREAD_MISALIGNED
               : SPREAD_TIGHT;
}

// The first field that a thread reads takes the misses for the whole record. Once each field has
// sectors of its own, each takes its share, of no more than the buffer had before.
static void share_misses(Cost *better, const Counters *buffer)
{
    Counters *counters = &better->counters;
    if (counters->global_load_requests > 0) {
        double sectors = counters->global_load_sectors, all = buffer->global_load_sectors_ideal;
        double from_l2 = MIN(1, buffer->l2_read_sectors / all);
        double from_dram = MIN(from_l2, buffer->dram_read_bytes / SECTOR_BYTES / all);
        counters->l2_read_sectors = from_l2 * sectors;
        counters->l2_read_lines = from_l2 * counters->l1_lines;
        counters->dram_read_bytes = from_dram * counters->global_load_sectors_ideal * SECTOR_BYTES;
        counters->l2_trips = from_l2 * counters->global_load_requests;
        counters->dram_trips = from_dram * counters->global_load_requests;
    } else {
        counters->dram_write_bytes =
            counters->global_store_sectors_ideal *
            MIN(SECTOR_BYTES, buffer->dram_write_bytes / buffer->global_store_sectors_ideal);
    }
    counters->reloaded_bytes = 0;
}

void spread_blame(Sketch *sketch, SectorSpread spread)
{
    ARRAY_EACH (site, &sketch->sites) {
        if (spread_classify(sketch, site) != spread)
            continue;
        site->blame = site_sectors(site) - site_ideal_sectors(site);
        if (spread == SPREAD_GATHERED)
            site->blame += site->cost->counters.dram_read_bytes / SECTOR_BYTES;
    }
}

const SketchSite *spread_repair(Sketch *sketch, SectorSpread spread, void (*repair)(Cost *cost))
{
    spread_blame(sketch, spread);
    return spread_repair_blamed(sketch, spread, repair);
}

const SketchSite *spread_repair_blamed(Sketch *sketch, SectorSpread spread,
                                       void (*repair)(Cost *cost))
{
    Counters *buffers = ARENA_ARRAY(sketch->arena, Counters, sketch->group->buffers.count + 1);
    ARRAY_EACH (site, &sketch->sites)
        if (site->blame > 0)
            counters_add(&buffers[sketch_buffer_place(sketch, site)], &site->cost->counters, 1);
    ARRAY_EACH (site, &sketch->sites) {
        if (site->blame <= 0)
            continue;
        Cost better = *site->cost;
        repair(&better);
        if (spread == SPREAD_RECORDS || spread == SPREAD_STRIDED)
            share_misses(&better, &buffers[sketch_buffer_place(sketch, site)]);
        sketch_replace(sketch, site, &better);
    }
    const SketchSite *culprit = sketch_culprit(sketch);
    if (culprit)
        sketch_show(sketch, culprit);
    return culprit;
}

SectorCount spread_blamed_sectors(const Sketch *sketch)
{
    Cost blamed = sketch_blamed_cost(sketch);
    SketchSite all = {.cost = &blamed};
    return (SectorCount){site_sectors(&all), site_ideal_sectors(&all)};
}

SectorCount spread_request_sectors(const SketchSite *site)
{
    SketchSite recorded = {.cost = &site->recorded->cost};
    double requests = site_requests(&recorded);
    return (SectorCount){site_sectors(&recorded) / requests,
                         site_ideal_sectors(&recorded) / requests};
}

bool spread_suits_swapping(const Sketch *sketch)
{
    enum { MENDED_FOR_EACH_SPOILED = 4 }; // requests
    double mended = 0, spoiled = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_is_global(site) || !site->geometry->down.seen)
            continue;
        bool tight_down = site->geometry->down.regular &&
                          stride_size(site->geometry->down) <= site->recorded->bytes;
        if (tight_down && site->blame > 0)
            mended += site_requests(site);
        else if (!tight_down)
            spoiled += site_requests(site);
    }
    return mended > MENDED_FOR_EACH_SPOILED * spoiled;
}
