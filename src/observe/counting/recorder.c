// The recorder gives each worker a watcher (watcher.h), whose taps count the accesses. After the
// launch it sums the taps into a record for each site, and runs the cache models over their logs.
#include "observe/counting/recorder.h"

#include "observe/counting/foresight.h"
#include "observe/counting/host_link.h"
#include "observe/counting/passed.h"
#include "observe/counting/tables.h"
#include "observe/counting/watcher.h"
#include "support/bits.h"

#include <assert.h>
#include <math.h>

enum { SAMPLED_BLOCKS = 512, GLANCED_BLOCKS = 8, BLOCKS_FOR_EACH_GLANCED = 32 };

struct Recorder {
    Arena arena;
    const Device *device;
    L1 *l1;
    L2 *l2;                    // this launch's: `glance_l2` for a glance, else `device_l2`
    L2 *device_l2, *glance_l2; // `glance_l2` is made when first needed
    RecorderLaunch launch;
    // A block is counted if its hash, less `sample_start`, is at most `sample_limit`.
    uint64_t sample_start, sample_limit;
    L2Launch order;    // of the launch that was last counted
    Watcher *watchers; // by worker
    unsigned jobs;
    RecordedUses uses;
    Passed passed;
    Foresight foresight;
    uint64_t early_blocks[L1_MOST_BLOCKS]; // so that the replay of L1 need not outlast the launch
    Crowd site_crowd, launch_crowd; // where atomics landed (atomics.h); empty between launches
};

Recorder *recorder_create(const Device *device, unsigned jobs)
{
    Arena arena = {0};
    Recorder *recorder = ARENA_NEW(&arena, Recorder);
    *recorder = (Recorder){.arena = arena, .device = device, .jobs = jobs};
    recorder->watchers = ARENA_ARRAY(&recorder->arena, Watcher, jobs);
    recorder->l1 = l1_create(&recorder->arena, device);
    recorder->device_l2 = l2_create(&recorder->arena, device);
    return recorder;
}

void recorder_destroy(Recorder *recorder)
{
    for (unsigned i = 0; i < recorder->jobs; i++) {
        arena_free(&recorder->watchers[i].arena);
        arena_free(&recorder->watchers[i].log.arena);
    }
    foresight_free(&recorder->foresight);
    Arena arena = recorder->arena;
    arena_free(&arena);
}

void recorder_note_write(Recorder *recorder, uint64_t start, uint64_t size)
{
    if (recorder->passed.count)
        passed_add_write(&recorder->passed, start, size);
    else
        l2_write(recorder->device_l2, start, size);
}

void recorder_note_unseen(Recorder *recorder, const BufferUses *uses)
{
    passed_add_launch(&recorder->passed, uses);
}

static bool traces_blocks(const Recorder *recorder)
{
    return recorder->launch.trace_l1 || recorder->launch.take_samples;
}

size_t recorder_traced_blocks(const Recorder *recorder, uint64_t blocks[L1_MOST_BLOCKS + 1])
{
    return traces_blocks(recorder) ? l1_list_blocks(recorder->l1, blocks) : 0;
}

void recorder_sum_atomics(const Recorder *recorder, Crowd *sum)
{
    crowd_empty(sum);
    for (const Watcher *each = recorder->watchers; each < recorder->watchers + recorder->jobs;
         each++)
        for (size_t i = 0; each->active && i < each->open_taps; i++)
            if (each->taps[i].is_used && each->taps[i].counters.global_atomic_requests > 0 &&
                each->taps[i].crowd)
                crowd_add_all(sum, each->taps[i].crowd);
}

static CrowdChance chance_of(const Recorder *recorder)
{
    return recorder->launch.part ? recorder->launch.part->chance : (CrowdChance){0};
}

// Null unless the launch has turned out to run only a part of its grid.
static const GridPart *part_that_ran(const Recorder *recorder)
{
    const GridPart *part = recorder->launch.part;
    return part && !part->is_whole ? part : NULL;
}

static ExecWatch begin_block(void *context, const ExecBlock *block)
{
    Recorder *recorder = context;
    Watcher *watcher = &recorder->watchers[block->worker];
    if (!watcher->active)
        watcher_open(watcher, recorder->device, recorder->launch.shape.sites, recorder->l2);
    if (recorder->launch.part && recorder->launch.part->only_logs)
        return watcher_pass_block(watcher);
    L1Block *traced = traces_blocks(recorder) ? l1_block(recorder->l1, block->index) : NULL;
    uint64_t hash = block->index * 0x9e3779b97f4a7c15U;
    if (!traced && hash - recorder->sample_start > recorder->sample_limit)
        return recorder->launch.coverage == COVER_A_GLANCE ? (ExecWatch){0}
                                                           : watcher_pass_block(watcher);
    return watcher_watch_block(watcher, traced);
}

