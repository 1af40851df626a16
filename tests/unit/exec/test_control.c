// Divergence, waiting, calls and failures, on every path.
#include "exec/rig.h"

typedef struct Case {
    const char *declarations, *body;
    unsigned blocks, threads, jobs;
    void (*check)(const Rig *rig);
    ExecStatus status;
    const char *message;
    bool cooperative;
} Case;

static void run_case(Case given)
{
    EACH_PATH (path) {
        Rig *rig = rig_open(given.declarations ? given.declarations : "", given.body);
        rig->launch.jobs = given.jobs;
        rig->launch.cooperative = given.cooperative;
        rig->launch.warp_work_limit = 1 << 22;
        if (!rig_run(rig, path, given.blocks, given.threads) && given.status == EXEC_DONE)
            fail_msg("%s", rig->error.message);
        assert_int_equal(rig->result.status, given.status);
        if (given.message)
            assert_contains(rig->error.message, given.message);
        if (given.check)
            given.check(rig);
        rig_close(rig);
    }
}

#define CHECK_WORDS(name, count, expected)               \
    static void name(const Rig *rig)                     \
    {                                                    \
        for (uint32_t i = 0; i < (count); i++)           \
            assert_int_equal(rig->words[i], (expected)); \
    }

static void check_reconvergence(const Rig *rig)
{
    for (uint32_t i = 0; i < 48; i++)
        assert_int_equal(rig->words[i], i % 2 ? 7 : 3 * (i + 1));
    assert_int_equal(rig_count(rig, "st.global.u32")->warps, 2);
    assert_int_equal(rig_count(rig, "st.global.u32")->lanes, 48);
    assert_int_equal(rig_count(rig, "bra")->divergent, 2);
    assert_int_equal(rig_count(rig, "bra")->enabled_lanes, 24);
    assert_int_equal(rig_count(rig, "add.s32")->warps, 31 + 47);
}

TEST(lanes_meet_again_even_where_the_join_is_written_first)
{
    run_case((Case){.body = "and.b32 %r0, %id, 1; setp.eq.u32 %p0, %r0, 0; mov.u32 %r1, 0;"
                            "mov.u32 %r2, 0; @%p0 bra loop; mov.u32 %r1, 7;"
                            "join: st.global.u32 [%own], %r1; ret;"
                            "loop: add.s32 %r1, %r1, 3; setp.lt.u32 %p1, %r2, %id;"
                            "add.u32 %r2, %r2, 1; @%p1 bra loop; bra.uni join;",
                    1,
                    48,
                    .check = check_reconvergence});
}

static void check_two_ways_back(const Rig *rig)
{
    assert_int_equal(rig_count(rig, "add.s32")->warps, 10);
}

TEST(a_loop_with_two_ways_back_keeps_its_lanes_in_step)
{
    run_case((Case){.body = "mov.u32 %r0, 0; and.b32 %r1, %id, 1; setp.eq.u32 %p0, %r1, 0;"
                            "top: add.s32 %r0, %r0, 1; setp.ge.u32 %p1, %r0, 10; @%p1 ret;"
                            "@%p0 bra top; st.global.u32 [%own], %r0; bra top;",
                    1,
                    32,
                    .check = check_two_ways_back});
}

CHECK_WORDS(check_reversed, 200, i < 100 ? 99 - i : 299 - i)

TEST(a_barrier_orders_shared_memory_and_forgets_exited_threads)
{
    run_case((Case){".shared .align 4 .b8 tile[400];",
                    "setp.ge.u32 %p0, %t2, 100; @%p0 exit; mad.lo.u32 %r3, %t0, 100, %t2;"
                    "mov.u32 %r0, tile; mad.lo.u32 %r1, %t2, 4, %r0; st.shared.u32 [%r1], %r3;"
                    "bar.sync 0; mad.lo.s32 %r1, %t2, -4, %r0; ld.shared.u32 %r2, [%r1+396];"
                    "mad.wide.u32 %rd0, %r3, 4, %base; st.global.u32 [%rd0], %r2;",
                    2, 160, .check = check_reversed});
}

CHECK_WORDS(check_vote, 70, 24)

