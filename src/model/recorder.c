#include "model/recorder.h"

#include "exec/exec.h"
#include "model/l2.h"
#include "model/tap.h"
#include "support/bits.h"

#include <math.h>
#include <string.h>

enum { SAMPLED_BLOCKS = 512, MOST_BUFFERS = 64 };

// Sums over blocks, in PTX instructions.
typedef struct Balance {
    uint64_t blocks, work;
    uint64_t busiest;      // of each block's busiest warp
    uint64_t most_busiest; // the greatest of those
} Balance;

typedef struct Uses {
    BufferUse items[MOST_BUFFERS];
    size_t count;
} Uses;

typedef struct Tracer {
    struct Worker *worker;
    L1Block *block;
} Tracer;

typedef struct Worker {
    _Alignas(128) const Site *const *site_of;
    const Sites *sites;
    Tap *taps; // all unused between launches
    L2Log log;
    Arena arena;
    size_t tap_capacity;
    bool active; // in this launch
    Balance balance;
    uint64_t watched_blocks;
    Uses uses;
    Tracer tracers[L1_MOST_BLOCKS + 1];
    size_t tracer_count;
} Worker;

struct Recorder {
    Arena arena;
    const Device *device;
    L1 *l1;
    L2 *l2;
    RecorderLaunch launch;
    uint64_t sample_limit; // a block is watched if it hashes no higher
    Worker *workers;
    unsigned jobs;
    Uses uses;
    Crowd site_crowd, launch_crowd; // empty between launches
};

Recorder *recorder_create(const Device *device, unsigned jobs)
{
    Arena arena = {0};
    Recorder *recorder = ARENA_NEW(&arena, Recorder);
    *recorder = (Recorder){.arena = arena, .device = device, .jobs = jobs};
    recorder->workers = ARENA_ARRAY(&recorder->arena, Worker, jobs);
    recorder->l1 = l1_create(&recorder->arena, device);
    recorder->l2 = l2_create(&recorder->arena, device);
    return recorder;
}

void recorder_destroy(Recorder *recorder)
{
    for (unsigned i = 0; i < recorder->jobs; i++) {
        arena_free(&recorder->workers[i].arena);
        arena_free(&recorder->workers[i].log.arena);
    }
    Arena arena = recorder->arena;
    arena_free(&arena);
}

void recorder_note_write(Recorder *recorder, uint64_t model_address, uint64_t size)
{
    l2_write(recorder->l2, model_address, size);
}

// Keeps the oldest buffers, oldest first, so that the order of calls does not matter.
static void note_use(Uses *uses, BufferUse use)
{
    size_t at = 0;
    while (at < uses->count && uses->items[at].buffer->id < use.buffer->id)
        at++;
    if (at == MOST_BUFFERS)
        return;
    if (at == uses->count || uses->items[at].buffer != use.buffer) {
        uses->count += uses->count < MOST_BUFFERS;
        memmove(&uses->items[at + 1], &uses->items[at], (uses->count - 1 - at) * sizeof use);
        uses->items[at] = use;
    }
    uses->items[at].read |= use.read;
    uses->items[at].written |= use.written;
}

static const Buffer *older(const Buffer *a, const Buffer *b)
{
    return !a || (b && b->id < a->id) ? b : a;
}

__attribute__((noinline)) static void note_target(Worker *worker, Tap *tap,
                                                  const ExecAccess *access)
{
    // Of the spaces that a generic access or an asynchronous copy reaches, global comes first.
    if (!tap->bytes || access->space < tap->space) {
        tap->space = access->space;
        tap->kind = access->kind;
        tap->bytes = access->pattern->width;
    }
    tap->buffer = access->buffer;
    tap->oldest_buffer = older(tap->oldest_buffer, access->buffer);
    bool writes = access_writes(access->kind);
    if (access->buffer)
        note_use(&worker->uses,
                 (BufferUse){access->buffer, !writes, writes || access->kind == ACCESS_ATOMIC});
}

__attribute__((noinline)) static void observe_pieces(Worker *worker, const Site *site, Tap *tap,
                                                     const ExecAccess *access)
{
    TiledAccess room;
    access = access_in_tiles(access, &room);
    if (access->kind == ACCESS_ATOMIC) {
        if (!tap->crowd)
            tap->crowd = ARENA_NEW(&worker->arena, Crowd);
        atomics_count(&tap->counters, tap->crowd, site, access);
    } else if (site->machine.as_written) {
        tap_count(tap, site, 0, access, access->base, access->pattern->width);
    } else {
        for (unsigned i = 0; i < site->machine.piece_count; i++) {
            const MachinePiece *piece = &site->machine.pieces[i];
            tap_count(tap + i, site, i, access, access->base + piece->offset, piece->bytes);
        }
    }
    if (access->space == PTX_GLOBAL)
        l2_log(&worker->log, access, sites_number(worker->sites, site), WARP_SIZE);
}

