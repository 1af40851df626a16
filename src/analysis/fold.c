// Sums a launch's counts, buffers and observations into its group, and estimates its time.
#include "analysis/fold.h"

#include "analysis/long_warp.h"
#include "ptx/values.h"
#include "support/bits.h"

#include <assert.h>
#include <math.h>

static uint64_t argument_bits(const PtxVariable *parameter, const void *parameters)
{
    uint64_t bits = 0;
    if (parameters)
        memcpy(&bits, (const char *)parameters + parameter->offset,
               MIN(parameter->size, sizeof bits));
    return bits;
}

void fold_arguments(Session *session, KernelRecord *kernel, const void *parameters)
{
    for (size_t i = 0; i < kernel->function->parameters.count; i++) {
        const PtxVariable *parameter = kernel->function->parameters.items[i];
        uint64_t bits = argument_bits(parameter, parameters);
        if (i < kernel->arguments.count)
            kernel->arguments.items[i].constant &= kernel->arguments.items[i].bits == bits;
        else
            ARRAY_PUSH(&session->arena, &kernel->arguments,
                       (ProfileArgument){
                           .bytes = (uint32_t)parameter->size,
                           .bits = bits,
                           .constant = parameter->size <= sizeof bits,
                           .pointer = parameter->size == sizeof bits &&
                                      memory_find(session->settings.memory, bits),
                       });
    }
}

static ExecCount scale_count(ExecCount count, double times)
{
    uint64_t *fields[] = {&count.warps,         &count.lanes,     &count.enabled_warps,
                          &count.enabled_lanes, &count.divergent, &count.idle,
                          &count.fences,        &count.waits};
    _Static_assert(COUNT_OF(fields) == sizeof count / sizeof(uint64_t), "every count is scaled");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = (uint64_t)((double)*fields[i] * times + 0.5);
    return count;
}

void fold_executed(ExecCount *restrict totals, const ExecCount *restrict executed, size_t count,
                   double times)
{
    if (times == 1) { // as in every launch of `run`
        for (size_t i = 0; i < count; i++)
            exec_count_add(&totals[i], &executed[i]);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        ExecCount scaled = scale_count(executed[i], times);
        exec_count_add(&totals[i], &scaled);
    }
}

double fold_grid_scale(const ExecLaunch *launch)
{
    return launch->blocks && launch->block_count
               ? (double)dim3_volume(launch->grid) / (double)launch->block_count
               : 1;
}

// The workers' observations are whole numbers, so they are summed before they are scaled.
static void fold_observations(Session *session, const KernelRecord *kernel, GroupRecord *group,
                              double times)
{
    WorkerObservations *sum = session->observations;
    for (const WorkerObservations *other = sum + 1; other < sum + session->settings.jobs; other++)
        observations_add_all(sum, other);
    size_t count = kernel->listing->instructions.count;
    assert(sum->of.count <= count);
    if (sum->of.count && !group->observations)
        group->observations = ARENA_ARRAY(&session->arena, ProfileObservations, count);
    for (size_t i = 0; i < sum->of.count; i++)
        profile_add_observations(&session->arena, &group->observations[i], &sum->of.items[i],
                                 times);
}

static int32_t find_buffer(const GroupRecord *group, const Buffer *buffer)
{
    for (size_t i = 0; i < group->buffer_ids.count; i++)
        if (group->buffer_ids.items[i] == buffer->id)
            return (int32_t)i;
    return PROFILE_NONE;
}

static void add_buffer(Arena *arena, const KernelRecord *kernel, GroupRecord *group,
                       const RecordedUse *use, const void *parameters)
{
    const Buffer *buffer = use->buffer;
    ProfileBuffer added = {arena_string(arena, buffer->name),
                           buffer->kind,
                           buffer->size,
                           PROFILE_NONE,
                           use->read,
                           use->written};
    for (size_t i = kernel->arguments.count; i--;)
        if (kernel->arguments.items[i].bytes == sizeof buffer->address &&
            argument_bits(kernel->function->parameters.items[i], parameters) - buffer->address <
                buffer->size)
            added.parameter = (int32_t)i;
    ARRAY_PUSH(arena, &group->group.buffers, added);
    ARRAY_PUSH(arena, &group->buffer_ids, buffer->id);
}