TEST(a_barrier_counts_votes_from_different_branches)
{
    run_case((Case){.body = "rem.u32 %r0, %id, 3; setp.eq.u32 %p0, %r0, 0; @%p0 bra other;"
                            "barrier.red.popc.u32 %r1, 0, %p0; bra join;"
                            "other: barrier.red.popc.u32 %r1, 0, %p0;"
                            "join: st.global.u32 [%own], %r1;",
                    1,
                    70,
                    .check = check_vote});
}

CHECK_WORDS(check_exchange, 32, (i ^ 1) + (i % 2 ? 100 : 200))

TEST(shuffles_in_different_branches_meet)
{
    run_case((Case){.body = "and.b32 %r0, %id, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra even;"
                            "add.u32 %r1, %id, 200; shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1;"
                            "st.global.u32 [%own], %r2; ret;"
                            "even: add.u32 %r3, %id, 100; shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1;"
                            "st.global.u32 [%own], %r4;",
                    1,
                    32,
                    .check = check_exchange});
}

CHECK_WORDS(check_lock, 2, i * 3 * 64)

TEST(lanes_of_one_warp_can_share_a_spin_lock)
{
    run_case((Case){.body = "spin: atom.global.cas.b32 %r0, [%base], 0, 1; setp.ne.u32 %p0, %r0, 0;"
                            "@%p0 bra spin; ld.volatile.global.u32 %r1, [%base+4];"
                            "add.u32 %r1, %r1, 1; st.volatile.global.u32 [%base+4], %r1;"
                            "membar.gl; atom.global.exch.b32 %r0, [%base], 0;",
                    3,
                    64,
                    2,
                    check_lock});
}

CHECK_WORDS(check_bins, 8, 4000 * 64 / 8 * 3)
CHECK_WORDS(check_own_sums, 2048, 6)

TEST(sums_kept_by_each_worker_arrive_before_anything_reads_them)
{
    run_case((Case){.body = "and.b32 %r0, %id, 7; mad.wide.u32 %rd0, %r0, 4, %base; "
                            "atom.global.add.u32 %r1, [%rd0], 3;",
                    4000,
                    64,
                    3,
                    check_bins});
    run_case((Case){
        .body = "mov.u32 %r0, 0; top: red.global.add.u32 [%own], 1; add.u32 %r0, %r0, 1; "
                "setp.lt.u32 %p0, %r0, 900; @%p0 bra top;"
                "ld.global.u32 %r1, [%own]; div.u32 %r1, %r1, 150; st.global.u32 [%own], %r1;",
        64,
        32,
        3,
        check_own_sums});
}

// However long they waited, each of the 12 warps is counted as polling once.
static void check_everyone_arrived(const Rig *rig)
{
    assert_int_equal(rig->words[0], 6 * 40);
    assert_int_equal(rig_count(rig, "ld.acquire.gpu.u32")->warps, 12);
}

TEST(blocks_can_wait_for_later_blocks)
{
    for (int cooperative = 0; cooperative < 2; cooperative++)
        run_case((Case){.body = "red.global.add.u32 [%base], 1;"
                                "wait: ld.acquire.gpu.u32 %r0, [%base]; setp.lt.u32 %p0, %r0, 240;"
                                "@%p0 bra wait;",
                        6,
                        40,
                        1 + cooperative,
                        check_everyone_arrived,
                        .cooperative = cooperative});
}

CHECK_WORDS(check_flag_was_seen, 256, 7)

// If the warps were one team, the earlier loop would never let the last warp reach its store.
TEST(a_counted_poll_does_not_hold_up_the_warp_that_it_waits_for)
{
    run_case((Case){
        .body = "setp.ge.u32 %p0, %id, 224; mov.u32 %r0, 7; mov.u32 %r1, 0; @%p0 bra set;"
                "poll: ld.volatile.u32 %r0, [%base+4096]; add.u32 %r1, %r1, 1;"
                "setp.eq.u32 %p1, %r0, 0; setp.lt.and.u32 %p1, %r1, 500000, %p1; @%p1 bra poll;"
                "bra done; set: st.volatile.u32 [%base+4096], 7;"
                "done: st.u32 [%own], %r0;",
        1,
        256,
        .check = check_flag_was_seen});
}

CHECK_WORDS(check_took_turns, 96, 3 - i / 32)

