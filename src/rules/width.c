// Threads that do too little: narrow-access and scalar-half. Both are repaired by giving a thread
// several neighbouring items, which divides its requests, its waits and its bookkeeping.
#include "rules/kernel_rules.h"

#include "device/access.h"

enum { WIDEST_ACCESS = 16, WORD_BYTES = 4 };

// The bytes from one thread's item to the next, if a warp streams through them; else 0.
static uint32_t item_bytes(const Site *site)
{
    Stride across = site->geometry->across;
    if (!site_is_global(site) || !across.regular || across.bytes <= 0 ||
        site->step->address.traits & TRAIT_GATHERED)
        return 0;
    bool packed = across.bytes == site->recorded->bytes || across.bytes < WORD_BYTES;
    return packed ? (uint32_t)across.bytes : 0;
}

static void widen_access(Trial *trial, Site *site, uint32_t items)
{
    // An item that is wide already takes several accesses.
    double merged = MIN(items, MAX(1, WIDEST_ACCESS / (item_bytes(site) * trial->items)));
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    double waits = better.machine.waits[PIPE_GLOBAL], in_flight = better.machine.global_load_bytes;
    edit_scale_instructions(&better, 1 / merged);
    better.machine.waits[PIPE_GLOBAL] = waits / items;
    better.machine.global_load_bytes = in_flight;
    counters->global_load_requests /= merged;
    counters->global_store_requests /= merged;
    // Whole lines now travel together; the bytes that miss are the same.
    double requests = counters->global_load_requests + counters->global_store_requests;
    counters->l1_lines = counters->l1_wavefronts =
        MAX(requests, site_ideal_sectors(site) / SECTORS_PER_LINE);
    counters->l2_read_lines =
        MIN(counters->l2_read_lines,
            MAX(counters->l2_trips / merged, counters->l2_read_sectors / SECTORS_PER_LINE));
    counters->l2_write_sectors =
        MIN(counters->l2_write_sectors, counters->global_store_sectors_ideal);
    counters->l2_write_lines = counters->l2_write_sectors / SECTORS_PER_LINE;
    counters->l2_partial_lines = 0;
    counters->l2_trips /= merged;
    counters->dram_trips /= merged;
    site->blame = site_requests(site);
    trial_replace(trial, site, &better);
}

// What a thread does once for each item, other than compute on it, it now does once for all.
static void widen(Trial *trial, uint32_t items)
{
    bool strides = false;
    uint64_t per_item = 0;
    ARRAY_EACH (site, &trial->sites) {
        if (!item_bytes(site))
            continue;
        strides |=
            code_loop(site->step) != PTX_NO_BLOCK && site->step->address.traits & TRAIT_GRID_SIZE;
        per_item = MAX(per_item, site->recorded->executed.warps);
        widen_access(trial, site, items);
    }
    per_item = MAX(per_item, (uint64_t)workload_warps(&trial->group->workload));
    ARRAY_EACH (site, &trial->sites)
        if (!site->step->makes_data && !site->recorded->bytes &&
            site->recorded->executed.warps <= per_item)
            trial_scale(trial, site, 1.0 / items);
    if (!strides)
        trial->workload.blocks = MAX(trial->workload.blocks / items, trial->workload.launches);
    trial->items *= items;
}

typedef struct Streams {
    double all, streaming, below_word; // requests
    uint32_t narrowest;                // item
} Streams;

static Streams survey(const Trial *trial)
{
    Streams streams = {.narrowest = WIDEST_ACCESS};
    ARRAY_EACH (site, &trial->sites) {
        if (!site_is_global(site))
            continue;
        uint32_t bytes = item_bytes(site) * trial->items;
        streams.all += site_requests(site) - site->cost->counters.uniform_requests;
        if (!bytes)
            continue;
        streams.streaming += site_requests(site);
        streams.below_word += bytes < WORD_BYTES ? site_requests(site) : 0;
        streams.narrowest = MIN(streams.narrowest, bytes);
    }
    return streams;
}

// Wider accesses are no repair for a kernel that mostly does something else.
static bool mostly_streams(Streams streams)
{
    return streams.streaming > 0 && streams.streaming >= 0.75 * streams.all;
}

bool rule_narrow_access(Trial *trial)
{
    Streams streams = survey(trial);
    if (!mostly_streams(streams))
        return false;
    Trial before = *trial;
    for (uint32_t items = 2; items * streams.narrowest <= WIDEST_ACCESS; items *= 2) {
        Trial attempt = trial_copy(&before);
        widen(&attempt, items);
        trial_keep_faster(trial, &attempt);
    }
    const Site *site = trial_culprit(trial);
    if (!site)
        return false;
    uint32_t bytes = site->recorded->bytes, items = trial->items / before.items;
    if (2 * streams.below_word <= streams.streaming)
        trial->standing = STANDING_TRADE_OFF;
    trial_show(trial, site);
    trial->finding.message =
        SAY("each thread moves only %s at a time, too little to keep memory busy",
            text_plural(trial->arena, bytes, "byte", "bytes"));
    trial->finding.counted =
        SAY("%s requests of %u bytes a warp", COUNT(streams.streaming), bytes * WARP_SIZE);
    trial->finding.help = SAY("give each thread %u neighbouring items, and move them together as a "
                              "vector type such as `%s`",
                              items,
                              bytes * items >= 16  ? bytes == WORD_BYTES ? "float4" : "uint4"
                              : bytes * items >= 8 ? bytes == WORD_BYTES ? "float2" : "uint2"
                                                   : "uchar4");
    return true;
}

static bool is_scalar_half(const PtxInstruction *instruction)
{
    return ptx_is_pure(instruction) &&
           (code_has_type(instruction, PTX_F16) || code_has_type(instruction, PTX_BF16));
}

bool rule_scalar_half(Trial *trial)
{
    double operations = 0, arithmetic = 0;
    ARRAY_EACH (site, &trial->sites)
        if (is_scalar_half(site->step->instruction) && site->step->inputs.traits & TRAIT_POSITION)
            operations += (double)site->recorded->executed.warps;
    Streams streams = survey(trial);
    if (!operations || streams.narrowest != 2 || !mostly_streams(streams))
        return false;
    widen(trial, 2);
    ARRAY_EACH (site, &trial->sites) {
        const PtxInstruction *instruction = site->step->instruction;
        if (!is_scalar_half(instruction) || instruction->opcode == PTX_OP_CVT)
            continue;
        // Where there is arithmetic, it is the line to show.
        site->blame = streams.streaming + (double)site->recorded->executed.warps;
        arithmetic += (double)site->recorded->executed.warps;
        trial_scale(trial, site, 0.5);
    }
    trial->finding.message = "half-precision values are handled one at a time";
    trial->finding.counted = SAY("%s requests of 2 bytes a lane, and %s unpaired operations",
                                 COUNT(streams.below_word), COUNT(arithmetic));
    trial->finding.help =
        "load, compute and store pairs, as `half2` or `__nv_bfloat162`, with half "
        "as many threads";
    return true;
}
