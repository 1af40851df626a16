// The timeline: which calls overlap, and what waits cost.
#include "testing.h"

#include "model/timeline.h"

// Round figures, so that the expected times can be worked out by hand.
static const Device plain = {.has_model = true,
                             .launch_call_us = 1,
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_overlap_only_where_the_hardware_can),
        cmocka_unit_test(the_legacy_stream_orders_blocking_streams),
        cmocka_unit_test(waits_marks_and_graphs_have_their_costs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
