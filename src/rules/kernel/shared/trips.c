// Lists a kernel's loops with their counts, and reads from the samples how their accesses move.
// carried.c decides whether their trips are independent.
#include "rules/kernel/shared/trips.h"

#include "rules/kernel/shared/carried.h"

// A basic block with this many accesses to one array is taken for an unrolled loop.
enum { LEAST_UNROLLED = 16 };

Passage trips_passage(const SketchSite *branch, uint32_t successor)
{
    const ExecCount *ran = &branch->recorded->executed;
    if (site_block(branch)->successors.count < 2)
        return (Passage){(double)ran->warps, (double)ran->lanes};
    if (successor != branch->step->block + 1)
        return (Passage){(double)ran->enabled_warps, (double)ran->enabled_lanes};
    return (Passage){(double)ran->warps - (double)ran->enabled_warps + (double)ran->divergent,
                     (double)ran->lanes - (double)ran->enabled_lanes};
}

bool trips_hold(const Trips *trips, const SketchSite *site)
{
    return trips->is_unrolled ? trips_hold_directly(trips, site)
                              : code_in_loop(site->step, trips->head->flow, trips->head->block);
}

bool trips_hold_directly(const Trips *trips, const SketchSite *site)
{
    return site->step->flow == trips->head->flow &&
           (trips->is_unrolled ? site->step->block : code_loop(site->step)) == trips->head->block;
}

const bool *trips_cover(const Sketch *sketch, const TripsList *loops)
{
    bool *is_covered = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    ARRAY_EACH (trips, loops)
        for (uint32_t i = trips->first; i < trips->end; i++)
            is_covered[i] |= trips_hold(trips, &sketch->sites.items[i]);
    double calls = 0; // those inside, less those outside
    ARRAY_EACH (site, &sketch->sites)
        if (!site->step->start && site->step->instruction->opcode == PTX_OP_CALL)
            calls += (is_covered[site - sketch->sites.items] ? 1 : -1) *
                     (double)site->recorded->executed.warps;
    ARRAY_EACH (site, &sketch->sites)
        is_covered[site - sketch->sites.items] |= site->step->start && calls > 0;
    return is_covered;
}

uint32_t trips_reductions(const Trips *trips)
{
    return trips->sums + trips->other_reductions;
}

SketchSite *trips_head(const Sketch *sketch, const Trips *trips)
{
    return sketch_site(sketch, trips->head->index);
}

SketchSite *trips_line_site(const Sketch *sketch, const Trips *trips)
{
    SketchSite *sites = sketch->sites.items;
    for (uint32_t i = trips->end; i-- > trips->first;)
        if (trips_hold_directly(trips, &sites[i]) &&
            (trips->is_unrolled ? sites[i].recorded->bytes > 0
                                : sites[i].step->instruction->guard &&
                                      sites[i].step->instruction->opcode == PTX_OP_BRA))
            return &sites[i];
    return &sites[trips->first];
}

// Counts an access among those of its kind to its array, and returns how many there now are.
static double count_copy(Arena *arena, Map *copies, const SketchSite *site)
{
    const uint64_t key[] = {carried_array(site), site->recorded->kind};
    void **slot = map_slot(arena, copies, key, sizeof key);
    *slot = *slot ? *slot : ARENA_NEW(arena, double);
    return ++*(double *)*slot;
}

// Unrolling repeats each access, so the most to any one array is the trips in one round.
static void measure(const Sketch *sketch, Trips *trips)
{
    double copies = 1;
    for (uint32_t i = trips->first; i < trips->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        if (trips_hold(trips, site))
            trips->instructions += (double)site->recorded->executed.warps;
        if (trips_hold_directly(trips, site) && site->recorded->bytes &&
            site->recorded->space != PTX_PARAM) {
            double so_far = count_copy(sketch->arena, &trips->copies, site);
            copies = MAX(copies, so_far);
        }
    }
    double rounds = (double)trips_head(sketch, trips)->recorded->executed.lanes;
    trips->count = copies * rounds / MAX(trips->entries.lanes, 1);
}

static Trips loop_from(const Sketch *sketch, const SketchSite *head)
{
    const CodeStep *step = head->step;
    LoopSites sites = sketch_loop(sketch, head, step->block);
    Trips trips = {step, .first = sites.first, .end = sites.end};
    ARRAY_EACH (from, &code_block(step)->predecessors) {
        const SketchSite *branch =
            sketch_site(sketch, step->start + step->flow->blocks.items[*from].end - 1);
        if (!branch || ptx_loop_holds(step->flow, step->block, *from))
            continue;
        Passage passage = trips_passage(branch, step->block);
        trips.entries.warps += passage.warps;
        trips.entries.lanes += passage.lanes;
    }
    return trips;
}

static Trips block_from(const Sketch *sketch, const SketchSite *head)
{
    const ExecCount *ran = &head->recorded->executed;
    uint32_t place = head - sketch->sites.items;
    Trips trips = {head->step, true, place, place, {(double)ran->warps, (double)ran->lanes}};
    while (trips.end < sketch->sites.count && trips_hold(&trips, &sketch->sites.items[trips.end]))
        trips.end++;
    return trips;
}

TripsList trips_list(const Sketch *sketch)
{
    TripsList list = {0};
    ARRAY_EACH (site, &sketch->sites) {
        const CodeStep *step = site->step;
        const PtxBlock *block = code_block(step);
        bool is_loop = block->loop == step->block;
        if (step->index != code_block_start(step, step->block) ||
            (!is_loop && block->loop != PTX_NO_BLOCK))
            continue;
        Trips trips = is_loop ? loop_from(sketch, site) : block_from(sketch, site);
        measure(sketch, &trips);
        if (trips.entries.warps > 0 && (is_loop || trips.count >= LEAST_UNROLLED))
            ARRAY_PUSH(sketch->arena, &list, trips);
    }
    return list;
}

// The shortest way that a sampled lane went from one execution to the next; 0 if none moved.
static uint64_t least_step(const ProfileSite *site)
{
    uint64_t least = UINT64_MAX;
    ARRAY_EACH (before, &site->samples)
        ARRAY_EACH (after, &site->samples) {
            uint32_t both = before->mask & after->mask;
            if (!both || after->warp != before->warp || after->execution != before->execution + 1)
                continue;
            int lane = __builtin_ctz(both);
            uint64_t step = llabs((int64_t)(after->addresses[lane] - before->addresses[lane]));
            least = step ? MIN(least, step) : least;
        }
    return least == UINT64_MAX ? 0 : least;
}

Motion trips_motion(const Sketch *sketch, const Trips *trips, const SketchSite *site)
{
    const ProfileSite *recorded = site->recorded;
    const uint64_t key[] = {carried_array(site), recorded->kind};
    const double *copies = map_find(&trips->copies, key, sizeof key);
    uint32_t marks = carried_marks(trips, ptx_base(sketch->code->values, site->step->index));
    if (marks & CARRIED_LOADED)
        return MOTION_GATHERED;
    if (!trips->is_unrolled && !(marks & CARRIED_VARIES))
        return MOTION_NONE;
    if (!trips->is_unrolled)
        return copies && (double)least_step(recorded) <= *copies * recorded->bytes ? MOTION_WALKS
                                                                                   : MOTION_LEAPS;
    if (!copies || *copies < LEAST_UNROLLED)
        return MOTION_NONE;
    return recorded->space != PTX_GLOBAL ||
                   neighbours_within(sketch->neighbours, sketch_buffer_place(sketch, site),
                                     recorded, 1, recorded->bytes + 1)
               ? MOTION_WALKS
               : MOTION_LEAPS;
}
