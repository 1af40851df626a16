// Keeps a bounded number of exemplars. A launch that is left out costs only a few additions, since
// an exemplar's counts are added to its group once, for all the launches that it has stood for.
#include "analysis/skim/series.h"

#include "analysis/fold.h"
#include "analysis/skim/account.h"
#include "support/bits.h"

#include <math.h>

enum { MOST_EXEMPLARS = 64, MOST_BYTES = 256 << 20, MOST_LIKE_RUNS = 16, GAP_GROWTH = 3 };
// The longest reach is less than log 2, so that no exemplar stands for twice its size.
static const double FIRST_REACH = 0.15, SHORTEST_REACH = 0.04, LONGEST_REACH = 0.65;
static const double AS_FORETOLD = 0.02, SURPRISING = 0.06;

Series *series_create(Arena *arena)
{
    Series *series = ARENA_NEW(arena, Series);
    for (size_t i = 0; i < MOST_COORDINATES; i++)
        series->reach[i] = FIRST_REACH;
    return series;
}

// Exemplars are compared by the sum along all coordinates, and reach by the farthest.
Exemplar *series_nearest(const Series *series, const LaunchArguments *arguments, double *distance)
{
    Exemplar *nearest = NULL;
    double least = INFINITY;
    for (size_t n = series->exemplars.count; n-- && least > 0;) {
        Exemplar *exemplar = series->exemplars.items[n];
        double sum = 0, farthest = 0;
        for (size_t i = 0; i < arguments->coordinates && sum < least; i++) {
            double apart = fabs(exemplar->place[i] - arguments->place[i]) / series->reach[i];
            sum += apart;
            farthest = MAX(farthest, apart);
        }
        if (sum < least) {
            least = sum;
            nearest = exemplar;
            *distance = farthest;
        }
    }
    return nearest;
}

void series_learn(Series *series, const Exemplar *nearest, const LaunchArguments *arguments,
                  double error)
{
    bool was_cold = nearest->is_first && series->exemplars.count == 1;
    double change = error < AS_FORETOLD ? 2 : error > SURPRISING && !was_cold ? 0.5 : 1;
    for (size_t i = 0; i < arguments->coordinates; i++)
        if (nearest->place[i] != arguments->place[i])
            series->reach[i] = fmin(fmax(series->reach[i] * change, SHORTEST_REACH), LONGEST_REACH);
    series->gap =
        change < 1 ? series->gap / 2 : MAX(series->gap, GAP_GROWTH * series->left_out + 1);
}

Exemplar *series_make_room(Session *session, KernelRecord *kernel, Series *series, size_t *bytes)
{
    if (!series->exemplars.count ||
        (series->exemplars.count < MOST_EXEMPLARS && *bytes < MOST_BYTES)) {
        *bytes += sizeof(Exemplar) + kernel->listing->instructions.count * sizeof(ExecCount) +
                  kernel->sites.all.count * sizeof(Counters);
        return *ARRAY_PUSH(&session->arena, &series->exemplars,
                           ARENA_NEW(&session->arena, Exemplar));
    }
    Exemplar *stalest = series->exemplars.items[0];
    ARRAY_EACH (exemplar, &series->exemplars)
        stalest = (*exemplar)->used_at < stalest->used_at ? *exemplar : stalest;
    return stalest;
}

static Counters blend(const Counters *mean, const Counters *latest, double share)
{
    Counters blended = {0};
    counters_add(&blended, mean, 1 - share);
    counters_add(&blended, latest, share);
    return blended;
}

void exemplar_keep_counts(Session *session, const KernelRecord *kernel, Exemplar *exemplar,
                          GroupRecord *group, const ExecCount *executed, const Workload *workload,
                          bool did_the_same)
{
    size_t count = kernel->listing->instructions.count;
    if (!exemplar->executed) {
        exemplar->executed = ARENA_ARRAY(&session->arena, ExecCount, count);
        exemplar->sites = ARENA_ARRAY(&session->arena, Counters, kernel->sites.all.count);
    }
    memcpy(exemplar->executed, executed, count * sizeof *executed);
    exemplar->like_runs = did_the_same ? MIN(exemplar->like_runs + 1, (unsigned)MOST_LIKE_RUNS) : 1;
    double share = 1.0 / exemplar->like_runs;
    for (size_t i = 1; i < kernel->sites.all.count; i++) {
        Counters made = {0};
        fold_site_counters(&made, &group->sites[i], 1);
        exemplar->sites[i] = blend(&exemplar->sites[i], &made, share);
    }
    Workload latest = *workload;
    if (!session->settings.cold_caches)
        latest.cold_launches = latest.cold_code = 0;
    exemplar->us += share * (estimate(session->settings.device, &latest).us - exemplar->us);
    latest.cost.counters = blend(&exemplar->workload.cost.counters, &latest.cost.counters, share);
    exemplar->workload = latest;
    exemplar->group = group;
}

