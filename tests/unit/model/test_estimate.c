// The time model on made-up workloads. tests/e2e/test_timing.py compares it with hardware.
#include "testing.h"

#include "device/device_file.h"
#include "model/estimate.h"

#include <math.h>

static Arena arena;
static const Device *device;

// A launch in which each warp runs a few independent instructions.
static Workload light_work(double blocks, uint32_t threads)
{
    Workload workload = {.launches = 1, .blocks = blocks, .block = {threads, 1, 1}};
    workload.cost.machine.warp_instructions = 10 * workload_warps(&workload);
    workload.cost.machine.stall_cycles = 20 * workload_warps(&workload);
    return workload;
}

#define COUNTER(name) offsetof(Cost, counters.name)
#define MACHINE(name) offsetof(Cost, machine.name)

static const struct {
    size_t figure;
    Bound bound;
} causes[] = {
    {COUNTER(dram_read_bytes), BOUND_DRAM},
    {COUNTER(l2_write_sectors), BOUND_L2},
    {COUNTER(l1_wavefronts), BOUND_L1},
    {COUNTER(shared_wavefronts), BOUND_SHARED},
    {COUNTER(constant_passes), BOUND_CONSTANT},
    {COUNTER(atomic_delay), BOUND_ATOMICS},
    {MACHINE(warps[PIPE_TEXTURE]), BOUND_TEXTURE},
    {MACHINE(warp_instructions), BOUND_ISSUE},
    {MACHINE(warps[PIPE_FP32]), BOUND_FP32},
    {MACHINE(warps[PIPE_INTEGER]), BOUND_INTEGER},
    {MACHINE(warps[PIPE_FP64]), BOUND_FP64},
    {MACHINE(warps[PIPE_SPECIAL]), BOUND_SPECIAL},
    {MACHINE(tensor_flops[TENSOR_TF32]), BOUND_TENSOR},
    {MACHINE(warps[PIPE_BARRIER]), BOUND_BARRIERS},
    {MACHINE(stall_cycles), BOUND_LATENCY},
};

static double *figure(Workload *workload, size_t cause)
{
    return (double *)((char *)&workload->cost + causes[cause].figure);
}

TEST(each_cause_is_named_when_it_dominates)
{
    for (size_t cause = 0; cause < COUNT_OF(causes); cause++) {
        Workload workload = light_work(10560, 256);
        *figure(&workload, cause) = 1e12;
        Estimate result = estimate(device, &workload);
        assert_string_equal(bound_names[result.bound], bound_names[causes[cause].bound]);
        assert_true(result.us >= result.limit_us[result.bound]);
        assert_true(result.us < 1.2 * result.limit_us[result.bound]);
    }
}

TEST(the_shape_of_a_launch_can_be_its_bound)
{
    Workload tiny = light_work(1, 32), crowded = light_work(1e6, 32), few = light_work(4, 256);
    few.cost.machine.stall_cycles *= 1e4;
    assert_int_equal(estimate(device, &tiny).bound, BOUND_LAUNCH);
    assert_int_equal(estimate(device, &crowded).bound, BOUND_BLOCK_START);
    assert_int_equal(estimate(device, &few).bound, BOUND_SHORT_GRID);
    assert_true(estimate(device, &(Workload){0}).us == 0);
}

TEST(one_block_past_a_wave_costs_another)
{
    double us[2];
    for (int extra = 0; extra < 2; extra++) {
        Workload workload = light_work(2 * device->sm_count + extra, 1024);
        workload.cost.machine.stall_cycles *= 1e5;
        us[extra] = estimate(device, &workload).us;
    }
    assert_float_equal(us[1] / us[0], 2, 0.01);
}

TEST(the_fullest_scheduler_sets_the_time)
{
    double us[2];
    for (int i = 0; i < 2; i++) {
        Workload workload = light_work(device->sm_count, i ? 256 : 160);
        workload.cost.machine.warp_instructions *= 1e6;
        us[i] = estimate(device, &workload).us;
    }
    assert_true(us[0] > 0.85 * us[1]); // five warps against eight
}

TEST(uneven_blocks_cost_more_in_one_wave_than_in_many)
{
    double loss[2];
    for (int i = 0; i < 2; i++) {
        Workload even = light_work(device->sm_count * (i ? 256 : 4), 256);
        even.cost.machine.warp_instructions *= 1e5;
        Workload uneven = even;
        uneven.imbalance = (Imbalance){.longest = 1, .heaviest = 1, .spread = 0.58};
        loss[i] = estimate(device, &uneven).us / estimate(device, &even).us;
    }
    assert_true(loss[0] > 1.4 && loss[0] < 2);
    assert_true(loss[1] > 1 && loss[1] < 1.05);
}

static Workload random_work(uint64_t *seed)
{
    Workload workload = light_work((double)(1 + test_random(seed) % (1 << test_random(seed) % 20)),
                                   1 + (uint32_t)(test_random(seed) % 1024));
    workload.resources.registers = 16 + (uint32_t)(test_random(seed) % 48);
    for (size_t cause = 0; cause < COUNT_OF(causes); cause++)
        *figure(&workload, cause) += workload_warps(&workload) * (double)(test_random(seed) % 200);
    return workload;
}

TEST(more_work_never_takes_less_time_and_launches_add_up)
{
    uint64_t seed = 4;
    for (int trial = 0; trial < 3000; trial++) {
        Workload workload = random_work(&seed), more = workload, thrice = workload;
        *figure(&more, test_random(&seed) % COUNT_OF(causes)) *= 1.5;
        thrice.launches *= 3;
        thrice.blocks *= 3;
        cost_scale(&thrice.cost, 3);
        double us = estimate(device, &workload).us;
        assert_true(isfinite(us) && us > device->kernel_us);
        assert_true(estimate(device, &more).us >= us * 0.9999);
        assert_float_equal(estimate(device, &thrice).us / us, 3, 1e-4);
    }
}

TEST(the_roofline_is_that_of_the_slowest_precision)
{
    Cost cost = {.counters.dram_read_bytes = 1e6, .machine = {.flops32 = 3e6, .flops64 = 2e6}};
    Roofline roofline = estimate_roofline(device, &cost, 10);
    assert_string_equal(roofline.precision, "fp64");
    assert_float_equal(roofline.flops_per_byte, 2, 1e-6);
    assert_float_equal(roofline.gflops, 200, 1e-3);
    assert_float_equal(roofline.gbps, 100, 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_is_named_when_it_dominates),
        cmocka_unit_test(the_shape_of_a_launch_can_be_its_bound),
        cmocka_unit_test(one_block_past_a_wave_costs_another),
        cmocka_unit_test(the_fullest_scheduler_sets_the_time),
        cmocka_unit_test(uneven_blocks_cost_more_in_one_wave_than_in_many),
        cmocka_unit_test(more_work_never_takes_less_time_and_launches_add_up),
        cmocka_unit_test(the_roofline_is_that_of_the_slowest_precision),
    };
    Error error;
    device = device_load(&arena, "h100", &error);
    int failed = device ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    arena_free(&arena);
    return failed;
}
