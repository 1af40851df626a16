// Shares out the longest warp's lead among the basic blocks, each by how likely it is to hold it.
#include "analysis/long_warp.h"

#include "analysis/fold.h"
#include "device/geometry.h"
#include "ptx/origins.h"
#include "support/bits.h"

#include <math.h>

enum {
    LEAST_LEAD = 512, // instructions; fewer are lost in a launch's start-up
    SUSPICION = 100,  // odds for a loop that data ends, or that few warps come to
    ROUNDS = 6,
};

// A basic block.
typedef struct Stretch {
    uint32_t first, end; // in the listing, as are these two
    uint32_t header;     // the first instruction of its loop, or its own
    uint32_t latch;      // the branch back to that, if the loop is an outermost one; else 0
    bool repeats;        // a warp may run it more than once
    bool ends_by_data;   // its loop does
    double odds, share, most_share;
} Stretch;

typedef struct LongWarpRoom {
    ARRAY(Stretch) stretches;
    double *shares;
    ExecCount *others; // all the counts but the lead
} LongWarpRoom;

static void add_stretches(Arena *arena, LongWarpRoom *room, const PtxPart *part,
                          const PtxOrigins *origins)
{
    const PtxFlow *flow = part->flow;
    size_t base = room->stretches.count;
    ARRAY_EACH (block, &flow->blocks) {
        bool loops = block->loop != PTX_NO_BLOCK;
        uint32_t header = loops ? flow->blocks.items[block->loop].first : block->first;
        ARRAY_PUSH(arena, &room->stretches,
                   (Stretch){part->start + block->first, part->start + block->end,
                             part->start + header, .repeats = loops || part->start});
    }
    Stretch *stretches = room->stretches.items + base;
    ARRAY_EACH (block, &flow->blocks)
        if (block->loop != PTX_NO_BLOCK && ptx_block_leaves_loop(flow, block) &&
            origins->inputs[part->start + block->end - 1].traits & PTX_FROM_LOAD)
            stretches[block->loop].ends_by_data = true;
    ARRAY_EACH (block, &flow->blocks)
        ARRAY_EACH (next, &block->successors)
            if (*next == block->loop && block->loop_depth == 1 && !part->start)
                stretches[block->loop].latch = block->end - 1;
    for (size_t i = 0; i < flow->blocks.count; i++) {
        uint32_t loop = flow->blocks.items[i].loop;
        if (loop != PTX_NO_BLOCK) {
            stretches[i].ends_by_data = stretches[loop].ends_by_data;
            stretches[i].latch = stretches[loop].latch;
        }
    }
}

static LongWarpRoom *make_room(Arena *arena, const PtxListing *listing)
{
    Arena scratch = {0};
    const PtxValues *values = ptx_values(listing);
    const PtxOrigins *origins = ptx_origins(&scratch, values);
    LongWarpRoom *room = ARENA_NEW(arena, LongWarpRoom);
    room->shares = ARENA_ARRAY(arena, double, listing->instructions.count);
    room->others = ARENA_ARRAY(arena, ExecCount, listing->instructions.count);
    for (size_t i = 0; i < listing->functions.count; i++)
        add_stretches(arena, room, &values->parts[i], origins);
    arena_free(&scratch);
    return room;
}

// A long warp leaves the others behind, so its loop tends to run with few lanes. `company` is how
// many warps of its block are as long.
static void weigh(Stretch *stretch, const ExecCount *executed, double warps, double company)
{
    stretch->odds = stretch->share = stretch->most_share = 0;
    const ExecCount *header = &executed[stretch->header];
    double runs = stretch->first < stretch->end ? (double)executed[stretch->first].warps : 0;
    if (!runs)
        return;
    double emptiness = WARP_SIZE * (double)header->warps / fmax((double)header->lanes, 1);
    bool is_rare = stretch->header && (double)executed[stretch->header - 1].warps < warps / 2;
    stretch->odds = emptiness * emptiness * (stretch->ends_by_data || is_rare ? SUSPICION : 1);
    if (stretch->latch) { // what unrolling leaves over has few lanes too, but is soon done
        double repeats = (double)executed[stretch->latch].enabled_warps;
        stretch->odds *= fmax(repeats / fmax((double)header->warps - repeats, 1), 1.0 / SUSPICION);
    }
    stretch->most_share = fmax((stretch->repeats ? 1 / company : 1 / runs) - 1 / warps, 0);
}

