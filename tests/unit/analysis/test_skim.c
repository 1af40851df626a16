// Runs seeded launches under --skim with little of its budget left, beside a session that runs all.
#include "testing.h"

#include "analysis/session.h"
#include "analysis/skim/account.h"
#include "device/device_file.h"
#include "support/bits.h"

#include <math.h>

// Each thread adds 1 to its own word, after `rounds + slope * block / 64` trips round a loop.
static const char tally[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry tally(.param .u64 data, .param .u32 rounds, .param .u32 slope)\n"
    "{\n.reg .b32 %r<16>;\n.reg .b64 %d<4>;\n.reg .pred %p;\n"
    "ld.param.u64 %d1, [data];\nld.param.u32 %r1, [rounds];\nld.param.u32 %r2, [slope];\n"
    "mov.u32 %r3, %ctaid.x;\nmov.u32 %r4, %ctaid.y;\nmov.u32 %r5, %nctaid.x;\n"
    "mov.u32 %r6, %ntid.x;\nmov.u32 %r7, %tid.x;\n"
    "mad.lo.u32 %r8, %r4, %r5, %r3;\nmad.lo.u32 %r9, %r8, %r6, %r7;\n"
    "shr.u32 %r10, %r8, 6;\nmad.lo.u32 %r11, %r10, %r2, %r1;\nmov.u32 %r12, 0;\n"
    "again:\nadd.u32 %r12, %r12, 1;\nsetp.lt.u32 %p, %r12, %r11;\n@%p bra again;\n"
    "mul.wide.u32 %d2, %r9, 4;\nadd.u64 %d3, %d1, %d2;\n"
    "ld.global.u32 %r13, [%d3];\nadd.u32 %r14, %r13, 1;\nst.global.u32 [%d3], %r14;\n"
    "ret;\n}\n";

enum { LOOP = 13, THREADS = 64, MOST_BLOCKS = 1 << 14 };
static const double SPENT = 30e9; // which leaves a fortieth of each allowance

typedef struct Bench {
    Arena arena;
    Memory *memory;
    Session *session;
    SessionKernel *kernel;
    const Buffer *data;
} Bench;

static void open_bench(Bench *bench, bool skims, unsigned jobs)
{
    Error error;
    *bench = (Bench){.memory = memory_create()};
    bench->session = session_create(&(SessionSettings){device_load(&bench->arena, "h100", &error),
                                                       bench->memory, jobs, .skims = skims});
    if (skims)
        session_skim(bench->session)->budget = (EffortBudget){SPENT, SPENT};
    DeviceCode code = {.ptx = tally, .ptx_architecture = 90};
    bench->kernel = session_kernel(session_load(bench->session, &code, 1, &error), "tally", &error);
    bench->data = memory_allocate(bench->memory, (size_t)MOST_BLOCKS * THREADS * 4, BUFFER_DEVICE);
}

static void launch(Bench *bench, Dim3 grid, uint32_t rounds, uint32_t slope)
{
    uint64_t parameters[] = {bench->data->address, rounds | (uint64_t)slope << 32};
    SessionResult result;
    Error error;
    assert_true(session_launch(bench->session, bench->kernel,
                               &(SessionLaunch){{grid, {THREADS, 1, 1}, 0, parameters}}, &result,
                               &error));
}

typedef struct Outcome {
    double trips, launches;
    uint64_t blocks_run; // once; none may have run twice
} Outcome;

static Outcome close_bench(Bench *bench, uint32_t most_runs)
{
    Profile profile;
    Outcome outcome = {0};
    session_profile(bench->session, &bench->arena, false, &profile);
    ARRAY_EACH (group, &profile.kernels.items[0].groups) {
        outcome.trips += (double)profile_site(group, LOOP)->executed.warps;
        outcome.launches += group->workload.launches;
    }
    for (size_t block = 0; block < MOST_BLOCKS; block++) {
        uint32_t runs = ((const uint32_t *)bench->data->bytes)[block * THREADS];
        assert_true(runs <= most_runs);
        outcome.blocks_run += runs;
    }
    session_destroy(bench->session);
    memory_destroy(bench->memory);
    arena_free(&bench->arena);
    return outcome;
}

static double trips_of(Dim3 grid, uint32_t rounds, uint32_t slope)
{
    uint64_t trips = 0;
    for (uint64_t block = 0; block < dim3_volume(grid); block++)
        trips += (rounds + block / 64 * slope) * (THREADS / WARP_SIZE);
    return (double)trips;
}

TEST(a_sample_runs_no_block_twice_and_is_the_same_for_any_workers)
{
    unsigned sampled = 0;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        uint64_t bits = bits_mix(seed);
        Dim3 grid = {1 + bits % 128, 1 + (bits >> 8) % 128, 1};
        uint32_t rounds = 1 + (bits >> 16) % 600, slope = (bits >> 32) % 8;
        Outcome outcomes[2];
        for (unsigned jobs = 1; jobs <= 2; jobs++) {
            Bench bench;
            open_bench(&bench, true, jobs);
            launch(&bench, grid, rounds, slope);
            outcomes[jobs - 1] = close_bench(&bench, 1);
        }
        assert_memory_equal(&outcomes[0], &outcomes[1], sizeof *outcomes);
        bool is_whole = outcomes->blocks_run == dim3_volume(grid);
        assert_true(fabs(outcomes->trips / trips_of(grid, rounds, slope) - 1) <=
                    (is_whole ? 0 : 0.05));
        sampled += !is_whole;
    }
    assert_in_range(sampled, 3, 10);
}

TEST(a_block_too_long_to_run_is_scaled_by_its_trips)
{
    Bench bench;
    Dim3 grid = {3, 1, 1};
    open_bench(&bench, true, 1);
    launch(&bench, grid, 2000000000, 0);
    assert_true(fabs(close_bench(&bench, 0).trips / trips_of(grid, 2000000000, 0) - 1) < 0.01);
}

TEST(launches_in_a_cycle_on_a_shrinking_grid_are_scaled_from_a_few)
{
    enum { LAUNCHES = 3000 };
    Bench bench;
    open_bench(&bench, true, 1);
    double trips = 0;
    for (uint32_t turn = 0; turn < LAUNCHES; turn++) {
        Dim3 grid = {200 - turn / 20, 1, 1};
        launch(&bench, grid, 3U << 2 * (turn % 3), 0);
        trips += trips_of(grid, 3U << 2 * (turn % 3), 0);
    }
    Outcome outcome = close_bench(&bench, LAUNCHES / 20);
    assert_true(outcome.launches == LAUNCHES && fabs(outcome.trips / trips - 1) < 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_runs_no_block_twice_and_is_the_same_for_any_workers),
        cmocka_unit_test(a_block_too_long_to_run_is_scaled_by_its_trips),
        cmocka_unit_test(launches_in_a_cycle_on_a_shrinking_grid_are_scaled_from_a_few),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