// The last warp goes first, and nothing marks the load as a poll.
TEST(a_team_breaks_up_when_a_member_waits_for_another)
{
    run_case((Case){.body =
                        "shr.u32 %r0, %id, 5; sub.u32 %r0, 2, %r0;"
                        "wait: ld.u32 %r1, [%base+4096]; setp.ne.u32 %p0, %r1, %r0; @%p0 bra wait;"
                        "add.u32 %r2, %r1, 1; st.u32 [%base+4096], %r2; st.u32 [%own], %r2;"
                        "bar.sync 0;",
                    1,
                    96,
                    .check = check_took_turns});
}

CHECK_WORDS(check_five_rounds, 3 * 128, 5 * i % (5 * 128) + 10)

// Odd warps use shared memory and even ones global, through one instruction.
TEST(a_team_breaks_up_when_its_members_use_different_memory)
{
    run_case((Case){
        ".shared .b32 tile[1024];",
        "mov.u64 %rd0, tile; cvta.shared.u64 %rd0, %rd0; mad.wide.u32 %rd0, %t2, 4, %rd0;"
        "add.u64 %rd1, %own, 8192; and.b32 %r0, %t2, 32; setp.eq.u32 %p0, %r0, 0;"
        "selp.u64 %rd2, %rd1, %rd0, %p0; mov.u32 %r1, 0; mov.u32 %r4, 0;"
        "again: add.u32 %r2, %r1, %t2; st.u32 [%rd2], %r2; ld.u32 %r3, [%rd2];"
        "add.u32 %r4, %r4, %r3; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 5; @%p1 bra again;"
        "bar.sync 0; st.u32 [%own], %r4;",
        3, 128, .check = check_five_rounds});
}

CHECK_WORDS(check_own_votes, 128, 32)

TEST(a_barrier_with_a_count_completes_for_each_group_that_reaches_it)
{
    run_case((Case){.body = "setp.eq.u32 %p0, 0, 0; bar.red.popc.u32 %r0, 1, 32, %p0;"
                            "bar.sync 1, 32; bar.sync 0; st.u32 [%own], %r0;",
                    1,
                    128,
                    .check = check_own_votes});
}

CHECK_WORDS(check_handed_over, 64, i + 64)

TEST(warps_can_wait_at_different_barriers)
{
    run_case((Case){".shared .b32 box[64];",
                    "mov.u32 %r2, box; and.b32 %r1, %id, 63; mad.lo.u32 %r2, %r1, 4, %r2;"
                    "shr.u32 %r0, %id, 6; setp.eq.u32 %p0, %r0, 0; @%p0 bra take;"
                    "setp.eq.u32 %p0, %r0, 1; @%p0 bra give; bar.sync 2, 128; ret;"
                    "take: bar.sync 1, 128; ld.shared.u32 %r3, [%r2]; st.u32 [%own], %r3;"
                    "bar.arrive 2, 128; ret;"
                    "give: st.shared.u32 [%r2], %id; bar.arrive 1, 128;",
                    1, 192, .check = check_handed_over});
}

#define PRINT(name)                                                                   \
    "{ .param .b64 text, values; mov.u64 %rd0, " name "; cvta.global.u64 %rd0, %rd0;" \
    "st.param.b64 [text], %rd0; st.param.b64 [values], 0; call vprintf, (text, values); }"

TEST(a_warp_prints_all_that_it_has_before_the_next_unless_a_barrier_comes_between)
{
    Rig *rig = rig_open(
        ".extern .func (.param .b32 n) vprintf(.param .b64 text, .param .b64 values);"
        ".global .b8 a[2] = {97, 0}; .global .b8 b[2] = {98, 0}; .global .b8 c[2] = {99, 0};",
        "and.b32 %r0, %id, 31; setp.ne.u32 %p0, %r0, 0; @%p0 ret;" PRINT("a")
            PRINT("b") "bar.sync 0;" PRINT("c"));
    char printed[16] = "";
    rig->launch.output = fmemopen(printed, sizeof printed, "w");
    assert_true(rig_run(rig, EXEC_PATH_BEST, 1, 96));
    fclose(rig->launch.output);
    assert_string_equal(printed, "abababccc");
    rig_close(rig);
}

