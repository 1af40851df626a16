// The parts of src/gpu that need no driver: statistics, captures, traces and device files.
#include "testing.h"

#include "gpu/card_device.h"
#include "gpu/probe.h"
#include "gpu/statistics.h"
#include "gpu/trace.h"
#include "support/temporary.h"

#include <math.h>

TEST(an_outlier_moves_neither_median_nor_spread)
{
    Summary summary = statistics_summarise((double[]){101, 5000, 99, 100, 98}, 5);
    assert_float_equal(summary.median, 100, 0);
    assert_float_equal(summary.spread, 0.01, 1e-9);
}

TEST(a_gain_must_be_both_sure_and_large_enough)
{
    const double before[] = {100, 100.1, 100.2, 100.3, 100.4};
    assert_true(statistics_contrast(before, (double[]){90, 91, 92, 93, 94}, 5).faster);
    assert_true(statistics_contrast(before, (double[]){110, 111, 112, 113, 114}, 5).slower);
    assert_false(statistics_contrast(before, (double[]){99, 99.1, 99.2, 99.3, 99.4}, 5).faster);
    assert_false(statistics_contrast(before, (double[]){80, 85, 90, 105, 120}, 5).faster);
    assert_false(statistics_contrast(before, (double[]){1, 1, 1}, 3).faster);
}

TEST(a_region_comes_back_from_the_store)
{
    Arena arena = {0};
    Error error;
    const size_t size = 2 * (size_t)CAPTURE_PIECE_BYTES + 5;
    char *bytes = ARENA_ARRAY(&arena, char, size);
    bytes[7] = bytes[size - 1] = 1;
    Capture capture = {.store = folder_make_temporary(&arena, &error)};
    CaptureRegion region = {.size = size};
    for (size_t at = 0; at < size; at += CAPTURE_PIECE_BYTES)
        assert_true(capture_store(capture.store, bytes + at, MIN(size - at, CAPTURE_PIECE_BYTES),
                                  ARRAY_PUSH(&arena, &region.pieces, 0), &error));
    assert_int_equal(region.pieces.items[1], 0);
    void *mapped = capture_map(&capture, &region, &error);
    assert_int_equal(memcmp(mapped, bytes, size), 0);
    capture_unmap(&region, mapped);

    folder_remove(capture.store);
    assert_null(capture_map(&capture, &region, &error));
    assert_contains(error.message, "not saved whole");
    arena_free(&arena);
}

TEST(pointers_move_with_their_regions)
{
    CaptureRegion regions[] = {{0x1000, 0x100}, {0x1100, 0x100}};
    Capture capture = {.regions = {regions, 2}};
    uint64_t words[] = {0x1010, 0x1100, 0x1200, 0x1201, 7};
    capture_relocate(&capture, (uint64_t[]){0x5000, 0x9000}, words, sizeof words);
    assert_memory_equal(words, ((uint64_t[]){0x5010, 0x9000, 0x9100, 0x1201, 7}), sizeof words);
}

static void add(Text *file, TraceRecord record, const char *text, size_t size)
{
    record.text_size = size;
    text_add_bytes(file, &record, sizeof record);
    text_add_bytes(file, text, size);
}

static void add_kernel(Text *file, uint32_t correlation, uint64_t start_ns, uint64_t end_ns)
{
    add(file,
        (TraceRecord){TRACE_WORK,
                      .correlation = correlation,
                      start_ns,
                      end_ns,
                      {EVENT_LAUNCH},
                      .grid = {4, 1, 1},
                      .block = {64, 1, 1}},
        "", 0);
}

// Three launches, the last of which never ends, and a graph of two. The work arrives out of order.
static Text make_trace(Arena *arena)
{
    Text file = {arena};
    add(&file, (TraceRecord){TRACE_START, .number = TRACE_VERSION}, "app", 3);
    add(&file, (TraceRecord){TRACE_SITE, .number = 12}, "cudaLaunchKernel\0a.cu", 21);
    add(&file, (TraceRecord){TRACE_NAME}, "k", 1);
    add(&file, (TraceRecord){TRACE_CAPTURE}, "{\"symbol\":\"k\"}", 14);
    for (uint32_t call = 1; call <= 4; call++)
        add(&file,
            (TraceRecord){TRACE_CALL, .correlation = call,
                          .call = {call < 4 ? EVENT_LAUNCH : EVENT_GRAPH}},
            "", 0);
    add_kernel(&file, 2, 20000, 30000);
    add_kernel(&file, 1, 1000, 3000);
    add_kernel(&file, 4, 40000, 41000);
    add_kernel(&file, 4, 41000, 42000);
    add(&file, (TraceRecord){TRACE_WORK, .correlation = 1, 500, 600, {EVENT_COPY}}, "", 0);
    add(&file, (TraceRecord){TRACE_WORK, .start_ns = 21000, 27000, {EVENT_FAULTS, .bytes = 4096}},
        "", 0);
    return file;
}

