// local-array: a thread's array is indexed at run time, so it lives in local memory. Each repair
// that suits the busiest array is priced, on all the arrays that it suits.
#include "rules/kernel/shared/folding.h"
#include "rules/kernel/shared/lookahead.h"

#include <math.h>

enum { MOST_SELECTED = 16 /* elements */, SMALLEST_BLOCK = 64 };

typedef struct ArrayRepair {
    bool (*suits)(const Sketch *sketch, const Folding *literals, const LocalArray *array);
    // Edits the costs and gives the help, or null if the arrays together leave no such repair.
    const char *(*make)(Sketch *sketch, const Folding *literals, const LocalArrays *arrays);
} ArrayRepair;

static SketchSite *access_at(const Sketch *sketch, const uint32_t *place)
{
    return &sketch->sites.items[*place];
}

static bool is_store(const SketchSite *site)
{
    return site->recorded->kind != ACCESS_LOAD;
}

static uint32_t element_bytes(const Sketch *sketch, const LocalArray *array)
{
    uint32_t bytes = UINT32_MAX;
    ARRAY_EACH (place, &array->accesses) {
        const SketchSite *site = access_at(sketch, place);
        if (!is_store(site)) // an initialiser may be stored byte by byte
            bytes = MIN(bytes, site->recorded->bytes / site->step->instruction->vector);
    }
    return MAX(bytes, 1);
}

static bool stores_literals(const Sketch *sketch, const CodeStep *store)
{
    uint64_t bits;
    for (uint32_t i = 1; i < store->instruction->operand_count; i++)
        if (!ptx_literal(sketch->code->values, store->index, i, &bits))
            return false;
    return true;
}

// Whether an array is filled before it is read, by all threads alike, with values that have none
// of these traits.
static bool is_filled_without(const Sketch *sketch, const LocalArray *array, uint32_t traits)
{
    bool is_read = false, is_literal = true;
    ARRAY_EACH (place, &array->accesses) {
        const SketchSite *site = access_at(sketch, place);
        const CodeStep *step = site->step;
        const ExecCount *first = &access_at(sketch, array->accesses.items)->recorded->executed;
        is_read |= !is_store(site);
        is_literal &= !is_store(site) || stores_literals(sketch, step);
        // A store that only some threads make is not made a whole number of times.
        double times =
            (double)site->recorded->executed.enabled_lanes / (double)MAX(first->lanes, 1);
        if (is_store(site) && (is_read || (step->inputs->traits | step->address->traits) & traits ||
                               fabs(times - round(times)) > 0.001 * times))
            return false;
    }
    // Beyond zeroing it and filling it once, a loop could give it other values in each trip.
    double stored = local_bytes_moved(sketch, array, ACCESS_STORE);
    return stored > 0 && (is_literal || stored <= 2.0 * array->bytes);
}

static bool is_constant_table(const Sketch *sketch, const Folding *literals,
                              const LocalArray *array)
{
    (void)literals;
    ARRAY_EACH (place, &array->accesses) {
        const SketchSite *site = access_at(sketch, place);
        if (is_store(site) && (site->step->inputs->parameters | site->step->address->parameters))
            return false;
    }
    return is_filled_without(sketch, array, PTX_FROM_POSITION | PTX_FROM_LOAD | PTX_FROM_GRID_SIZE);
}

static bool is_blocks_table(const Sketch *sketch, const Folding *literals, const LocalArray *array)
{
    return !is_constant_table(sketch, literals, array) &&
           is_filled_without(sketch, array, PTX_FROM_THREAD) &&
           array->bytes <= sketch->device->shared_bytes_per_block / 2;
}

// For each step, whether it goes into what is stored in an array.
static const bool *find_fillers(const Sketch *sketch, const LocalArray *array)
{
    PtxIndices stored = {0};
    ARRAY_EACH (place, &array->accesses)
        code_add_reads(sketch->arena, sketch->code, access_at(sketch, place)->step, &stored);
    return code_slice(sketch->arena, sketch->code, &stored);
}

