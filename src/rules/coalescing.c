// Global accesses that touch more sectors than their bytes need. One classification says why, so
// that an access falls to one rule: struct-layout, poor-locality, uncoalesced-access or
// misaligned-access.
#include "rules/kernel_rules.h"

#include "device/access.h"

#include <inttypes.h>

// A longer stride is a row of a matrix, and the remedy is to swap indices.
enum { LARGEST_RECORD = 256 };

static uint64_t stride_size(Stride stride)
{
    return (uint64_t)llabs(stride.bytes);
}

// Whether the thread also touches another address of this buffer within `distance` bytes.
static bool has_neighbour(const Trial *trial, const Site *site, uint64_t distance)
{
    return neighbours_within(trial->neighbours, trial_buffer_place(trial, site), site->recorded, 1,
                             distance);
}

// Scattered indices matter once the data misses in L1 many times over, or comes from DRAM again.
static bool is_refetched(const Trial *trial, const Site *site)
{
    const ProfileBuffer *buffer = trial_buffer(trial, site);
    if (buffer && buffer->size <= trial->device->l1_bytes / 2)
        return false;
    const Counters *counters = &site->cost->counters;
    double dram_bytes = counters->dram_read_bytes + counters->dram_write_bytes;
    return site_sectors(site) > 2 * site_ideal_sectors(site) ||
           (buffer && dram_bytes > 2 * (double)buffer->size * trial->workload.launches);
}

// Each thread steps through its own run of memory, as in a row of a sparse matrix.
static bool walks_alone(const Site *site)
{
    const ProfileSite *recorded = site->recorded;
    size_t walking = 0, later = 0;
    ARRAY_EACH (sample, &recorded->samples) {
        later += sample->execution > 0;
        walking += sample->execution > 0 && geometry_has_neighbour(sample, recorded, LINE_BYTES);
    }
    return later && walking == later && code_loop(site->step) != PTX_NO_BLOCK;
}

// The part of an address that varies in a loop is loaded anew, as in x[column[j]].
static bool index_is_loaded_in_loop(const Trial *trial, const Site *site)
{
    const Step *step = code_source(trial->code, site->step->base);
    for (int depth = 0; step && depth < 8; depth++) {
        if (ptx_class(step->instruction) == PTX_CLASS_MEMORY)
            return code_loop(step) == code_loop(site->step);
        uint32_t gathered = CODE_NO_VALUE;
        ARRAY_EACH (read, &step->reads)
            if (trial->code->values.items[*read].from.traits & TRAIT_GATHERED)
                gathered = *read;
        step = code_source(trial->code, gathered);
    }
    return false;
}

static Spread classify_irregular(const Trial *trial, const Site *site)
{
    uint32_t traits = site->step->address.traits;
    const ProfileBuffer *buffer = trial_buffer(trial, site);
    if (traits & TRAIT_GATHERED && (!walks_alone(site) || index_is_loaded_in_loop(trial, site)))
        return is_refetched(trial, site) ? SPREAD_GATHERED : SPREAD_TIGHT;
    if (site_sectors(site) < 1.5 * site_ideal_sectors(site) + site_requests(site))
        return SPREAD_TIGHT;
    if (traits & TRAIT_COORDINATE && site_is_global_load(site) && buffer && !buffer->written)
        return SPREAD_RESAMPLED;
    return SPREAD_STRIDED;
}

