// Runs one small kernel through a session, and checks what is recorded, saved and merged.
#include "testing.h"

#include "analysis/session.h"
#include "device/device_file.h"
#include "support/temporary.h"
#include "support/text.h"

#include <math.h>

// out[i] = in[i * stride & mask]
static const char gather[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry gather(.param .u64 in, .param .u64 out, .param .u32 stride, .param .u32 "
    "mask)\n"
    "{\n.reg .b32 %r<9>;\n.reg .b64 %d<7>;\n"
    "ld.param.u64 %d1, [in];\nld.param.u64 %d2, [out];\n"
    "ld.param.u32 %r1, [stride];\nld.param.u32 %r2, [mask];\n"
    "mov.u32 %r3, %ctaid.x;\nmov.u32 %r4, %ntid.x;\nmov.u32 %r5, %tid.x;\n"
    "mad.lo.u32 %r6, %r3, %r4, %r5;\nmul.lo.u32 %r7, %r6, %r1;\nand.b32 %r7, %r7, %r2;\n"
    "mul.wide.u32 %d3, %r7, 4;\nadd.u64 %d4, %d1, %d3;\nld.global.u32 %r8, [%d4];\n"
    "mul.wide.u32 %d5, %r6, 4;\nadd.u64 %d6, %d2, %d5;\nst.global.u32 [%d6], %r8;\n"
    "ret;\n}\n";

enum { LOAD = 12, STORE = 15, MIB = 1 << 20, THREADS = 256, BLOCKS = 4096 };

typedef struct Bench {
    Arena arena;
    Memory *memory;
    Session *session;
    SessionKernel *kernel;
    struct {
        uint64_t in, out;
        uint32_t stride, mask;
    } parameters;
    Error error;
} Bench;

static void open_bench(Bench *bench, SessionSettings settings)
{
    *bench = (Bench){.memory = memory_create()};
    settings.device = device_load(&bench->arena, "h100", &bench->error);
    settings.memory = bench->memory;
    bench->session = session_create(&settings);
    DeviceCode code = {.ptx = gather, .ptx_architecture = 90};
    SessionModule *module = session_load(bench->session, &code, 1, &bench->error);
    assert_non_null(module);
    assert_null(session_kernel(module, "absent", &bench->error));
    bench->kernel = session_kernel(module, "gather", &bench->error);
    assert_non_null(bench->kernel);
    bench->parameters.in = memory_allocate(bench->memory, 128 * MIB, BUFFER_DEVICE)->address;
    bench->parameters.out = memory_allocate(bench->memory, 4 * MIB, BUFFER_DEVICE)->address;
    bench->parameters.mask = 32 * MIB - 1;
}

static void close_bench(Bench *bench)
{
    session_destroy(bench->session);
    memory_destroy(bench->memory);
    arena_free(&bench->arena);
}

static bool run(Bench *bench, uint32_t blocks, uint32_t stride, SessionLaunch launch)
{
    bench->parameters.stride = stride;
    launch.exec.grid = (Dim3){blocks, 1, 1};
    launch.exec.block = (Dim3){THREADS, 1, 1};
    launch.exec.parameters = &bench->parameters;
    SessionResult result;
    return session_launch(bench->session, bench->kernel, &launch, &result, &bench->error);
}

// Each line of the host is a group of its own.
static void run_from(Bench *bench, uint32_t line, uint32_t blocks, uint32_t stride)
{
    assert_true(run(bench, blocks, stride, (SessionLaunch){.launched_at = {"a.cu", line}}));
}

static Profile snapshot(Bench *bench)
{
    Profile profile;
    session_profile(bench->session, &bench->arena, false, &profile);
    return profile;
}

static const ProfileGroup *group_of(Bench *bench, size_t number)
{
    return &snapshot(bench).kernels.items[0].groups.items[number];
}

static Counters counters_of(Bench *bench, size_t number)
{
    return group_of(bench, number)->workload.cost.counters;
}

#define assert_near(value, wanted, share) assert_true(fabs((value) / (wanted)-1) <= (share))

TEST(sites_have_their_counts_buffers_and_samples)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){.jobs = 1});
    run_from(&bench, 1, 64, 2);
    const ProfileGroup *group = group_of(&bench, 0);
    const ProfileSite *load = profile_site(group, LOAD), *store = profile_site(group, STORE);
    assert_int_equal(load->cost.counters.global_load_requests, 512);
    assert_int_equal(load->cost.counters.global_load_sectors, 4096);
    assert_int_equal(load->cost.counters.global_load_sectors_ideal, 2048);
    assert_int_equal(store->cost.counters.global_store_sectors, 2048);
    const ProfileBuffer *in = &group->buffers.items[load->buffer];
    const ProfileBuffer *out = &group->buffers.items[store->buffer];
    assert_true(in->read && !in->written && in->parameter == 0);
    assert_true(out->written && !out->read && out->parameter == 1);
    assert_int_equal(load->samples.count, 8);
    ARRAY_EACH (sample, &load->samples)
        assert_int_equal(sample->addresses[3],
                         (sample->block * THREADS + sample->warp * 32 + 3) * 8);
    close_bench(&bench);
}

