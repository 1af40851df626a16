// Data that is read again and again, or through the wrong cache: read-only-path, missed-reuse,
// constant-divergence and pointer-aliasing.
#include "rules/kernel_rules.h"

#include "device/access.h"

#include <math.h>

enum {
    CONSTANT_CACHE_BYTES = 8192, // the working set that the Programming Guide gives for every SM
    WIDEST_LOAD = 16,
    USUAL_UNROLLING = 4,
    LEAST_REUSE = 4, // below this, a tile's halo and barriers eat the gain
};

static double lane_bytes(const Site *site)
{
    return (double)site->recorded->executed.enabled_lanes * site->recorded->bytes;
}

static bool same_buffer(const Site *a, const Site *b)
{
    return site_is_global(a) && a->recorded->buffer == b->recorded->buffer;
}

// For each buffer, the bytes that would move were every access uniform.
static const double *uniform_bytes(const Trial *trial)
{
    double *bytes = ARENA_ARRAY(trial->arena, double, trial->group->buffers.count + 1);
    ARRAY_EACH (site, &trial->sites)
        if (site_is_global(site))
            bytes[trial_buffer_place(trial, site)] +=
                (double)site->recorded->executed.enabled_warps * site->recorded->bytes;
    return bytes;
}

// Whether a load reads a small table that no thread writes, at one place for the whole grid.
static bool is_table(const Trial *trial, const Site *site, const double *uniform)
{
    const ProfileBuffer *buffer = trial_buffer(trial, site);
    if (!site_is_global_load(site) || !buffer || buffer->written ||
        site->cost->counters.uniform_requests < site_requests(site))
        return false;
    if (buffer->size <= CONSTANT_CACHE_BYTES)
        return true;
    return !(site->step->address.traits & (TRAIT_POSITION | TRAIT_LOADED)) &&
           uniform[site->recorded->buffer] <=
               CONSTANT_CACHE_BYTES * workload_warps(&trial->group->workload);
}

// Shared and constant memory take an offset in the instruction, so a loop needs no address
// arithmetic for the loads that move there.
static void drop_address_arithmetic(Trial *trial, double share)
{
    ARRAY_EACH (site, &trial->sites)
        if (site->step->makes_address && !site->step->makes_data &&
            code_loop(site->step) != PTX_NO_BLOCK)
            trial_scale(trial, site, 1 - share);
}

static double load_requests(const Trial *trial)
{
    return MAX(trial->workload.cost.counters.global_load_requests, 1);
}

// The uniform datapath fetches a warp's constants 8 bytes at a time, well ahead of their use.
static bool move_tables(Trial *trial)
{
    double all = load_requests(trial), moved = 0;
    const double *uniform = uniform_bytes(trial);
    ARRAY_EACH (site, &trial->sites)
        site->blame = is_table(trial, site, uniform) ? site_requests(site) : 0;
    ARRAY_EACH (site, &trial->sites) {
        if (site->blame <= 0)
            continue;
        Cost better = {0};
        edit_add_instructions(&better, PIPE_UNIFORM, site->blame * site->recorded->bytes / 8);
        trial_replace(trial, site, &better);
        moved += site->blame;
    }
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    drop_address_arithmetic(trial, moved / all);
    trial_show(trial, site);
    trial->finding.message =
        "whole warps read one entry at a time of a small table in global memory";
    trial->finding.counted = SAY("%s of %s loads have one address for all lanes, in data that the "
                                 "kernel never writes",
                                 COUNT(moved), COUNT(all));
    trial->finding.help = "put the table in `__constant__` memory, or pass it by value in a struct";
    return true;
}

// A texture is stored in small tiles, so a walk in any direction finds two texels in a sector.
static bool move_images(Trial *trial)
{
    ARRAY_EACH (site, &trial->sites) {
        if (coalescing_classify(trial, site) != SPREAD_RESAMPLED)
            continue;
        Cost better = *site->cost;
        double sectors = MAX(site_sectors(site) / 2, site_ideal_sectors(site));
        site->blame = site_sectors(site) - sectors;
        sectors /= site_requests(site);
        cost_respread(&better, sectors, MAX(1, sectors / SECTORS_PER_LINE));
        trial_replace(trial, site, &better);
    }
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    Counters counters = trial_blamed_cost(trial).counters;
    trial_show(trial, site);
    trial->finding.message = "this read follows computed coordinates across the rows of an image";
    trial->finding.counted = SAY("%s sectors, %s needed", COUNT(counters.global_load_sectors),
                                 COUNT(counters.global_load_sectors_ideal));
    trial->finding.help = "read it through a 2D texture, whose cache keeps neighbours in both "
                          "directions; before Volta, `__ldg` gives some of that";
    return true;
}

bool rule_read_only_path(Trial *trial)
{
    Trial images = trial_copy(trial);
    bool has_tables = move_tables(trial), has_images = move_images(&images);
    if (has_images && (!has_tables || trial_us(&images) < trial_us(trial)))
        *trial = images;
    return has_tables || has_images;
}

