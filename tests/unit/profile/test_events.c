// The event log: how it folds repeats, and that their order survives saving.
#include "testing.h"

#include "profile/events.h"

static uint32_t add_copy(Arena *arena, EventLog *log, uint64_t bytes)
{
    uint32_t site = events_site(arena, log, (HostSite){"cudaMemcpy", "a b.cu", 7});
    return events_add(arena, log, &(Call){EVENT_COPY, site, .from = PLACE_PINNED, .bytes = bytes},
                      2);
}

TEST(a_loop_folds_into_one_run)
{
    Arena arena = {0};
    EventLog log = {0};
    for (int step = 0; step < 30000; step++)
        add_copy(&arena, &log, step % 3);
    assert_int_equal(log.events.count, 3);
    assert_int_equal(log.runs.count, 1);
    assert_true(log.events.items[1].count == 10000 && log.events.items[1].device_us == 20000);
    arena_free(&arena);
}

TEST(calls_that_never_repeat_stay_bounded)
{
    Arena arena = {0};
    EventLog log = {0};
    for (uint64_t bytes = 1; bytes < 60000; bytes++)
        add_copy(&arena, &log, bytes);
    assert_in_range(log.events.count, 16384, 16500);
    arena_free(&arena);
}

TEST(any_order_comes_back_from_a_saved_log)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        Arena arena = {0};
        EventLog log = {0}, loaded;
        uint64_t random = seed, sizes[300];
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            sizes[i] = test_random(&random) % 8 ? i % (seed % 5 + 1) : test_random(&random) % 6;
            add_copy(&arena, &log, sizes[i]);
        }
        Error error;
        SavedLog written = events_save(&arena, &log), saved = {0};
        json_t *json = json_from_record(events_saved_fields, &written);
        assert_true(json_to_record(&arena, json, events_saved_fields, &saved, &error));
        json_decref(json);
        assert_true(events_load(&arena, &saved, &loaded, &error));
        size_t count = 0;
        for (EventCursor at = {&loaded}; events_next(&at);)
            assert_int_equal(loaded.events.items[at.event].call.bytes, sizes[count++]);
        assert_int_equal(count, COUNT_OF(sizes));

        saved.order = seed % 2 ? "0+99*1 " : "0+1";
        assert_false(events_load(&arena, &saved, &loaded, &error));
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_folds_into_one_run),
        cmocka_unit_test(calls_that_never_repeat_stay_bounded),
        cmocka_unit_test(any_order_comes_back_from_a_saved_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
