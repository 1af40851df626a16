// The expected time in the line of progress.
#include "testing.h"

#include "run/outlook.h"

// Of one process that started at time 0.
static void check(ProcessStatus status, double now, const char *wanted)
{
    Arena arena = {0};
    ProcessRecords records = {0};
    ARRAY_PUSH(&arena, &records, (ProcessRecord){status});
    const char *advice = outlook_advice(&arena, &records, 0, now);
    assert_string_equal(advice ? advice : "", wanted);
    arena_free(&arena);
}

static ProcessStatus in_first_launch(uint64_t blocks_done, uint64_t blocks)
{
    return (ProcessStatus){1, .in_kernel = true,
                           .progress = {.began = 1, .blocks = blocks, .blocks_done = blocks_done}};
}

TEST(a_long_launch_is_foretold_from_its_blocks)
{
    check(in_first_launch(10, 3000), 3, "heading for at least 10 min: try --skim");
    check(in_first_launch(10, 100), 3, "");
    check(in_first_launch(0, 2), 3, "");
    check(in_first_launch(0, 2), 70, "heading for at least 70 s: try --skim");
}

TEST(a_loop_of_launches_has_a_rate)
{
    check((ProcessStatus){5, .progress.seconds = 10}, 10,
          "100 launches would take 3 min: try --skim");
    check((ProcessStatus){5000, .progress.seconds = 10}, 10, "");
    check((ProcessStatus){4000, .progress.seconds = 40}, 40,
          "10,000 launches would take 100 s: try --skim");
}

TEST(the_programs_own_code_draws_no_advice)
{
    check((ProcessStatus){5, .progress.seconds = 0.1}, 300, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_launch_is_foretold_from_its_blocks),
        cmocka_unit_test(a_loop_of_launches_has_a_rate),
        cmocka_unit_test(the_programs_own_code_draws_no_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
