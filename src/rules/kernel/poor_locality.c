// poor-locality: indices that are read from memory scatter an access, so that its data is fetched
// many times. Priced as if the items were in an order that keeps neighbours together.
#include "device/access.h"
#include "rules/kernel/shared/spread.h"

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
    sketch->finding.help =
        "renumber the mesh or graph, or sort the indices, so that neighbours lie "
        "together; <warplint/layout.h> computes such an order";
    sketch->finding.caveat =
        "assumes an order in which neighbouring threads use neighbouring items";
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
