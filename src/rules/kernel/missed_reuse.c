// missed-reuse: a block loads the same global data many times. Priced as loading each value once
// into a tile of shared memory, and reading it there.
#include "device/access.h"
#include "rules/kernel/shared/moved_loads.h"
#include "rules/kernel/shared/operands.h"
#include "rules/kernel/shared/traffic.h"

#include <math.h>

enum {
    MOST_REUSE = 1024, // that is believed of a sample, in which every load may be a repeat
    LEAST_REUSE = 4,   // below this, a tile's halo and barriers eat the gain
};

// A tile that is priced below this may gain nothing.
static const double least_speedup = 1.25;
// L1 serves one address to a whole warp as fast as a tile does, so that gain is the less sure.
static const double least_for_broadcasts = 1.5;

static bool same_buffer(const SketchSite *a, const SketchSite *b)
{
    return site_is_global(a) && a->recorded->buffer == b->recorded->buffer;
}

// How many times a block loads each byte that it loads of this site's buffer.
static double reuse_factor(const Sketch *sketch, const SketchSite *site)
{
    double loaded = 0, reloaded = 0;
    ARRAY_EACH (other, &sketch->sites) {
        if (!same_buffer(other, site) || !site_is_global_load(other))
            continue;
        loaded += site_lane_bytes(other);
        reloaded += other->cost->counters.reloaded_bytes;
    }
    return loaded / MAX(loaded - reloaded, loaded / MOST_REUSE);
}

// Whether it is a plain load at a regular address, which is not strided. L1 serves a sliding
// window as fast as a tile would, and needs no halo.
static bool could_be_tiled(const Sketch *sketch, const SketchSite *site, Operand operand)
{
    const PtxInstruction *instruction = site->step->instruction;
    return site_is_global_load(site) && instruction->opcode == PTX_OP_LD &&
           !ptx_has(instruction, PTX_MOD_VOLATILE) &&
           !(site->step->address->traits & (PTX_FROM_GATHER | PTX_FROM_COORDINATE)) &&
           site->geometry->worst_waste <
               2.0 * WARP_SIZE / MIN(sketch->workload.block.x, WARP_SIZE) &&
           !operand_slides(operand);
}

// What a block touches of a buffer.
static double block_bytes(const Sketch *sketch, const ArrayTraffic *traffic)
{
    return traffic->touched / sketch->group->workload.blocks;
}

// Values that only one thread reads, again and again, cannot be taken a tile at a time: they must
// all fit, and stay as they are.
static bool can_keep(const Sketch *sketch, const SketchSite *site, const ArrayTraffic *traffic)
{
    return !sketch_buffer(sketch, site)->written &&
           workload_request(&sketch->workload).shared_bytes + block_bytes(sketch, traffic) <=
               sketch->device->shared_bytes_per_block;
}

static const char *say_help(OperandUse use)
{
    switch (use) {
    case OPERAND_OWN:
        return "load each thread's own values once, into registers or its own column of a shared "
               "array, and read them there";
    case OPERAND_BROADCAST:
        return "let the block copy it to shared memory, one element a thread at a time, and read "
               "it there between barriers";
    default:
        return "let the block copy it to a tile of shared memory, one element a thread, and "
               "compute from that tile between barriers";
    }
}

// How many loads of shared memory ptxas would merge this one with, itself included. Lanes that
// share an address walk along a row together, and an unrolled loop takes several steps from one
// base.
static double merged_loads(const Sketch *sketch, const SketchSite *site)
{
    enum { MOST_READERS = 64 };
    const PtxValues *values = sketch->code->values;
    uint32_t base = ptx_base(values, site->step->index), steps = 0;
    if (!site->geometry->across.regular || site->geometry->across.bytes || base == PTX_NO_VALUE)
        return 1;
    PtxSpan readers = ptx_readers(values, base);
    readers.count = MIN(readers.count, MOST_READERS);
    PTX_EACH (reader, readers)
        steps += ptx_base(values, *reader) == base &&
                 sketch->code->steps.items[*reader].block == site->step->block;
    return MAX(MIN(steps, WIDEST_ACCESS_BYTES / site->recorded->bytes), 1);
}

