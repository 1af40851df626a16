// atomic-contention: many atomics queue for few addresses. Priced as summing first within the warp
// where its lanes share an address, and otherwise in a table in the block's shared memory.
#include "device/access.h"
#include "rules/kernel/shared/sketch.h"

#include <math.h>

typedef enum Remedy {
    REMEDY_NONE,
    REMEDY_WARP,
    REMEDY_BLOCK,
    REMEDY_RESERVE,
    REMEDY_FEWER_BLOCKS
} Remedy;

enum {
    SHUFFLES_IN_A_SUM = 5, // over 32 lanes
    CROWDED_LANES = 8,     // with more than this on one address, a sum in the warp pays
    LEAST_SAVING = 2,      // a table in shared memory must divide the global atomics by this
};

// How crowded the atomics on one buffer are.
typedef struct Crowding {
    double atomics;
    double turns;   // visits to a sector
    double sectors; // that they would cover, were each as busy as the busiest
} Crowding;

// How many of a warp's lanes share each address, on average.
static double lanes_per_address(const SketchSite *site)
{
    double lanes = 0, addresses = 0;
    ARRAY_EACH (sample, &site->recorded->samples) {
        lanes += __builtin_popcount(sample->mask);
        addresses += access_collisions(sample->addresses, sample->mask).distinct;
    }
    return addresses ? lanes / addresses : 1;
}

// The atomics that memory sees: ptxas has already summed some over the warp.
static double atomics_made(const SketchSite *site)
{
    const Counters *counters = &site->cost->counters;
    double lanes = (double)site->recorded->executed.enabled_lanes;
    if (site->recorded->space == PTX_SHARED)
        return counters->shared_atomic_instructions + counters->shared_atomic_repeats;
    return lanes_per_address(site) > 2
               ? MIN(lanes, counters->global_atom_sectors + counters->global_red_sectors)
               : lanes;
}

static void sum_in_warp(Sketch *sketch, SketchSite *site, double factor)
{
    double warps = (double)site->recorded->executed.warps;
    double shuffles = SHUFFLES_IN_A_SUM * warps * MAX(1, site->recorded->bytes / 4.0);
    Cost better = *site->cost;
    cost_drop_repeats(&better, 1 / factor);
    better.machine = site->cost->machine;
    better.counters.global_atomic_requests = site->cost->counters.global_atomic_requests;
    better.counters.shared_atomic_repeats = 0;
    cost_add_instructions(&better, PIPE_SHUFFLE, shuffles);
    cost_add_instructions(&better, PIPE_FP32, SHUFFLES_IN_A_SUM * warps);
    better.machine.waits[PIPE_SHUFFLE] += SHUFFLES_IN_A_SUM * warps;
    sketch_replace(sketch, site, &better);
}

static void sum_in_block(Sketch *sketch, SketchSite *site, Crowding crowding, double factor)
{
    double warps = (double)site->recorded->executed.warps;
    double wavefronts = 1;
    if (site->geometry->worst)
        wavefronts = access_shared(site->geometry->worst->addresses, site->geometry->worst->mask,
                                   site->recorded->bytes, false)
                         .wavefronts;
    Cost better = *site->cost;
    cost_drop_repeats(&better, 1 / factor);
    cost_add_shared(&better, warps, 2 * warps * wavefronts);
    // Shared memory adds floats with a compare-and-swap loop, in which a word's lanes take turns.
    if (ptx_is_float(site->step->instruction->types[0]) && site->geometry->worst) {
        const WarpSample *sample = site->geometry->worst;
        double turns = warps * access_collisions(sample->addresses, sample->mask).most;
        double words = crowding.sectors * SECTOR_BYTES / site->recorded->bytes;
        better.counters.shared_cas_turns = turns;
        better.counters.shared_cas_overlap =
            turns * fmin(__builtin_popcount(sample->mask) / words, 1);
        better.counters.shared_wavefronts += 2 * (turns - warps) * wavefronts;
    }
    cost_add_instructions(&better, PIPE_BARRIER, 2 * workload_warps(&sketch->workload));
    sketch_replace(sketch, site, &better);
}

static double atomic_sectors(const SketchSite *site)
{
    return site->cost->counters.global_atom_sectors + site->cost->counters.global_red_sectors;
}

// The crowding of each buffer, by sketch_buffer_place.
static const Crowding *find_crowding(const Sketch *sketch)
{
    size_t count = sketch->group->buffers.count;
    Crowding *all = ARENA_ARRAY(sketch->arena, Crowding, count + 1);
    double *queues = ARENA_ARRAY(sketch->arena, double, count + 1);
    ARRAY_EACH (site, &sketch->sites) {
        if (!site_is_atomic(site) || site->recorded->space != PTX_GLOBAL)
            continue;
        size_t place = sketch_buffer_place(sketch, site);
        all[place].atomics += atomics_made(site);
        all[place].turns += atomic_sectors(site);
        queues[place] += site->cost->counters.atomic_queue;
    }
    for (size_t i = 0; i <= count; i++) {
        all[i].sectors = MAX(1, all[i].turns / MAX(queues[i], 1));
        if (i < count)
            all[i].sectors =
                MIN(all[i].sectors,
                    (double)divide_up(sketch->group->buffers.items[i].size, SECTOR_BYTES));
    }
    return all;
}