TEST(l2_keeps_what_fits_unless_caches_are_cold)
{
    for (int cold = 0; cold < 2; cold++) {
        Bench bench;
        open_bench(&bench, (SessionSettings){.cold_caches = cold});
        for (uint32_t line = 0; line < 4; line++)
            run_from(&bench, line, BLOCKS, line < 2 ? 2 : 16);
        assert_near(counters_of(&bench, 0).dram_read_bytes, 8.0 * MIB, 0.02);
        assert_near(counters_of(&bench, 0).footprint_bytes, 12.0 * MIB, 0.02);
        assert_near(counters_of(&bench, 1).dram_read_bytes + MIB, (cold ? 9.0 : 1.0) * MIB, 0.02);
        assert_near(counters_of(&bench, 3).dram_read_bytes, 64.0 * MIB, 0.03);
        close_bench(&bench);
    }
}

TEST(a_copy_leaves_its_bytes_in_l2)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){0});
    uint64_t in = bench.parameters.in;
    announce_copy(session_observers(bench.session),
                  &(HostWrite){.to = {memory_find(bench.memory, in), {in, in + 2 * MIB}},
                               .stays_in_l2 = true});
    run_from(&bench, 1, BLOCKS, 1);
    assert_near(counters_of(&bench, 0).dram_read_bytes, 2.0 * MIB, 0.03);
    close_bench(&bench);
}

TEST(a_small_table_stays_in_l1)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){0});
    bench.parameters.mask = 63;
    run_from(&bench, 1, BLOCKS, 1);
    Counters counters = counters_of(&bench, 0);
    assert_true(counters.l2_read_sectors < 0.02 * counters.global_load_sectors);
    assert_near(counters.reloaded_bytes, 0.75 * 4 * THREADS * BLOCKS, 0.02);
    close_bench(&bench);
}

TEST(every_figure_is_the_same_for_any_number_of_workers)
{
    Workload first;
    for (unsigned jobs = 1; jobs <= 5; jobs += 2) {
        Bench bench;
        open_bench(&bench, (SessionSettings){.jobs = jobs});
        run_from(&bench, 1, BLOCKS, 40503); // scattered enough to narrow the L2's sample
        run_from(&bench, 1, BLOCKS, 3);
        const Workload *workload = &group_of(&bench, 0)->workload;
        if (jobs == 1)
            first = *workload;
        assert_memory_equal(&workload->cost, &first.cost, sizeof first.cost);
        close_bench(&bench);
    }
}

// With helpers, a launch that is expected has its replay of L2 made early, and undone if another
// comes. These go round each cycle of strides until it is learnt.
TEST(launches_in_a_cycle_count_alike_for_any_number_of_workers)
{
    static const uint32_t cycles[][2] = {{2, 2}, {4, 1}, {16, 16}, {40503, 40503}, {3, 16}};
    Workload first;
    for (unsigned jobs = 1; jobs <= 3; jobs += 2) {
        Bench bench;
        open_bench(&bench, (SessionSettings){.jobs = jobs});
        for (size_t cycle = 0; cycle < COUNT_OF(cycles); cycle++)
            for (unsigned launch = 0; launch < 10; launch++)
                run_from(&bench, 1, BLOCKS / 2, cycles[cycle][launch % 2]);
        Profile profile = snapshot(&bench);
        Workload all = {0};
        ARRAY_EACH (group, &profile.kernels.items[0].groups)
            cost_add(&all.cost, &group->workload.cost, 1);
        if (jobs == 1)
            first = all;
        assert_true(all.cost.counters.dram_read_bytes > 0);
        assert_memory_equal(&all.cost, &first.cost, sizeof first.cost);
        close_bench(&bench);
    }
}

TEST(samples_of_blocks_and_launches_scale_to_the_whole)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){.fast = true, .cold_caches = true});
    for (int launch = 0; launch < 7; launch++)
        run_from(&bench, 1, BLOCKS, 3);
    const uint64_t chosen[] = {0, 1, 2000, 4095};
    assert_true(
        run(&bench, BLOCKS, 3,
            (SessionLaunch){{.blocks = chosen, .block_count = 4}, .repeats = 7, .measured_us = 9}));
    for (size_t number = 0; number < 2; number++) {
        const ProfileGroup *group = group_of(&bench, number);
        assert_true(group->sampled && group->workload.launches == 7);
        assert_near(group->workload.cost.counters.global_load_sectors, 7.0 * BLOCKS * 8 * 12, 1e-9);
        assert_near(group->workload.cost.counters.dram_read_bytes, 7.0 * 12 * MIB, 0.05);
    }
    assert_true(profile_group_us(group_of(&bench, 1)) == 9);
    close_bench(&bench);
}