// The block copies each value to a tile once, and reads the tile in place of the rest.
static void read_from_tile(Sketch *sketch, SketchSite *site, double factor, double all_requests)
{
    double requests = site_requests(site), bytes = site->recorded->bytes;
    double wavefronts = MAX(1, bytes * WARP_SIZE / LINE_BYTES);
    Cost better = *site->cost;
    // Every warp takes part in filling at least one tile.
    double fills =
        MIN(MAX(1 / factor, workload_warps(&sketch->workload) / all_requests), 1) * requests;
    cost_drop_repeats(&better, fills / requests);
    cost_add_shared(&better, fills, fills * wavefronts);
    // Lanes that share an address take a wavefront for each 8 bytes.
    double merged = merged_loads(sketch, site);
    if (site->geometry->across.regular && !site->geometry->across.bytes)
        cost_add_shared(&better, requests / merged, requests * MAX(1 / merged, bytes / 8));
    else
        cost_add_shared(&better, requests, requests * wavefronts);
    better.machine.waits[PIPE_SHARED] += site->cost->machine.waits[PIPE_GLOBAL];
    better.machine.stall_cycles =
        MAX(better.machine.stall_cycles, site->cost->machine.stall_cycles);
    // The block waits for each tile to arrive, with a barrier before and after.
    cost_set_global_waits(&better, MIN(site->cost->machine.waits[PIPE_GLOBAL], fills));
    cost_add_instructions(&better, PIPE_BARRIER, 2 * better.machine.waits[PIPE_GLOBAL]);
    site->blame = requests * (1 - 1 / factor);
    sketch_replace(sketch, site, &better);
}

static bool find_missed_reuse(Sketch *sketch)
{
    Sketch before = sketch_copy(sketch);
    double all = loads_requests(sketch), moved = 0;
    bool only_broadcasts = true;
    const Operand *operands = operands_survey(sketch);
    const ArrayTraffic *buffers = traffic_by_buffer(sketch);
    double *factors = ARENA_ARRAY(sketch->arena, double, sketch->group->buffers.count + 1);
    ARRAY_EACH (site, &sketch->sites) {
        if (!sketch_buffer(sketch, site) ||
            !could_be_tiled(&before, site, operands[site - sketch->sites.items]))
            continue;
        double *factor = &factors[site->recorded->buffer];
        if (!*factor) {
            const ArrayTraffic *traffic = &buffers[site->recorded->buffer];
            bool is_own = operands[site - sketch->sites.items].use == OPERAND_OWN;
            *factor = is_own && !can_keep(sketch, site, traffic) ? 1 : reuse_factor(&before, site);
            if (is_own && *factor >= LEAST_REUSE)
                sketch->workload.resources.shared_bytes += (uint32_t)block_bytes(sketch, traffic);
        }
        if (*factor < LEAST_REUSE)
            continue;
        read_from_tile(sketch, site, *factor, all);
        moved += site->blame;
        only_broadcasts &= operands[site - sketch->sites.items].use == OPERAND_BROADCAST;
    }
    const SketchSite *site = sketch_culprit(sketch);
    // A warp that makes only a few such loads would wait as long for the tile.
    if (!site || moved < LEAST_REUSE * workload_warps(&sketch->workload))
        return false;
    loads_settle(sketch, &before);
    sketch_require_gain(sketch, &before, only_broadcasts ? least_for_broadcasts : least_speedup,
                        STANDING_TRADE_OFF);
    if (sketch->standing == STANDING_TRADE_OFF)
        sketch->finding.caveat = "L1 serves these loads nearly as fast, so a tile may gain nothing";
    sketch_show(sketch, site);
    sketch->finding.message =
        SAY("a block loads the same global data about %.0f times", factors[site->recorded->buffer]);
    sketch->finding.counted = SAY("%s loads, of which sampled blocks show %.0f%% to be repeats",
                                  COUNT(all), floor(100 * moved / all));
    sketch->finding.help = say_help(operands[site - sketch->sites.items].use);
    return true;
}

const Rule rule_missed_reuse = {
    .name = "missed-reuse",
    .summary = "a block loads the same data many times",
    .group = GROUP_MEMORY,
    .place = 7,
    .in_kernel = find_missed_reuse,
    .threshold = THRESHOLD_ADVICE,
};
