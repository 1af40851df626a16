// Which launches may have several workers, and what a caller is told of one that polls.
#include "exec/rig.h"

#include "exec/order.h"

#include <unistd.h>

// Before each body: %rd0 is another array, and %rd1 the thread's word in it.
static bool matters(const char *body)
{
    Arena arena = {0};
    Rig *rig = rig_open(
        ".global .align 16 .b8 other[4096];",
        arena_format(&arena, "mov.u64 %%rd0, other; mad.wide.u32 %%rd1, %%id, 4, %%rd0; %s", body));
    rig->launch.grid = rig->launch.block = (Dim3){64, 1, 1};
    ExecRun run = {exec_kernel_decode(rig->module, rig->listing, EXEC_PATH_BEST, &rig->error),
                   &rig->launch};
    bool answer = order_matters(&run);
    rig_close(rig);
    arena_free(&arena);
    return answer;
}

#define LOOK_UP "ld.u32 %r0, [%rd1]; mad.wide.u32 %rd2, %r0, 4, %base;"
#define STORE_AT_R0 "mad.wide.u32 %rd2, %r0, 4, %base; st.u32 [%rd2], %id;"

TEST(blocks_that_keep_to_their_own_words_run_in_any_order)
{
    const char *const bodies[] = {
        "ld.u32 %r0, [%rd1]; ld.u32 %r1, [%rd1+4]; st.u32 [%own], %r1;",
        "ld.u32 %r0, [%own]; mad.wide.u32 %rd2, %id, 4, %base; st.u32 [%rd2], %r0;",
        "ld.u32 %r0, [%own]; setp.lt.s32 %p0, %r0, 0; @%p0 st.u32 [%own], 0;",
        "mad.wide.u32 %rd2, %id, 16, %base; ld.u32 %r0, [%rd2+8]; st.u32 [%rd2], %r0;",
        LOOK_UP "ld.u32 %r1, [%rd2]; st.u32 [%rd1], %r1;",
        LOOK_UP "atom.add.u32 %r1, [%rd2], 1;",
        LOOK_UP "red.max.u32 [%rd2], %id;",
        LOOK_UP "st.u32 [%rd2], 1;",
        "shr.u32 %r0, %id, 5;" STORE_AT_R0,
        "and.b32 %r0, %id, -32;" STORE_AT_R0,
        "and.b32 %r1, %id, 63; shl.b32 %r2, %id, 1; sub.u32 %r0, %r2, %r1;" STORE_AT_R0,
        "mov.u32 %r1, %ctaid.x; mov.u32 %r2, %nctaid.x; add.u32 %r3, %r1, 5;"
        "rem.u32 %r0, %r3, %r2;" STORE_AT_R0,
        "div.u32 %r1, %id, 48; rem.u32 %r2, %id, 48; mad.lo.u32 %r0, %r2, 90, %r1;" STORE_AT_R0,
        ".shared .b32 flag; ld.shared.u32 %r1, [flag]; setp.eq.u32 %p0, %r1, 0; @%p0 ret;"
        "shr.u32 %r0, %id, 5;" STORE_AT_R0,
        ".shared .b32 count; atom.shared.add.u32 %r0, [count], 1; st.u32 [%own], %r0;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        if (matters(bodies[i]))
            fail_msg("%s", bodies[i]);
}

TEST(blocks_that_may_meet_in_memory_run_in_order)
{
    const char *const bodies[] = {
        "atom.add.u32 %r0, [%base], 1; st.u32 [%rd1], %r0;",
        "atom.exch.b32 %r0, [%base], %id;",
        "red.add.f32 [%base], 0f3F800000;",
        "ld.u32 %r0, [%own+4]; st.u32 [%own], %r0;",
        "ld.u32 %r0, [%base]; setp.eq.u32 %p0, %r0, 0; @%p0 st.u32 [%base], 1;",
        "ld.u32 %r0, [%own]; red.min.u32 [%own+4], %r0;",
        LOOK_UP "st.u32 [%rd2], %id;",
        "mov.u32 %r0, %tid.x;" STORE_AT_R0,
        "and.b32 %r0, %id, 255;" STORE_AT_R0,
        "rem.u32 %r0, %id, 100;" STORE_AT_R0,
        "div.u32 %r1, %id, 100; mul.lo.u32 %r2, %r1, 100; sub.u32 %r0, %id, %r2;" STORE_AT_R0,
        "mul.lo.u32 %r1, %id, 2654435761; shr.u32 %r0, %r1, 24;" STORE_AT_R0,
        LOOK_UP "ld.u32 %r1, [%rd2]; setp.eq.u32 %p0, %r1, 0; @%p0 st.u32 [%rd2], 1;",
        "ld.u32 %r0, [%own]; ld.u32 %r1, [%own+4]; setp.lt.u32 %p0, %r0, %r1;"
        "@%p0 st.u32 [%own+4], %r0; @!%p0 st.u32 [%own], %r1;",
        "mad.wide.u32 %rd2, %id, 8, %rd0; ld.u64 %rd3, [%rd2]; st.u32 [%rd3], 1;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        if (!matters(bodies[i]))
            fail_msg("%s", bodies[i]);
}

typedef struct Host {
    uint32_t *flag;
    unsigned patience; // calls before it sets the flag
    ExecPolling how;
} Host;

static bool set_flag_late(void *context, ExecPolling how, bool has_moved)
{
    (void)has_moved;
    Host *host = context;
    host->how = how;
    *host->flag = !--host->patience;
    return true;
}

#define POLL                                                                                     \
    "mov.u32 %r1, 0; wait: ld.volatile.u32 %r0, [%base]; add.u32 %r1, %r1, 1; setp.eq.u32 %p0, " \
    "%r0, 0;"

TEST(a_wait_for_the_host_counts_once_however_long_it_lasts)
{
    const struct {
        const char *body;
        ExecPolling how;
    } cases[] = {
        {POLL "@%p0 bra wait;", EXEC_POLLING_STUCK},
        {POLL "setp.lt.and.u32 %p0, %r1, 1000000, %p0; @%p0 bra wait;", EXEC_POLLING_WAITING},
        {POLL "st.u32 [%own+4], %r1; @%p0 bra wait;", EXEC_POLLING_BUSY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Rig *rig = rig_open("", cases[i].body);
        Host host = {rig->words, 5};
        rig->launch.polling = set_flag_late;
        rig->launch.polling_context = &host;
        assert_true(rig_run(rig, EXEC_PATH_BEST, 3, 64));
        assert_int_equal(host.how, cases[i].how);
        assert_int_equal(rig_count(rig, "ld.volatile.u32")->warps == 6,
                         host.how != EXEC_POLLING_BUSY);
        rig_close(rig);
    }
}

TEST(a_wait_that_nothing_can_end_is_a_deadlock)
{
    EACH_PATH (path) {
        Rig *rig = rig_open("", POLL "@%p0 bra wait;");
        assert_false(rig_run(rig, path, 3, 64));
        assert_int_equal(rig->result.status, EXEC_DEADLOCK);
        assert_ptr_equal(&rig->result.counts[rig->result.instruction],
                         rig_count(rig, "ld.volatile.u32"));
        rig_close(rig);
    }
}

// Each looks like a wait, but ends by its own doing, after more turns than a deadlock is given.
TEST(a_loop_that_makes_its_own_progress_is_no_wait)
{
    const char *const bodies[] = {
        "again: { .param .b64 word; st.param.b64 [word], %base; call step, (word); }"
        "ld.u32 %r0, [%base]; setp.lt.u32 %p0, %r0, 5000; @%p0 bra again;",
        "again: ld.volatile.u32 %r0, [%base]; add.u32 %r1, %r0, 1; atom.cas.b32 %r2, [%base], %r0, "
        "%r1;"
        "setp.lt.u32 %p0, %r2, 4999; @%p0 bra again;",
        "again: atom.exch.b32 %r0, [%base+4], 1; atom.exch.b32 %r1, [%base+4], 0; add.u32 %r2, "
        "%r2, %r1;"
        "add.u32 %r2, %r2, %r0; setp.lt.u32 %p0, %r2, 5000; @%p0 bra again; st.u32 [%base], %r2;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        Arena arena = {0};
        Rig *rig = rig_open(
            ".func step(.param .b64 word) { .reg .b64 %a; .reg .b32 %v; ld.param.b64 %a, [word];"
            "ld.u32 %v, [%a]; add.u32 %v, %v, 1; st.u32 [%a], %v; ret; }",
            arena_format(&arena, "mov.u32 %%r2, 0; %s", bodies[i]));
        assert_true(rig_run(rig, EXEC_PATH_BEST, 1, 1));
        assert_int_equal(rig->words[0], 5000);
        assert_int_equal(rig_count(rig, "setp.lt.u32")->warps, 5000);
        rig_close(rig);
        arena_free(&arena);
    }
}

// Each warp takes a ticket now and then, and between those keeps to its block.
static const char tickets[] =
    ".shared .b32 sum; mov.u32 %r0, 0; mad.lo.u32 %r1, %t0, 7, %t2; shr.u32 %r1, %r1, 3;"
    "again: atom.shared.add.u32 %r2, [sum], 1; add.u32 %r0, %r0, 1; mad.lo.u32 %r1, %r1, 5, 3;"
    "and.b32 %r3, %r1, 62; setp.ne.u32 %p0, %r3, 0; @%p0 bra on;"
    "atom.global.add.u32 %r4, [%base], 1; mad.wide.u32 %rd0, %r4, 4, %base;"
    "mad.lo.u32 %r5, %r2, 1000, %id; st.global.u32 [%rd0+4], %r5;"
    "on: mad.lo.u32 %r6, %t0, 20, 90; setp.lt.u32 %p1, %r2, %r6; @%p1 bra again;";

// A limit on work keeps blocks from running ahead.
TEST(blocks_that_run_ahead_reach_memory_in_their_turn)
{
    for (unsigned threads = 1; threads < 100; threads += 33) {
        Rig *in_turn = rig_open("", tickets), *ahead = rig_open("", tickets);
        in_turn->launch.warp_work_limit = 1 << 30;
        in_turn->launch.resident_blocks = ahead->launch.resident_blocks = 20 + threads % 2 * 10;
        assert_true(rig_run(in_turn, EXEC_PATH_BEST, 30, threads));
        assert_true(rig_run(ahead, EXEC_PATH_BEST, 30, threads));
        assert_true(in_turn->words[0] > 100);
        assert_memory_equal(in_turn->words, ahead->words, ahead->buffer->size);
        assert_memory_equal(in_turn->result.counts, ahead->result.counts,
                            ahead->listing->instructions.count * sizeof(ExecCount));
        rig_close(in_turn);
        rig_close(ahead);
    }
}

typedef struct Stopper {
    atomic_bool stop;
    unsigned patience; // accesses
} Stopper;

static void stop_late(void *state, const ExecAccess *access)
{
    Stopper *stopper = state;
    if (access->buffer && !--stopper->patience)
        stopper->stop = true;
}

TEST(blocks_that_have_run_ahead_can_be_stopped)
{
    for (unsigned patience = 1; patience < 300; patience += 10) {
        Rig *rig = rig_open("", tickets);
        Stopper stopper = {.patience = patience};
        rig->launch.observer_list = &(ExecObserver){&stopper, .access = stop_late};
        rig->launch.observer_count = 1;
        rig->launch.stop = &stopper.stop;
        assert_false(rig_run(rig, EXEC_PATH_BEST, 30, 1));
        assert_int_equal(rig->result.status, EXEC_STOPPED);
        rig_close(rig);
    }
}

TEST(a_verdict_is_kept_only_for_the_same_pointers)
{
    Rig *rig = rig_open("", "");
    const char *text =
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".entry shift(.param .u64 from, .param .u64 to) { .reg .b32 %r<3>;"
        ".reg .b64 %rd<4>; ld.param.u64 %rd0, [from]; ld.param.u64 %rd1, [to];"
        "mov.u32 %r0, %ctaid.x; mad.wide.u32 %rd2, %r0, 4, %rd0;"
        "mad.wide.u32 %rd3, %r0, 4, %rd1; ld.u32 %r1, [%rd2+4]; st.u32 [%rd3], %r1; }";
    PtxModule *ptx = ptx_module_create(&rig->arena);
    assert_true(ptx_module_add(ptx, text, strlen(text), &rig->error));
    const PtxListing *listing = ptx_listing(ptx, ptx_function(ptx, NULL, "shift"), &rig->error);
    uint64_t pointers[2] = {rig->buffer->address};
    ExecLaunch launch = {{64, 1, 1}, {1, 1, 1}, .parameters = pointers};
    ExecRun run = {exec_kernel_decode(exec_module_load(ptx, rig->memory), listing, EXEC_PATH_BEST,
                                      &rig->error),
                   &launch};
    for (unsigned i = 0; i < 4; i++) {
        pointers[1] = pointers[0] + i % 2 * 4096;
        assert_int_equal(order_matters(&run), i % 2 == 0);
    }
    // A null argument is no array, where a pointer into no buffer may be into any.
    for (pointers[0] = 0; pointers[0] < 2; pointers[0]++)
        assert_int_equal(order_matters(&run), pointers[0]);
    rig_close(rig);
}

// Helpers answer late, early or not at all, and some have gone to sleep.
TEST(launches_in_a_row_count_every_block_once_on_any_number_of_workers)
{
    Rig *rig = rig_open("", "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 40;"
                            "@%p0 bra again; red.global.add.u32 [%base], 1;");
    ExecKernel *kernel = exec_kernel_decode(rig->module, rig->listing, EXEC_PATH_BEST, &rig->error);
    uint64_t seed = 6;
    for (unsigned launch = 0; launch < 300; launch++) {
        uint32_t blocks = 100 + test_random(&seed) % 400;
        rig->launch.grid = (Dim3){blocks, 1, 1};
        rig->launch.block = (Dim3){64, 1, 1};
        rig->launch.jobs = 1 + test_random(&seed) % 24;
        rig->words[0] = 0;
        assert_true(exec_launch(kernel, &rig->launch, &rig->result, &rig->error));
        assert_int_equal(rig->result.blocks_done, blocks);
        assert_int_equal(rig_count(rig, "red.global.add.u32")->warps, 2 * blocks);
        assert_int_equal(rig->words[0], 64 * blocks);
        if (launch % 50 == 0)
            usleep(5000);
    }
    rig_close(rig);
}

static void count_call(void *context)
{
    ++*(unsigned *)context;
}

// A helper stops at an early block that fails, and the blocks before it must still be run.
TEST(early_blocks_run_once_and_hide_no_earlier_failure)
{
    enum { BLOCKS = 400 };
    Rig *rig = rig_open("", "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 40;"
                            "@%p0 bra again; red.global.add.u32 [%base], 1;"
                            "ld.global.nc.u32 %r1, [%base+4]; mov.u32 %r2, %ctaid.x;"
                            "setp.ge.u32 %p1, %r2, %r1; @%p1 trap;");
    ExecKernel *kernel = exec_kernel_decode(rig->module, rig->listing, EXEC_PATH_BEST, &rig->error);
    uint64_t seed = 7, early[EXEC_MOST_EARLY_BLOCKS];
    unsigned helped = 0;
    ExecObserver observer = {&helped, .work_ahead = count_call, .early_blocks = early};
    rig->launch.observer_list = &observer;
    rig->launch.observer_count = 1;
    rig->launch.grid = (Dim3){BLOCKS, 1, 1};
    rig->launch.block = (Dim3){64, 1, 1};
    for (unsigned launch = 0; launch < 100; launch++) {
        observer.early_count = 1 + test_random(&seed) % COUNT_OF(early);
        for (size_t i = 0; i < observer.early_count; i++)
            early[i] = BLOCKS - 3 * (observer.early_count - i) + test_random(&seed) % 3;
        uint32_t first_failure = launch % 2 ? 100 + test_random(&seed) % 300 : BLOCKS;
        rig->launch.jobs = 2 + test_random(&seed) % 3;
        rig->words[0] = 0;
        rig->words[1] = first_failure;
        bool done = exec_launch(kernel, &rig->launch, &rig->result, &rig->error);
        assert_int_equal(done, first_failure == BLOCKS);
        if (done)
            assert_int_equal(rig->words[0], 64 * BLOCKS);
        else
            assert_int_equal(rig->result.block.x, first_failure);
    }
    assert_int_equal(helped, 100);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_that_keep_to_their_own_words_run_in_any_order),
        cmocka_unit_test(blocks_that_may_meet_in_memory_run_in_order),
        cmocka_unit_test(a_wait_for_the_host_counts_once_however_long_it_lasts),
        cmocka_unit_test(a_wait_that_nothing_can_end_is_a_deadlock),
        cmocka_unit_test(a_loop_that_makes_its_own_progress_is_no_wait),
        cmocka_unit_test(blocks_that_run_ahead_reach_memory_in_their_turn),
        cmocka_unit_test(blocks_that_have_run_ahead_can_be_stopped),
        cmocka_unit_test(a_verdict_is_kept_only_for_the_same_pointers),
        cmocka_unit_test(launches_in_a_row_count_every_block_once_on_any_number_of_workers),
        cmocka_unit_test(early_blocks_run_once_and_hide_no_earlier_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