static void end_block(void *context, const ExecBlock *block, const uint64_t *work, unsigned warps)
{
    Recorder *recorder = context;
    if (recorder->launch.trace_l1)
        l1_end_block(recorder->l1, block->index, work[0]);
    balance_add_block(&recorder->watchers[block->worker].balance,
                      (double)block->index / (double)recorder->launch.shape.blocks, work, warps);
}

static void end_worker(void *context, unsigned worker)
{
    Recorder *recorder = context;
    Watcher *watcher = &recorder->watchers[worker];
    if (!watcher->active)
        return;
    watcher_close(watcher);
    if (recorder->jobs > 1) // now, so that end_foresight has only to add them up
        l2_log_hash(&watcher->log, watcher->log.limit);
}

static void work_ahead(void *context)
{
    Recorder *recorder = context;
    const RecorderLaunch *launch = &recorder->launch;
    if (launch->coverage != COVER_A_GLANCE && !launch->part && !launch->shape.chosen)
        foresight_begin(&recorder->foresight, recorder->l2, &launch->shape);
}

static void end_foresight(Recorder *recorder)
{
    uint64_t hash = 0;
    for (unsigned i = 0; i < recorder->jobs; i++)
        if (recorder->watchers[i].active)
            hash += l2_log_hash(&recorder->watchers[i].log, l2_limit(recorder->l2));
    foresight_end(&recorder->foresight, recorder->l2, &recorder->order, hash);
}

static uint64_t blocks_run(const L1Launch *shape)
{
    return shape->chosen ? shape->chosen_count : shape->blocks;
}

static void take_plan(Recorder *recorder, const RecorderLaunch *launch)
{
    assert(launch->shape.blocks && launch->shape.warps && launch->shape.blocks_per_sm);
    recorder->launch = *launch;
    uint64_t blocks = blocks_run(&launch->shape);
    bool glances = launch->coverage == COVER_A_GLANCE;
    bool thinned = glances || (launch->coverage == COVER_A_SAMPLE && blocks > 2 * SAMPLED_BLOCKS);
    uint64_t wanted =
        glances ? MIN(blocks / BLOCKS_FOR_EACH_GLANCED, GLANCED_BLOCKS) : SAMPLED_BLOCKS;
    recorder->sample_limit = thinned ? UINT64_MAX / blocks * wanted : UINT64_MAX;
    recorder->sample_start = glances ? bits_mix(launch->glance) : 0;
    if (glances && !recorder->glance_l2)
        recorder->glance_l2 = l2_create(&recorder->arena, recorder->device);
    recorder->l2 = glances ? recorder->glance_l2 : recorder->device_l2;
    passed_settle(&recorder->passed, recorder->device_l2, recorder->device);
    if (launch->cold)
        l2_empty(recorder->device_l2);
    l2_begin(recorder->l2, glances || blocks < launch->shape.blocks);
    for (size_t i = 0; i < launch->shape.sites->all.count; i++) {
        launch->records[i].l1.requests = 0;
        launch->records[i].samples.count = launch->records[i].bytes = 0;
    }
}

ExecObserver recorder_begin(Recorder *recorder, const RecorderLaunch *launch)
{
    take_plan(recorder, launch);
    if (traces_blocks(recorder))
        l1_begin(recorder->l1, &launch->shape, launch->records, launch->trace_l1);
    size_t early = launch->trace_l1 ? l1_replayed_blocks(recorder->l1, recorder->early_blocks) : 0;
    return (ExecObserver){recorder,
                          begin_block,
                          end_block,
                          end_worker,
                          .work_ahead = work_ahead,
                          .early_blocks = recorder->early_blocks,
                          .early_count = early,
                          .memo_owner = "recorder"};
}

// Another core has the tap, and is slow to give it up.
INLINE void prefetch_tap(const Tap *tap)
{
    for (size_t byte = 0; byte < sizeof *tap; byte += _Alignof(Tap))
        __builtin_prefetch((const char *)tap + byte);
}