static const char sum_to[] =
    ".func (.param .b32 out) sum_to(.param .b32 in) { .reg .b32 %n, %s; .reg .pred %z;"
    "ld.param.b32 %n, [in]; mov.b32 %s, 0; setp.eq.u32 %z, %n, 0; @%z bra done;"
    "{ .param .b32 a; .param .b32 r; sub.u32 %s, %n, 1; st.param.b32 [a], %s;"
    "call (r), sum_to, (a); ld.param.b32 %s, [r]; } add.u32 %s, %s, %n;"
    "done: st.param.b32 [out], %s; ret; }"
    ".func (.param .b32 out) seven(.param .b32 in) { st.param.b32 [out], 7; ret; }"
    ".global .align 8 .u64 table[2] = {sum_to, seven};";

CHECK_WORDS(check_sums, 40, i % 2 ? 7 : i * (i + 1) / 2)

TEST(calls_may_be_indirect_and_recursive)
{
    run_case((Case){sum_to,
                    "and.b32 %r0, %id, 1; mov.u64 %rd0, table; mad.wide.u32 %rd0, %r0, 8, %rd0;"
                    "ld.global.u64 %rd1, [%rd0]; { .param .b32 a; .param .b32 r;"
                    "shape: .callprototype (.param .b32 _) _ (.param .b32 _);"
                    "st.param.b32 [a], %id; call (r), %rd1, (a), shape; ld.param.b32 %r1, [r]; }"
                    "st.global.u32 [%own], %r1;",
                    1, 40, .check = check_sums});
    run_case((Case){
        sum_to, "{ .param .b32 a; .param .b32 r; st.param.b32 [a], -1; call (r), sum_to, (a); }", 1,
        1, .status = EXEC_STACK_OVERFLOW});
}

CHECK_WORDS(check_table, 32, 10 * (i % 3 + 1))

TEST(a_jump_table_sends_each_lane_its_way)
{
    run_case((Case){.body = "rem.u32 %r0, %id, 3; ways: .branchtargets a, b, c; brx.idx %r0, ways;"
                            "a: mov.u32 %r1, 10; bra join; b: mov.u32 %r1, 20; bra join;"
                            "c: mov.u32 %r1, 30; join: st.global.u32 [%own], %r1;",
                    1,
                    32,
                    .check = check_table});
}

CHECK_WORDS(check_generic, 32, i + 5)

TEST(one_generic_access_may_reach_every_space)
{
    run_case((Case){".shared .align 4 .b8 tile[128];",
                    ".local .align 4 .b8 depot[8]; cvta.local.u64 %rd0, depot;"
                    "cvta.shared.u64 %rd1, tile; mad.wide.u32 %rd1, %id, 4, %rd1;"
                    "rem.u32 %r0, %id, 3; setp.eq.u32 %p0, %r0, 0; setp.eq.u32 %p1, %r0, 1;"
                    "selp.b64 %rd2, %rd0, %own, %p0; selp.b64 %rd2, %rd1, %rd2, %p1;"
                    "st.u32 [%rd2], %id; ld.u32 %r1, [%rd2]; add.u32 %r1, %r1, 5;"
                    "st.global.u32 [%own], %r1;",
                    1, 32, .check = check_generic});
}

// 1 + 2^-12 squared is 1 + 2^-11 + 2^-24, and only a fused subtraction keeps the last term.
CHECK_WORDS(check_contraction, 2, i ? 0 : 0x33800000)

TEST(products_are_contracted_unless_they_name_a_rounding)
{
    run_case((Case){.body = "mov.f32 %f0, 0f3F800800; mul.f32 %f1, %f0, %f0;"
                            "sub.f32 %f2, %f1, 0f3F801000; st.global.f32 [%base], %f2;"
                            "mul.rn.f32 %f3, %f0, %f0; sub.f32 %f4, %f3, 0f3F801000;"
                            "st.global.f32 [%base+4], %f4;",
                    1,
                    1,
                    .check = check_contraction});
}

static void check_nothing_written(const Rig *rig)
{
    assert_int_equal(rig->words[RIG_WORDS - 1], 0);
    assert_int_equal(rig->error.code, EXIT_PROGRAM);
}

