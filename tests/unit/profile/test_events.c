// The event log, the timeline, and the settings that reach a stand-in.
#include "testing.h"

#include "process/environment.h"
#include "profile/timeline.h"
#include "support/file.h"
#include "support/temporary.h"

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

// Round figures, so that the expected times can be worked out by hand.
static const Device plain = {.launch_call_us = 1,
                             .synchronize_us = 4,
                             .copy_call_us = 3,
                             .kernel_us = 2,
                             .graph_node_us = 0.5,
                             .duplex_share = 0.5};

static void expect_end(double expected_us, const Call *calls, size_t count)
{
    Arena arena = {0};
    Timeline *timeline = timeline_new(&arena, &plain);
    for (size_t i = 0; i < count; i++)
        timeline_add(timeline, &calls[i], 100);
    assert_float_equal(timeline_end_us(timeline), expected_us, 1e-9);
    arena_free(&arena);
}

#define EXPECT_END(us, ...) expect_end(us, (Call[]){__VA_ARGS__}, COUNT_OF(((Call[]){__VA_ARGS__})))
#define LAUNCH(...)                         \
    {                                       \
        EVENT_LAUNCH, .stream = __VA_ARGS__ \
    }
#define UPLOAD(...)                                             \
    {                                                           \
        EVENT_COPY, .from = PLACE_PINNED, .stream = __VA_ARGS__ \
    }
#define DOWNLOAD(...)                                         \
    {                                                         \
        EVENT_COPY, .to = PLACE_PINNED, .stream = __VA_ARGS__ \
    }

TEST(streams_overlap_only_where_the_hardware_can)
{
    EXPECT_END(201, UPLOAD(1), LAUNCH(1));
    EXPECT_END(102, UPLOAD(1), LAUNCH(2));
    EXPECT_END(201, UPLOAD(1), UPLOAD(2));
    EXPECT_END(201, UPLOAD(1), DOWNLOAD(2));
    EXPECT_END(201, LAUNCH(1), LAUNCH(2));
    EXPECT_END(126, LAUNCH(1, .share = 0.25F), LAUNCH(2));
    EXPECT_END(102, LAUNCH(1), LAUNCH(2, .device = 1));
}

TEST(the_legacy_stream_orders_blocking_streams)
{
    EXPECT_END(201, UPLOAD(1), LAUNCH(0));
    EXPECT_END(201, UPLOAD(0), LAUNCH(1));
    EXPECT_END(102, UPLOAD(0), LAUNCH(1, .non_blocking = true));
}

TEST(waits_marks_and_graphs_have_their_costs)
{
    EXPECT_END(206, LAUNCH(0), {EVENT_WAIT_DEVICE}, LAUNCH(0));
    EXPECT_END(204, UPLOAD(1, .blocking = true), LAUNCH(2));
    EXPECT_END(201.5, UPLOAD(1), {EVENT_MARK, .stream = 1}, {EVENT_FOLLOW_MARK, .stream = 2},
               LAUNCH(2));
    EXPECT_END(99.5, {EVENT_GRAPH}, LAUNCH(0, .in_graph = true));
}

TEST(settings_go_down_and_a_status_comes_back)
{
    Arena arena = {0};
    Error error;
    RunSettings sent = {folder_make_temporary(&arena, &error), .kernel_pattern = "é =*",
                        .max_launches = 1ULL << 40, .fast = true},
                got;
    Strings variables = {0};
    environment_export(&arena, &sent, &variables);
    ARRAY_EACH (variable, &variables) {
        size_t name = strcspn(*variable, "=");
        setenv(arena_copy(&arena, *variable, name), *variable + name + 1, true);
    }
    assert_true(environment_import(&arena, &got, &error));
    assert_string_equal(got.kernel_pattern, sent.kernel_pattern);
    assert_true(got.max_launches == sent.max_launches && got.fast && !got.cold_caches &&
                !got.device);

    const char *profile;
    environment_join(&arena, got.folder, &profile, &error)->launches = 5;
    environment_join(&arena, got.folder, &profile, &error)->launches = 6;
    assert_true(file_write(profile, "", 0, &error));
    ProcessRecords records = environment_collect(&arena, sent.folder);
    assert_int_equal(records.count, 2);
    assert_true(records.items[0].status.launches == 5 && !records.items[0].profile_path);
    assert_string_equal(records.items[1].profile_path, profile);

    setenv("WARPLINT_JOBS", "many", true);
    assert_false(environment_import(&arena, &got, &error));
    assert_contains(error.message, "WARPLINT_JOBS");
    folder_remove(sent.folder);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_folds_into_one_run),
        cmocka_unit_test(calls_that_never_repeat_stay_bounded),
        cmocka_unit_test(any_order_comes_back_from_a_saved_log),
        cmocka_unit_test(streams_overlap_only_where_the_hardware_can),
        cmocka_unit_test(the_legacy_stream_orders_blocking_streams),
        cmocka_unit_test(waits_marks_and_graphs_have_their_costs),
        cmocka_unit_test(settings_go_down_and_a_status_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
