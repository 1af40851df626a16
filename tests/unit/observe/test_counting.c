// What the watcher's hooks count, through memos and batches, against device/access.h warp by warp.
#include "testing.h"

#include "exec/masks.h"
#include "observe/counting/watcher.h"

// One instruction, a watcher of it, and what its counters should come to.
typedef struct Trial {
    Arena arena;
    Device device;
    Buffer buffer;
    const Site *site;
    Sites sites;
    Watcher watcher;
    ExecWatch watch;
    LanePattern lanes[TEAM_SIZE];
    TeamPattern pattern;
    TeamIdentity identity;
    ExecTeamAccess access;
    uint64_t expected[5], buckets[SLICE_SECTORS];
} Trial;

static void scatter_lanes(uint64_t *seed, unsigned range_bits, LanePattern *lanes)
{
    uint32_t range = 1U << test_random(seed) % range_bits, stride = test_random(seed) % 4;
    uint32_t lowest = UINT32_MAX, together = test_random(seed) % 6 * 2 / 5;
    bool is_regular = test_random(seed) % 2;
    EACH_ACTIVE_LANE (lane, lanes->mask) {
        uint64_t index = is_regular ? (lane >> together) * stride : test_random(seed);
        lanes->offsets[lane] = (uint32_t)(index % range) * lanes->width;
        lanes->anchor = lanes->offsets[lane] < lowest ? (uint8_t)lane : lanes->anchor;
        lowest = MIN(lowest, lanes->offsets[lane]);
    }
    lanes->is_row = true;
    EACH_ACTIVE_LANE (lane, lanes->mask) {
        lanes->offsets[lane] -= lowest;
        lanes->is_row &= lanes->offsets[lane] == (lane - first_lane(lanes->mask)) * lanes->width;
        lanes->span = MAX(lanes->span, lanes->offsets[lane] + lanes->width);
    }
}

static void make_pattern(Trial *trial, uint64_t *seed, uint16_t bytes)
{
    TeamPattern *team = &trial->pattern;
    *team =
        (TeamPattern){.stamp = team->stamp + 1, .width = bytes, .is_kept = test_random(seed) % 2};
    EACH_MEMBER (member, test_random(seed) % (1U << TEAM_SIZE) | 1U << test_random(seed) % 8) {
        LanePattern *lanes = team->of[member] = &trial->lanes[member];
        LaneMask some = (LaneMask)test_random(seed) >> test_random(seed) % WARP_SIZE;
        *lanes = (LanePattern){.width = bytes, .is_kept = team->is_kept || test_random(seed) % 2};
        lanes->mask =
            test_random(seed) % 2 ? ALL_LANES : some | 1U << test_random(seed) % WARP_SIZE;
        mask_add_lanes(&team->mask, member, lanes->mask);
        scatter_lanes(seed, team->stamp % 2 ? 14 : 8, lanes);
        team->starts[member] = test_random(seed) % 256 * bytes;
        team->anchor = (uint8_t)member;
        team->span = MAX(team->span, team->starts[member] + lanes->span);
    }
}

static void expect(Trial *trial, const ExecAccess *access, SharedAtomic atomic)
{
    uint64_t addresses[WARP_SIZE], *sums = trial->expected;
    uint32_t mask = access->pattern->mask, bytes = access->pattern->width, turns = 1;
    piece_addresses((MachinePiece){.bytes = (uint8_t)bytes}, access->pattern, access->base,
                    addresses);
    if (access->space == PTX_SHARED) {
        SharedAccess own = access->kind == ACCESS_ATOMIC
                               ? access_shared_atomic(addresses, mask, bytes, atomic, &turns)
                               : access_shared(addresses, mask, bytes, access->kind == ACCESS_LOAD);
        sums[0] += own.wavefronts, sums[1] += own.ideal_wavefronts, sums[2] += turns - 1;
    } else if (access->space == PTX_CONST) {
        sums[0] += access_distinct(addresses, mask);
    } else if (access->kind == ACCESS_ATOMIC) {
        AccessCollisions own = access_collisions(addresses, mask);
        sums[0] += own.sectors;
        EACH_ACTIVE_LANE (lane, own.leaders)
            trial->buckets[addresses[lane] / SECTOR_BYTES % SLICE_SECTORS]++;
    } else {
        GlobalAccess own;
        (access->space == PTX_LOCAL ? access_local : access_global)(addresses, mask, bytes, &own);
        sums[0] += own.sectors, sums[1] += own.line_count, sums[2] += own.wavefronts;
        sums[3] += MIN(own.partial_sectors, own.line_count);
        sums[4] += access->space == PTX_GLOBAL ? own.ideal_sectors : 0;
    }
}

