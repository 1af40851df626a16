// Atomics that queue for one address: cas-loop and atomic-contention.
#include "rules/kernel_rules.h"

#include "device/access.h"

#include <math.h>

static bool is_atomic(const Site *site)
{
    PtxOpcode opcode = site->step->instruction->opcode;
    return site->recorded->bytes && (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED);
}

// cas-loop

static const struct {
    PtxOpcode opcode;
    const char *native;
} natives[] = {
    {PTX_OP_ADD, "atomicAdd"}, {PTX_OP_SUB, "atomicAdd"}, {PTX_OP_FMA, "atomicAdd"},
    {PTX_OP_MAD, "atomicAdd"}, {PTX_OP_MAX, "atomicMax"}, {PTX_OP_MIN, "atomicMin"},
    {PTX_OP_AND, "atomicAnd"}, {PTX_OP_OR, "atomicOr"},   {PTX_OP_XOR, "atomicXor"},
};

// Adds the steps that a value is the result of, copies aside.
static void add_origins(const Trial *trial, uint32_t value, int depth, PtxIndices *origins)
{
    if (value == CODE_NO_VALUE || depth > 6)
        return;
    ARRAY_EACH (writer, &trial->code->values.items[value].writers) {
        const Step *step = &trial->code->steps.items[*writer];
        ARRAY_PUSH(trial->arena, origins, *writer);
        if (step->instruction && step->instruction->opcode == PTX_OP_MOV && step->reads.count == 1)
            add_origins(trial, step->reads.items[0], depth + 1, origins);
    }
}

static PtxIndices origins_of(const Trial *trial, const Step *step, uint32_t operand)
{
    PtxIndices origins = {0};
    add_origins(trial, code_value(trial->code, step, operand), 0, &origins);
    return origins;
}

static bool is_among(const Trial *trial, const Step *step, PtxIndices origins)
{
    ARRAY_EACH (origin, &origins)
        if (step == &trial->code->steps.items[*origin])
            return true;
    return false;
}

// The step that makes the new value from the old, if one native atomic does the same.
static const Step *simple_update(const Trial *trial, const Step *swap, const char **native)
{
    const Code *code = trial->code;
    const Step *update =
        code_source(code, code_value(code, swap, swap->instruction->operand_count - 1));
    for (size_t i = 0; update && i < COUNT_OF(natives); i++) {
        const PtxInstruction *instruction = update->instruction;
        if (instruction->opcode != natives[i].opcode)
            continue;
        bool is_product = instruction->opcode == PTX_OP_FMA || instruction->opcode == PTX_OP_MAD;
        uint32_t last = instruction->opcode == PTX_OP_SUB ? 1 : instruction->operand_count - 1;
        *native = natives[i].native;
        for (uint32_t operand = is_product ? last : 1; operand <= last; operand++)
            if (is_among(trial, swap, origins_of(trial, update, operand)))
                return update;
    }
    return NULL;
}

// The times that warps came to the loop, which the instruction before it tells.
static const ExecCount *entries(const Trial *trial, const Site *swap)
{
    const Site *site = swap;
    while (site > trial->sites.items &&
           code_in_loop(site->step, swap->step->flow, code_loop(swap->step)))
        site--;
    return &site->recorded->executed;
}

// The first guess is a load of the same word.
static bool may_guess(const Site *site, const Site *swap)
{
    return site->recorded->kind == ACCESS_LOAD && site->recorded->bytes &&
           site->step->writes.count == 1 && site->recorded->buffer == swap->recorded->buffer;
}

static void make_native(Trial *trial, Site *swap)
{
    double once = (double)entries(trial, swap)->lanes / (double)swap->recorded->executed.lanes;
    Cost better = *swap->cost;
    Counters *counters = &better.counters;
    edit_drop_repeats(&better, MIN(once, 1));
    counters->global_red_sectors += counters->global_atom_sectors;
    counters->global_atom_sectors = counters->cas_sectors = counters->cas_overlap = 0;
    better.machine.waits[PIPE_GLOBAL] = better.machine.waits[PIPE_SHARED] = 0;
    PtxIndices expected = origins_of(trial, swap->step, 2);
    ARRAY_EACH (origin, &expected) {
        Site *site = trial_site(trial, *origin);
        if (!site || !may_guess(site, swap))
            continue;
        Cost left = *site->cost;
        edit_drop_repeats(&left, 0);
        trial_replace(trial, site, &left);
    }
    LoopSites loop = trial_loop(trial, swap, code_loop(swap->step));
    for (Site *site = &trial->sites.items[loop.first]; site < &trial->sites.items[loop.end]; site++)
        if (site != swap && code_in_loop(site->step, swap->step->flow, code_loop(swap->step)) &&
            !(may_guess(site, swap) && is_among(trial, site->step, expected)))
            trial_scale(trial, site, 0);
    swap->blame = (double)swap->recorded->executed.lanes;
    trial_replace(trial, swap, &better);
}