// After the first launch, only an instruction that had not run before can add a buffer.
static void fold_buffers(Arena *arena, const KernelRecord *kernel, GroupRecord *group,
                         const Recording *recording, const void *parameters)
{
    for (size_t i = 0; !group->runs && i < recording->use_count; i++)
        add_buffer(arena, kernel, group, &recording->uses[i], parameters);
    for (size_t site = 1; recording->use_count && site < kernel->sites.all.count; site++) {
        const Buffer *buffer = kernel->seen[site].buffer;
        if (!buffer || group->buffers[site] != PROFILE_NONE)
            continue;
        for (size_t i = 0; i < recording->use_count; i++)
            if (recording->uses[i].buffer == buffer && find_buffer(group, buffer) == PROFILE_NONE)
                add_buffer(arena, kernel, group, &recording->uses[i], parameters);
        group->buffers[site] = find_buffer(group, buffer);
    }
}

// Whether a value is a ticket from an atomic, or the block's own number.
static bool is_ticket(const PtxValues *values, uint32_t value)
{
    uint32_t step = ptx_definition(values, value);
    const PtxInstruction *maker = step == PTX_NO_STEP ? NULL : ptx_step_instruction(values, step);
    if (maker && maker->opcode == PTX_OP_MOV)
        return maker->operands[1].kind == PTX_SPECIAL &&
               maker->operands[1].index == PTX_SPECIAL_CTAID_X;
    return maker && maker->opcode == PTX_OP_ATOM &&
           (ptx_has(maker, PTX_MOD_ADD) || ptx_has(maker, PTX_MOD_INC));
}

// Whether what a poll reads is compared with a ticket.
static bool awaits_turn(const PtxValues *values, uint32_t poll)
{
    PTX_EACH (polled, ptx_writes(values, poll))
        PTX_EACH (reader, ptx_readers(values, *polled)) {
            const PtxInstruction *test = ptx_step_instruction(values, *reader);
            if (test && test->opcode == PTX_OP_SETP)
                PTX_EACH (other, ptx_reads(values, *reader))
                    if (*other != *polled && is_ticket(values, *other))
                        return true;
        }
    return false;
}

// How often a mean block is held up by a fence, or by waiting for another block.
static Crossings find_crossings(const PtxListing *listing, const ExecCount *executed, double blocks)
{
    Crossings mean = {0};
    for (size_t i = 0; i < listing->instructions.count; i++) {
        if (!executed[i].fences && !executed[i].waits)
            continue;
        bool reaches_host = ptx_has(listing->instructions.items[i], PTX_MOD_SYS);
        *(reaches_host ? &mean.system_fences : &mean.device_fences) +=
            (double)executed[i].fences / blocks;
        mean.waits += (double)executed[i].waits / blocks;
        if (executed[i].waits && awaits_turn(ptx_values(listing), (uint32_t)i))
            mean.turns += (double)executed[i].waits / blocks;
    }
    return mean;
}

void fold_sites(const KernelRecord *kernel, GroupRecord *group)
{
    for (size_t i = 0; i < kernel->sites.all.count; i++) {
        const SiteRecord *seen = &kernel->seen[i];
        SiteRecord *known = &group->sites[i];
        known->latest = seen->latest;
        known->latest_runs = seen->latest_runs;
        known->l2 = (L2Outcome){0};
        known->buffer = seen->buffer;
        if (seen->bytes && (!known->bytes || seen->space < known->space)) {
            known->bytes = seen->bytes;
            known->space = seen->space;
            known->kind = seen->kind;
        }
        if (seen->l1.requests > 0)
            known->l1 = seen->l1;
    }
}

void fold_samples(Arena *arena, const KernelRecord *kernel, GroupRecord *group)
{
    for (size_t i = 0; i < kernel->sites.all.count; i++)
        if (!group->sites[i].samples.count)
            ARRAY_EACH (sample, &kernel->seen[i].samples)
                ARRAY_PUSH(arena, &group->sites[i].samples, *sample);
}

// What a load costs when it is made again, and finds its data in L1.
static Counters as_hits(const Counters *load)
{
    return (Counters){.global_load_requests = load->global_load_requests,
                      .global_load_sectors = load->global_load_sectors,
                      .global_load_sectors_ideal = load->global_load_sectors_ideal,
                      .uniform_requests = load->uniform_requests,
                      .l1_lines = load->l1_lines,
                      .l1_wavefronts = load->l1_wavefronts};
}

