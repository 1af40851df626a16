// Once lanes take neighbouring trips, an access spreads across a warp as it used to move from trip
// to trip. So its cost is built anew from that motion.
#include "rules/kernel/shared/sharing.h"

#include "device/geometry.h"
#include "rules/kernel/shared/divergence.h"

#include <math.h>

enum { SET_UP_INSTRUCTIONS = 8 }; // for a lane's first trip and its count of trips

// What the loop's accesses to one buffer ask for, and how much of that the caches miss.
typedef struct Traffic {
    double bytes, from_l2, from_dram, to_dram, fresh;
} Traffic;

typedef struct SharingTeam {
    double size, trips;       // its threads, and the trips of each
    double row_lanes;         // those of a warp that belong to one team
    bool is_ragged;           // lanes make different numbers of trips
    bool sums_in_memory;      // each trip stores its sum, and the next one's loads wait for that
    Traffic *loaded, *stored; // by buffer
} SharingTeam;

static Traffic *traffic_of(const Sketch *sketch, const SharingTeam *team, const SketchSite *site)
{
    return &(site_is_global_load(site) ? team->loaded
                                       : team->stored)[sketch_buffer_place(sketch, site)];
}

static void add_traffic(Traffic *traffic, const SketchSite *site)
{
    const Counters *counters = &site->cost->counters;
    traffic->bytes += site_lane_bytes(site);
    traffic->from_l2 += counters->l2_read_sectors * SECTOR_BYTES;
    traffic->from_dram += counters->dram_read_bytes;
    traffic->to_dram += counters->dram_write_bytes;
    traffic->fresh += counters->footprint_bytes;
}

// A row that starts inside a sector or a line spills into one more.
static double pieces(double bytes, double piece, bool is_aligned)
{
    return is_aligned ? ceil(bytes / piece) : bytes / piece + 1 - 1.0 / (piece / sizeof(float));
}

// The first access of an unrolled round took the misses for all. Now each takes its share.
static void walk_together(const Sketch *sketch, const SharingTeam *team, const SketchSite *site,
                          double row_bytes, Counters *counters)
{
    const Traffic *traffic = traffic_of(sketch, team, site);
    double requests = counters->global_load_requests + counters->global_store_requests;
    double bytes = site_lane_bytes(site), rows = WARP_SIZE / team->row_lanes;
    double piece = fmin(team->row_lanes * site->recorded->bytes, row_bytes);
    bool is_aligned = !team->is_ragged && fmod(row_bytes, SECTOR_BYTES) == 0;
    double sectors = requests * rows * pieces(piece, SECTOR_BYTES, is_aligned);
    double lines = requests * fmin(rows * pieces(piece, LINE_BYTES, is_aligned),
                                   pieces(rows * row_bytes, LINE_BYTES, is_aligned));
    double needed = bytes / SECTOR_BYTES, share = bytes / traffic->bytes;
    counters->l1_lines = lines;
    counters->l1_wavefronts = fmax(requests, fmax(needed, lines) / SECTORS_PER_LINE);
    counters->uniform_requests = counters->reloaded_bytes = counters->dram_scattered_bytes = 0;
    counters->footprint_bytes = share * traffic->fresh;
    if (site_is_global_load(site)) {
        // A second pass finds a row of its own in L1 only if those of all the SM's warps fit there.
        const Device *device = sketch->device;
        bool is_own = site_sectors(site) > 2 * site_ideal_sectors(site);
        bool fits = row_bytes * rows * device->max_warps_per_sm <= device->l1_bytes / 2.0;
        double missed = is_own && !fits ? 1 : fmin(traffic->from_l2 / traffic->bytes, 1);
        counters->global_load_sectors = counters->global_load_sectors_ideal = sectors;
        counters->l2_read_sectors = missed * needed;
        counters->l2_read_lines = missed * fmin(lines, needed);
        counters->l2_trips = missed * requests;
        counters->dram_read_bytes = share * fmin(traffic->from_dram, traffic->fresh);
        counters->dram_trips = fmin(counters->dram_read_bytes / bytes, missed) * requests;
    } else {
        counters->global_store_sectors = counters->global_store_sectors_ideal = sectors;
        counters->l2_write_sectors = sectors;
        counters->l2_write_lines = lines;
        counters->l2_partial_lines = is_aligned && piece >= SECTOR_BYTES ? 0 : lines;
        counters->dram_read_bytes = 0;
        counters->dram_write_bytes = share * fmin(traffic->to_dram, traffic->fresh);
    }
}

static void spread_site(Sketch *sketch, const Trips *trips, const SharingTeam *team,
                        SketchSite *site, double factor)
{
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    const Counters *was = &site->cost->counters;
    cost_repack(&better, factor);
    if (team->sums_in_memory)
        better.machine.waits[PIPE_GLOBAL] /= USUAL_UNROLLING;
    if (site_is_global(site)) {
        Motion motion = trips_motion(sketch, trips, site);
        double row_bytes = round(trips->count) * site->recorded->bytes;
        double lanes = (double)site->recorded->executed.enabled_lanes;
        if (motion == MOTION_WALKS && lanes > 0) {
            walk_together(sketch, team, site, row_bytes, counters);
        } else if (motion == MOTION_NONE && !site_is_global_load(site)) {
            cost_scale(&better, 1 / team->trips); // a sum now stays in a register until the end
        } else if (motion != MOTION_NONE) {
            counters->l1_lines = motion == MOTION_LEAPS ? lanes : was->l1_lines;
            counters->l1_wavefronts =
                fmax(counters->l1_wavefronts, counters->l1_lines / SECTORS_PER_LINE);
            counters->l2_read_lines = was->l2_read_lines;
            counters->l2_write_lines = was->l2_write_lines;
            counters->l2_trips = fmin(was->l2_trips, counters->global_load_requests);
            counters->dram_trips = fmin(was->dram_trips, counters->global_load_requests);
        }
    }
    sketch_replace(sketch, site, &better);
}