// Sums one piece of a site over the workers. Counts are whole, so the order does not matter.
static Counters collect_piece(Recorder *recorder, uint32_t tap_number, SiteRecord *record)
{
    Counters sum = {0};
    for (unsigned i = 0; i < recorder->jobs; i++) {
        if (!recorder->watchers[i].active)
            continue;
        const Tap *tap = &recorder->watchers[i].taps[tap_number];
        if (i && tap->is_used && tap_number + 1 < recorder->watchers[i].open_taps)
            prefetch_tap(tap + 1);
        if (tap->bytes && (!record->bytes || tap->space < record->space)) {
            record->bytes = tap->bytes;
            record->space = tap->space;
            record->kind = tap->kind;
        }
        record->buffer = buffer_older(record->buffer, tap->oldest_buffer);
        if (!tap->is_used)
            continue;
        counters_add(&sum, &tap->counters, 1);
        if (atomics_any(&tap->counters))
            crowd_move(&recorder->site_crowd, tap->crowd);
    }
    return sum;
}

static double all_requests(const Counters *c)
{
    return c->global_load_requests + c->global_store_requests + c->global_atomic_requests +
           c->local_load_requests + c->local_store_requests + c->shared_load_instructions +
           c->shared_store_instructions + c->shared_atomic_instructions + c->constant_requests;
}

static void collect_site(Recorder *recorder, const Site *site, uint64_t runs, double block_scale,
                         SiteRecord *record)
{
    record->latest = (Counters){0};
    record->latest_runs = runs;
    record->buffer = NULL;
    for (unsigned piece = 0; piece < MAX(site->machine.piece_count, 1U); piece++) {
        Counters sum = collect_piece(recorder, site->first_tap + piece, record);
        if (atomics_any(&sum)) {
            atomics_settle_site(recorder->device, &sum, &recorder->site_crowd, site,
                                chance_of(recorder));
            if (sum.shared_cas_turns > 0)
                crowd_empty(&recorder->site_crowd);
            crowd_move(&recorder->launch_crowd, &recorder->site_crowd);
        }
        double seen = all_requests(&sum), scale = block_scale;
        if (block_scale != 1 && site->one_request && seen > 0)
            scale = (double)runs / seen;
        counters_add(&record->latest, &sum,
                     scale * (site->machine.as_written ? 1 : site->machine.pieces[piece].share));
    }
}

static void collect_sites(Recorder *recorder, const ExecCount *executed, double block_scale,
                          SiteRecord *records)
{
    const Sites *sites = recorder->launch.shape.sites;
    const GridPart *part = part_that_ran(recorder);
    collect_piece(recorder, 0, &records[0]); // the spare site's crowd must be emptied too
    for (size_t i = 1; i < sites->all.count; i++) {
        const Site *site = &sites->all.items[i];
        uint64_t runs = executed[site->index].enabled_warps;
        collect_site(recorder, site, runs,
                     part ? (double)runs / fmax(part->counted_runs[site->index], 1) : block_scale,
                     &records[i]);
        if (site->guess != PTX_NO_STEP && records[i].latest.cas_sectors > 0)
            records[i].latest.cas_skipped_requests =
                fmax((double)executed[site->guess].enabled_warps - (double)runs, 0);
    }
    if (recorder->launch_crowd.used) {
        atomics_settle_launch(recorder->device, records, sites->all.count, &recorder->launch_crowd,
                              chance_of(recorder));
        crowd_empty(&recorder->launch_crowd);
    }
}

// A sample of blocks cannot see what neighbouring blocks share, but no launch touches more than
// its buffers hold, and buffers that fit in a warm L2 are already there.
static void bound_by_buffers(const Recorder *recorder, SiteRecord *records)
{
    size_t count = recorder->launch.shape.sites->all.count;
    double capacity = recorder->device->l2_bytes * recorder->device->l2_usable_share, total = 0;
    for (size_t use = 0; use < recorder->uses.count; use++) {
        const Buffer *buffer = recorder->uses.items[use].buffer;
        double footprint = partial_footprint(records, count, buffer), size = (double)buffer->size;
        total += fmin(footprint, size);
        for (size_t i = 0; footprint > size && i < count; i++) {
            Counters *counters = &records[i].latest;
            if (records[i].buffer != buffer)
                continue;
            bool scattered = counters->dram_scattered_bytes > counters->dram_read_bytes / 2 &&
                             counters->dram_scattered_bytes > 4 * size;
            counters->footprint_bytes *= size / footprint;
            counters_scale_dram(counters,
                                fmax(size / footprint, scattered ? 1 - capacity / size : 0));
        }
    }
    for (size_t i = 0; !recorder->launch.cold && total < capacity && i < count; i++) {
        counters_scale_dram(&records[i].latest, 0);
        records[i].l2.awaited = 0;
    }
}