__attribute__((noinline)) static void observe_in_full(Worker *worker, const Site *site, Tap *tap,
                                                      const ExecAccess *access)
{
    if (tap->buffer != access->buffer || !tap->bytes)
        note_target(worker, tap, access);
    if (site->machine.as_written && access->kind <= ACCESS_STORE) {
        uint32_t lines = tap_count(tap, site, 0, access, access->base, access->pattern->width);
        tap_learn_place(tap, access);
        if (access->space == PTX_GLOBAL)
            l2_log(&worker->log, access, sites_number(worker->sites, site), lines);
    } else if (site->machine.piece_count) {
        observe_pieces(worker, site, tap, access);
    }
}

static void observe(void *state, const ExecAccess *access)
{
    Worker *worker = state;
    const Site *site = worker->site_of[access->instruction];
    Tap *tap = &worker->taps[site->first_tap];
    if (__builtin_expect(!tap_knows(tap, access), 0)) {
        observe_in_full(worker, site, tap, access);
        return;
    }
    tap->run++;
    if (access->space == PTX_GLOBAL &&
        l2_may_sample(&worker->log, access, memo_field(tap->word, MEMO_LINES)))
        l2_log_lines(&worker->log, access, sites_number(worker->sites, site));
}

static void observe_and_trace(void *state, const ExecAccess *access)
{
    const Tracer *tracer = state;
    observe(tracer->worker, access);
    TiledAccess room;
    l1_trace(tracer->block, access_in_tiles(access, &room));
}

static void activate(Recorder *recorder, Worker *worker)
{
    worker->active = true;
    worker->sites = recorder->launch.shape.sites;
    worker->site_of = worker->sites->of;
    worker->balance = (Balance){0};
    worker->uses.count = 0;
    worker->tracer_count = 0;
    worker->watched_blocks = 0;
    if (worker->tap_capacity < worker->sites->tap_count) {
        arena_free(&worker->arena);
        worker->tap_capacity = worker->sites->tap_count;
        worker->taps = ARENA_ARRAY(&worker->arena, Tap, worker->tap_capacity);
    }
    l2_open_log(recorder->l2, &worker->log);
}

static ExecWatch begin_block(void *context, unsigned number, uint64_t block)
{
    Recorder *recorder = context;
    Worker *worker = &recorder->workers[number];
    if (!worker->active)
        activate(recorder, worker);
    L1Block *traced = recorder->launch.trace_l1 ? l1_block(recorder->l1, block) : NULL;
    if (traced) {
        Tracer *tracer = &worker->tracers[worker->tracer_count++];
        *tracer = (Tracer){worker, traced};
        worker->watched_blocks++;
        return (ExecWatch){observe_and_trace, tracer};
    }
    if (block * 0x9e3779b97f4a7c15U > recorder->sample_limit)
        return (ExecWatch){0};
    worker->watched_blocks++;
    return (ExecWatch){observe, worker};
}

static void end_block(void *context, unsigned number, uint64_t block, const uint64_t *work,
                      unsigned warps)
{
    (void)block;
    Balance *balance = &((Recorder *)context)->workers[number].balance;
    uint64_t busiest = 0;
    for (unsigned warp = 0; warp < warps; warp++) {
        balance->work += work[warp];
        busiest = MAX(busiest, work[warp]);
    }
    balance->blocks++;
    balance->busiest += busiest;
    balance->most_busiest = MAX(balance->most_busiest, busiest);
}

static uint64_t blocks_run(const L1Launch *shape)
{
    return shape->chosen ? shape->chosen_count : shape->blocks;
}

ExecObserver recorder_begin(Recorder *recorder, const RecorderLaunch *launch)
{
    recorder->launch = *launch;
    uint64_t blocks = blocks_run(&launch->shape);
    bool thinned = launch->sample && blocks > 2 * SAMPLED_BLOCKS;
    recorder->sample_limit = thinned ? UINT64_MAX / blocks * SAMPLED_BLOCKS : UINT64_MAX;
    if (launch->cold)
        l2_empty(recorder->l2);
    l2_begin(recorder->l2, thinned || blocks < launch->shape.blocks);
    if (launch->trace_l1)
        l1_begin(recorder->l1, &launch->shape);
    return (ExecObserver){recorder, begin_block, end_block};
}

static void drain_tap(Tap *tap, Counters *sum, Crowd *crowd)
{
    tap_flush(tap);
    counters_add(sum, &tap->counters, 1);
    if (atomics_any(&tap->counters))
        crowd_move(crowd, tap->crowd);
    *tap = (Tap){.crowd = tap->crowd};
}

