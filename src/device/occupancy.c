// Computes occupancy by the rules of the toolkit's cuda_occupancy.h. Each resource allows some
// number of blocks, and the least of those is resident. The next step is found by trying requests,
// so that it can never disagree with the calculation.
#include "device/occupancy.h"

#include "support/bits.h"
#include "support/dim3.h"
#include "support/text.h"

#include <math.h>

// Architectures that give out registers by rules of their own.
enum {
    FIRST_WARP_ALLOCATION = 20, // before Fermi, registers went to whole blocks, by pairs of warps
    GP100 = 60,
};

static const char *const limiter_names[LIMITER_COUNT] = {"warps", "blocks", "registers",
                                                         "shared memory", "barriers"};

const char *occupancy_limiter_name(Limiter limiter)
{
    return limiter_names[limiter];
}

// Each scheduler has its own part of the register file, and a warp lives in one part.
static uint64_t blocks_in_parts(const Device *device, uint64_t warp_registers, uint64_t warps,
                                uint32_t parts)
{
    if (warp_registers * round_up(warps, parts) > device->max_registers_per_block)
        return 0;
    return device->registers_per_sm / parts / warp_registers * parts / warps;
}

static uint64_t register_limit(const Device *device, uint64_t registers, uint64_t warps)
{
    if (!registers)
        return UINT32_MAX;
    if (registers > device->max_registers_per_thread)
        return 0;
    if (device->architecture < FIRST_WARP_ALLOCATION)
        return device->registers_per_sm /
               round_up(round_up(warps, 2) * WARP_SIZE * registers, device->register_unit);
    uint64_t warp_registers = round_up(registers * WARP_SIZE, device->register_unit);
    // The GP100 refuses what the other Pascal chips, with four parts, could not launch.
    if (device->architecture == GP100 && !blocks_in_parts(device, warp_registers, warps, 4))
        return 0;
    return blocks_in_parts(device, warp_registers, warps, device->schedulers_per_sm);
}

Occupancy occupancy_of(const Device *device, OccupancyRequest request)
{
    Occupancy result = {0};
    if (!request.threads)
        return result;
    uint32_t warps = (uint32_t)divide_up(request.threads, WARP_SIZE), *limits = result.limits;
    uint64_t shared = round_up((uint64_t)request.shared_bytes + device->shared_bytes_reserved,
                               device->shared_unit);
    result.shared_bytes = (uint32_t)MIN(shared, UINT32_MAX);

    if (request.threads <= device->max_threads_per_block)
        limits[LIMITER_WARPS] = device->max_warps_per_sm / warps;
    limits[LIMITER_BLOCKS] = device->max_blocks_per_sm;
    limits[LIMITER_REGISTERS] = (uint32_t)register_limit(device, request.registers, warps);
    if (request.shared_bytes <= device->shared_bytes_per_block_opt_in)
        limits[LIMITER_SHARED] = shared ? device->shared_bytes_per_sm / shared : UINT32_MAX;
    limits[LIMITER_BARRIERS] = device->barriers_per_sm && request.barriers
                                   ? device->barriers_per_sm / request.barriers
                                   : UINT32_MAX;

    for (Limiter limiter = 0; limiter < LIMITER_COUNT; limiter++)
        if (limits[limiter] < limits[result.limiter])
            result.limiter = limiter;
    result.blocks = limits[result.limiter];
    result.warps = result.blocks * warps;
    result.percent = 100.0 * result.warps / device->max_warps_per_sm;
    return result;
}

// Lowers one amount in `request` to the most at which its limiter allows over `blocks` blocks.
static void lower_until(const Device *device, OccupancyRequest *request, uint32_t *amount,
                        Limiter limiter, uint32_t blocks)
{
    uint32_t fits = 0, too_much = *amount;
    if (occupancy_of(device, *request).limits[limiter] > blocks)
        return;
    while (too_much - fits > 1) {
        *amount = fits + (too_much - fits) / 2;
        if (occupancy_of(device, *request).limits[limiter] > blocks)
            fits = *amount;
        else
            too_much = *amount;
    }
    *amount = fits;
}

static bool nearest_better_size(const Device *device, OccupancyRequest request,
                                OccupancyRequest *next)
{
    uint32_t warps = occupancy_of(device, request).warps, nearest = UINT32_MAX;
    OccupancyRequest tried = request;
    for (tried.threads = WARP_SIZE; tried.threads <= device->max_threads_per_block;
         tried.threads += WARP_SIZE) {
        uint32_t distance =
            MAX(tried.threads, request.threads) - MIN(tried.threads, request.threads);
        if (distance < nearest && occupancy_of(device, tried).warps > warps) {
            nearest = distance;
            *next = tried;
        }
    }
    return nearest != UINT32_MAX;
}

bool occupancy_next_step(const Device *device, OccupancyRequest request, OccupancyRequest *next)
{
    Occupancy now = occupancy_of(device, request);
    *next = request;
    lower_until(device, next, &next->registers, LIMITER_REGISTERS, now.blocks);
    lower_until(device, next, &next->shared_bytes, LIMITER_SHARED, now.blocks);
    bool possible = next->registers || !request.registers;
    return (possible && occupancy_of(device, *next).warps > now.warps) ||
           nearest_better_size(device, request, next);
}

const char *occupancy_describe_step(Arena *arena, const Device *device, OccupancyRequest from,
                                    OccupancyRequest to)
{
    Strings changes = {0};
    if (from.threads != to.threads)
        ARRAY_PUSH(arena, &changes,
                   arena_format(arena, "%u to %u threads", from.threads, to.threads));
    if (from.registers != to.registers)
        ARRAY_PUSH(arena, &changes,
                   arena_format(arena, "%u to %u registers", from.registers, to.registers));
    if (from.shared_bytes != to.shared_bytes)
        ARRAY_PUSH(arena, &changes,
                   arena_format(arena, "%s to %s bytes of shared memory",
                                text_count(arena, from.shared_bytes),
                                text_count(arena, to.shared_bytes)));
    Occupancy before = occupancy_of(device, from), after = occupancy_of(device, to);
    const char *change = text_join(arena, &changes, " and ");
    if (from.threads != to.threads)
        return arena_format(arena, "%s: %u to %u warps", change, before.warps, after.warps);
    return arena_format(arena, "%s: %u to %u blocks", change, before.blocks, after.blocks);
}

double occupancy_l1_bytes(const Device *device, double shared_bytes)
{
    double least = device->least_carve_out_bytes; // which L1 always keeps, too
    double step = shared_bytes > 2 * least ? device->carve_out_step_bytes : least;
    double carve_out = fmin(ceil(shared_bytes / step) * step, device->shared_bytes_per_sm);
    return fmax(device->l1_bytes - carve_out, least) * device->l1_usable_share;
}
