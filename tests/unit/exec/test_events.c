// What observers are told. Each event is written as a line in the log of its warp, and the logs
// must be right on every path, whether warps run alone or in teams.
#include "exec/rig.h"

#include "support/text.h"

#include <inttypes.h>

enum { WARPS = 10, LOGGED_LANE = 1 }; // events of single threads are logged for this lane only

typedef struct Log {
    Rig *rig;
    Text of[WARPS];
    const char *first, *rest; // what warp 0 and the others should log in each block
    unsigned blocks;
} Log;

static const char *const orderings[] = {"weak",    "async",   "volatile", "relaxed",
                                        "acquire", "release", "acq_rel",  "sc"};
static const char *const scopes[] = {"block", "cluster", "device", "system"};
static const char *const completions[] = {"group", "bulk", "mbarrier"};

// Starts a line with the opcode that the event's listing index leads to.
static Text *line(Log *log, WarpIdentity warp, uint32_t instruction)
{
    assert_int_equal(warp.block, log->blocks);
    Text *text = &log->of[warp.index];
    text_addf(text,
              "%s: ", ptx_opcodes[log->rig->listing->instructions.items[instruction]->opcode].name);
    return text;
}

static void on_access(void *log, const ExecAccess *access)
{
    text_addf(line(log, access->warp, access->instruction), "%s %s %x\n",
              ptx_space_names[access->space], orderings[access->ordering], access->pattern->mask);
}

static void on_atomic(void *log, const ExecAtomic *atomic)
{
    const ExecAccess *access = &atomic->access;
    text_addf(line(log, access->warp, access->instruction), "atomic(%s) %s %s\n",
              ptx_modifier_names[atomic->operation], orderings[access->ordering],
              scopes[atomic->scope]);
}

static void on_fence(void *log, const ExecFence *fence)
{
    text_addf(line(log, fence->warp, fence->instruction), "%s %s %x\n",
              fence->is_proxy ? "proxy" : orderings[fence->ordering], scopes[fence->scope],
              fence->lanes);
}

static void on_arrive(void *log, const ExecBarrierArrival *arrival)
{
    text_addf(line(log, arrival->warp, arrival->instruction), "%s %u %x\n",
              arrival->waits ? "wait" : "pass", arrival->barrier, arrival->lanes);
}

static void on_release(void *state, const ExecBarrierRelease *release)
{
    Log *log = state;
    assert_int_equal(release->block, log->blocks);
    EACH_ACTIVE_LANE (warp, release->arrived)
        text_addf(&log->of[warp], "%s %u\n", release->released >> warp & 1 ? "released" : "counted",
                  release->barrier);
}

static void on_warp_sync(void *log, const ExecWarpSync *sync)
{
    text_addf(line(log, sync->warp, sync->instruction), "%x of %x%s\n", sync->lanes, sync->named,
              sync->orders_memory ? " orders" : "");
}

// Addresses are logged within the warp's 512 bytes.
static void on_copy(void *log, const ExecAsyncCopy *copy)
{
    if (copy->lane == LOGGED_LANE)
        text_addf(line(log, copy->warp, copy->instruction),
                  "%u to %s %" PRIu64 ", %u from %s %" PRIu64 ", %s %u\n", copy->size,
                  ptx_space_names[copy->destination_space], copy->destination % 512,
                  copy->source_size, ptx_space_names[copy->source_space], copy->source % 512,
                  completions[copy->completion], copy->group);
}

static void log_groups(Log *log, const ExecAsyncGroups *groups, const char *verb)
{
    if (groups->lane == LOGGED_LANE)
        text_addf(line(log, groups->warp, groups->instruction), "%s %s %u%s\n", verb,
                  completions[groups->completion], groups->end, groups->only_reads ? " read" : "");
}

static void on_commit(void *log, const ExecAsyncGroups *groups)
{
    log_groups(log, groups, "commit");
}

static void on_wait(void *log, const ExecAsyncGroups *groups)
{
    log_groups(log, groups, "wait");
}

