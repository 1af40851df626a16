// Too few warps at work to hide latency: low-occupancy, latency-bound and small-grid. Few warps are
// no fault in themselves, so each of these first asks the model what bounds the launch.
#include "rules/kernel_rules.h"

#include <math.h>

enum { INDEPENDENT_CHAINS = 4 };

static bool waits_on_latency(const Trial *trial)
{
    Bound bound = trial_bound(trial);
    return bound == BOUND_LATENCY || bound == BOUND_SHORT_GRID || bound == BOUND_BARRIERS;
}

static double resident_warps(const Trial *trial)
{
    Occupancy occupancy = occupancy_of(trial->device, workload_request(&trial->workload));
    double blocks = MIN(occupancy.blocks, ceil(trial_blocks(trial) / trial->device->sm_count));
    return blocks * (double)divide_up(dim3_volume(trial->workload.block), WARP_SIZE);
}

// low-occupancy

// A block cannot be using more shared memory than it writes.
static uint32_t shared_bytes_written(const Trial *trial)
{
    double bytes = 0;
    ARRAY_EACH (site, &trial->sites)
        if (site->step->instruction->opcode == PTX_OP_CP ||
            (site->recorded->space == PTX_SHARED && site->recorded->kind != ACCESS_LOAD))
            bytes += (double)site->recorded->executed.enabled_lanes * site->recorded->bytes;
    return (uint32_t)MIN(bytes / trial->group->workload.blocks, UINT32_MAX);
}

static bool use_fewer_registers(Trial *trial, OccupancyRequest next)
{
    const ProfileVariant *capped = trial_variant(trial, CHANGE_REGISTER_CAP);
    if (!capped || capped->resources.registers > next.registers)
        return false;
    trial_adopt(trial, capped);
    uint32_t blocks = occupancy_of(trial->device, next).blocks;
    trial->finding.repair =
        (Repair){.kind = REPAIR_LAUNCH_BOUNDS, .threads = next.threads, .blocks = blocks};
    trial->finding.help =
        SAY("declare the kernel `__launch_bounds__(%u, %u)`; `warplint fix` can do that",
            next.threads, blocks);
    return true;
}

bool rule_low_occupancy(Trial *trial)
{
    OccupancyRequest request = workload_request(&trial->workload), next;
    Occupancy now = occupancy_of(trial->device, request);
    if (!trial->code || !now.blocks || !waits_on_latency(trial) ||
        (now.limiter != LIMITER_REGISTERS && now.limiter != LIMITER_SHARED) ||
        !occupancy_next_step(trial->device, request, &next) || next.threads != request.threads)
        return false;
    Finding *finding = &trial->finding;
    if (next.registers < request.registers && !use_fewer_registers(trial, next))
        return false;
    if (next.shared_bytes < request.shared_bytes) {
        uint32_t written = shared_bytes_written(trial);
        finding->help =
            written < next.shared_bytes
                ? SAY("ask for less shared memory: a block writes only %s bytes", EXACT(written))
                : "use a smaller tile, reuse one buffer for several, or give a block more threads";
        next.shared_bytes = MIN(next.shared_bytes, written);
        trial->workload.resources.shared_bytes = next.shared_bytes;
        trial->workload.dynamic_shared_bytes = 0;
    }
    finding->message = SAY("the kernel waits on latency, with occupancy held at %.0f%% by %s",
                           now.percent, occupancy_limiter_name(now.limiter));
    finding->counted =
        SAY("%u of %u warps resident; %s", now.warps, trial->device->max_warps_per_sm,
            occupancy_describe_step(trial->arena, trial->device, request, next));
    return true;
}

// small-grid

static bool strides(const Site *site)
{
    return code_loop(site->step) != PTX_NO_BLOCK &&
           (site->step->address.traits | site->step->inputs.traits) & TRAIT_GRID_SIZE;
}

static bool strides_over_grid(const Trial *trial)
{
    ARRAY_EACH (site, &trial->sites)
        if (strides(site))
            return true;
    return false;
}

// Steps with a barrier between them depend on each other, so no more threads could share them.
static bool is_in_free_loop(const Trial *trial, const Site *site)
{
    const PtxFlow *flow = site->step->flow;
    uint32_t loop = code_loop(site->step);
    if (loop == PTX_NO_BLOCK)
        return false;
    while (flow->blocks.items[loop].outer_loop != PTX_NO_BLOCK)
        loop = flow->blocks.items[loop].outer_loop;
    return !trial_loop(trial, site, loop).has_barrier;
}