bool rule_cas_loop(Trial *trial)
{
    const char *native = NULL;
    ARRAY_EACH (site, &trial->sites)
        if (is_atomic(site) && ptx_has(site->step->instruction, PTX_MOD_CAS) &&
            code_loop(site->step) != PTX_NO_BLOCK && simple_update(trial, site->step, &native))
            make_native(trial, site);
    const Site *swap = trial_culprit(trial);
    if (!swap)
        return false;
    const Step *update = simple_update(trial, swap->step, &native);
    bool orders_floats = update && !text_equal(native, "atomicAdd") &&
                         ptx_types[update->instruction->types[0]].kind == PTX_KIND_FLOAT;
    Finding *finding = &trial->finding;
    finding->message = SAY("this compare-and-swap loop does what one `%s` does", native);
    finding->counted = SAY("at least %s swaps; on a GPU, each collision adds another round trip",
                           COUNT(swap->recorded->executed.lanes));
    finding->help = orders_floats
                        ? SAY("call `%s` on the bits as an integer, which orders floats that are "
                              "not negative",
                              native)
                        : SAY("call `%s`; `warplint fix` can do that", native);
    finding->repair.kind = orders_floats ? REPAIR_NONE : REPAIR_NATIVE_ATOMIC;
    finding->has_subject = true;
    finding->subject = SOURCE_CALL;
    finding->subject_name = "atomicCAS";
    return true;
}

// atomic-contention

typedef enum Remedy { REMEDY_NONE, REMEDY_WARP, REMEDY_BLOCK, REMEDY_FEWER_BLOCKS } Remedy;

enum { SHUFFLES_IN_A_SUM = 5 };

// How many of a warp's lanes share each address, on average.
static double lanes_per_address(const Site *site)
{
    double lanes = 0, addresses = 0;
    ARRAY_EACH (sample, &site->recorded->samples) {
        lanes += __builtin_popcount(sample->mask);
        addresses += access_collisions(sample->addresses, sample->mask).distinct;
    }
    return addresses ? lanes / addresses : 1;
}

// The atomics that memory sees: ptxas has already summed some over the warp.
static double atomics_made(const Site *site)
{
    const Counters *counters = &site->cost->counters;
    double lanes = (double)site->recorded->executed.enabled_lanes;
    if (site->recorded->space == PTX_SHARED)
        return counters->shared_atomic_instructions + counters->shared_atomic_repeats;
    return lanes_per_address(site) > 2
               ? MIN(lanes, counters->global_atom_sectors + counters->global_red_sectors)
               : lanes;
}

static void sum_in_warp(Trial *trial, Site *site, double factor)
{
    double warps = (double)site->recorded->executed.warps;
    double shuffles = SHUFFLES_IN_A_SUM * warps * MAX(1, site->recorded->bytes / 4.0);
    Cost better = *site->cost;
    edit_drop_repeats(&better, 1 / factor);
    better.machine = site->cost->machine;
    better.counters.global_atomic_requests = site->cost->counters.global_atomic_requests;
    better.counters.shared_atomic_repeats = 0;
    edit_add_instructions(&better, PIPE_SHUFFLE, shuffles);
    edit_add_instructions(&better, PIPE_FP32, SHUFFLES_IN_A_SUM * warps);
    better.machine.waits[PIPE_SHUFFLE] += SHUFFLES_IN_A_SUM * warps;
    trial_replace(trial, site, &better);
}

static void sum_in_block(Trial *trial, Site *site, double factor)
{
    double warps = (double)site->recorded->executed.warps;
    double wavefronts = 1;
    if (site->geometry->worst)
        wavefronts = access_shared(site->geometry->worst->addresses, site->geometry->worst->mask,
                                   site->recorded->bytes, false)
                         .wavefronts;
    Cost better = *site->cost;
    edit_drop_repeats(&better, 1 / factor);
    edit_add_shared(&better, warps, 2 * warps * wavefronts);
    edit_add_instructions(&better, PIPE_BARRIER, 2 * workload_warps(&trial->workload));
    trial_replace(trial, site, &better);
}

static double atomic_sectors(const Site *site)
{
    return site->cost->counters.global_atom_sectors + site->cost->counters.global_red_sectors;
}

// The atomics on one buffer, and the sectors they would cover were each as busy as the busiest.
typedef struct Crowding {
    double atomics, turns, sectors;
} Crowding;