static void on_mbarrier(void *log, const ExecMbarrier *use)
{
    static const char *const steps[] = {"init",   "inval",    "arrive", "track",
                                        "expect", "complete", "wait"};
    if (use->lane == LOGGED_LANE)
        text_addf(line(log, use->warp, use->instruction), "%s %u %s %s%s\n", steps[use->step],
                  use->address % 512, orderings[use->ordering], scopes[use->scope],
                  use->is_complete ? " done" : "");
}

static void check_block(void *context, const ExecBlock *block, const uint64_t *work, unsigned warps)
{
    (void)block, (void)work;
    Log *log = context;
    for (unsigned warp = 0; warp < warps; warp++) {
        assert_string_equal(text_string(&log->of[warp]), warp ? log->rest : log->first);
        log->of[warp] = (Text){&log->rig->arena};
    }
    log->blocks++;
}

// Before each body: %r15 is the lane, %p14 holds in the low 16 lanes and %p13 in the logged one,
// %r14 is the lane's 16 bytes of shared memory, and %rd14 its 16 of global.
#define SET_UP                                                                      \
    "mov.u32 %r15, %laneid; setp.lt.u32 %p14, %r15, 16; setp.eq.u32 %p13, %r15, 1;" \
    "mov.u32 %r14, tile; mad.lo.u32 %r14, %t2, 16, %r14; mad.wide.u32 %rd14, %t2, 16, %base;"
// A barrier with a count, even one that is never reached, makes each warp a team of its own.
#define KEEP_APART "setp.eq.u32 %p15, %r15, 99; @%p15 bar.sync 15, 32;"

static void run_logged(ExecObserver observer, ExecPath path, unsigned warps, const char *prefix,
                       const char *body, const char *first, const char *rest)
{
    Arena arena = {0};
    Log log = {rig_open(".shared .align 512 .b8 tile[8192];",
                        arena_format(&arena, "%s %s %s", SET_UP, prefix, body)),
               .first = first, .rest = rest};
    for (unsigned warp = 0; warp < WARPS; warp++)
        log.of[warp].arena = &log.rig->arena;
    observer.context = &log;
    observer.end_block = check_block;
    log.rig->launch.observer_list = &observer;
    log.rig->launch.observer_count = 1;
    if (!rig_run(log.rig, path, 2, warps * WARP_SIZE))
        fail_msg("%s", log.rig->error.message);
    assert_int_equal(log.blocks, 2);
    rig_close(log.rig);
    arena_free(&arena);
}

static void expect_by_warp(ExecObserver observer, const char *body, const char *first,
                           const char *rest)
{
    EACH_PATH (path) {
        run_logged(observer, path, 1, "", body, first, rest);
        run_logged(observer, path, WARPS, "", body, first, rest);
        run_logged(observer, path, WARPS, KEEP_APART, body, first, rest);
    }
}

static void expect(ExecObserver observer, const char *body, const char *log)
{
    expect_by_warp(observer, body, log, log);
}

TEST(events_of_every_kind_come_in_program_order)
{
    expect((ExecObserver){.access = on_access,
                          .atomic = on_atomic,
                          .fence = on_fence,
                          .barrier_arrive = on_arrive,
                          .barrier_release = on_release,
                          .warp_sync = on_warp_sync,
                          .async_commit = on_commit},
           "st.shared.u32 [%r14], 1; bar.warp.sync -1; membar.cta; bar.sync 3;"
           "@%p14 ld.shared.u32 %r0, [%r14]; red.global.add.u32 [%own], 1; cp.async.commit_group;",
           "st: shared weak ffffffff\nbar: ffffffff of ffffffff orders\nmembar: sc block ffffffff\n"
           "bar: wait 3 ffffffff\nreleased 3\nld: shared weak ffff\n"
           "red: global relaxed ffffffff\nred: atomic(add) relaxed device\ncp: commit group 1\n");
}

