// struct-layout: each thread walks the fields of its own record, so a warp's lanes are a record
// apart. Priced as tiles of 32 records; the help also gives the gain of a struct of arrays.
#include "device/access.h"
#include "rules/kernel/shared/spread.h"

#include <inttypes.h>

// Coalesces an access whose array starts inside a sector, as one field's does when the array before
// it ends there.
static void coalesce_off_grid(Cost *cost)
{
    SketchSite site = {.cost = cost};
    double sectors = site_ideal_sectors(&site) / site_requests(&site) + 1;
    cost_respread(cost, sectors, 1 + (sectors - 1) / SECTORS_PER_LINE);
}

static bool find_struct_layout(Sketch *sketch)
{
    Sketch before = sketch_copy(sketch), arrays = sketch_copy(sketch);
    const SketchSite *site = spread_repair(sketch, SPREAD_RECORDS, cost_coalesce);
    if (!site)
        return false;
    uint64_t record = stride_size(site->geometry->across);
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    bool on_grid = !buffer || buffer->size / record * site->recorded->bytes % SECTOR_BYTES == 0;
    spread_repair(&arrays, SPREAD_RECORDS, on_grid ? cost_coalesce : coalesce_off_grid);

    SectorCount each = spread_request_sectors(site), all = spread_blamed_sectors(sketch);
    sketch->finding.message_phrases =
        PHRASES({SAY("each thread walks its own %" PRIu64 "-byte record, so each %s", record,
                     site_verb(site))},
                {"", " of `{array}`"},
                {SAY(" touches %.2g sectors where %.2g would do", each.touched, each.needed)});
    sketch->finding.counted = SAY("%s sectors, %s needed; lanes are %" PRIu64 " bytes apart",
                                  COUNT(all.touched), COUNT(all.needed), record);
    sketch->finding.help =
        SAY("store it as a struct of arrays (%.1fx) or as tiles of 32 records (%.1fx); "
            "<warplint/layout.h> indexes either by one switch",
            sketch_us(&before) / sketch_us(&arrays), sketch_us(&before) / sketch_us(sketch));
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