// No block that was traced for L1 may have reached a long loop that few blocks run. The log for L2
// then shows how often its loads came to new sectors, since it leaves out a block's repeats.
static void judge_untraced_loads(const Recorder *recorder, SiteRecord *records)
{
    enum { LEAST_RUNS = 512 };
    for (uint32_t i = 1; i < recorder->launch.shape.sites->all.count; i++) {
        SiteRecord *record = &records[i];
        record->untraced_hits = 0;
        if (record->l1.requests <= 0 && record->latest.global_load_requests >= LEAST_RUNS &&
            !recorder->launch.shape.sites->all.items[i].skips_l1 && !part_that_ran(recorder))
            record->untraced_hits = l2_repeated_share(recorder->l2, &recorder->order, i,
                                                      record->latest.global_load_sectors);
    }
}

// A request waits for DRAM if any of the lines that it asks of L2 does. Misses that come in runs,
// as while the cache fills, fall on fewer requests: each line that hits makes the next likelier to.
static double share_waiting_for_dram(const L2Outcome *seen, const Counters *counters)
{
    double missed = seen->awaited / counters->l2_read_sectors;
    if (missed <= 0 || missed >= 1)
        return missed >= 1;
    double likeness =
        fmin(fmax((seen->awaited_again / seen->awaited - missed) / (1 - missed), 0), 1);
    double lines = counters->l2_read_lines / counters->l2_trips, all_hit = 1 - missed;
    for (int line = 1; line < MIN(lines, WARP_SIZE); line++)
        all_hit *=
            1 - fmin(lines - line, 1) * missed * (1 - likeness) / (1 + (line - 1) * likeness);
    return 1 - all_hit;
}

static void settle_site(SiteRecord *record)
{
    Counters *counters = &record->latest;
    const L2Outcome *seen = &record->l2;
    counters->dram_scattered_bytes = fmax(counters->dram_scattered_bytes, 0);
    counters->l2_joined_sectors = counters->l2_read_sectors * seen->joined / fmax(seen->logged, 1);
    if (counters->l2_read_sectors > 0 && counters->l2_trips > 0)
        counters->dram_trips = counters->l2_trips * share_waiting_for_dram(seen, counters);
    else if (record->kind == ACCESS_ATOMIC && counters->global_atom_sectors > 0) {
        counters->l2_trips = counters->global_atomic_requests;
        counters->dram_trips =
            counters->l2_trips * fmin(seen->awaited / counters->global_atom_sectors, 1);
    }
}

Recording recorder_count(Recorder *recorder, const ExecCount *executed)
{
    SiteRecord *records = recorder->launch.records;
    const L1Launch *shape = &recorder->launch.shape;
    Balance balance = {0};
    uint64_t watched = 0;
    recorder->uses.count = 0;
    for (unsigned i = 0; i < recorder->jobs; i++) {
        Watcher *watcher = &recorder->watchers[i];
        if (!watcher->active)
            continue;
        watched += watcher->watched_blocks;
        balance_add(&balance, &watcher->balance);
        for (size_t use = 0; use < watcher->uses.count; use++)
            uses_note(&recorder->uses, watcher->uses.items[use]);
        l2_close_log(recorder->l2, &watcher->log);
    }
    bool ran_all = blocks_run(shape) >= shape->blocks;
    bool sampled = recorder->sample_limit != UINT64_MAX || !ran_all;
    double block_scale = sampled && watched ? (double)shape->blocks / (double)watched : 1;
    collect_sites(recorder, executed, block_scale, records);
    if (traces_blocks(recorder))
        l1_end(recorder->l1, recorder->launch.arena);
    uint64_t logged = recorder->launch.coverage == COVER_A_GLANCE ? watched : blocks_run(shape);
    recorder->order = (L2Launch){
        .blocks = shape->blocks,
        .resident_blocks = (uint64_t)shape->blocks_per_sm * recorder->device->sm_count,
        .warp_work = (double)balance.work / (double)MAX(balance.blocks * shape->warps, 1),
        .block_scale = (double)shape->blocks / (double)MAX(logged, 1),
    };
    if (recorder->foresight.situation)
        end_foresight(recorder);
    for (unsigned i = 0; i < recorder->jobs; i++)
        recorder->watchers[i].active = false;
    const GridPart *part = part_that_ran(recorder);
    Imbalance imbalance = balance_judge(&balance, shape->warps, part ? part->warp_work : 0);
    return (Recording){imbalance, sampled || part, recorder->uses.items, recorder->uses.count,
                       part ? (double)shape->blocks / (double)MAX(balance.blocks, 1) : 0};
}