TEST(an_atomic_names_its_operation_ordering_and_scope)
{
    expect((ExecObserver){.atomic = on_atomic},
           "ld.global.u32 %r0, [%own]; atom.acq_rel.cta.shared.add.u32 %r0, [%r14], 1;"
           "atom.sys.global.cas.b32 %r0, [%own], 0, 1; ld.acquire.gpu.global.u32 %r0, [%own];"
           "st.release.sys.u32 [%own], 2; st.volatile.shared.u32 [%r14], 3;"
           "mbarrier.init.shared.b64 [%r14], 1; mbarrier.arrive.shared.b64 %rd0, [%r14];",
           "atom: atomic(add) acq_rel block\natom: atomic(cas) relaxed system\n"
           "ld: atomic() acquire device\nst: atomic() release system\n"
           "st: atomic() volatile system\n");
}

TEST(a_fence_names_its_lanes_ordering_and_scope)
{
    expect((ExecObserver){.fence = on_fence},
           "membar.gl; @%p14 fence.sys; fence.sc.cta; fence.proxy.async;",
           "membar: sc device ffffffff\nfence: acq_rel system ffff\nfence: sc block ffffffff\n"
           "fence: proxy device ffffffff\n");
}

#define BARRIER_HOOKS                                              \
    (ExecObserver)                                                 \
    {                                                              \
        .barrier_arrive = on_arrive, .barrier_release = on_release \
    }

TEST(a_warp_arrives_once_with_its_live_lanes_whichever_way_they_come)
{
    expect(BARRIER_HOOKS,
           "@%p13 exit; @%p14 bra LOW; barrier.sync 2; bra JOIN; LOW: barrier.sync 2;"
           "JOIN: bar.red.popc.u32 %r0, 0, %p14;",
           "barrier: wait 2 fffffffd\nreleased 2\nbar: wait 0 fffffffd\nreleased 0\n");
}

TEST(a_barrier_is_released_when_the_missing_warps_exit)
{
    expect_by_warp(BARRIER_HOOKS, "setp.ge.u32 %p0, %t2, 32; @%p0 exit; bar.sync 0;",
                   "bar: wait 0 ffffffff\nreleased 0\n", "");
}

TEST(a_warp_that_only_arrives_is_counted_but_not_released)
{
    ExecObserver observer = BARRIER_HOOKS;
    observer.warp_sync = on_warp_sync;
    expect_by_warp(observer,
                   "setp.lt.u32 %p0, %t2, 32; @%p0 bra WAIT; bar.arrive 1, %t1; exit;"
                   "WAIT: bar.sync 1, %t1;",
                   "bar: wait 1 ffffffff\nreleased 1\n", "bar: pass 1 ffffffff\ncounted 1\n");
}

TEST(each_sync_form_reports_each_group_of_lanes_that_meets)
{
    expect((ExecObserver){.warp_sync = on_warp_sync},
           "selp.b32 %r0, 0xffff, 0xffff0000, %p14; bar.warp.sync %r0;"
           "shfl.sync.down.b32 %r1, %r15, 1, 31, -1; vote.sync.ballot.b32 %r0, %p14, %r0;"
           "@%p14 match.any.sync.b32 %r1, %r15, 0xffff; activemask.b32 %r1;"
           "movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r15;",
           "bar: ffff of ffff orders\nbar: ffff0000 of ffff0000 orders\n"
           "shfl: ffffffff of ffffffff\nvote: ffff of ffff\nvote: ffff0000 of ffff0000\n"
           "match: ffff of ffff\nmovmatrix: ffffffff of ffffffff\n");
}

TEST(lanes_that_meet_from_different_branches_are_reported_once)
{
    expect((ExecObserver){.warp_sync = on_warp_sync},
           "@%p14 bra LOW; bar.warp.sync -1; bra JOIN; LOW: bar.warp.sync -1;"
           "JOIN: @%p14 exit; bar.warp.sync -1;",
           "bar: ffffffff of ffffffff orders\nbar: ffff0000 of ffffffff orders\n");
}

#define COPY_HOOKS .async_copy = on_copy, .async_commit = on_commit, .async_wait = on_wait

