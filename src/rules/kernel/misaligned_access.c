// misaligned-access: a warp's lanes are contiguous but start inside a sector, because of an offset
// or a row pitch. Priced as the same accesses on the sector grid.
#include "device/access.h"
#include "rules/kernel/shared/spread.h"

#include <inttypes.h>

// The next warp uses the rest of each split sector, so DRAM gains nothing.
static void align(Cost *cost)
{
    Counters was = cost->counters;
    cost_coalesce(cost);
    cost->counters.dram_read_bytes = was.dram_read_bytes;
    cost->counters.dram_write_bytes = was.dram_write_bytes;
    cost->counters.dram_scattered_bytes = was.dram_scattered_bytes;
}

static bool find_misaligned_access(Sketch *sketch)
{
    const SketchSite *site = spread_repair(sketch, SPREAD_MISALIGNED, align);
    if (!site)
        return false;
    // The caches hide nearly all of it, and padded rows take more room.
    sketch->standing = STANDING_REMARK;
    Finding *finding = &sketch->finding;
    uint64_t pitch = site->geometry->down.regular ? stride_size(site->geometry->down) : 0;
    uint64_t offset = geometry_first_address(site->geometry->worst) % SECTOR_BYTES;
    const char *cause;
    if (pitch % SECTOR_BYTES) {
        cause = SAY("a row pitch of %s bytes is off the sector grid", EXACT(pitch));
        finding->help = SAY("pad each row to %s bytes, or allocate with `cudaMallocPitch`",
                            EXACT(round_up(pitch, LINE_BYTES)));
    } else {
        cause = SAY("warps start %" PRIu64 " bytes into a sector", offset);
        finding->help = SAY("start the data, and each row, on a multiple of %d bytes: here, pad by "
                            "%" PRIu64 " bytes, or allocate with `cudaMallocPitch`",
                            SECTOR_BYTES, SECTOR_BYTES - offset);
    }
    SectorCount each = spread_request_sectors(site), all = spread_blamed_sectors(sketch);
    finding->message_phrases =
        PHRASES({SAY("%s, so each %s", cause, site_verb(site))}, {"", " of `{array}`"},
                {SAY(" touches %.2g sectors where %.2g would do", each.touched, each.needed)});
    finding->counted = SAY("%s sectors, %s needed", COUNT(all.touched), COUNT(all.needed));
    return true;
}

const Rule rule_misaligned_access = {
    .name = "misaligned-access",
    .summary = "an offset or pitch off the sector grid",
    .group = GROUP_MEMORY,
    .place = 3,
    .in_kernel = find_misaligned_access,
    .threshold = THRESHOLD_PLAIN,
};