TEST(launches_fold_into_few_groups_and_none_is_lost)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){.jobs = 1});
    uint64_t blocks = 0;
    for (uint32_t launch = 0; launch < 500; blocks += 1 + launch++ % 5)
        run_from(&bench, launch, 1 + launch % 5, launch < 400);
    const ProfileKernel *kernel = snapshot(&bench).kernels.items;
    ProfileTotals totals = profile_totals(kernel);
    assert_in_range(kernel->groups.count, 2, 64);
    assert_int_equal(totals.launches, 500);
    assert_int_equal(totals.cost.counters.global_store_requests, blocks * 8);
    const ProfileArgument *arguments = kernel->arguments.items;
    assert_true(arguments[0].pointer && !arguments[2].constant);
    assert_true(arguments[3].constant && arguments[3].bits == bench.parameters.mask);
    close_bench(&bench);
}

TEST(a_fault_names_the_kernel_and_keeps_what_ran)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){.jobs = 1});
    assert_false(run(&bench, 0, 1, (SessionLaunch){0}));
    assert_false(run(&bench, BLOCKS + 1, 1, (SessionLaunch){0}));
    assert_int_equal(bench.error.code, EXIT_PROGRAM);
    assert_contains(bench.error.message, "in gather");
    assert_int_equal(counters_of(&bench, 0).global_store_requests, BLOCKS * 8);
    close_bench(&bench);
}

TEST(patterns_choose_kernels)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){.kernel_pattern = "other"});
    run_from(&bench, 1, 2, 1);
    assert_int_equal(snapshot(&bench).kernels.count, 0);
    assert_int_equal(snapshot(&bench).other_launches, 1);
    close_bench(&bench);
}

TEST(a_profile_is_saved_loaded_and_merged)
{
    Bench bench;
    open_bench(&bench, (SessionSettings){0});
    Arena *arena = &bench.arena;
    Error *error = &bench.error;
    const char *folder = folder_make_temporary(arena, error), *path = path_join(arena, folder, "p");
    run_from(&bench, 1, 64, 2);
    Profile saved = snapshot(&bench), loaded, merged = {0};
    assert_true(profile_save(&saved, path, error) && profile_load(arena, path, &loaded, error));
    profile_merge(arena, &merged, &loaded);
    run_from(&bench, 2, 64, 1);
    Profile later = snapshot(&bench);
    profile_merge(arena, &merged, &later);

    assert_true(merged.modules.count == 1 && merged.kernels.count == 1);
    assert_non_null(profile_parse_module(arena, merged.modules.items, error));
    const ProfileKernel *kernel = merged.kernels.items;
    assert_true(kernel->groups.count == 2 && !kernel->arguments.items[2].constant);
    const ProfileSite *load = profile_site(kernel->groups.items, LOAD);
    assert_int_equal(load->cost.counters.global_load_sectors, 2 * 4096);
    assert_int_equal(load->executed.warps, 2 * 512);
    const WarpSample *sample = profile_site(saved.kernels.items->groups.items, LOAD)->samples.items;
    assert_memory_equal(load->samples.items->addresses, sample->addresses,
                        sizeof sample->addresses);

    static const struct {
        int32_t module;
        double launches;
    } damage[] = {{7, 1}, {0, -1}, {0, 1e30}, {0, NAN}};
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        saved.kernels.items->module = damage[i].module;
        saved.kernels.items->groups.items->workload.launches = damage[i].launches;
        assert_true(profile_save(&saved, path, error));
        assert_false(profile_load(arena, path, &loaded, error));
        assert_contains(error->message, "the record of gather is damaged");
    }
    folder_remove(folder);
    close_bench(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sites_have_their_counts_buffers_and_samples),
        cmocka_unit_test(l2_keeps_what_fits_unless_caches_are_cold),
        cmocka_unit_test(a_copy_leaves_its_bytes_in_l2),
        cmocka_unit_test(a_small_table_stays_in_l1),
        cmocka_unit_test(every_figure_is_the_same_for_any_number_of_workers),
        cmocka_unit_test(launches_in_a_cycle_count_alike_for_any_number_of_workers),
        cmocka_unit_test(samples_of_blocks_and_launches_scale_to_the_whole),
        cmocka_unit_test(launches_fold_into_few_groups_and_none_is_lost),
        cmocka_unit_test(a_fault_names_the_kernel_and_keeps_what_ran),
        cmocka_unit_test(patterns_choose_kernels),
        cmocka_unit_test(a_profile_is_saved_loaded_and_merged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