// How many threads could share one thread's work: as many as its steps over the grid, or as the
// items that its loops take from a buffer.
static double most_split(const Trial *trial)
{
    if (!trial->code)
        return ceil(trial->device->sm_count / trial_blocks(trial));
    double *items = ARENA_ARRAY(trial->arena, double, trial->group->buffers.count + 1), most = 0;
    ARRAY_EACH (site, &trial->sites) {
        double warps = (double)site->recorded->executed.warps;
        if (site->recorded->space == PTX_GLOBAL && trial_buffer(trial, site) &&
            is_in_free_loop(trial, site)) {
            items[site->recorded->buffer] += warps;
            most = MAX(most, items[site->recorded->buffer]);
        }
        if (strides(site) && site->step->instruction->opcode == PTX_OP_BRA)
            most = MAX(most, warps);
    }
    return most / workload_warps(&trial->group->workload);
}

// A loop that neither strides nor reads may still be over independent trials.
static double most_trips(const Trial *trial)
{
    double most = 0;
    ARRAY_EACH (site, &trial->sites)
        if (code_loop(site->step) != PTX_NO_BLOCK && !site->step->in_library)
            most = MAX(most, (double)site->recorded->executed.warps);
    return most / workload_warps(&trial->group->workload);
}

static bool leaves_sms_idle(const Trial *trial)
{
    return trial_blocks(trial) < trial->device->sm_count;
}

static bool can_split(const Trial *trial)
{
    return most_split(trial) >= 2 && (strides_over_grid(trial) || leaves_sms_idle(trial));
}

// What a thread does outside its loops, such as a block's final atomic, every new thread does too.
static void multiply_blocks(Trial *trial, double factor)
{
    trial->workload.blocks *= factor;
    ARRAY_EACH (site, &trial->sites) {
        if (code_loop(site->step) != PTX_NO_BLOCK || site_is_global(site) ||
            (double)site->recorded->executed.warps > workload_warps(&trial->group->workload))
            continue;
        trial_scale(trial, site, factor);
    }
}

static void try_more_blocks(Trial *best, const Trial *before, double split)
{
    const Trial *trial = before;
    double blocks = trial_blocks(before), most = blocks * split;
    double sms = before->device->sm_count;
    double wave =
        sms * MAX(1, occupancy_of(before->device, workload_request(&before->workload)).blocks);
    const double counts[] = {sms, 2 * sms, wave / 2, wave, 4 * wave, 32 * wave};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        double count = floor(MIN(counts[i], most));
        if (count <= blocks)
            continue;
        Trial attempt = trial_copy(before);
        multiply_blocks(&attempt, count / blocks);
        attempt.finding.help = SAY("launch %s blocks", EXACT(count));
        if (strides_over_grid(before)) {
            attempt.finding.repair = (Repair){.kind = REPAIR_GRID, .blocks = (uint32_t)count};
        } else {
            // Partial results may need a second launch to combine them.
            attempt.added_launches += 1;
            attempt.finding.help =
                SAY("share each thread's work among several, and %s", attempt.finding.help);
        }
        trial_keep_faster(best, &attempt);
    }
}

static void try_smaller_blocks(Trial *best, const Trial *before)
{
    const Trial *trial = before;
    Dim3 block = before->workload.block;
    while (dim3_volume(block) % (2 * WARP_SIZE) == 0 && block.z == 1) {
        *(block.y % 2 ? &block.x : &block.y) /= 2;
        Trial attempt = trial_copy(before);
        workload_reshape(&attempt.workload, block);
        attempt.finding.repair = (Repair){.kind = REPAIR_BLOCK, .block = block};
        attempt.finding.help = SAY("launch the same threads as %s blocks of %u",
                                   EXACT(trial_blocks(&attempt)), (unsigned)dim3_volume(block));
        trial_keep_faster(best, &attempt);
    }
}

static void try_whole_waves(Trial *best, const Trial *before, double waves)
{
    const Trial *trial = before;
    Trial attempt = trial_copy(before);
    attempt.workload.blocks *= floor(waves) / waves;
    attempt.finding.help = SAY("spread the work over %s blocks, or over many small ones",
                               EXACT(trial_blocks(&attempt)));
    trial_keep_faster(best, &attempt);
}