// The trips that unrolling leaves over each wait for their own loads. ptxas unrolls the rest as far
// as it did before, with up to two shorter rounds.
static double least_waits(const Sketch *sketch, const Trips *trips, const SharingTeam *team)
{
    double depth = 0;
    for (uint32_t i = trips->first; i < trips->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        if (trips_hold(trips, site) && site_is_global_load(site))
            depth = fmax(depth, trips_motion(sketch, trips, site) == MOTION_GATHERED ? 2 : 1);
    }
    double left_over = team->is_ragged ? fmin(team->trips, (USUAL_UNROLLING - 1) / 2.0)
                                       : fmod(team->trips, USUAL_UNROLLING);
    return depth * (left_over + fmin((team->trips - left_over) / USUAL_UNROLLING, 2));
}

static void add_combining(Cost *cost, double warps, double reductions, double team)
{
    double rounds = log2(fmin(team, WARP_SIZE));
    if (team > WARP_SIZE) {
        rounds += log2(team / WARP_SIZE);
        cost_add_shared(cost, 2 * warps * reductions, 2 * warps * reductions);
        cost_add_instructions(cost, PIPE_BARRIER, warps);
    }
    cost_add_instructions(cost, PIPE_SHUFFLE, warps * rounds * reductions);
    cost_add_instructions(cost, PIPE_FP32, warps * rounds * reductions);
    cost->machine.waits[PIPE_SHUFFLE] += warps * rounds;
}

void sharing_spread(Sketch *sketch, const Trips *trips, double size)
{
    SketchSite *head = trips_head(sketch, trips);
    size_t buffers = sketch->group->buffers.count + 1;
    SharingTeam team = {size,
                        ceil(trips->count / size),
                        fmin(size, WARP_SIZE),
                        site_fullness(head) < 0.95 * trips->entries.lanes / trips->entries.warps,
                        .loaded = ARENA_ARRAY(sketch->arena, Traffic, buffers),
                        ARENA_ARRAY(sketch->arena, Traffic, buffers)};
    sketch->shares_trips = true;
    // A warp goes on until its longest row ends.
    if (team.is_ragged)
        team.trips = trips->count / size * (1 + log2(WARP_SIZE / team.row_lanes) / 10) + 0.5;
    // What is left over from an unrolled loop joins that loop's trips.
    bool is_rest = trips->count < USUAL_UNROLLING;
    if (is_rest)
        team.trips = trips->count / size;
    double factor = size * team.trips / trips->count * site_fullness(head) / WARP_SIZE, waits = 0;
    for (uint32_t i = trips->first; i < trips->end; i++) {
        const SketchSite *site = &sketch->sites.items[i];
        if (!trips_hold(trips, site) || !site_is_global(site))
            continue;
        add_traffic(traffic_of(sketch, &team, site), site);
        team.sums_in_memory |= !trips->is_unrolled && !site_is_global_load(site) &&
                               trips_motion(sketch, trips, site) == MOTION_NONE;
    }
    for (uint32_t i = trips->first; i < trips->end; i++) {
        SketchSite *site = &sketch->sites.items[i];
        if (!trips_hold(trips, site))
            continue;
        spread_site(sketch, trips, &team, site, factor);
        waits += site->cost->machine.waits[PIPE_GLOBAL];
    }
    if (is_rest)
        return;
    Cost better = *head->cost;
    double warps = trips->entries.lanes * size / WARP_SIZE;
    better.machine.waits[PIPE_GLOBAL] += fmax(warps * least_waits(sketch, trips, &team) - waits, 0);
    cost_add_instructions(&better, PIPE_INTEGER, warps * SET_UP_INSTRUCTIONS);
    if (trips_reductions(trips))
        add_combining(&better, trips->is_scan ? warps * team.trips : warps, trips_reductions(trips),
                      size);
    sketch_replace(sketch, head, &better);
}

double sharing_instructions_a_warp(const Workload *workload)
{
    return workload->cost.machine.warp_instructions / workload_warps(workload);
}

void sharing_repeat(Sketch *sketch, SketchSite *site, double factor)
{
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    cost_repack(&better, factor);
    counters->global_load_sectors =
        fmax(counters->global_load_sectors, counters->global_load_requests);
    counters->global_load_sectors_ideal =
        fmax(counters->global_load_sectors_ideal, counters->global_load_requests);
    counters->l2_read_sectors = fmax(counters->l2_read_sectors, counters->l2_read_lines);
    counters->l2_write_sectors = fmax(counters->l2_write_sectors, counters->l2_write_lines);
    sketch_replace(sketch, site, &better);
}

const char *sharing_say_combining(const TripsList *loops, double team)
{
    uint32_t reductions = 0;
    bool scans = false, has_places = false;
    ARRAY_EACH (trips, loops) {
        reductions += trips_reductions(trips);
        scans |= trips->is_scan;
        has_places |= trips->other_reductions == 2;
    }
    if (team <= WARP_SIZE && has_places)
        return ", and combine their results with `__shfl_xor_sync`, passing a place along with its "
               "maximum or minimum";
    if (scans)
        return team <= WARP_SIZE ? ", and make the running sums with `cub::WarpScan`"
                                 : ", and make the running sums with `cub::BlockScan`";
    return !reductions         ? ""
           : team <= WARP_SIZE ? ", and combine their results with `__shfl_xor_sync`"
                               : ", and combine their results with `cub::BlockReduce`";
}