// One for each buffer.
static const Crowding *find_crowding(const Trial *trial)
{
    size_t count = trial->group->buffers.count;
    Crowding *all = ARENA_ARRAY(trial->arena, Crowding, count + 1);
    double *queues = ARENA_ARRAY(trial->arena, double, count + 1);
    ARRAY_EACH (site, &trial->sites) {
        if (!is_atomic(site) || site->recorded->space != PTX_GLOBAL)
            continue;
        size_t place = trial_buffer_place(trial, site);
        all[place].atomics += atomics_made(site);
        all[place].turns += atomic_sectors(site);
        queues[place] += site->cost->counters.atomic_queue;
    }
    for (size_t i = 0; i <= count; i++) {
        all[i].sectors = MAX(1, all[i].turns / MAX(queues[i], 1));
        if (i < count)
            all[i].sectors =
                MIN(all[i].sectors,
                    (double)divide_up(trial->group->buffers.items[i].size, SECTOR_BYTES));
    }
    return all;
}

static Remedy relieve(Trial *trial, Site *site, Crowding crowding)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (ptx_has(instruction, PTX_MOD_CAS) || ptx_has(instruction, PTX_MOD_EXCH))
        return REMEDY_NONE;
    double made = atomics_made(site), warps = (double)site->recorded->executed.enabled_warps;
    // A lone thread's atomic, where blocks wait for each other, is how they do so.
    if (trial->workload.crossings.waits > 0 &&
        (double)site->recorded->executed.enabled_lanes == warps)
        return REMEDY_NONE;
    double in_warp = MIN(lanes_per_address(site), made / MAX(warps, 1));
    if (in_warp > WARP_SIZE / 4.0) {
        site->blame = made;
        sum_in_warp(trial, site, in_warp);
        return REMEDY_WARP;
    }
    if (site->recorded->space != PTX_GLOBAL ||
        crowding.sectors * SECTOR_BYTES > trial->device->shared_bytes_per_block)
        return REMEDY_NONE;
    // To repay a table of sums, a block takes more items, until the grid just fills the device.
    double factor = crowding.turns / (crowding.sectors * trial->workload.blocks);
    bool is_summed = factor < 2;
    if (is_summed || crowding.sectors > 1.5)
        factor *= MAX(1, estimate(trial->device, &trial->workload).waves);
    if (factor < 2)
        return REMEDY_NONE;
    site->blame = made;
    sum_in_block(trial, site, factor);
    return is_summed && trial->has_barriers ? REMEDY_FEWER_BLOCKS : REMEDY_BLOCK;
}

bool rule_atomic_contention(Trial *trial)
{
    static const char *const advice[] = {
        [REMEDY_WARP] =
            "combine the lanes' values first, with `__shfl_down_sync`, and let one lane "
            "make the atomic; `warplint fix --unsafe` can do that for a sum",
        [REMEDY_BLOCK] = "accumulate in shared memory, over several items a thread, and make one "
                         "global atomic for each address and block",
        [REMEDY_FEWER_BLOCKS] =
            "each block already makes few atomics; give each thread more items, "
            "so that there are fewer blocks",
    };
    const Crowding *before = find_crowding(trial);
    Remedy *remedies = ARENA_ARRAY(trial->arena, Remedy, trial->sites.count + 1);
    ARRAY_EACH (site, &trial->sites)
        if (is_atomic(site))
            remedies[site - trial->sites.items] =
                relieve(trial, site, before[trial_buffer_place(trial, site)]);
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    Remedy remedy = remedies[site - trial->sites.items];
    Finding *finding = &trial->finding;
    Crowding crowding = before[trial_buffer_place(trial, site)];
    finding->message = remedy == REMEDY_WARP
                           ? "the lanes of a warp make their atomics on one "
                             "address, one after another"
                           : "atomics from many warps queue for the same addresses";
    finding->counted =
        site->recorded->space == PTX_GLOBAL
            ? SAY("%s atomics, most of them within %s of memory", COUNT(crowding.atomics),
                  text_bytes(trial->arena, round(crowding.sectors) * SECTOR_BYTES))
            : SAY("%s atomics, %.0f lanes to an address", COUNT(site->blame),
                  lanes_per_address(site));
    finding->help = advice[remedy];
    finding->repair.kind = remedy == REMEDY_WARP ? REPAIR_WARP_SUM : REPAIR_NONE;
    if (remedy == REMEDY_FEWER_BLOCKS)
        trial->standing = STANDING_REMARK;
    trial_show(trial, site);
    finding->subject = SOURCE_CALL;
    finding->subject_name = NULL;
    return true;
}