// Leaves a share of the work that fills a table, and reads it as one copy on the chip.
static void share_table(Sketch *sketch, const LocalArray *array, double kept)
{
    const bool *fills = find_fillers(sketch, array);
    ARRAY_EACH (site, &sketch->sites)
        if (fills[site->step->index] && !(site->step->inputs->traits & PTX_FROM_THREAD))
            sketch_scale(sketch, site, kept);
    double lines = (double)divide_up(array->bytes, WARP_SIZE * WORD_BYTES);
    ARRAY_EACH (place, &array->accesses) {
        SketchSite *site = access_at(sketch, place);
        bool scatters = site->step->address->traits & PTX_FROM_THREAD;
        double share = is_store(site) ? kept : 1;
        local_move(sketch, site, PIPE_SHARED, share, share * (scatters ? 1 + log2(lines) / 2 : 1));
        // Filling may lie in a helper, where the array has no name.
        if (is_store(site))
            site->blame = 0;
    }
    local_release(sketch, array);
}

static const char *make_constant(Sketch *sketch, const Folding *literals, const LocalArrays *arrays)
{
    (void)literals;
    bool scatters = false;
    ARRAY_EACH (array, arrays) {
        share_table(sketch, array, 0);
        ARRAY_EACH (place, &array->accesses)
            scatters |= access_at(sketch, place)->step->address->traits & PTX_FROM_THREAD;
    }
    sketch->finding.goes_to_array = true;
    return SAY("every thread builds the same values: make it one `static const` table, with the "
               "values in its initialiser; %s",
               scatters ? "`__constant__` is slower here, since lanes read different entries"
                        : "or fill a `__constant__` one from the host");
}

static const char *make_blocks_table(Sketch *sketch, const Folding *literals,
                                     const LocalArrays *arrays)
{
    (void)literals;
    double warps = workload_warps(&sketch->workload);
    ARRAY_EACH (array, arrays) {
        share_table(sketch, array, sketch->workload.blocks / warps);
        sketch->workload.resources.shared_bytes += array->bytes;
    }
    cost_add_instructions(&sketch->workload.cost, PIPE_BARRIER, warps);
    return sketch->workload.resources.shared_bytes > sketch->device->shared_bytes_per_block
               ? NULL
               : "every thread of a block holds the same values: read them where they come from, "
                 "or fill one `__shared__` table for the block, and then call `__syncthreads()`";
}

static const char *make_unrolled(Sketch *sketch, const Folding *literals, const LocalArrays *arrays)
{
    if (!literals->loops)
        return NULL;
    folding_unroll(sketch, literals, NULL);
    ARRAY_EACH (array, arrays)
        local_to_registers(sketch, array);
    return "put `#pragma unroll` on every loop that indexes it, so that it can stay in registers";
}

static bool is_short(const Sketch *sketch, const Folding *literals, const LocalArray *array)
{
    (void)literals;
    return array->bytes / element_bytes(sketch, array) <= MOST_SELECTED && !array->is_passed &&
           local_fits_registers(sketch, array);
}

// Each index that is not known costs a comparison and a choice for every element. A store shares
// the comparisons of the load before it.
static const char *make_selected(Sketch *sketch, const Folding *literals, const LocalArrays *arrays)
{
    ARRAY_EACH (array, arrays) {
        uint32_t element = element_bytes(sketch, array), loaded_at = PTX_NO_VALUE;
        double choices = (double)MAX(array->bytes / element, array->bytes / WORD_BYTES);
        ARRAY_EACH (place, &array->accesses) {
            const SketchSite *site = access_at(sketch, place);
            uint32_t base = ptx_base(sketch->code->values, site->step->index);
            double each = is_store(site) && base == loaded_at ? 0 : 2 * choices;
            if (!folding_knows(literals, base))
                cost_add_instructions(&sketch->workload.cost, PIPE_INTEGER,
                                      local_requests(site) * each *
                                          site->step->instruction->vector);
            loaded_at = is_store(site) ? PTX_NO_VALUE : base;
        }
        local_to_registers(sketch, array);
    }
    return "index it only with constants: go over all its elements in a loop with `#pragma "
           "unroll`, and select the one that is wanted, as in `a[k] += k == i ? x : 0`";
}

static bool may_fit_shared(const Sketch *sketch, const Folding *literals, const LocalArray *array)
{
    (void)literals;
    return (uint64_t)array->bytes * SMALLEST_BLOCK <= sketch->device->shared_bytes_per_block_opt_in;
}

// Lanes whose narrow elements share a bank meet there when their indices differ.
static void move_to_columns(Sketch *sketch, const LocalArray *array)
{
    uint32_t element = element_bytes(sketch, array);
    ARRAY_EACH (place, &array->accesses) {
        SketchSite *site = access_at(sketch, place);
        const ProfileSite *recorded = site->recorded;
        double elements = (double)recorded->executed.enabled_warps * recorded->bytes / element;
        double pieces = MAX(elements / local_requests(site), 1); // a column has no vectors
        bool meets = element < WORD_BYTES && site->step->address->traits & PTX_FROM_THREAD;
        double passes = meets ? (double)WORD_BYTES / element : MAX((double)element / WORD_BYTES, 1);
        local_move(sketch, site, PIPE_SHARED, pieces, pieces * passes);
    }
    local_release(sketch, array);
}

