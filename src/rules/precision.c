// Double arithmetic: double-promotion where nobody asked for it, double-precision where they did.
// Both are priced as the same instructions in float.
#include "rules/kernel_rules.h"

// The share of a double operation's instructions that the float one takes, on sm_90.
static const double division_share = 0.7, library_share = 0.4;

static void move_pipe(MachineCounts *machine, MachinePipe from, MachinePipe to)
{
    machine->warps[to] += machine->warps[from];
    machine->threads[to] += machine->threads[from];
    machine->waits[to] += to == PIPE_FP32 ? 0 : machine->waits[from];
    machine->warps[from] = machine->threads[from] = machine->waits[from] = 0;
}

static bool changes_precision(const PtxInstruction *instruction)
{
    return instruction->opcode == PTX_OP_CVT && code_has_type(instruction, PTX_F64) &&
           code_has_type(instruction, PTX_F32);
}

typedef bool SiteTest(const Site *site);

// Returns the FP64 instructions that this removes, counted by thread.
static double compute_in_float(Trial *trial, SiteTest *is_double)
{
    double removed = 0;
    ARRAY_EACH (site, &trial->sites) {
        if (!is_double(site))
            continue;
        const PtxInstruction *instruction = site->step->instruction;
        Cost better = *site->cost;
        MachineCounts *machine = &better.machine;
        site->blame = machine->warps[PIPE_FP64] + machine->warps[PIPE_CONVERT64];
        removed += machine->fp64_threads;
        // A dependent double instruction stalls longer than a float one.
        if (machine->warps[PIPE_FP64] > 0)
            machine->stall_cycles *= trial->device->arithmetic_cycles / trial->device->fp64_cycles;
        move_pipe(machine, PIPE_FP64, PIPE_FP32);
        move_pipe(machine, PIPE_CONVERT64, PIPE_CONVERT);
        machine->flops32 += machine->flops64;
        machine->flops64 = machine->fp64_threads = 0;
        if (changes_precision(instruction) || code_is_library_table(&site->step->address))
            better = (Cost){0};
        else if (ptx_class(instruction) == PTX_CLASS_MATH)
            cost_scale(&better, division_share);
        else if (site->step->in_library)
            cost_scale(&better, library_share);
        trial_replace(trial, site, &better);
    }
    return removed;
}

static bool is_promoted(const Site *site)
{
    return site->step->promoted;
}

bool rule_double_promotion(Trial *trial)
{
    double removed = compute_in_float(trial, is_promoted);
    if (!trial_culprit(trial))
        return false;
    Finding *finding = &trial->finding;
    finding->message = "float data is widened to double here, and narrowed again";
    finding->counted = SAY("%s FP64 instructions, by thread, and %s conversions", COUNT(removed),
                           COUNT(trial_blamed_cost(trial).machine.threads[PIPE_CONVERT64]));
    finding->help = "write literals as `0.5f`, call `sinf` for `sin`, and pass float arguments; "
                    "`warplint fix --unsafe` can do that";
    finding->repair.kind = REPAIR_FLOAT_MATH;
    finding->has_subject = true;
    finding->subject = SOURCE_DOUBLE_LITERAL;
    return true;
}

static bool is_meant_double(const Site *site)
{
    return !site->step->promoted && ptx_is_pure(site->step->instruction) &&
           code_has_type(site->step->instruction, PTX_F64);
}

// Floats are half the bytes, so neighbours take half the sectors.
static void halve_traffic(Trial *trial, Site *site)
{
    Cost better = *site->cost;
    Counters *counters = &better.counters;
    if (site_is_global(site) && site_sectors(site) < 2 * site_ideal_sectors(site) &&
        counters->uniform_requests < site_requests(site)) {
        cost_scale(&better, 0.5);
        better.machine = site->cost->machine;
        better.machine.global_load_bytes /= 2;
        counters->global_load_requests *= 2;
        counters->global_store_requests *= 2;
        counters->l2_trips *= 2;
        counters->dram_trips *= 2;
    } else if (site_is_global(site) && coalescing_classify(trial, site) == SPREAD_RECORDS) {
        // Records shrink too, though each lane may still have a sector to itself.
        counters_scale_dram(counters, 0.5);
        counters->l2_read_sectors /= 2;
    }
    double accesses = counters->shared_load_instructions + counters->shared_store_instructions;
    counters->shared_wavefronts = MAX(accesses, counters->shared_wavefronts / 2);
    counters->shared_wavefronts_ideal = MAX(accesses, counters->shared_wavefronts_ideal / 2);
    trial_replace(trial, site, &better);
}

bool rule_double_precision(Trial *trial)
{
    double removed = compute_in_float(trial, is_meant_double);
    if (removed <= 0)
        return false;
    ARRAY_EACH (site, &trial->sites)
        if (site->recorded->bytes && site->step->instruction->types[0] == PTX_F64 &&
            site->recorded->kind != ACCESS_ATOMIC)
            halve_traffic(trial, site);
    const Device *device = trial->device;
    trial->standing = STANDING_TRADE_OFF;
    trial->finding.message = SAY("the kernel computes in double, at 1/%.0f of the float rate on %s",
                                 device->fp32_lanes / device->fp64_lanes, device->name);
    trial->finding.counted = SAY("%s FP64 instructions, by thread", COUNT(removed));
    trial->finding.help = "use float for the data and the arithmetic, if 7 digits are enough";
    return true;
}