void fold_site_counters(Counters *total, const SiteRecord *site, double times)
{
    counters_add(total, &site->latest, times);
    if (site->reloads != 0) {
        Counters hits = as_hits(&site->latest);
        counters_add(total, &hits, site->reloads * times);
    }
}

// Adds each site's counters to the launch's, and `times` that to the group's. The launch's machine
// code must have been counted.
static void fold_counters(const KernelRecord *kernel, GroupRecord *group, const ExecCount *executed,
                          double times, Workload *workload)
{
    Counters *total = &workload->cost.counters;
    double joint_trips = 0, slowest_leads = 0;
    for (size_t i = 1; i < kernel->sites.all.count; i++) {
        SiteRecord *site = &group->sites[i];
        uint32_t index = kernel->sites.all.items[i].index;
        double runs = (double)executed[index].enabled_warps, counted = (double)site->latest_runs;
        if (!runs || !counted)
            continue;
        if (kernel->machine->accesses[index].is_reloaded)
            site->reloads = machine_load_runs(kernel->machine, index) / runs - 1;
        fold_site_counters(total, site, runs / counted);
        fold_site_counters(&group->sums[i], site, runs / counted * times);
        double trips = site->latest.l2_trips * runs / counted;
        joint_trips += trips * site->l1.joint_trips / fmax(site->l1.trips, 1);
        slowest_leads += trips * site->l1.slowest_lead;
    }
    workload->joint_trips = joint_trips / fmax(total->l2_trips, 1);
    workload->imbalance.by_trips = slowest_leads / fmax(total->l2_trips, 1);
}

static Estimate estimate_unless_known(const Device *device, GroupRecord *group,
                                      const Workload *workload)
{
    // Bytes that differ in equal workloads only cost an estimate.
    if (memcmp((const char *)&group->latest, (const char *)workload, sizeof *workload) != 0) {
        memcpy(&group->latest, workload, sizeof *workload);
        group->latest_estimate = estimate(device, workload);
    }
    return group->latest_estimate;
}

Estimate fold_launch(Session *session, KernelRecord *kernel, GroupRecord *group,
                     const SessionLaunch *launch, ProfileGroup *added, const ExecCount *executed,
                     const Recording *recording)
{
    Workload *workload = &added->workload;
    double launches = (double)MAX(launch->repeats, 1), blocks = (double)dim3_volume(added->grid);
    double times = launch->total_blocks > 0 ? launch->total_blocks / blocks : launches;
    fold_buffers(&session->arena, kernel, group, recording, launch->exec.parameters);
    machine_count(kernel->machine, executed, &workload->cost.machine);
    workload->imbalance = recording->imbalance;
    fold_counters(kernel, group, executed, times, workload);
    size_t count = kernel->listing->instructions.count;
    uint64_t work = 0, idle = 0, code = 0;
    for (size_t i = 0; i < count; i++) {
        work += executed[i].warps;
        idle += executed[i].idle;
        code += executed[i].warps != 0;
    }
    fold_executed(group->executed, executed, count, times);
    fold_observations(session, kernel, group,
                      times * fmax(fold_grid_scale(&launch->exec), recording->grid_scale));
    double waiting = work ? (double)idle / (double)work : 0;
    workload->imbalance.at_barrier = fmax(waiting, workload->imbalance.in_block);
    workload->imbalance.by_exit = workload->imbalance.at_barrier - waiting;
    workload->crossings = find_crossings(kernel->listing, executed, blocks);
    workload->blocks = blocks;
    long_warp_fold(&session->arena, kernel, group, executed, workload, launches);
    workload->launches = launches;
    bool is_first = !group->runs && !group->group.manner;
    workload->cold_launches = session->settings.cold_caches ? launches : is_first;
    workload->cold_code = (double)code * workload->cold_launches;
    workload->blocks = blocks * times;
    if (times != 1)
        cost_scale(&workload->cost, times);

    Estimate estimated = estimate_unless_known(session->settings.device, group, workload);
    added->estimated_us = estimated.us;
    added->measured_us = launch->measured_us;
    added->sampled = recording->sampled || launches > 1;
    profile_add_launches(&group->group, added);
    group->runs++;
    group->untraced_work += work;
    estimated.us /= launches;
    estimated.limit_us[BOUND_DRAM] /= launches;
    return estimated;
}