// How many times over a block loads what it loads of this site's buffer.
static double reuse_factor(const Trial *trial, const Site *site)
{
    double loaded = 0, reloaded = 0;
    ARRAY_EACH (other, &trial->sites) {
        if (!same_buffer(other, site) || !site_is_global_load(other))
            continue;
        loaded += lane_bytes(other);
        reloaded += other->cost->counters.reloaded_bytes;
    }
    return loaded / MAX(loaded - reloaded, loaded / 1024);
}

static bool could_be_tiled(const Trial *trial, const Site *site, const double *uniform)
{
    const PtxInstruction *instruction = site->step->instruction;
    return site_is_global_load(site) && instruction->opcode == PTX_OP_LD &&
           !ptx_has(instruction, PTX_MOD_VOLATILE) &&
           !(site->step->address.traits & (TRAIT_GATHERED | TRAIT_COORDINATE)) &&
           site->geometry->worst_waste <
               2.0 * WARP_SIZE / MIN(trial->workload.block.x, WARP_SIZE) &&
           !is_table(trial, site, uniform);
}

// The block copies each value to a tile once, and reads the tile in place of the rest.
static void read_from_tile(Trial *trial, Site *site, double factor)
{
    double requests = site_requests(site), bytes = site->recorded->bytes;
    double wavefronts = MAX(1, bytes * WARP_SIZE / LINE_BYTES);
    Cost better = *site->cost;
    edit_drop_repeats(&better, 1 / factor);
    edit_add_shared(&better, requests / factor, requests / factor * wavefronts);
    // A row's lanes that share an address walk along it together, in merged loads.
    if (site->geometry->across.regular && !site->geometry->across.bytes)
        edit_add_shared(&better, requests * bytes / WIDEST_LOAD, requests * bytes / 8);
    else
        edit_add_shared(&better, requests, requests * wavefronts);
    better.machine.waits[PIPE_SHARED] += site->cost->machine.waits[PIPE_GLOBAL];
    // It still waits for each tile.
    better.machine.waits[PIPE_GLOBAL] =
        MIN(site->cost->machine.waits[PIPE_GLOBAL], requests / factor);
    edit_add_instructions(&better, PIPE_BARRIER, better.machine.waits[PIPE_GLOBAL]);
    site->blame = requests * (1 - 1 / factor);
    trial_replace(trial, site, &better);
}

bool rule_missed_reuse(Trial *trial)
{
    Trial before = trial_copy(trial);
    double all = load_requests(trial), moved = 0;
    const double *uniform = uniform_bytes(trial);
    double *factors = ARENA_ARRAY(trial->arena, double, trial->group->buffers.count + 1);
    ARRAY_EACH (site, &trial->sites) {
        if (!trial_buffer(trial, site) || !could_be_tiled(&before, site, uniform))
            continue;
        double *factor = &factors[site->recorded->buffer];
        if (!*factor)
            *factor = reuse_factor(&before, site);
        if (*factor < LEAST_REUSE)
            continue;
        read_from_tile(trial, site, *factor);
        moved += site->blame;
    }
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    drop_address_arithmetic(trial, moved / all);
    trial_show(trial, site);
    trial->finding.message =
        SAY("a block loads the same global data about %.0f times", factors[site->recorded->buffer]);
    trial->finding.counted = SAY("%s loads, of which sampled blocks show %.0f%% to be repeats",
                                 COUNT(all), floor(100 * moved / all));
    trial->finding.help = "load it once into a tile of shared memory, or give each thread several "
                          "outputs and keep it in registers";
    return true;
}

bool rule_constant_divergence(Trial *trial)
{
    ARRAY_EACH (site, &trial->sites) {
        const Counters *counters = &site->cost->counters;
        double requests = counters->constant_requests;
        if (!site->geometry->worst || counters->constant_passes <= requests ||
            code_is_library_table(&site->step->address))
            continue;
        const WarpSample *sample = site->geometry->worst;
        SharedAccess access =
            access_shared(sample->addresses, sample->mask, MIN(site->recorded->bytes, 16), true);
        Cost better = {0};
        edit_add_shared(&better, requests, requests * access.wavefronts);
        better.machine.waits[PIPE_SHARED] = site->cost->machine.waits[PIPE_CONSTANT];
        site->blame = counters->constant_passes - requests;
        trial_replace(trial, site, &better);
    }
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    trial_show(trial, site);
    const char *name = trial->finding.subject_name;
    Counters one = site->recorded->cost.counters, all = trial_blamed_cost(trial).counters;
    trial->finding.message = SAY(
        "lanes read different entries of %s, so each read takes %.2g passes",
        name ? SAY("`%s`", name) : "constant memory", one.constant_passes / one.constant_requests);
    trial->finding.counted = SAY("%s passes for %s reads of constant memory",
                                 COUNT(all.constant_passes), COUNT(all.constant_requests));
    trial->finding.help = "keep the table in global memory, or copy it to shared memory: both "
                          "serve different addresses at once";
    return true;
}