void recorder_estimate(Recorder *recorder, SiteRecord *records)
{
    const RecorderLaunch *launch = &recorder->launch;
    if (part_that_ran(recorder))
        partial_replay(
            recorder->l2, recorder->order,
            &(PartialLaunch){recorder->device, launch->shape.sites, launch->cold, records},
            launch->part);
    else
        l2_replay(recorder->l2, &recorder->order, records);
    if (recorder->order.block_scale > 1)
        bound_by_buffers(recorder, records);
    size_t count = recorder->launch.shape.sites->all.count;
    bool swaps = false;
    judge_untraced_loads(recorder, records);
    for (SiteRecord *record = records + 1; record < records + count; record++)
        if (record->latest_runs)
            l1_apply(record);
    for (size_t use = 0; use < recorder->uses.count; use++)
        tables_keep_in_l1(recorder->device, &launch->shape, recorder->uses.items[use].buffer,
                          records);
    for (SiteRecord *record = records + 1; record < records + count; record++) {
        if (record->latest_runs) {
            settle_site(record);
            host_link_settle(record);
        }
        swaps |= record->latest.cas_sectors > 0;
    }
    for (size_t use = 0; swaps && use < recorder->uses.count; use++) {
        const Buffer *buffer = recorder->uses.items[use].buffer;
        double footprint = partial_footprint(records, count, buffer);
        for (SiteRecord *record = records + 1; record < records + count; record++)
            if (record->buffer == buffer)
                atomics_settle_footprint(&record->latest, footprint);
    }
    for (size_t i = 1; swaps && i < count; i++)
        atomics_settle_words(&records[i]);
}

// ---- Launches that repeat

struct KeptCounts {
    RecorderLaunch plan;
    Recording recording;
    SiteRecord *records;
    Touches l1_trace;
    L2Sample l2_sample;
    L2Launch order;
    KeptCounts *next;
};

static bool plans_agree(const RecorderLaunch *a, const RecorderLaunch *b)
{
    return a->trace_l1 == b->trace_l1 && a->take_samples == b->take_samples &&
           a->coverage == b->coverage && a->glance == b->glance;
}

KeptCounts *recorder_keep(Recorder *recorder, const Recording *recording, KeptCounts *kept,
                          Keeping *room)
{
    const RecorderLaunch *plan = &recorder->launch;
    if (recorder_find_kept(recorder, plan, kept))
        return kept;
    size_t count = plan->shape.sites->all.count;
    KeptCounts added = {*plan,
                        *recording,
                        KEEP(room, plan->records, count),
                        .l2_sample = l2_keep_sample(recorder->l2, &recorder->order, room),
                        recorder->order,
                        kept};
    added.recording.uses = KEEP(room, recording->uses, recording->use_count);
    for (size_t i = 0; i < count; i++)
        KEEP_ARRAY(room, &added.records[i].samples, &plan->records[i].samples);
    if (plan->trace_l1)
        KEEP_ARRAY(room, &added.l1_trace, l1_last_trace(recorder->l1));
    return KEEP(room, &added, 1);
}

const KeptCounts *recorder_find_kept(const Recorder *recorder, const RecorderLaunch *launch,
                                     const KeptCounts *kept)
{
    for (; kept; kept = kept->next)
        if (plans_agree(&kept->plan, launch) &&
            l2_sample_suffices(recorder->device_l2, &kept->l2_sample, launch->cold))
            return kept;
    return NULL;
}

Recording recorder_repeat(Recorder *recorder, const RecorderLaunch *launch, const KeptCounts *found)
{
    take_plan(recorder, launch);
    for (size_t i = 0; i < launch->shape.sites->all.count; i++) {
        SiteRecord *record = &launch->records[i];
        WarpSamples samples = record->samples;
        RESTORE_ARRAY(launch->arena, &samples, &found->records[i].samples);
        *record = found->records[i];
        record->samples = samples;
    }
    if (launch->trace_l1)
        l1_repeat(recorder->l1, &launch->shape, &found->l1_trace, launch->records);
    l2_collect_sample(recorder->l2, &found->l2_sample);
    recorder->order = found->order;
    Recording recording = found->recording;
    for (recorder->uses.count = 0; recorder->uses.count < recording.use_count;
         recorder->uses.count++)
        recorder->uses.items[recorder->uses.count] = recording.uses[recorder->uses.count];
    recording.uses = recorder->uses.items;
    return recording;
}