// Blames and repairs one atomic, if any remedy suits it.
static Remedy relieve(Sketch *sketch, SketchSite *site, Crowding crowding)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (ptx_has(instruction, PTX_MOD_CAS) || ptx_has(instruction, PTX_MOD_EXCH))
        return REMEDY_NONE;
    double made = atomics_made(site), warps = (double)site->recorded->executed.enabled_warps;
    // Where blocks wait for each other, one thread's atomic is their signal, and has to stay.
    if (sketch->workload.crossings.waits > 0 &&
        (double)site->recorded->executed.enabled_lanes == warps)
        return REMEDY_NONE;
    double in_warp = MIN(lanes_per_address(site), made / MAX(warps, 1));
    if (in_warp > CROWDED_LANES) {
        site->blame = made;
        sum_in_warp(sketch, site, in_warp);
        return REMEDY_WARP;
    }
    // One thread that fetches its block's next item has nothing to combine that with.
    bool returns = site->cost->counters.global_atom_sectors > 0;
    if (returns && (double)site->recorded->executed.enabled_lanes == warps && sketch->has_barriers)
        return REMEDY_NONE;
    if (site->recorded->space != PTX_GLOBAL ||
        crowding.sectors * SECTOR_BYTES > sketch->device->shared_bytes_per_block)
        return REMEDY_NONE;
    // To repay a table of sums, a block takes more items, until the grid just fills the device.
    double factor = crowding.turns / (crowding.sectors * sketch->workload.blocks);
    bool is_summed = factor < LEAST_SAVING;
    if (returns) // threads wait for their results, so no sum outlasts a round of items
        factor = fmin(factor, crowding.turns / crowding.sectors / warps *
                                  workload_warps(&sketch->workload) / sketch->workload.blocks);
    else if (is_summed || crowding.sectors > 1.5)
        factor *= MAX(1, estimate(sketch->device, &sketch->workload).waves);
    if (factor < LEAST_SAVING)
        return REMEDY_NONE;
    site->blame = made;
    sum_in_block(sketch, site, crowding, factor);
    if (returns)
        return REMEDY_RESERVE;
    return is_summed && sketch->has_barriers ? REMEDY_FEWER_BLOCKS : REMEDY_BLOCK;
}

static bool find_atomic_contention(Sketch *sketch)
{
    static const char *const advice[] = {
        [REMEDY_WARP] =
            "combine the lanes' values first, with `__shfl_down_sync`, and let one lane "
            "make the atomic; `warplint fix --unsafe` can do that for a sum",
        [REMEDY_BLOCK] = "accumulate in shared memory, over several items a thread, and make one "
                         "global atomic for each address and block",
        [REMEDY_RESERVE] =
            "count in shared memory first; then reserve the block's total with one "
            "global atomic for each address, and add what that returns to each thread's count",
        [REMEDY_FEWER_BLOCKS] =
            "each block already makes few atomics; give each thread more items, "
            "so that there are fewer blocks",
    };
    const Crowding *before = find_crowding(sketch);
    Remedy *remedies = ARENA_ARRAY(sketch->arena, Remedy, sketch->sites.count + 1);
    ARRAY_EACH (site, &sketch->sites)
        if (site_is_atomic(site))
            remedies[site - sketch->sites.items] =
                relieve(sketch, site, before[sketch_buffer_place(sketch, site)]);
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    Remedy remedy = remedies[site - sketch->sites.items];
    Finding *finding = &sketch->finding;
    Crowding crowding = before[sketch_buffer_place(sketch, site)];
    finding->message =
        remedy == REMEDY_WARP
            ? "the lanes of a warp make their atomics on one address, one after another"
            : "atomics from many warps queue for the same addresses";
    finding->counted =
        site->recorded->space == PTX_GLOBAL
            ? SAY("%s atomics, most of them within %s of memory", COUNT(crowding.atomics),
                  text_bytes(sketch->arena, round(crowding.sectors) * SECTOR_BYTES))
            : SAY("%s atomics, %.0f lanes to an address", COUNT(site->blame),
                  lanes_per_address(site));
    finding->help = advice[remedy];
    double waves = estimate(sketch->device, &sketch->workload).waves;
    if (remedy == REMEDY_BLOCK && waves > 1)
        finding->help = SAY("%s; launch about %s blocks, which stride over the items",
                            finding->help, ROUGH(sketch_blocks(sketch) / waves));
    finding->repair.kind = remedy == REMEDY_WARP ? REPAIR_WARP_SUM : REPAIR_NONE;
    if (remedy == REMEDY_FEWER_BLOCKS)
        sketch->standing = STANDING_REMARK;
    sketch_show(sketch, site);
    finding->subject = SOURCE_CALL;
    finding->subject_name = NULL;
    return true;
}

const Rule rule_atomic_contention = {
    .name = "atomic-contention",
    .summary = "many atomics on few addresses",
    .group = GROUP_CONTROL,
    .place = 9,
    .in_kernel = find_atomic_contention,
    .threshold = THRESHOLD_COUNTED,
};
