// pointer-aliasing: the compiler repeats a load or a store in case two pointers overlap, though
// they point into distinct buffers. Priced as the value kept in a register.
#include "rules/kernel/shared/sketch.h"

// An access counts as repeated if this share of its requests repeat the one before.
static const double least_repeated_share = 0.25;

// A kernel's global loads, or its accesses that write.
typedef struct AccessSet {
    NeighbourIndex by_loop;
    size_t count, *counts; // of those in the user's code: in all, and for each buffer
} AccessSet;

// The class within which accesses can repeat one another. A register can carry a value round one
// loop, or along straight code, but not from one loop to another.
static uint64_t buffer_and_loop(const Sketch *sketch, const SketchSite *site)
{
    return (uint64_t)sketch_buffer_place(sketch, site) << 32 | code_loop(site->step);
}

static AccessSet gather_accesses(const Sketch *sketch, bool of_loads)
{
    AccessSet accesses = {{sketch->arena},
                          .counts =
                              ARENA_ARRAY(sketch->arena, size_t, sketch->group->buffers.count + 1)};
    ARRAY_EACH (site, &sketch->sites) {
        if (site->recorded->space != PTX_GLOBAL ||
            (site->recorded->kind == ACCESS_LOAD) != of_loads)
            continue;
        neighbours_add(&accesses.by_loop, buffer_and_loop(sketch, site), site->recorded);
        accesses.count += site_is_global(site);
        accesses.counts[sketch_buffer_place(sketch, site)] += site_is_global(site);
    }
    return accesses;
}

static size_t elsewhere(const Sketch *sketch, const SketchSite *site, const AccessSet *accesses)
{
    return accesses->count - accesses->counts[sketch_buffer_place(sketch, site)];
}

// Whether the site repeats an access because of one to another buffer: a load for fear of a store,
// or a store for fear of a load.
static bool fears_alias(const Sketch *sketch, const SketchSite *site, AccessSet *reads,
                        AccessSet *stores)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (!site_is_global(site) ||
        site->cost->counters.repeated_requests < least_repeated_share * site_requests(site) ||
        ptx_has(instruction, PTX_MOD_VOLATILE) || ptx_has(instruction, PTX_MOD_NC) ||
        ptx_has(instruction, PTX_MOD_RELAXED) || ptx_has(instruction, PTX_MOD_ACQUIRE) ||
        (site->step->address->traits & PTX_FROM_GATHER && code_loop(site->step) != PTX_NO_BLOCK))
        return false;
    const ProfileBuffer *buffer = sketch_buffer(sketch, site);
    bool loads = site->recorded->kind == ACCESS_LOAD;
    bool is_only_read = loads && buffer && !buffer->written;
    return elsewhere(sketch, site, stores) + (is_only_read ? 0 : elsewhere(sketch, site, reads)) &&
           neighbours_within(loads ? &reads->by_loop : &stores->by_loop,
                             buffer_and_loop(sketch, site), site->recorded, 0, 1);
}

// Whether the pointers are `__restrict__` already. It shows in the loads, since nvcc reads through
// the read-only path only what it knows that no store reaches.
static bool is_restricted(const Sketch *sketch)
{
    bool any = false;
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileBuffer *buffer = sketch_buffer(sketch, site);
        if (!site_is_global_load(site) || !buffer || buffer->written)
            continue;
        if (!ptx_has(site->step->instruction, PTX_MOD_NC))
            return false;
        any = true;
    }
    return any;
}

static bool find_pointer_aliasing(Sketch *sketch)
{
    if (sketch->has_barriers)
        return false;
    double stores = sketch->workload.cost.counters.global_store_requests;
    double repeats = 0, waits = sketch->workload.cost.machine.waits[PIPE_GLOBAL];
    AccessSet reads = gather_accesses(sketch, true), writes = gather_accesses(sketch, false);
    ARRAY_EACH (site, &sketch->sites)
        site->blame =
            fears_alias(sketch, site, &reads, &writes) ? site->cost->counters.repeated_requests : 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (site->blame <= 0)
            continue;
        Cost better = *site->cost;
        cost_drop_repeats(&better, MAX(0, 1 - site->blame / site_requests(site)));
        sketch_replace(sketch, site, &better);
        repeats += site->blame;
    }
    const SketchSite *site = sketch_culprit(sketch);
    if (!site)
        return false;
    // With the stores out of the way, ptxas issues the loads of an unrolled loop together.
    const ProfileVariant *variant = sketch_variant(sketch, CHANGE_NO_ALIASING);
    double *left = &sketch->workload.cost.machine.waits[PIPE_GLOBAL];
    if (variant)
        *left = MIN(*left, variant->cost.machine.waits[PIPE_GLOBAL]);
    if (sketch->workload.cost.counters.global_store_requests < stores / 2)
        *left = MIN(*left, MAX(waits / USUAL_UNROLLING, workload_warps(&sketch->workload)));

    sketch_show(sketch, site);
    sketch->finding.message =
        site->recorded->kind == ACCESS_LOAD
            ? "this value is read again after each store, in case the pointers overlap"
            : "this value is stored at every step, in case the pointers overlap";
    sketch->finding.counted =
        SAY("about %s requests repeat the one before; the buffers were distinct", ROUGH(repeats));
    if (is_restricted(sketch)) {
        sketch->finding.message = "this value goes to memory at every step";
        sketch->finding.help = "keep it in a local variable, and store it once";
        return true;
    }
    sketch->finding.help =
        "mark the pointers `__restrict__`, or keep the value in a local variable; "
        "`warplint fix --unsafe` can do the first";
    sketch->finding.repair.kind = REPAIR_RESTRICT;
    return true;
}

const Rule rule_pointer_aliasing = {
    .name = "pointer-aliasing",
    .summary = "accesses repeated in case pointers overlap",
    .group = GROUP_MEMORY,
    .place = 10,
    .in_kernel = find_pointer_aliasing,
    .threshold = THRESHOLD_COUNTED,
};