// Sums one piece over the workers. These are whole numbers, so their order does not matter.
static Counters collect_piece(Recorder *recorder, uint32_t tap_number, SiteRecord *record)
{
    Counters sum = {0};
    for (unsigned i = 0; i < recorder->jobs; i++) {
        if (!recorder->workers[i].active)
            continue;
        Tap *tap = &recorder->workers[i].taps[tap_number];
        if (tap->bytes && (!record->bytes || tap->space < record->space)) {
            record->bytes = tap->bytes;
            record->space = tap->space;
            record->kind = tap->kind;
        }
        record->buffer = older(record->buffer, tap->oldest_buffer);
        if (tap->bytes || tap->run)
            drain_tap(tap, &sum, &recorder->site_crowd);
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
    record->awaited_sectors = 0;
    record->buffer = NULL;
    for (unsigned piece = 0; piece < MAX(site->machine.piece_count, 1U); piece++) {
        Counters sum = collect_piece(recorder, site->first_tap + piece, record);
        if (atomics_any(&sum)) {
            atomics_settle_site(&sum, &recorder->site_crowd, site);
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
    collect_piece(recorder, 0, &records[0]);
    for (size_t i = 1; i < sites->all.count; i++) {
        const Site *site = &sites->all.items[i];
        collect_site(recorder, site, executed[site->index].enabled_warps, block_scale, &records[i]);
    }
    if (recorder->launch_crowd.used) {
        atomics_settle_launch(records, sites->all.count, &recorder->launch_crowd);
        crowd_empty(&recorder->launch_crowd);
    }
}

static double buffer_footprint(const SiteRecord *records, size_t count, const Buffer *buffer)
{
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += records[i].buffer == buffer ? records[i].latest.footprint_bytes : 0;
    return bytes;
}

// A sample of blocks cannot see what neighbouring blocks share, but no launch touches more than
// its buffers hold, and buffers that fit in a warm L2 are already there.
static void bound_by_buffers(const Recorder *recorder, SiteRecord *records)
{
    size_t count = recorder->launch.shape.sites->all.count;
    double capacity = recorder->device->l2_bytes * recorder->device->l2_usable_share, total = 0;
    for (size_t use = 0; use < recorder->uses.count; use++) {
        const Buffer *buffer = recorder->uses.items[use].buffer;
        double footprint = buffer_footprint(records, count, buffer), size = (double)buffer->size;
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
        records[i].awaited_sectors = 0;
    }
}

// A request waits for DRAM if any of the lines that it asks of L2 does.
static void settle_site(SiteRecord *record)
{
    Counters *counters = &record->latest;
    l1_apply(record);
    counters->dram_scattered_bytes = fmax(counters->dram_scattered_bytes, 0);
    double missed = record->awaited_sectors;
    if (counters->l2_read_sectors > 0 && counters->l2_trips > 0)
        counters->dram_trips =
            counters->l2_trips * (1 - pow(1 - fmin(missed / counters->l2_read_sectors, 1),
                                          fmax(counters->l2_read_lines / counters->l2_trips, 1)));
    else if (record->kind == ACCESS_ATOMIC && counters->global_atom_sectors > 0) {
        counters->l2_trips = counters->global_atomic_requests;
        counters->dram_trips = counters->l2_trips * fmin(missed / counters->global_atom_sectors, 1);
    }
}

static Imbalance find_imbalance(const Balance *balance, uint32_t warps)
{
    if (!balance->work)
        return (Imbalance){0};
    double mean_busiest = (double)balance->busiest / (double)balance->blocks;
    return (Imbalance){
        .in_block = fmax((double)balance->busiest * warps / (double)balance->work - 1, 0),
        .longest = (double)balance->most_busiest / mean_busiest - 1,
    };
}

Recording recorder_end(Recorder *recorder, const ExecCount *executed, Arena *arena,
                       SiteRecord *records)
{
    const L1Launch *shape = &recorder->launch.shape;
    Balance balance = {0};
    uint64_t watched = 0;
    recorder->uses.count = 0;
    for (unsigned i = 0; i < recorder->jobs; i++) {
        const Worker *worker = &recorder->workers[i];
        if (!worker->active)
            continue;
        watched += worker->watched_blocks;
        balance.blocks += worker->balance.blocks;
        balance.work += worker->balance.work;
        balance.busiest += worker->balance.busiest;
        balance.most_busiest = MAX(balance.most_busiest, worker->balance.most_busiest);
        for (size_t use = 0; use < worker->uses.count; use++)
            note_use(&recorder->uses, worker->uses.items[use]);
        l2_collect_log(recorder->l2, &worker->log);
    }
    bool sampled = recorder->sample_limit != UINT64_MAX || blocks_run(shape) < shape->blocks;
    double block_scale = sampled && watched ? (double)shape->blocks / (double)watched : 1;
    collect_sites(recorder, executed, block_scale, records);
    for (unsigned i = 0; i < recorder->jobs; i++)
        recorder->workers[i].active = false;

    if (recorder->launch.trace_l1)
        l1_replay(recorder->l1, arena, records);
    L2Launch order = {
        .resident_blocks = (uint64_t)shape->blocks_per_sm * recorder->device->sm_count,
        .warp_work = (double)balance.work / (double)MAX(balance.blocks * shape->warps, 1),
        .block_scale = block_scale,
    };
    l2_replay(recorder->l2, &order, records);
    if (sampled)
        bound_by_buffers(recorder, records);
    size_t count = shape->sites->all.count;
    for (SiteRecord *record = records + 1; record < records + count; record++) {
        if (record->latest_runs)
            settle_site(record);
        if (record->latest.cas_sectors > 0)
            atomics_settle_footprint(&record->latest,
                                     buffer_footprint(records, count, record->buffer));
    }
    return (Recording){find_imbalance(&balance, shape->warps), sampled, recorder->uses.items,
                       recorder->uses.count};
}