static bool load(Arena *arena, const Text *file, size_t size, Trace *trace, Error *error)
{
    const char *folder = folder_make_temporary(arena, error),
               *path = path_join(arena, folder, "trace");
    bool loaded = file_write(path, file->bytes, size, error) &&
                  trace_load(arena, path, folder, device_load(arena, "h100", error), trace, error);
    folder_remove(folder);
    return loaded;
}

TEST(work_joins_the_call_that_asked_for_it)
{
    Arena arena = {0};
    Error error;
    Trace trace;
    Text file = make_trace(&arena);
    assert_true(load(&arena, &file, file.size, &trace, &error));
    assert_int_equal(trace.untimed, 1);
    assert_int_equal(trace.shapes.count, 2);
    const TraceShape *direct = &trace.shapes.items[0], *in_graph = direct + 1;
    assert_int_equal(direct->launches, 2);
    assert_float_equal(direct->us, 2 + 3, 1e-9); // the faults' 7 us are not the kernel's
    assert_string_equal(direct->site.file, "a.cu");
    assert_true(trace_is_captured(direct));
    assert_int_equal(in_graph->launches, 2);
    assert_contains(trace_why_uncaptured(in_graph), "graph");
    ARRAY_EACH (event, &trace.log.events)
        assert_int_not_equal(event->call.kind, EVENT_COPY);
    arena_free(&arena);
}

TEST(a_trace_may_end_anywhere)
{
    Arena arena = {0};
    Error error;
    Trace trace;
    Text file = make_trace(&arena);
    for (size_t size = 0; size < file.size; size += 67)
        assert_true(load(&arena, &file, size, &trace, &error));
    file.bytes[offsetof(TraceRecord, number)]++;
    assert_false(load(&arena, &file, file.size, &trace, &error));
    assert_contains(error.message, "another warplint");
    arena_free(&arena);
}

TEST(an_unknown_card_borrows_from_the_nearest_and_says_so)
{
    Arena arena = {0};
    Error error;
    Probe probe = {{"NVIDIA H100 PCIe", .architecture = 90}};
    ARRAY_PUSH(&arena, &probe.figures, (ProbeFigure){DEVICE_FIELD_sm_count, 114});
    ARRAY_PUSH(&arena, &probe.figures, (ProbeFigure){DEVICE_FIELD_l1_cycles, 33.333, "a chain"});
    ARRAY_PUSH(&arena, &probe.figures, (ProbeFigure){DEVICE_FIELD_l2_cycles, NAN, "a failure"});
    const char *text = device_file_text(&arena, probe_device(&arena, &probe, &error));
    const DeviceFile *file = device_file_parse(&arena, text, &error);
    assert_string_equal(file->device.name, "h100pcie");
    assert_false(file->device.checked);
    assert_int_equal(file->device.sm_count, 114);
    assert_float_equal(file->device.l1_cycles, 33.3, 1e-9);
    assert_int_equal(file->sources[DEVICE_FIELD_l1_cycles].origin, ORIGIN_MEASURED);
    assert_int_equal(file->sources[DEVICE_FIELD_l2_cycles].origin, ORIGIN_ASSUMED);
    assert_string_equal(file->sources[DEVICE_FIELD_l2_cycles].text, "as on h100");
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outlier_moves_neither_median_nor_spread),
        cmocka_unit_test(a_gain_must_be_both_sure_and_large_enough),
        cmocka_unit_test(a_region_comes_back_from_the_store),
        cmocka_unit_test(pointers_move_with_their_regions),
        cmocka_unit_test(work_joins_the_call_that_asked_for_it),
        cmocka_unit_test(a_trace_may_end_anywhere),
        cmocka_unit_test(an_unknown_card_borrows_from_the_nearest_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