static void check(Trial *trial, Tap *tap)
{
    tap_flush(tap);
    const Counters *c = &tap->counters;
    double in_shared[5] = {c->shared_wavefronts + c->constant_passes, c->shared_wavefronts_ideal,
                           c->shared_atomic_repeats};
    double elsewhere[5] = {c->l2_write_sectors + c->global_red_sectors, c->l1_lines,
                           c->l1_wavefronts, c->l2_partial_lines, c->global_store_sectors_ideal};
    for (size_t i = 0; i < COUNT_OF(in_shared); i++)
        assert_int_equal((uint64_t)(in_shared[i] + elsewhere[i]), trial->expected[i]);
    for (size_t i = 0; trial->access.buffer && tap->crowd && i < CROWD_BUCKETS; i++) {
        assert_true(!tap->crowd->buckets[i] || tap->crowd->used >> i / SLICE_SECTORS & 1);
        trial->buckets[i % SLICE_SECTORS] -= tap->crowd->buckets[i];
    }
    assert_true(bits_are_zero((const char *)trial->buckets, sizeof trial->buckets));
}

static Trial *open_trial(ExecPath path, PtxSpace space, AccessKind kind, SharedAtomic atomic,
                         bool logs_every_line)
{
    Arena arena = {0};
    Trial *trial = ARENA_NEW(&arena, Trial);
    trial->arena = arena;
    Site *sites = ARENA_ARRAY(&trial->arena, Site, 2);
    sites[1] = (Site){.first_tap = 1,
                      .machine = {.as_written = true, .piece_count = 1, .shared_atomic = atomic}};
    trial->site = &sites[1];
    trial->sites = (Sites){{sites, 2}, &trial->site, &sites[1].first_tap, 2, 1};
    trial->device = (Device){.constant_l1_bytes = 2048, .l2_bytes = 1 << 20};
    trial->buffer = (Buffer){0x7f12ffff0000, 1 << 30, .model_address = 0xffff0000};
    trial->watcher.hooks = watcher_hooks_for(path);
    L2 *l2 = l2_create(&trial->arena, &trial->device);
    l2_begin(l2, logs_every_line);
    watcher_open(&trial->watcher, &trial->device, &trial->sites, l2);
    trial->watch = watcher_watch_block(&trial->watcher, NULL);
    trial->access = (ExecTeamAccess){0,
                                     &trial->pattern,
                                     space == PTX_GLOBAL ? &trial->buffer : NULL,
                                     &trial->identity,
                                     0,
                                     space,
                                     kind};
    return trial;
}

static void close_trial(Trial *trial)
{
    arena_free(&trial->watcher.arena);
    arena_free(&trial->watcher.log.arena);
    Arena arena = trial->arena;
    arena_free(&arena);
}

static void run_trial(ExecPath path, PtxSpace space, AccessKind kind, SharedAtomic atomic,
                      uint16_t bytes, uint64_t *seed)
{
    Trial *trial = open_trial(path, space, kind, atomic, false);
    for (int turn = 0; turn < 150; turn++) {
        if (turn % 6 == 0)
            make_pattern(trial, seed, bytes);
        if (turn % 3 == 0)
            trial->access.base =
                (space == PTX_GLOBAL ? trial->buffer.address : 0) + test_random(seed) % 256 * bytes;
        trial->watch.team_access(trial->watch.state, &trial->access);
        EACH_MEMBER (member, trial->pattern.mask.members) {
            ExecAccess own = access_of_member(&trial->access, member);
            expect(trial, &own, atomic);
        }
    }
    check(trial, &trial->watcher.taps[1]);
    close_trial(trial);
}

