#include "testing.h"
#include "toolchain/names.h"

static const char *const names[][2] = {
    {"plain_c", "plain_c"},
    {"_Z6kernelPfi", "kernel"},
    {"_Z5applyIZ4stepiEUliE_EvT_", "apply<lambda in step>"},
    {"_Z5applyIZ4stepiEUliE0_EvT_", "apply<lambda 2 in step>"},
    {"_ZN3sim5scaleINS_3BoxIhEELi4ELNS_4ModeE1EEEvPT_", "sim::scale<Box<unsigned char>, 4, 1>"},
    {"__nv_static_26__2ee0ac17_5_nm_cu__Z4stepi__ZN3sim37_GLOBAL__N__2ee0ac17_5_nm_cu__"
     "Z4stepi6hiddenEi",
     "sim::hidden"},
    {"_ZN3cub1V6detail6reduce18DeviceReduceKernelIJN6thrust1V10device_ptrI6float4EE5Twice6__"
     "halfyEEEvv",
     "cub::DeviceReduceKernel<Twice>"},
    {"_ZN3cub1V6detail8for_each13static_kernelIJlN6thrust1V8cuda_cub6__fill7functorIJfEEEEEEvv",
     "thrust::fill"},
    {"_ZN6thrust1V8cuda_cub4core13_kernel_agentIJNS1_8__unique9InitAgentIJiEEEEEEvv",
     "thrust::unique::InitAgent"},
    {"_ZN3sim5scaleI!damaged", "sim::scale<...>"},
};

TEST(names_keep_what_a_user_would_recognise)
{
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(name_readable(&arena, names[i][0]), names[i][1]);
    assert_string_equal(name_demangle(&arena, "_Z6kernelPfi"), "kernel(float*, int)");
    arena_free(&arena);
}

TEST(any_symbol_gets_a_name_of_modest_length)
{
    uint64_t seed = 3;
    for (int round = 0; round < 5000; round++) {
        Arena arena = {0};
        char *symbol = arena_string(&arena, names[test_random(&seed) % COUNT_OF(names)][0]);
        size_t size = strlen(symbol);
        for (int changes = 0; changes < 2; changes++)
            symbol[test_random(&seed) % size] = symbol[test_random(&seed) % size];
        assert_in_range(strlen(name_readable(&arena, symbol)), 1, 160);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_keep_what_a_user_would_recognise),
        cmocka_unit_test(any_symbol_gets_a_name_of_modest_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