Spread coalescing_classify(const Trial *trial, const Site *site)
{
    if (!site_is_global(site))
        return SPREAD_TIGHT;
    const Geometry *geometry = site->geometry;
    uint32_t traits = site->step->address.traits;
    uint64_t stride = stride_size(geometry->across);
    double excess = site_sectors(site) - site_ideal_sectors(site);
    bool contiguous = geometry->across.regular && stride <= site->recorded->bytes;
    if (contiguous && traits & TRAIT_GATHERED)
        return is_refetched(trial, site) ? SPREAD_GATHERED : SPREAD_TIGHT;
    if (excess < 0.01 * site_sectors(site))
        return SPREAD_TIGHT;
    if (traits & TRAIT_COORDINATE || !geometry->worst || geometry->worst_waste <= 1)
        return classify_irregular(trial, site);
    if (geometry->across.regular && !contiguous) {
        bool has_rows = traits & TRAIT_GATHERED && code_loop(site->step) != PTX_NO_BLOCK;
        if (has_rows && index_is_loaded_in_loop(trial, site))
            return classify_irregular(trial, site);
        bool records = !has_rows && stride <= LARGEST_RECORD && has_neighbour(trial, site, stride);
        return records ? SPREAD_RECORDS : SPREAD_STRIDED;
    }

    // Short rows are the block's shape, and lanes that sit out are the branch's.
    double rows = MAX(1.0, (double)WARP_SIZE / trial->group->workload.block.x);
    if (!geometry->across.seen || (contiguous && rows > 2))
        return SPREAD_TIGHT;
    if (!contiguous || excess > rows * site_requests(site))
        return contiguous && rows > 1 ? SPREAD_TIGHT : classify_irregular(trial, site);
    // Of the neighbours that a stencil reads, no alignment can put all on the grid.
    bool off_grid = stride && geometry_first_address(geometry->worst) % SECTOR_BYTES;
    return off_grid && geometry->worst->mask == UINT32_MAX &&
                   !has_neighbour(trial, site, SECTOR_BYTES)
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

// Repairs each access that spreads for this reason, and returns the worst.
static const Site *repair_all(Trial *trial, Spread spread, void (*repair)(Cost *cost))
{
    Counters *buffers = ARENA_ARRAY(trial->arena, Counters, trial->group->buffers.count + 1);
    ARRAY_EACH (site, &trial->sites) {
        if (coalescing_classify(trial, site) != spread)
            continue;
        const Counters *counters = &site->cost->counters;
        counters_add(&buffers[trial_buffer_place(trial, site)], counters, 1);
        site->blame = site_sectors(site) - site_ideal_sectors(site);
        site->blame += spread == SPREAD_GATHERED ? counters->dram_read_bytes / SECTOR_BYTES : 0;
    }
    ARRAY_EACH (site, &trial->sites) {
        if (site->blame <= 0)
            continue;
        Cost better = *site->cost;
        repair(&better);
        if (spread == SPREAD_RECORDS || spread == SPREAD_STRIDED)
            share_misses(&better, &buffers[trial_buffer_place(trial, site)]);
        trial_replace(trial, site, &better);
    }
    const Site *culprit = trial_culprit(trial);
    if (culprit)
        trial_show(trial, culprit);
    return culprit;
}

static const char *say_sectors(const Trial *trial)
{
    Counters counters = trial_blamed_cost(trial).counters;
    return SAY("%s sectors, %s needed",
               COUNT(counters.global_load_sectors + counters.global_store_sectors),
               COUNT(counters.global_load_sectors_ideal + counters.global_store_sectors_ideal));
}

static const char *say_request(const Trial *trial, const Site *site)
{
    Site recorded = {.cost = &site->recorded->cost};
    double requests = site_requests(&recorded);
    return SAY("each %s touches %.2g sectors where %.2g would do", site_verb(site),
               site_sectors(&recorded) / requests, site_ideal_sectors(&recorded) / requests);
}

// Whether exchanging x and y would mend more accesses than it spoils.
static bool suits_swapping(const Trial *trial)
{
    double mended = 0, spoiled = 0;
    ARRAY_EACH (site, &trial->sites) {
        if (!site_is_global(site) || !site->geometry->down.seen)
            continue;
        bool tight_down = site->geometry->down.regular &&
                          stride_size(site->geometry->down) <= site->recorded->bytes;
        if (tight_down && site->blame > 0)
            mended += site_requests(site);
        else if (!tight_down)
            spoiled += site_requests(site);
    }
    return mended > 4 * spoiled;
}

bool rule_uncoalesced_access(Trial *trial)
{
    const Site *site = repair_all(trial, SPREAD_STRIDED, cost_coalesce);
    if (!site)
        return false;
    Finding *finding = &trial->finding;
    Stride across = site->geometry->across;
    bool strided = across.regular && stride_size(across) > site->recorded->bytes;
    finding->message = say_request(trial, site);
    finding->counted = strided ? SAY("%s; lanes are %s bytes apart", say_sectors(trial),
                                     EXACT(stride_size(across)))
                               : SAY("%s; lanes are scattered", say_sectors(trial));
    if (suits_swapping(trial)) {
        finding->repair.kind = REPAIR_SWAP_INDICES;
        finding->help = "swap the x and y indices, so that `threadIdx.x` runs along a row; "
                        "`warplint fix --unsafe` can do that";
    } else if (!site->geometry->down.regular && walks_alone(site)) {
        finding->help = "each thread walks its own row: give a row to a warp, with neighbouring "
                        "lanes on neighbouring elements, or store the data transposed";
    } else {
        finding->help = "let neighbouring threads touch neighbouring elements: swap the indices, "
                        "or stage the data through a tile of shared memory";
    }
    return true;
}

// A field's array starts wherever the one before it ends.
static void coalesce_off_grid(Cost *cost)
{
    Site site = {.cost = cost};
    double sectors = site_ideal_sectors(&site) / site_requests(&site) + 1;
    cost_respread(cost, sectors, 1 + (sectors - 1) / SECTORS_PER_LINE);
}

bool rule_struct_layout(Trial *trial)
{
    Trial before = trial_copy(trial), arrays = trial_copy(trial);
    const Site *site = repair_all(trial, SPREAD_RECORDS, cost_coalesce);
    if (!site)
        return false;
    uint64_t record = stride_size(site->geometry->across);
    const ProfileBuffer *buffer = trial_buffer(trial, site);
    bool on_grid = !buffer || buffer->size / record * site->recorded->bytes % SECTOR_BYTES == 0;
    repair_all(&arrays, SPREAD_RECORDS, on_grid ? cost_coalesce : coalesce_off_grid);

    trial->finding.message = SAY("each thread walks its own %" PRIu64 "-byte record, so %s", record,
                                 say_request(trial, site));
    trial->finding.counted =
        SAY("%s; lanes are %" PRIu64 " bytes apart", say_sectors(trial), record);
    trial->finding.help =
        SAY("store it as a struct of arrays (%.1fx) or as tiles of 32 records (%.1fx); "
            "<warplint/layout.h> indexes either by one switch",
            trial_us(&before) / trial_us(&arrays), trial_us(&before) / trial_us(trial));
    return true;
}

bool rule_poor_locality(Trial *trial)
{
    const Site *site = repair_all(trial, SPREAD_GATHERED, cost_localise);
    if (!site)
        return false;
    Counters counters = trial_blamed_cost(trial).counters;
    const ProfileBuffer *buffer = trial_buffer(trial, site);
    Arena *arena = trial->arena;
    trial->finding.message =
        SAY("indices read from memory scatter this %s%s", site_verb(site),
            buffer ? SAY(" over %s", text_bytes(arena, (double)buffer->size)) : "");
    trial->finding.counted = SAY(
        "%s; by the cache model, %s from L2 and %s through DRAM", say_sectors(trial),
        text_bytes(arena, (counters.l2_read_sectors + counters.l2_write_sectors) * SECTOR_BYTES),
        text_bytes(arena, counters.dram_read_bytes + counters.dram_write_bytes));
    trial->finding.help = "renumber the mesh or graph, or sort the indices, so that neighbours lie "
                          "together; <warplint/layout.h> computes such an order";
    trial->finding.caveat = "assumes an order in which neighbouring threads use neighbouring items";
    return true;
}

// The next warp uses the rest of each split sector, so DRAM gains nothing.
static void align(Cost *cost)
{
    Counters was = cost->counters;
    cost_coalesce(cost);
    cost->counters.dram_read_bytes = was.dram_read_bytes;
    cost->counters.dram_write_bytes = was.dram_write_bytes;
    cost->counters.dram_scattered_bytes = was.dram_scattered_bytes;
}

bool rule_misaligned_access(Trial *trial)
{
    const Site *site = repair_all(trial, SPREAD_MISALIGNED, align);
    if (!site)
        return false;
    Finding *finding = &trial->finding;
    uint64_t pitch = site->geometry->down.regular ? stride_size(site->geometry->down) : 0;
    uint64_t offset = geometry_first_address(site->geometry->worst) % SECTOR_BYTES;
    finding->counted = say_sectors(trial);
    if (pitch % SECTOR_BYTES) {
        finding->message = SAY("a row pitch of %s bytes is off the sector grid, so %s",
                               EXACT(pitch), say_request(trial, site));
        finding->help = SAY("pad each row to %s bytes, or allocate with `cudaMallocPitch`",
                            EXACT(round_up(pitch, LINE_BYTES)));
    } else {
        finding->message = SAY("warps start %" PRIu64 " bytes into a sector, so %s", offset,
                               say_request(trial, site));
        finding->help = SAY("start the data, and each row, on a multiple of %d bytes: here, pad by "
                            "%" PRIu64 " bytes, or allocate with `cudaMallocPitch`",
                            SECTOR_BYTES, SECTOR_BYTES - offset);
    }
    return true;
}