static const char *make_columns(Sketch *sketch, const Folding *literals, const LocalArrays *arrays)
{
    (void)literals;
    const Device *device = sketch->device;
    Workload *workload = &sketch->workload;
    uint64_t each = 0, taken = workload->resources.shared_bytes + workload->dynamic_shared_bytes;
    ARRAY_EACH (array, arrays) {
        move_to_columns(sketch, array);
        each += array->bytes;
    }
    uint64_t given = dim3_volume(workload->block), threads = given;
    // Only threads that do not work together can be put in smaller blocks.
    while (!sketch->has_barriers && !taken && threads % (2 * SMALLEST_BLOCK) == 0 &&
           each * threads > device->shared_bytes_per_block)
        threads /= 2;
    bool is_static = taken + each * threads <= device->shared_bytes_per_block;
    threads = is_static ? threads : given;
    if (taken + each * threads > device->shared_bytes_per_block_opt_in)
        return NULL;
    uint32_t warps = occupancy_of(device, workload_request(workload)).warps;
    if (threads < given)
        workload_reshape(workload, (Dim3){(uint32_t)threads, 1, 1});
    workload->resources.shared_bytes += (uint32_t)(each * threads);
    if (2 * occupancy_of(device, workload_request(workload)).warps < warps) {
        sketch->standing = STANDING_TRADE_OFF;
        sketch->finding.caveat = "it more than halves the occupancy, which may cost as much again";
    }
    const char *size = text_bytes(sketch->arena, (double)(each * threads));
    const char *how = !is_static        ? SAY("%s a block, which must be dynamic, and allowed by "
                                                     "`cudaFuncAttributeMaxDynamicSharedMemorySize`",
                                              size)
                      : threads < given ? SAY("%s, in blocks of %s threads", size, EXACT(threads))
                                        : SAY("%s a block", size);
    return SAY("give each thread a column of shared memory, `a[index][thread]`; that takes %s",
               how);
}

// Whether one statement fills an array in order, with values that depend on no earlier one.
static bool is_recomputable(const Sketch *sketch, const Folding *literals, const LocalArray *array)
{
    (void)literals;
    const SketchSite *first = access_at(sketch, array->accesses.items);
    ARRAY_EACH (place, &array->accesses) {
        const SketchSite *site = access_at(sketch, place);
        if (is_store(site) && (site->first_on_line != first->first_on_line ||
                               site->step->address->traits & (PTX_FROM_THREAD | PTX_FROM_LOAD)))
            return false;
    }
    const bool *fills = find_fillers(sketch, array);
    const PtxValues *values = sketch->code->values;
    ARRAY_EACH (site, &sketch->sites) {
        if (!fills[site->step->index] || code_loop(site->step) == PTX_NO_BLOCK)
            continue;
        PtxSpan results = ptx_writes(values, site->step->index);
        bool is_carried = results.count && ptx_writers(values, results.items[0]).count > 1 &&
                          site->step->inputs->traits & (PTX_FROM_LOAD | PTX_FROM_THREAD);
        if (is_carried || site->recorded->space == PTX_LOCAL || site->recorded->space == PTX_SHARED)
            return false;
    }
    return is_store(first) && local_bytes_moved(sketch, array, ACCESS_STORE) <= array->bytes;
}

static const char *make_recomputed(Sketch *sketch, const Folding *literals,
                                   const LocalArrays *arrays)
{
    (void)literals;
    ARRAY_EACH (array, arrays) {
        const bool *fills = find_fillers(sketch, array);
        double uses = local_bytes_moved(sketch, array, ACCESS_LOAD) /
                      local_bytes_moved(sketch, array, ACCESS_STORE);
        ARRAY_EACH (site, &sketch->sites) {
            if (!fills[site->step->index] || code_loop(site->step) == PTX_NO_BLOCK)
                continue;
            Cost again = *site->cost;
            cost_drop_repeats(&again, MAX(uses, 1));
            sketch_replace(sketch, site, &again);
        }
        ARRAY_EACH (place, &array->accesses)
            local_move(sketch, access_at(sketch, place), PIPE_INTEGER, 0, 0);
        local_release(sketch, array);
    }
    return "keep no array: compute each element where it is read";
}