void exemplar_keep_uses(Arena *arena, Exemplar *exemplar, const BufferUses *uses,
                        const LaunchArguments *arguments)
{
    exemplar->uses.count = 0;
    ARRAY_EACH (use, uses) {
        ExemplarUse kept = {*use, use->buffer->id};
        for (size_t i = arguments->pointer_count; i--;)
            if (arguments->pointers[i].buffer == use->buffer)
                kept.pointer = arguments->pointers[i];
        ARRAY_PUSH(arena, &exemplar->uses, kept);
    }
}

// The buffer that takes the place of the exemplar's, and how far its addresses are from that one's.
static const Buffer *counterpart(const ExemplarUse *kept, const LaunchArguments *arguments,
                                 Memory *memory, uint64_t *shift)
{
    if (!kept->pointer.buffer) {
        const Buffer *same = memory_find(memory, use_span(&kept->use).start);
        return same && same->id == kept->id ? same : NULL;
    }
    for (size_t i = 0; i < arguments->pointer_count; i++) {
        if (arguments->pointers[i].offset == kept->pointer.offset) {
            *shift = arguments->pointers[i].address - kept->pointer.address;
            return arguments->pointers[i].buffer;
        }
    }
    return NULL;
}

SteeringData exemplar_assume_uses(Session *session, const Exemplar *exemplar,
                                  const LaunchArguments *arguments, double blocks, BufferUses *uses)
{
    SteeringData data = {0};
    uses->count = 0;
    ARRAY_EACH (kept, &exemplar->uses) {
        uint64_t shift = 0;
        BufferUse use = kept->use;
        if (!(use.buffer = counterpart(kept, arguments, session->settings.memory, &shift)))
            continue;
        for (Range *range = use.ranges; range < use.ranges + DIRECTION_COUNT; range++)
            *range = range_overlap((Range){range->start + shift, range->end + shift},
                                   range_of_buffer(use.buffer));
        if (range_size(use_span(&use)))
            ARRAY_PUSH(&session->arena, uses, use);
        const LedgerEntry *entry = ledger_entry(&session->skim->ledger, use.buffer);
        if (range_size(entry->uncomputed))
            data.uncomputed = MAX(data.uncomputed, kept->steers);
        data.has_changed |=
            kept->steers && (entry->changed_at > exemplar->ended_at || use.bytes[DIRECTION_WRITE] ||
                             buffer_host_can_see(use.buffer));
    }
    uses_scale(uses, blocks / exemplar->blocks);
    return data;
}

double exemplar_settings(Session *session, const Exemplar *exemplar,
                         const LaunchArguments *arguments)
{
    double sum = 0;
    ARRAY_EACH (kept, &exemplar->uses) {
        uint64_t shift;
        const Buffer *buffer = kept->steers && !kept->use.bytes[DIRECTION_WRITE]
                                   ? counterpart(kept, arguments, session->settings.memory, &shift)
                                   : NULL;
        sum += buffer ? ledger_entry(&session->skim->ledger, buffer)->setting : 0;
    }
    return sum;
}

double exemplar_estimate_us(const Device *device, const Exemplar *exemplar, double blocks)
{
    if (blocks == exemplar->blocks)
        return exemplar->us;
    Workload workload = exemplar->workload;
    workload.blocks = blocks;
    cost_scale(&workload.cost, blocks / exemplar->blocks);
    return estimate(device, &workload).us;
}

void exemplar_settle(Session *session, const KernelRecord *kernel, Exemplar *exemplar)
{
    GroupRecord *group = exemplar->group;
    if (!group || exemplar->owed_launches == 0)
        return;
    size_t count = kernel->listing->instructions.count;
    double times = exemplar->owed_blocks / exemplar->blocks;
    fold_executed(group->executed, exemplar->executed, count, times);
    for (size_t i = 1; i < kernel->sites.all.count; i++)
        counters_add(&group->sums[i], &exemplar->sites[i], times);
    for (size_t i = 0; group->observations && i < count; i++)
        profile_add_observations(&session->arena, &group->observations[i], &group->observations[i],
                                 exemplar->owed_blocks / group->group.workload.blocks);
    ProfileGroup added = {
        .workload = exemplar->workload, .estimated_us = exemplar->owed_us, .sampled = true};
    added.workload.launches = exemplar->owed_launches;
    added.workload.blocks = exemplar->owed_blocks;
    added.workload.cold_launches *= exemplar->owed_launches;
    added.workload.cold_code *= exemplar->owed_launches;
    profile_add_launches(&group->group, &added);
    exemplar->owed_launches = exemplar->owed_blocks = exemplar->owed_us = 0;
}
