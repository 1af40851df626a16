// Finding the repeating step. A log is written as letters. A capital is a launch of that kernel, of
// 10 us; `u` is an upload, `d` a download, and `w` a wait. After a letter, `!` makes the call a
// hundred times as large, and `-` gives a launch a small grid.
#include "testing.h"

#include "profile/steps.h"

#include <ctype.h>

static void add_call(Arena *arena, EventLog *log, char letter, char size, uint64_t bytes)
{
    uint32_t site = events_site(arena, log, (HostSite){"call", "a.cu", (uint32_t)letter});
    Call call = {EVENT_WAIT_DEVICE, site};
    if (isupper(letter))
        call =
            (Call){EVENT_LAUNCH, site,
                   events_kernel(arena, log, letter == 'L' ? "_ZN3cub4sort" : (char[]){letter, 0}),
                   .share = size == '-' ? 0.01F : 1};
    else if (letter != 'w')
        call = (Call){EVENT_COPY, site, .from = letter == 'd' ? PLACE_DEVICE : PLACE_PINNED,
                      .to = letter == 'd' ? PLACE_PINNED : PLACE_DEVICE,
                      .bytes = size == '!' ? 100 * bytes : bytes};
    events_add(arena, log, &call, size == '!' ? 1000 : 10);
}

// `phases` has `<` for set-up, the loop's number for a step, and `>` for what follows.
static void check(const char *calls, const char *phases, uint64_t first_loops_steps)
{
    Arena arena = {0};
    EventLog log = {0};
    for (const char *at = calls; *at; at++)
        if (isalpha(*at))
            add_call(&arena, &log, *at, at[1], 1000 + (uint64_t)(at - calls));
    Steps steps = steps_find(&arena, &log);
    StepCursor cursor = {&steps, {&log}};
    char *found = arena_string(&arena, calls);
    for (char *at = found; *at; at++)
        if (isalpha(*at) && steps_next(&cursor))
            *at = (char)(cursor.phase == PHASE_STEP ? '1' + (int)cursor.loop : "< >"[cursor.phase]);
        else
            *at = ' ';
    assert_string_equal(found, phases);
    assert_int_equal(steps.loops.count ? steps.loops.items[0].steps : 0, first_loops_steps);
    arena_free(&arena);
}

TEST(two_steps_are_a_loop)
{
    check("u A A d", "< 1 1 >", 2);
    check("vI! uABdw uABdw e", "<<  11111 11111 >", 2);
}

TEST(a_helper_that_also_serves_the_setup_is_split)
{
    check("u!u! uA uA uA d", "< <  11 11 11 >", 3);
    check("u Au Au Au d", "< 11 11 11 >", 3);
    check("u! A uA uA d", "<  1 11 11 >", 3);
    check("A uuu A A A d", "1 <<< 1 1 1 >", 4);
}

TEST(a_first_step_may_differ)
{
    check("u AXvB AB AB d", "< 1<<1 11 11 >", 3);
}

TEST(an_inner_solver_is_part_of_the_step)
{
    check("u PSTSTST PST PSTST d", "< 1111111 111 11111 >", 3);
    check("u STSTSTQ STQ d", "< 1111111 111 >", 2);
}

TEST(output_every_few_steps_is_not_the_step)
{
    check("u A A AOd A A AOd A A AOd A e", "< 1 1 111 1 1 111 1 1 111 1 >", 10);
    check("u Ad A A Ad A A e", "< 11 1 1 11 1 1 >", 6);
}

TEST(loops_may_follow_one_another)
{
    check("u AwAwAw d u BwBwBw d", "< 111111 < < 222222 >", 3);
}

TEST(a_cut_run_keeps_its_whole_steps)
{
    check("u ABC A", "< 111 >", 1);
    check("u ABC ABC AB", "< 111 111 >>", 2);
    check("u PSS PSSS PS", "< 111 1111 11", 3);
    check("u ABC ABC", "< 111 111", 2);
}