// The simplest first.
static const ArrayRepair repairs[] = {
    {is_constant_table, make_constant},   {folding_frees, make_unrolled},
    {is_blocks_table, make_blocks_table}, {is_short, make_selected},
    {may_fit_shared, make_columns},       {is_recomputable, make_recomputed},
};

// With no repair to price, the finding only says what the array costs.
static void bound_cost(Sketch *sketch, const LocalArray *array)
{
    ARRAY_EACH (place, &array->accesses)
        local_move(sketch, access_at(sketch, place), PIPE_SHARED, 1, 1);
    sketch->standing = STANDING_REMARK;
    sketch->finding.help = "neither registers nor shared memory suit it: make it smaller, work on "
                           "it in pieces, or let a warp share one";
    sketch->finding.caveat = "this is the most that it could gain";
}

// ptxas moves no global load across a store to local memory.
static void overlap_loads(Sketch *sketch, const LocalArrays *arrays)
{
    bool *is_gone = ARENA_ARRAY(sketch->arena, bool, sketch->sites.count + 1);
    ARRAY_EACH (array, arrays)
        ARRAY_EACH (place, &array->accesses)
            is_gone[*place] = is_store(access_at(sketch, place));
    lookahead_across(sketch, is_gone);
}

// Makes the repair, if it is clearly better than a simpler one. Returns how many arrays it mends.
static size_t try_repair(Sketch *best, const Sketch *before, const Folding *literals,
                         const LocalArrays *arrays, const ArrayRepair *repair)
{
    const double clearly = 1.25;
    LocalArrays suited = {0};
    ARRAY_EACH (array, arrays) {
        if (repair->suits(before, literals, array))
            ARRAY_PUSH(before->arena, &suited, *array);
        if (!suited.count)
            return 0;
    }
    Sketch attempt = sketch_copy(before);
    attempt.finding.help = repair->make(&attempt, literals, &suited);
    overlap_loads(&attempt, &suited);
    if (!attempt.finding.help ||
        sketch_us(&attempt) * (best->finding.help ? clearly : 1) >= sketch_us(best))
        return 0;
    *best = attempt;
    return suited.count;
}

// Leaves to constant-argument the arrays that a constant would turn into registers.
static LocalArrays own_arrays(const Sketch *sketch, const Folding *literals, const LocalArrays *all)
{
    Folding specialised = folding_find(sketch, folding_constants(sketch));
    LocalArrays own = {0};
    ARRAY_EACH (array, all)
        if (sketch->kernel->assumptions.count || specialised.loops <= literals->loops ||
            !folding_frees(sketch, &specialised, array) || folding_frees(sketch, literals, array))
            ARRAY_PUSH(sketch->arena, &own, *array);
    return own;
}

static bool find_local_array(Sketch *sketch)
{
    LocalArrays arrays = locals_find(sketch);
    if (!arrays.count)
        return false;
    Folding literals = folding_find(sketch, (Constants){0});
    if (!(arrays = own_arrays(sketch, &literals, &arrays)).count)
        return false;
    const Sketch before = sketch_copy(sketch);
    size_t mended = 0;
    for (const ArrayRepair *repair = repairs; repair < repairs + COUNT_OF(repairs); repair++)
        mended = try_repair(sketch, &before, &literals, &arrays, repair) ?: mended;
    Finding *finding = &sketch->finding;
    if (!mended) {
        bound_cost(sketch, arrays.items);
    } else if (mended > 1) {
        finding->help = SAY("%s; do the same for the other %s", finding->help,
                            mended > 2 ? SAY("%zu arrays", mended - 1) : "array");
    }
    double requests = 0;
    ARRAY_EACH (place, &arrays.items->accesses)
        requests += local_requests(access_at(&before, place));
    finding->has_subject = true;
    finding->subject = SOURCE_LOCAL_ACCESS;
    finding->message_phrases =
        PHRASES({"an array", "`{array}`"},
                {" is indexed at run time, so it lives in local memory, not in registers"});
    finding->counted =
        SAY("%s requests and %s sectors, for %s a thread", COUNT(requests),
            COUNT(arrays.items->sectors), text_bytes(sketch->arena, arrays.items->bytes));
    return true;
}

const Rule rule_local_array = {
    .name = "local-array",
    .summary = "a thread's array lives in local memory",
    .group = GROUP_MEMORY,
    .place = 11,
    .in_kernel = find_local_array,
    .threshold = THRESHOLD_COUNTED,
};
