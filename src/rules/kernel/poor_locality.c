// poor-locality: indices that are read from memory scatter an access, so that its data is fetched
// many times. Priced as if the items were in an order that keeps neighbours together.
#include "device/access.h"
#include "rules/kernel/shared/indexing.h"
#include "rules/kernel/shared/spread.h"

static const struct {
    const char *help, *caveat;
    Standing standing;
} advice[] = {
    [INDEX_LISTED] = {"renumber the mesh or graph, or sort the indices, so that neighbours lie "
                      "together; <warplint/layout.h> computes such an order",
                      "assumes an order in which neighbouring threads use neighbouring items"},
    [INDEX_POSITION] =
        {"sort the items by the cell that they fall in, so that neighbouring threads "
         "use neighbouring cells",
         "leaves out the time to sort, so it pays only if the order serves many "
         "launches"},
    [INDEX_CHASED] = {"give neighbouring threads queries that take the same path, as sorting them "
                      "does",
                      "each step finds the next, so no order gains all of this", STANDING_REMARK},
    [INDEX_CALCULATED] = {"work on one part of the buffer at a time, small enough to stay in a "
                          "cache or in shared memory",
                          "the kernel works these places out, so there may be no better order",
                          STANDING_REMARK},
};

static bool find_poor_locality(Sketch *sketch)
{
    const SketchSite *site = spread_repair(sketch, SPREAD_GATHERED, cost_localise);
    if (!site)
        return false;
    Counters counters = sketch_blamed_cost(sketch).counters;
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    Arena *arena = sketch->arena;
    const char *message = SAY("indices read from memory scatter this %s", site_verb(site));
    if (buffer)
        sketch->finding.message_phrases =
            PHRASES({message}, {"", " of `{array}`"},
                    {SAY(" over %s", text_bytes(arena, (double)buffer->size))});
    else
        sketch->finding.message = message;
    SectorCount all = spread_blamed_sectors(sketch);
    sketch->finding.counted = SAY(
        "%s sectors, %s needed; by the cache model, %s from L2 and %s through DRAM",
        COUNT(all.touched), COUNT(all.needed),
        text_bytes(arena, (counters.l2_read_sectors + counters.l2_write_sectors) * SECTOR_BYTES),
        text_bytes(arena, counters.dram_read_bytes + counters.dram_write_bytes));
    IndexSource source = indexing_source(sketch, site);
    sketch->finding.help = advice[source].help;
    sketch->finding.caveat = advice[source].caveat;
    sketch->standing = advice[source].standing;
    // A warp that takes a whole patch gains only what it shares with others that run just then.
    if (source == INDEX_POSITION && indexing_is_ordered(site))
        sketch->standing = STANDING_REMARK;
    return true;
}

const Rule rule_poor_locality = {
    .name = "poor-locality",
    .summary = "indices read from memory scatter",
    .group = GROUP_MEMORY,
    .place = 4,
    .in_kernel = find_poor_locality,
    .threshold = THRESHOLD_COUNTED,
};