TEST(loads_and_stores_count_as_their_warps_do)
{
    uint64_t seed = 1;
    for (ExecPath path = EXEC_PATH_PORTABLE; path <= EXEC_PATH_AVX512; path++)
        for (unsigned bytes = 1; bytes <= SECTOR_BYTES; bytes *= 2) {
            run_trial(path, PTX_GLOBAL, ACCESS_STORE, 0, bytes, &seed);
            run_trial(path, PTX_CONST, ACCESS_LOAD, 0, bytes, &seed);
            run_trial(path, PTX_LOCAL, ACCESS_STORE, 0, bytes, &seed);
            run_trial(path, PTX_SHARED, ACCESS_STORE, 0, bytes, &seed);
            run_trial(path, PTX_SHARED, ACCESS_LOAD, 0, bytes, &seed);
        }
}

TEST(atomics_count_as_their_warps_do)
{
    uint64_t seed = 2;
    for (ExecPath path = EXEC_PATH_PORTABLE; path <= EXEC_PATH_AVX512; path++)
        for (uint16_t bytes = 2; bytes <= 8; bytes *= 2) {
            run_trial(path, PTX_GLOBAL, ACCESS_ATOMIC, 0, bytes, &seed);
            for (SharedAtomic atomic = SHARED_UPDATE; atomic <= SHARED_SWAP_LOOP; atomic++)
                run_trial(path, PTX_SHARED, ACCESS_ATOMIC, atomic, bytes, &seed);
        }
}

// Most warps repeat the first, as the rows of a block often do. A few accesses walk along rows.
static void log_accesses(Trial *trial, bool is_kept, uint16_t bytes, uint64_t seed)
{
    TeamPattern *team = &trial->pattern;
    make_pattern(trial, &seed, bytes);
    team->is_kept = is_kept;
    EACH_MEMBER (member, team->mask.members) {
        if (test_random(&seed) % 4 == 0)
            continue;
        team->of[member] = team->of[team->anchor];
        team->starts[member] = team->starts[team->anchor];
        team->mask.of[member] = team->of[member]->mask;
    }
    for (int turn = 0; turn < 40; turn++) {
        trial->access.base = turn % 4 ? trial->access.base + bytes
                                      : trial->buffer.address + test_random(&seed) % 4096 * bytes;
        trial->watch.team_access(trial->watch.state, &trial->access);
    }
}

// When a worker keeps a pattern depends on which blocks it has run, so the log must not.
TEST(l2_is_told_the_same_whether_or_not_a_pattern_is_kept)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        Trial *trials[2];
        for (size_t is_kept = 0; is_kept < 2; is_kept++) {
            trials[is_kept] = open_trial(EXEC_PATH_BEST, PTX_GLOBAL,
                                         seed % 3 ? ACCESS_LOAD : ACCESS_STORE, 0, seed % 4);
            log_accesses(trials[is_kept], is_kept, (uint16_t)(1U << seed % 5), seed);
        }
        const Touches *a = &trials[0]->watcher.log.touches, *b = &trials[1]->watcher.log.touches;
        assert_int_equal(a->count, b->count);
        for (size_t i = 0; i < a->count; i++)
            assert_int_equal(touch_hash(&a->items[i], 0), touch_hash(&b->items[i], 0));
        close_trial(trials[0]);
        close_trial(trials[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_and_stores_count_as_their_warps_do),
        cmocka_unit_test(atomics_count_as_their_warps_do),
        cmocka_unit_test(l2_is_told_the_same_whether_or_not_a_pattern_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
