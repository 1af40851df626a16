#include "testing.h"
#include "toolchain/name_patterns.h"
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
        assert_in_range(strlen(name_whole(&arena, symbol, 1)), 1, 400);
        assert_true(patterns_match_kernel("*", symbol));
        arena_free(&arena);
    }
}

TEST(a_whole_name_has_the_users_letters_and_a_lambdas_line)
{
    Arena arena = {0};
    assert_string_equal(name_whole(&arena, names[3][0], 12), "apply<lambda 2 in step:12>");
    assert_string_equal(name_whole(&arena, "_Z15gr_u00f6_u00dfePf", 0), "größe");
    assert_string_equal(name_whole(&arena, "_Z10pack_u8888Pf", 0), "pack_u8888");
    assert_string_equal(name_whole(&arena, "_Z13convert_u8f32Pf", 0), "convert_u8f32");
    assert_string_equal(name_whole(&arena, "_Z10flux_ufacePf", 0), "flux_uface");
    assert_string_equal(name_whole(&arena, "_Z12_u8a08_u7b97Pf", 0), "計算");
    assert_string_equal(name_parameters(&arena, "_Z5applyPFviEPf"), "(void (*)(int), float*)");
    arena_free(&arena);
}

TEST(patterns_choose_kernels_by_any_name_that_a_report_gives)
{
    const char *symbol = "_ZN1a1b5scaleIfLi4EEEvPf";
    const char *matching[] = {NULL,
                              symbol,
                              "scale",
                              "b::scale",
                              "sc*",
                              "other\nscale",
                              "a::b::scale<float, 4>",
                              "scale<float,4>(float *)",
                              "scale<float, 4> at a.cu:3 #2"};
    for (size_t i = 0; i < COUNT_OF(matching); i++)
        assert_true(patterns_match_kernel(matching[i], symbol));
    const char *others[] = {"scal", "float", "scale<float, 4>(double*)", "scale<float, 2>"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(patterns_match_kernel(others[i], symbol));
    assert_true(patterns_match_kernel("apply<lambda 2 in step:12>", names[3][0]));
    assert_false(patterns_match_kernel("apply<lambda in step:11>", names[3][0]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_keep_what_a_user_would_recognise),
        cmocka_unit_test(any_symbol_gets_a_name_of_modest_length),
        cmocka_unit_test(a_whole_name_has_the_users_letters_and_a_lambdas_line),
        cmocka_unit_test(patterns_choose_kernels_by_any_name_that_a_report_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