TEST(faults_name_the_thread_and_the_buffer_and_write_nothing)
{
    run_case((Case){
        .body = "st.global.u32 [%own+65524], 1;",
        1,
        32,
        1,
        check_nothing_written,
        EXEC_OUT_OF_BOUNDS,
        "just past the end of the nearest buffer (65,536 bytes, words), in thread (3, 0, 0)"});
    run_case((Case){.body = "ld.global.u32 %r0, [%own+2];",
                    1,
                    32,
                    .status = EXEC_MISALIGNED,
                    "misaligned read of 4 bytes"});
    run_case((Case){
        .body = "mul.wide.u32 %rd0, %id, 64; add.s64 %rd0, %base, %rd0; ld.global.u32 %r0, [%rd0];",
        64,
        32,
        2,
        .status = EXEC_OUT_OF_BOUNDS,
        "of block (32, 0, 0)"});
    run_case((Case){".shared .align 4 .b8 tile[64];", "ld.shared.u32 %r0, [tile+-4];", 1, 1,
                    .status = EXEC_OUT_OF_BOUNDS,
                    "4 bytes before the block's 64 bytes of shared memory"});
    run_case((Case){.body = "mov.u64 %rd0, 0; st.u32 [%rd0], 1;",
                    1,
                    1,
                    .status = EXEC_OUT_OF_BOUNDS,
                    "null pointer"});
}

TEST(deadlocks_and_runaways_end)
{
    run_case((Case){.body = "shr.u32 %r0, %id, 5; bar.sync %r0, 64;",
                    1,
                    64,
                    .status = EXEC_DEADLOCK,
                    "1 of 2 warps have reached barrier 0"});
    run_case((Case){.body = "again: bra again;", 1, 32, .status = EXEC_STOPPED});
    run_case((Case){
        .body = "wait: ld.volatile.u32 %r0, [%base]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;",
        1,
        32,
        .status = EXEC_STOPPED,
        "still running"});
    run_case((Case){.body = "trap;", 1, 32, .status = EXEC_TRAP});
}

TEST(an_unsupported_instruction_fails_only_when_reached)
{
    const char *body = "setp.lt.u32 %p0, %id, 32; @%p0 ret; frobnicate.b32 %r0, %r1;";
    run_case((Case){.body = body, 1, 32});
    run_case((Case){.body = body, 2, 32, .status = EXEC_UNSUPPORTED, "`frobnicate.b32`"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_meet_again_even_where_the_join_is_written_first),
        cmocka_unit_test(a_loop_with_two_ways_back_keeps_its_lanes_in_step),
        cmocka_unit_test(a_barrier_orders_shared_memory_and_forgets_exited_threads),
        cmocka_unit_test(a_barrier_counts_votes_from_different_branches),
        cmocka_unit_test(shuffles_in_different_branches_meet),
        cmocka_unit_test(lanes_of_one_warp_can_share_a_spin_lock),
        cmocka_unit_test(sums_kept_by_each_worker_arrive_before_anything_reads_them),
        cmocka_unit_test(blocks_can_wait_for_later_blocks),
        cmocka_unit_test(a_counted_poll_does_not_hold_up_the_warp_that_it_waits_for),
        cmocka_unit_test(warps_can_wait_at_different_barriers),
        cmocka_unit_test(a_team_breaks_up_when_a_member_waits_for_another),
        cmocka_unit_test(a_team_breaks_up_when_its_members_use_different_memory),
        cmocka_unit_test(a_barrier_with_a_count_completes_for_each_group_that_reaches_it),
        cmocka_unit_test(
            a_warp_prints_all_that_it_has_before_the_next_unless_a_barrier_comes_between),
        cmocka_unit_test(calls_may_be_indirect_and_recursive),
        cmocka_unit_test(a_jump_table_sends_each_lane_its_way),
        cmocka_unit_test(one_generic_access_may_reach_every_space),
        cmocka_unit_test(products_are_contracted_unless_they_name_a_rounding),
        cmocka_unit_test(faults_name_the_thread_and_the_buffer_and_write_nothing),
        cmocka_unit_test(deadlocks_and_runaways_end),
        cmocka_unit_test(an_unsupported_instruction_fails_only_when_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
