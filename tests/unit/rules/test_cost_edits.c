// The edits with which a repair is priced keep a cost's counters consistent.
#include "testing.h"

#include "rules/cost_edits.h"

TEST(coalescing_keeps_the_footprint_and_drops_the_waste)
{
    Cost cost = {.counters = {.global_load_requests = 100,
                              .global_load_sectors = 3200,
                              .global_load_sectors_ideal = 400,
                              .l1_lines = 3200,
                              .l1_wavefronts = 3200,
                              .l2_read_sectors = 3200,
                              .l2_read_lines = 3200,
                              .dram_read_bytes = 204800,
                              .dram_scattered_bytes = 204800,
                              .footprint_bytes = 6400}};
    cost_coalesce(&cost);
    assert_float_equal(cost.counters.global_load_sectors, 400, 1e-6);
    assert_float_equal(cost.counters.l1_wavefronts, 100, 1e-6);
    assert_float_equal(cost.counters.l2_read_lines, 100, 1e-6);
    assert_float_equal(cost.counters.dram_read_bytes, 12800, 1e-6);
    assert_float_equal(cost.counters.dram_scattered_bytes, 0, 1e-6);
    cost_localise(&cost);
    assert_float_equal(cost.counters.dram_read_bytes, 6400, 1e-6);
}

TEST(reshaping_fills_warps_and_moves_no_more_bytes)
{
    Workload workload = {.launches = 1, .blocks = 1600, .block = {48, 1, 1}};
    workload.cost.machine.warp_instructions = 10 * workload_warps(&workload);
    workload.cost.machine.calls = workload.cost.machine.code_misses = workload_warps(&workload);
    workload.cost.counters.dram_read_bytes = 1e6;
    workload_reshape(&workload, (Dim3){256, 1, 1});
    assert_float_equal(workload.blocks, 300, 1e-6);
    assert_float_equal(workload.cost.machine.warp_instructions, 10 * 300 * 8, 1e-3);
    assert_float_equal(workload.cost.machine.calls, 300 * 8, 1e-3);
    assert_float_equal(workload.cost.machine.code_misses, 300 * 8, 1e-3);
    assert_float_equal(workload.cost.counters.dram_read_bytes, 1e6, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coalescing_keeps_the_footprint_and_drops_the_waste),
        cmocka_unit_test(reshaping_fills_warps_and_moves_no_more_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
