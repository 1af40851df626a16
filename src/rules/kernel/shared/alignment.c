// The samples are from one block, so the arguments speak for the others: a row's length, say.
#include "rules/kernel/shared/alignment.h"

static bool arguments_keep(const Sketch *sketch, const SketchSite *site, uint32_t bytes)
{
    for (size_t i = 0; i < MIN(sketch->kernel->arguments.count, 64); i++) {
        const ProfileArgument *argument = &sketch->kernel->arguments.items[i];
        if (site->step->address->parameters >> i & 1 && !argument->pointer &&
            argument->bytes <= sizeof argument->bits &&
            argument->bits * site->recorded->bytes % bytes)
            return false;
    }
    return true;
}

static bool samples_keep(const SketchSite *site, uint32_t bytes, bool each_lane)
{
    bool is_seen = false;
    ARRAY_EACH (sample, &site->recorded->samples) {
        if (sample->execution || !sample->mask)
            continue;
        is_seen = true;
        int first = __builtin_ctz(sample->mask);
        uint64_t starts = sample->addresses[first];
        if (!each_lane)
            starts -= (uint64_t)(first * site->geometry->across.bytes);
        for (int lane = first; each_lane && lane < WARP_SIZE; lane++)
            starts |= sample->mask >> lane & 1 ? sample->addresses[lane] : 0;
        if (starts % bytes)
            return false;
    }
    return is_seen;
}

static uint64_t first_sampled(const SketchSite *site)
{
    uint64_t lowest = UINT64_MAX;
    ARRAY_EACH (sample, &site->recorded->samples)
        if (sample->mask)
            lowest = MIN(lowest, geometry_first_address(sample));
    return lowest;
}

static const bool *aligned_buffers(const Sketch *sketch, uint32_t bytes, bool by_runs)
{
    bool *is_aligned = ARENA_ARRAY(sketch->arena, bool, sketch->group->buffers.count + 1);
    const SketchSite **starts =
        ARENA_ARRAY(sketch->arena, const SketchSite *, sketch->group->buffers.count + 1);
    ARRAY_EACH (site, &sketch->sites) {
        size_t place = sketch_buffer_place(sketch, site);
        if (!site_is_global(site) ||
            (by_runs && starts[place] && first_sampled(starts[place]) <= first_sampled(site)))
            continue;
        starts[place] = site;
        is_aligned[place] =
            (is_aligned[place] && !by_runs) ||
            (samples_keep(site, bytes, by_runs) && arguments_keep(sketch, site, bytes));
    }
    return is_aligned;
}

bool alignment_holds(const Sketch *sketch, Alignments *alignments, const SketchSite *site,
                     uint32_t bytes)
{
    if (!alignments->known[bytes])
        alignments->known[bytes] = aligned_buffers(sketch, bytes, alignments->by_runs);
    return alignments->known[bytes][sketch_buffer_place(sketch, site)];
}