// Some of a kernel's global accesses.
typedef struct Accesses {
    Neighbours by_loop;
    size_t count, *counts; // of the user's own: in all, and for each buffer
} Accesses;

// A register can carry a value round one loop, or along straight code; not from pass to pass.
static uint64_t buffer_and_loop(const Trial *trial, const Site *site)
{
    return (uint64_t)trial_buffer_place(trial, site) << 32 | code_loop(site->step);
}

static Accesses gather_accesses(const Trial *trial, bool with_loads)
{
    Accesses accesses = {{trial->arena},
                         .counts =
                             ARENA_ARRAY(trial->arena, size_t, trial->group->buffers.count + 1)};
    ARRAY_EACH (site, &trial->sites) {
        if (site->recorded->space != PTX_GLOBAL ||
            (site->recorded->kind == ACCESS_LOAD && !with_loads))
            continue;
        neighbours_add(&accesses.by_loop, buffer_and_loop(trial, site), site->recorded);
        accesses.count += site_is_global(site);
        accesses.counts[trial_buffer_place(trial, site)] += site_is_global(site);
    }
    return accesses;
}

// A load is repeated for fear of a store to another buffer, and a store for fear of a load.
static bool fears_alias(const Trial *trial, const Site *site, Accesses *all, Accesses *stores)
{
    const PtxInstruction *instruction = site->step->instruction;
    if (!site_is_global(site) || site->cost->counters.repeated_requests < site_requests(site) / 4 ||
        ptx_has(instruction, PTX_MOD_VOLATILE) || ptx_has(instruction, PTX_MOD_NC) ||
        ptx_has(instruction, PTX_MOD_RELAXED) || ptx_has(instruction, PTX_MOD_ACQUIRE) ||
        (site->step->address.traits & TRAIT_GATHERED && code_loop(site->step) != PTX_NO_BLOCK))
        return false;
    const ProfileBuffer *buffer = trial_buffer(trial, site);
    bool loads = site->recorded->kind == ACCESS_LOAD;
    const Accesses *feared = loads && buffer && !buffer->written ? stores : all;
    return feared->count > feared->counts[trial_buffer_place(trial, site)] &&
           neighbours_within(loads ? &all->by_loop : &stores->by_loop, buffer_and_loop(trial, site),
                             site->recorded, 0, 1);
}

// nvcc reads through the read-only path only what it knows that no store reaches.
static bool is_restricted(const Trial *trial)
{
    bool any = false;
    ARRAY_EACH (site, &trial->sites) {
        const ProfileBuffer *buffer = trial_buffer(trial, site);
        if (!site_is_global_load(site) || !buffer || buffer->written)
            continue;
        if (!ptx_has(site->step->instruction, PTX_MOD_NC))
            return false;
        any = true;
    }
    return any;
}

bool rule_pointer_aliasing(Trial *trial)
{
    if (trial->has_barriers)
        return false;
    double stores = trial->workload.cost.counters.global_store_requests;
    double repeats = 0, waits = trial->workload.cost.machine.waits[PIPE_GLOBAL];
    Accesses all = gather_accesses(trial, true), writes = gather_accesses(trial, false);
    ARRAY_EACH (site, &trial->sites)
        site->blame =
            fears_alias(trial, site, &all, &writes) ? site->cost->counters.repeated_requests : 0;
    ARRAY_EACH (site, &trial->sites) {
        if (site->blame <= 0)
            continue;
        Cost better = *site->cost;
        edit_drop_repeats(&better, MAX(0, 1 - site->blame / site_requests(site)));
        trial_replace(trial, site, &better);
        repeats += site->blame;
    }
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    // With the stores out of the way, ptxas issues the loads of an unrolled loop together.
    const ProfileVariant *variant = trial_variant(trial, CHANGE_NO_ALIASING);
    double *left = &trial->workload.cost.machine.waits[PIPE_GLOBAL];
    if (variant)
        *left = MIN(*left, variant->cost.machine.waits[PIPE_GLOBAL]);
    if (trial->workload.cost.counters.global_store_requests < stores / 2)
        *left = MIN(*left, MAX(waits / USUAL_UNROLLING, workload_warps(&trial->workload)));

    trial_show(trial, site);
    trial->finding.message =
        site->recorded->kind == ACCESS_LOAD
            ? "this value is read again after each store, in case the pointers overlap"
            : "this value is stored at every step, in case the pointers overlap";
    trial->finding.counted =
        SAY("about %s requests repeat the one before; the buffers were distinct", ROUGH(repeats));
    if (is_restricted(trial)) {
        trial->finding.message = "this value goes to memory at every step";
        trial->finding.help = "keep it in a local variable, and store it once";
        return true;
    }
    trial->finding.help =
        "mark the pointers `__restrict__`, or keep the value in a local variable; "
        "`warplint fix --unsafe` can do the first";
    trial->finding.repair.kind = REPAIR_RESTRICT;
    return true;
}
