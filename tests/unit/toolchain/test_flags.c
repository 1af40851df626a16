#include "support/text.h"
#include "testing.h"
#include "toolchain/flags.h"

static Strings split(Arena *arena, const char *text)
{
    Strings flags = {0};
    Error error;
    assert_true(flags_split(arena, text, &flags, &error));
    return flags;
}

TEST(flags_split_as_in_a_shell_but_nothing_expands)
{
    Arena arena = {0};
    Strings flags = split(&arena, " -I'my dir'  -DA=\"x \\\"y\\\"\" a\\ b $HOME `id` ''\r\n");
    assert_string_equal(text_join(&arena, &flags, "|"), "-Imy dir|-DA=x \"y\"|a b|$HOME|`id`|");
    Error error;
    assert_false(flags_split(&arena, "-I'open", &flags, &error));
    assert_contains(error.message, "never closed");
    arena_free(&arena);
}

TEST(the_users_architectures_are_kept_and_get_ptx)
{
    static const char *const cases[][3] = {
        {"-O2", "-O2 -lineinfo -arch=sm_90", "-O2 -lineinfo -arch=compute_90"},
        {"-arch native", "-lineinfo -arch=sm_90", "-lineinfo -arch=compute_90"},
        {"-arch=sm_80", "-arch=sm_80 -lineinfo", "-lineinfo -arch=compute_80"},
        {"-G --gpu-architecture sm_90a", "-G --gpu-architecture sm_90a", "-G -arch=compute_90a"},
        {"-gencode arch=compute_86,code=sm_86 -gencode=arch=compute_100,code=sm_100",
         "-gencode arch=compute_86,code=sm_86 -gencode=arch=compute_100,code=sm_100 -lineinfo "
         "-gencode=arch=compute_86,code=compute_86",
         "-lineinfo -arch=compute_86"},
        {"-cudart static -o a.out -c -Xcompiler -MD", "-Xcompiler -MD -lineinfo -arch=sm_90",
         "-Xcompiler -MD -lineinfo -arch=compute_90"},
    };
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Strings flags = split(&arena, cases[i][0]);
        Strings program = flags_for_program(&arena, &flags, 90);
        Strings ptx = flags_for_ptx(&arena, &flags, 90);
        assert_string_equal(text_join(&arena, &program, " "), cases[i][1]);
        assert_string_equal(text_join(&arena, &ptx, " "), cases[i][2]);
    }
    arena_free(&arena);
}

TEST(options_reach_ptxas_as_nvcc_passes_them)
{
    Arena arena = {0};
    Strings flags =
        split(&arena, "-O3 -Xptxas -O2,-dlcm=cg --maxrregcount 40 -fmad=false -rdc true");
    assert_string_equal(flags_for_ptxas(&arena, &flags),
                        "-O2 -dlcm=cg -maxrregcount=40 --fmad false --compile-only ");
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_split_as_in_a_shell_but_nothing_expands),
        cmocka_unit_test(the_users_architectures_are_kept_and_get_ptx),
        cmocka_unit_test(options_reach_ptxas_as_nvcc_passes_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