bool rule_small_grid(Trial *trial)
{
    Trial before = *trial;
    double waves = estimate(trial->device, &trial->workload).waves, blocks = trial_blocks(trial);
    uint32_t sms = trial->device->sm_count;
    // While all blocks are resident at once, a few SMs with one more are the tail.
    double rounds = waves > 1 ? waves : blocks / sms;
    bool has_tail = rounds > 1 && rounds - floor(rounds) < 0.15;
    if (waves < 1 && can_split(trial))
        try_more_blocks(trial, &before, most_split(trial));
    else if (2 * blocks <= sms && !trial->has_barriers)
        try_more_blocks(trial, &before, most_trips(trial));
    if (leaves_sms_idle(&before) && !before.has_barriers && trial->code)
        try_smaller_blocks(trial, &before);
    const char *other_help = trial->finding.help;
    if (has_tail)
        try_whole_waves(trial, &before, rounds);
    has_tail = trial->finding.help != other_help;
    Finding *finding = &trial->finding;
    if (!finding->help)
        return false;
    const char *grid =
        SAY("a grid of %s", text_plural(trial->arena, llround(blocks), "block", "blocks"));
    if (has_tail)
        finding->message =
            SAY("%s ends with a wave that is %.0f%% full", grid, 100 * (rounds - floor(rounds)));
    else if (leaves_sms_idle(&before))
        finding->message = SAY("%s leaves %.0f of %u SMs idle", grid, sms - blocks, sms);
    else
        finding->message = SAY("%s fills %.0f%% of the device", grid, 100 * waves);
    finding->counted =
        SAY("%s a launch, where the device holds %s at once",
            text_plural(trial->arena, llround(blocks), "block", "blocks"), EXACT(blocks / waves));
    finding->at = location_of(trial->group->launched_at);
    // A block or a few for each SM is a common choice, and may have its reasons.
    if (!has_tail && blocks >= 0.9 * sms)
        trial->standing = STANDING_TRADE_OFF;
    return true;
}

// latency-bound

// The cycles that a warp needs to issue these instructions, were none to wait for another.
static double issue_cycles(const Device *device, const MachineCounts *machine)
{
    const double *warps = machine->warps;
    double width = (double)WARP_SIZE * device->schedulers_per_sm;
    double piped = warps[PIPE_FP64] / device->fp64_lanes +
                   (warps[PIPE_INTEGER] + warps[PIPE_MULTIPLY]) / device->integer_lanes +
                   (warps[PIPE_SPECIAL] + warps[PIPE_CONVERT]) / device->special_lanes;
    return MAX(machine->warp_instructions, width * piped);
}

static void interleave(Trial *trial, Site *site, bool overlaps_loads)
{
    const Device *device = trial->device;
    Cost better = *site->cost;
    MachineCounts *machine = &better.machine;
    double stalled = machine->stall_cycles;
    machine->stall_cycles =
        MIN(stalled, MAX(stalled / INDEPENDENT_CHAINS, issue_cycles(device, machine)));
    site->blame = stalled - machine->stall_cycles;
    for (MachinePipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        // Results that are already waited for in groups have their independent work.
        double left = MAX(machine->waits[pipe], machine->warps[pipe]) / INDEPENDENT_CHAINS;
        if (pipe == PIPE_BARRIER || (pipe == PIPE_GLOBAL && !overlaps_loads) ||
            left >= machine->waits[pipe])
            continue;
        site->blame += (machine->waits[pipe] - left) *
                       (pipe == PIPE_GLOBAL ? device->l2_cycles : device->shared_cycles);
        machine->waits[pipe] = left;
    }
    trial_replace(trial, site, &better);
}

bool rule_latency_bound(Trial *trial)
{
    double warps = resident_warps(trial);
    if (!trial->code || !waits_on_latency(trial) ||
        warps > INDEPENDENT_CHAINS * trial->device->schedulers_per_sm)
        return false;
    // Where the work can go to more blocks, that is the simpler repair.
    bool splits = can_split(trial);
    if (splits && 2 * trial_blocks(trial) <= trial->device->sm_count)
        return false;
    MachineCounts before = trial->workload.cost.machine;
    double cycles = estimate(trial->device, &trial->workload).warp_cycles;
    ARRAY_EACH (site, &trial->sites)
        if (site->step->makes_data ||
            (double)site->recorded->executed.warps >= 2 * workload_warps(&trial->group->workload))
            interleave(trial, site, !splits);
    // Code that mostly has independent work still stalls a little.
    if (!trial_culprit(trial) ||
        estimate(trial->device, &trial->workload).warp_cycles > cycles * 2 / 3)
        return false;
    // Work between barriers is seldom free to be interleaved.
    if (trial->has_barriers)
        trial->standing = STANDING_TRADE_OFF;
    trial->finding.message =
        SAY("each step waits for the one before, and %.0f warps on an SM cannot "
            "hide that",
            warps);
    trial->finding.counted =
        SAY("%s instructions a warp, in what the model makes %s cycles",
            COUNT(before.warp_instructions / workload_warps(&trial->workload)), ROUGH(cycles));
    trial->finding.help =
        SAY("interleave %d independent chains in each thread, such as several items "
            "or partial sums, or launch more warps",
            INDEPENDENT_CHAINS);
    return true;
}
