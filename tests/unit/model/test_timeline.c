// The timeline: which calls overlap, and what waits cost.
#include "testing.h"

#include "model/timeline.h"

// Round figures, so that the expected times can be worked out by hand.
static const Device plain = {.has_model = true,
                             .launch_call_us = 1,
                             .queue_call_us = 1,
                             .handover_us = 8,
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
    EXPECT_END(102, LAUNCH(1, .share = 1e-9F), LAUNCH(2, .share = 0.5F));
    EXPECT_END(201, UPLOAD(1), UPLOAD(2));
    EXPECT_END(201, UPLOAD(1), DOWNLOAD(2));
    EXPECT_END(201, LAUNCH(1), LAUNCH(2));
    EXPECT_END(126.75, LAUNCH(1, .share = 0.25F), LAUNCH(2));
    EXPECT_END(102, LAUNCH(1), LAUNCH(2, .device = 1));
}

#define SMALL(stream) LAUNCH(stream, .share = 0.25F)

TEST(small_kernels_run_side_by_side_while_there_is_room)
{
    EXPECT_END(104, SMALL(1), SMALL(2), SMALL(3), SMALL(4));
    EXPECT_END(201, SMALL(1), SMALL(2), SMALL(3), SMALL(4), SMALL(5));
    // Work that waits in one stream does not hold up another's.
    EXPECT_END(203, SMALL(1), SMALL(1), SMALL(2), SMALL(2));
    EXPECT_END(301, SMALL(1), SMALL(0), SMALL(2));
}

TEST(long_queues_in_several_streams_keep_their_overlap)
{
    for (uint32_t streams = 1; streams <= 8; streams *= 2) {
        Arena arena = {0};
        Timeline *timeline = timeline_new(&arena, &plain);
        for (uint32_t stream = 1; stream <= streams; stream++)
            for (int i = 0; i < 1000; i++)
                timeline_add(timeline, &(Call)SMALL(stream), 900 + 200 * (i % 2));
        double least_us = streams == 8 ? 2e6 : 1e6;
        assert_in_range((long)timeline_end_us(timeline), (long)least_us, (long)(1.15 * least_us));
        arena_free(&arena);
    }
}

TEST(a_free_and_a_download_wait_for_the_kernel)
{
    EXPECT_END(101, LAUNCH(1), {EVENT_ALLOCATE});
    EXPECT_END(205, LAUNCH(1), {EVENT_FREE, .blocking = true});
    EXPECT_END(209, LAUNCH(1), DOWNLOAD(1));
    EXPECT_END(309, LAUNCH(1), DOWNLOAD(1), DOWNLOAD(1));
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
        cmocka_unit_test(small_kernels_run_side_by_side_while_there_is_room),
        cmocka_unit_test(long_queues_in_several_streams_keep_their_overlap),
        cmocka_unit_test(a_free_and_a_download_wait_for_the_kernel),
        cmocka_unit_test(the_legacy_stream_orders_blocking_streams),
        cmocka_unit_test(waits_marks_and_graphs_have_their_costs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
