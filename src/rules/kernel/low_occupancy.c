// low-occupancy: a kernel that waits on latency, while its registers or its shared memory keep more
// warps off the SM. Priced at the next step of occupancy.
#include "rules/kernel/shared/parallelism.h"

// The shared memory that a mean block writes. It cannot be using more.
static uint32_t shared_bytes_written(const Sketch *sketch)
{
    double bytes = 0;
    ARRAY_EACH (site, &sketch->sites)
        if (site->step->instruction->opcode == PTX_OP_CP ||
            (site->recorded->space == PTX_SHARED && site->recorded->kind != ACCESS_LOAD))
            bytes += site_lane_bytes(site);
    return (uint32_t)MIN(bytes / sketch->group->workload.blocks, UINT32_MAX);
}

static bool use_fewer_registers(Sketch *sketch, OccupancyRequest next)
{
    const ProfileVariant *capped = sketch_variant(sketch, CHANGE_REGISTER_CAP);
    if (!capped || capped->resources.registers > next.registers)
        return false;
    sketch_adopt(sketch, capped);
    uint32_t blocks = occupancy_of(sketch->device, next).blocks;
    sketch->finding.repair =
        (Repair){.kind = REPAIR_LAUNCH_BOUNDS, .threads = next.threads, .blocks = blocks};
    sketch->finding.help =
        SAY("declare the kernel `__launch_bounds__(%u, %u)`; `warplint fix` can do that",
            next.threads, blocks);
    return true;
}

static bool find_low_occupancy(Sketch *sketch)
{
    OccupancyRequest request = workload_request(&sketch->workload), next;
    Occupancy now = occupancy_of(sketch->device, request);
    if (!sketch->code || !now.blocks || !parallelism_waits_on_latency(sketch) ||
        (now.limiter != LIMITER_REGISTERS && now.limiter != LIMITER_SHARED) ||
        !occupancy_next_step(sketch->device, request, &next) || next.threads != request.threads)
        return false;
    Finding *finding = &sketch->finding;
    // The last quarter of the warps hides little more. And in a short launch the gain is a last,
    // partial wave, which overlaps the first on a GPU.
    const double ample_percent = 75;
    if (now.percent >= ample_percent || estimate(sketch->device, &sketch->workload).waves < 2)
        sketch->standing = STANDING_TRADE_OFF;
    if (next.registers < request.registers && !use_fewer_registers(sketch, next))
        return false;
    if (next.shared_bytes < request.shared_bytes) {
        uint32_t written = shared_bytes_written(sketch);
        finding->help =
            written < next.shared_bytes
                ? SAY("ask for less shared memory: a block writes only %s bytes", EXACT(written))
                : "use a smaller tile, reuse one buffer for several, or give a block more threads";
        // A smaller tile has costs of its own, which cannot be seen from here.
        if (written >= next.shared_bytes)
            sketch->standing = STANDING_TRADE_OFF;
        next.shared_bytes = MIN(next.shared_bytes, written);
        sketch->workload.resources.shared_bytes = next.shared_bytes;
        sketch->workload.dynamic_shared_bytes = 0;
    }
    finding->message = SAY("the kernel waits on latency, with occupancy held at %.0f%% by %s",
                           now.percent, occupancy_limiter_name(now.limiter));
    finding->counted =
        SAY("%u of %u warps resident; %s", now.warps, sketch->device->max_warps_per_sm,
            occupancy_describe_step(sketch->arena, sketch->device, request, next));
    return true;
}

const Rule rule_low_occupancy = {
    .name = "low-occupancy",
    .summary = "registers or shared memory keep warps out",
    .group = GROUP_LAUNCH,
    .place = 4,
    .in_kernel = find_low_occupancy,
    .threshold = THRESHOLD_ADVICE,
    .judges_block = true,
};