static double work_of(const Stretch *stretch, const ExecCount *executed)
{
    return (double)executed[stretch->first].warps * (stretch->end - stretch->first);
}

// Returns what the stretches that filled up could not take.
static double share_out(LongWarpRoom *room, const ExecCount *executed, double lead)
{
    double all = 0, left = lead;
    ARRAY_EACH (stretch, &room->stretches)
        if (stretch->share < stretch->most_share)
            all += stretch->odds * work_of(stretch, executed);
    ARRAY_EACH (stretch, &room->stretches) {
        if (all <= 0 || stretch->share >= stretch->most_share)
            continue;
        double share = fmin(stretch->share + lead * stretch->odds / all, stretch->most_share);
        left -= (share - stretch->share) * work_of(stretch, executed);
        stretch->share = share;
    }
    return left;
}

static LongWarpRoom *find_shares(Arena *arena, KernelRecord *kernel, const ExecCount *executed,
                                 const Workload *workload)
{
    const Imbalance *imbalance = &workload->imbalance;
    double work = 0, warps = workload_warps(workload);
    if (imbalance_lead(imbalance) < 1)
        return NULL;
    for (size_t i = 0; i < kernel->listing->instructions.count; i++)
        work += (double)executed[i].warps;
    double lead = imbalance_lead(imbalance) * work / warps;
    if (lead < LEAST_LEAD)
        return NULL;
    if (!kernel->long_warp)
        kernel->long_warp = make_room(arena, kernel->listing);
    LongWarpRoom *room = kernel->long_warp;
    ARRAY_EACH (stretch, &room->stretches)
        weigh(stretch, executed, warps, workload_long_warps(workload));
    for (int round = 0; round < ROUNDS && lead >= 1; round++)
        lead = share_out(room, executed, lead);
    ARRAY_EACH (stretch, &room->stretches)
        for (uint32_t i = stretch->first; i < stretch->end; i++)
            room->shares[i] = stretch->share;
    return room;
}

void long_warp_fold(Arena *arena, KernelRecord *kernel, GroupRecord *group,
                    const ExecCount *executed, Workload *workload, double launches)
{
    LongWarpRoom *room = find_shares(arena, kernel, executed, workload);
    if (!room)
        return;
    size_t count = kernel->listing->instructions.count;
    if (!group->observations)
        group->observations = ARENA_ARRAY(arena, ProfileObservations, count);
    memset(room->others, 0, count * sizeof *room->others);
    for (size_t i = 0; i < count; i++) {
        fold_executed(&room->others[i], &executed[i], 1, 1 - room->shares[i]);
        if (room->shares[i] > 0)
            profile_add_observation(arena, &group->observations[i], PROFILE_LONG_WARP_RUNS,
                                    launches * room->shares[i] * (double)executed[i].warps);
    }
    // The lead alone is no whole path through the code, so it is what the rest leaves of all.
    Cost *cost = &workload->long_warp.cost, others = {0};
    machine_count(kernel->machine, room->others, &others.machine);
    cost->machine = workload->cost.machine;
    cost_add(cost, &others, -1);
    for (size_t i = 1; i < kernel->sites.all.count; i++) {
        const SiteRecord *site = &group->sites[i];
        uint32_t index = kernel->sites.all.items[i].index;
        double runs = room->shares[index] * (double)executed[index].enabled_warps;
        if (runs > 0 && site->latest_runs)
            counters_add(&cost->counters, &site->latest, runs / (double)site->latest_runs);
    }
    cost_scale(cost, launches);
    workload->long_warp.lead = imbalance_lead(&workload->imbalance);
}
