// narrow-access: a streaming kernel whose threads move too few bytes at a time to keep memory busy.
// Priced with 2, 4, 8 or 16 items a thread, whichever is fastest.
#include "device/geometry.h"
#include "rules/kernel/shared/widening.h"

enum { MOST_APART = 4 }; // items that are moved one by one; more gain nothing on the card

// Below this, the tail and the longer code are not repaid for sure.
static const double least_speedup = 1.25;

// The launch's time without its atomics and its local memory. Fewer threads would seem to relieve
// those, but each item still needs its own.
static double streaming_us(const Sketch *sketch)
{
    Sketch bare = sketch_copy(sketch);
    ARRAY_EACH (site, &bare.sites)
        if (site_accesses(site, PTX_LOCAL) ||
            (site_accesses(site, PTX_GLOBAL) && site_is_atomic(site)))
            sketch_scale(&bare, site, 0);
    return sketch_us(&bare);
}

static bool find_narrow_access(Sketch *sketch)
{
    Streaming streams = widening_survey(sketch);
    if (!widening_suits(streams) || streaming_us(sketch) < sketch_us(sketch) / 2)
        return false;
    Sketch before = *sketch;
    double most = MIN(widening_most_items(sketch), (double)WIDEST_ACCESS_BYTES / streams.narrowest);
    for (uint32_t items = 2; items <= most; items *= 2) {
        if (items > MOST_APART && !widening_is_aligned(&before, items))
            break;
        Sketch attempt = sketch_copy(&before);
        widening_apply(&attempt, items);
        sketch_keep_faster(sketch, &attempt);
    }
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    uint32_t bytes = site->recorded->bytes, items = sketch->items / before.items;
    // It is a plain mistake only where most items are smaller than a word.
    if (2 * streams.below_word <= streams.streaming)
        sketch->standing = STANDING_TRADE_OFF;
    sketch_require_gain(sketch, &before, least_speedup, STANDING_TRADE_OFF);
    sketch_show(sketch, site);
    sketch->finding.message =
        SAY("each thread moves only %s at a time, too little to keep memory busy",
            text_plural(sketch->arena, bytes, "byte", "bytes"));
    sketch->finding.counted =
        SAY("%s requests of %u bytes a warp", COUNT(streams.streaming), bytes * WARP_SIZE);
    if (!widening_is_aligned(&before, items)) {
        sketch->finding.help =
            SAY("give each thread %u items, `blockDim.x` apart, and load them all "
                "before using any; the data is not aligned for vectors",
                items);
        return true;
    }
    sketch->finding.help =
        SAY("give each thread %u neighbouring items, and move them together as a "
            "vector type such as `%s`",
            items,
            bytes * items >= 16  ? bytes == WORD_BYTES ? "float4" : "uint4"
            : bytes * items >= 8 ? bytes == WORD_BYTES ? "float2" : "uint2"
            : bytes * items >= 4 ? "uchar4"
                                 : "uchar2");
    return true;
}

const Rule rule_narrow_access = {
    .name = "narrow-access",
    .summary = "too few bytes in flight a thread",
    .group = GROUP_MEMORY,
    .place = 5,
    .in_kernel = find_narrow_access,
    .threshold = THRESHOLD_ADVICE,
};