TEST(what_only_serves_the_real_work_is_no_loop)
{
    check("uuuu A B d", "<<<< < < <", 0);
    check("FFF A! d", "<<< <  <", 0);
    check("A! R R R- d", "<  < < <  <", 0);
    check("A LLLL B d", "< <<<< < <", 0);
    check("WW AAAAAAAA d", "<< 11111111 >", 8);
    check("AAAAAAAA B! d", "<<<<<<<< <  <", 0);
    check("", "", 0);
}

TEST(the_main_kernel_is_not_set_up)
{
    check("A! T-T-T-", "<  < < < ", 0);
    check("F A! F d", "< <  < <", 0);
    check("A!CD B!CD E!CD G!CD H!CD I!CD J!CD K!CD", "< << < << < << < << < << < << < << < <<", 0);
    check("A!A! B!B!B!BBBBB", "1 1  2 2 2 22222", 2);
}

TEST(a_long_set_up_is_still_set_up)
{
    check("I! A A", "<  1 1", 2);
    check("I! A-B A-B", "<  1 1 1 1", 2);
}

TEST(any_log_is_divided_in_order)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Arena arena = {0};
        EventLog log = {0};
        uint64_t random = seed, calls = test_random(&random) % 24, counted = 0, visited = 0;
        for (uint64_t i = 0; i < calls; i++)
            add_call(&arena, &log, "AuBdCwDE"[(test_random(&random) % 4 + i * (seed % 3) / 4) % 8],
                     ' ', 8);
        Steps steps = steps_find(&arena, &log);
        uint64_t end = 0;
        ARRAY_EACH (stretch, &steps.stretches) {
            assert_true(end <= stretch->first && stretch->first < stretch->end);
            end = stretch->end;
        }
        assert_true(end <= calls);
        ARRAY_EACH (loop, &steps.loops)
            assert_true(loop->steps > 0);
        for (size_t i = 0; i < log.events.count; i++)
            counted += steps.in_step[i];
        for (StepCursor at = {&steps, {&log}}; steps_next(&at);)
            visited += at.phase == PHASE_STEP;
        assert_int_equal(counted, visited);
        arena_free(&arena);
    }
}

TEST(a_million_irregular_calls_are_one_loop)
{
    Arena arena = {0};
    EventLog log = {0};
    uint64_t random = 1, step = 0, calls = 0;
    add_call(&arena, &log, 'I', '!', 0);
    Call outer = {EVENT_LAUNCH, .kernel = events_kernel(&arena, &log, "outer")};
    Call inner = {EVENT_LAUNCH, .kernel = events_kernel(&arena, &log, "inner")};
    for (; calls < 1000000; step++)
        for (uint64_t i = 0, count = 2 + test_random(&random) % 30; i < count; i++, calls++)
            events_add(&arena, &log, i ? &inner : &outer, 1);
    add_call(&arena, &log, 'd', ' ', 8);
    Steps steps = steps_find(&arena, &log);
    assert_true(steps.loops.count == 1 && steps.loops.items[0].steps == step);
    assert_int_equal(steps.in_step[1] + steps.in_step[2], calls);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_steps_are_a_loop),
        cmocka_unit_test(a_helper_that_also_serves_the_setup_is_split),
        cmocka_unit_test(a_first_step_may_differ),
        cmocka_unit_test(an_inner_solver_is_part_of_the_step),
        cmocka_unit_test(output_every_few_steps_is_not_the_step),
        cmocka_unit_test(loops_may_follow_one_another),
        cmocka_unit_test(a_cut_run_keeps_its_whole_steps),
        cmocka_unit_test(what_only_serves_the_real_work_is_no_loop),
        cmocka_unit_test(the_main_kernel_is_not_set_up),
        cmocka_unit_test(a_long_set_up_is_still_set_up),
        cmocka_unit_test(any_log_is_divided_in_order),
        cmocka_unit_test(a_million_irregular_calls_are_one_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