TEST(each_thread_numbers_its_own_groups_of_copies)
{
    expect((ExecObserver){COPY_HOOKS},
           "cp.async.wait_group 1; cp.async.ca.shared.global [%r14+4], [%rd14+8], 4;"
           "cp.async.commit_group; @!%p13 cp.async.commit_group;"
           "cp.async.cg.shared.global [%r14], [%rd14], 16, 6; cp.async.commit_group;"
           "cp.async.wait_group 1; cp.async.wait_all;"
           "cp.async.bulk.global.shared::cta.bulk_group [%rd14], [%r14], 32;"
           "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;",
           "cp: wait group 0\ncp: 4 to shared 20, 4 from global 24, group 0\ncp: commit group 1\n"
           "cp: 16 to shared 16, 6 from global 16, group 1\ncp: commit group 2\n"
           "cp: wait group 1\ncp: commit group 3\ncp: wait group 3\n"
           "cp: 32 to global 16, 32 from shared 16, bulk 0\ncp: commit bulk 1\n"
           "cp: wait bulk 1 read\n");
}

TEST(the_accesses_of_a_copy_are_marked_as_asynchronous)
{
    expect((ExecObserver){.access = on_access}, "cp.async.ca.shared.global [%r14], [%rd14], 8;",
           "cp: shared async ffffffff\ncp: global async ffffffff\n");
}

TEST(a_barrier_object_reports_each_step_and_the_end_of_its_phase)
{
    expect((ExecObserver){COPY_HOOKS, .mbarrier = on_mbarrier},
           "@!%p13 exit; mbarrier.init.shared.b64 [%r14], 1;"
           "mbarrier.arrive.expect_tx.shared.b64 %rd0, [%r14], 16;"
           "mbarrier.test_wait.shared.b64 %p0, [%r14], %rd0;"
           "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
           "    [%r14+16], [%rd14], 16, [%r14];"
           "mbarrier.try_wait.parity.shared.b64 %p0, [%r14], 0;"
           "cp.async.mbarrier.arrive.shared.b64 [%r14];"
           "cp.async.mbarrier.arrive.noinc.shared.b64 [%r14]; mbarrier.inval.shared.b64 [%r14];",
           "mbarrier: init 16 weak block\nmbarrier: arrive 16 release block\n"
           "mbarrier: wait 16 acquire block\n"
           "cp: 16 to shared 32, 16 from global 16, mbarrier 0\ncp: complete 16 async block done\n"
           "mbarrier: wait 16 acquire block done\ncp: track 16 async block\n"
           "cp: track 16 async block done\nmbarrier: inval 16 weak block\n");
}

typedef struct Polls {
    const Rig *rig;
    unsigned count, successes;
} Polls;

static void count_poll(void *state, const ExecAccess *access)
{
    Polls *polls = state;
    polls->count += access->kind == ACCESS_LOAD;
    polls->successes += access->kind == ACCESS_LOAD && polls->rig->words[0];
}

static void count_atomic_poll(void *state, const ExecAtomic *atomic)
{
    count_poll(state, &atomic->access);
}

TEST(the_poll_that_ends_a_quiet_wait_reaches_those_who_ask)
{
    EACH_PATH (path) {
        Rig *rig = rig_open("", "setp.ge.u32 %p0, %t2, 32; @%p0 bra SET;"
                                "POLL: ld.acquire.gpu.global.u32 %r0, [%base];"
                                "setp.eq.u32 %p1, %r0, 0; @%p1 bra POLL; exit;"
                                "SET: st.release.gpu.global.u32 [%base], 1;");
        Polls counted = {rig}, all = {rig}, atomics = {rig};
        const ExecObserver observers[] = {
            {&counted, .access = count_poll},
            {&all, .access = count_poll, .wants_quiet_accesses = true},
            {&atomics, .atomic = count_atomic_poll},
        };
        rig->launch.observer_list = observers;
        rig->launch.observer_count = COUNT_OF(observers);
        assert_true(rig_run(rig, path, 1, 64));
        assert_int_equal(counted.count, 1);
        assert_int_equal(counted.successes, 0);
        assert_int_equal(all.successes, 1);
        assert_memory_equal(&atomics, &all, sizeof all);
        rig_close(rig);
    }
}

typedef struct Tallied {
    uint64_t block; // the one to watch
    unsigned accesses, arrivals, helped;
} Tallied;

static void tally_team(void *state, const ExecTeamAccess *access)
{
    ((Tallied *)state)->accesses += lane_count(access->pattern->mask.members);
}

static void tally_arrival(void *state, const ExecBarrierArrival *arrival)
{
    Tallied *tallied = state;
    tallied->arrivals += arrival->warp.block == tallied->block ? 1 : 100;
}

static ExecWatch watch_one_block(void *context, const ExecBlock *block)
{
    Tallied *tallied = context;
    tallied->helped += block->worker != 0;
    return block->index == tallied->block ? (ExecWatch){.state = tallied, .team_access = tally_team}
                                          : (ExecWatch){0};
}

TEST(any_number_of_observers_each_hear_of_the_blocks_that_they_choose)
{
    enum { OBSERVERS = 40, BLOCKS = 4096 };
    Tallied tallied[OBSERVERS] = {{0}};
    ExecObserver observers[OBSERVERS + 1] = {{0}};
    for (unsigned i = 0; i < OBSERVERS; i++) {
        tallied[i].block = i / 3 * 300;
        observers[i + 1] =
            (ExecObserver){&tallied[i], watch_one_block, .barrier_arrive = tally_arrival,
                           .wants_one_worker = i == 7};
    }
    Rig *rig = rig_open("", "ld.global.u32 %r0, [%base]; bar.sync 0;");
    rig->launch.observer_list = observers;
    rig->launch.observer_count = COUNT_OF(observers);
    rig->launch.jobs = 4;
    assert_true(rig_run(rig, EXEC_PATH_BEST, BLOCKS, 96));
    for (unsigned i = 0; i < OBSERVERS; i++) {
        assert_int_equal(tallied[i].accesses, 3);
        assert_int_equal(tallied[i].arrivals, 3);
        assert_int_equal(tallied[i].helped, 0);
    }
    rig_close(rig);
}

static void count_in_memo(void *state, const ExecAccess *access)
{
    assert_true(access->pattern->is_kept);
    *(unsigned *)state = ++access->pattern->memo[0];
}

TEST(memos_last_until_another_owner_claims_them)
{
    const char *const owners[] = {"one", "one", "other", "one"};
    const unsigned expected[] = {1, 2, 1, 1};
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        unsigned seen = 0;
        const ExecObserver observers[] = {
            {0}, {&seen, .access = count_in_memo, .memo_owner = owners[i]}};
        Rig *rig = rig_open("", "st.global.u32 [%own], 1;");
        rig->launch.observer_list = observers;
        rig->launch.observer_count = COUNT_OF(observers);
        assert_true(rig_run(rig, EXEC_PATH_BEST, 1, WARP_SIZE));
        assert_int_equal(seen, expected[i]);
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_of_every_kind_come_in_program_order),
        cmocka_unit_test(an_atomic_names_its_operation_ordering_and_scope),
        cmocka_unit_test(a_fence_names_its_lanes_ordering_and_scope),
        cmocka_unit_test(a_warp_arrives_once_with_its_live_lanes_whichever_way_they_come),
        cmocka_unit_test(a_barrier_is_released_when_the_missing_warps_exit),
        cmocka_unit_test(a_warp_that_only_arrives_is_counted_but_not_released),
        cmocka_unit_test(each_sync_form_reports_each_group_of_lanes_that_meets),
        cmocka_unit_test(lanes_that_meet_from_different_branches_are_reported_once),
        cmocka_unit_test(each_thread_numbers_its_own_groups_of_copies),
        cmocka_unit_test(the_accesses_of_a_copy_are_marked_as_asynchronous),
        cmocka_unit_test(a_barrier_object_reports_each_step_and_the_end_of_its_phase),
        cmocka_unit_test(the_poll_that_ends_a_quiet_wait_reaches_those_who_ask),
        cmocka_unit_test(any_number_of_observers_each_hear_of_the_blocks_that_they_choose),
        cmocka_unit_test(memos_last_until_another_owner_claims_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
