// Gives each repair a finding by hand, and compares the text that results. To accept a change in
// that text, run with WARPLINT_ACCEPT=1 and read the difference in repaired.cu.
#include "testing.h"

#include "fix/repairers.h"
#include "support/file.h"
#include "support/text.h"
#include "toolchain/tools.h"

#define FLAWED "tests/unit/fix/flawed.cu"
#define REPAIRED "tests/unit/fix/repaired.cu"

typedef ARRAY(const SourceUnit *) SourceUnits;

typedef struct Case {
    const char *kernel, *mark; // either may be null
    Repair repair;
    Dim3 block;
} Case;

static Arena arena;

static SourceUnits flawed(void)
{
    static SourceUnits units;
    Error error;
    if (!source_available(&error))
        skip();
    if (!units.count)
        ARRAY_PUSH(&arena, &units,
                   source_parse(&arena,
                                &(SourceRequest){FLAWED, .toolkit = tool_cuda_root(&arena, &error)},
                                &error));
    assert_null(units.items[0]->complaint);
    return units;
}

static bool propose(Case given, Proposals *proposals, Error *error)
{
    SourceUnits units = flawed();
    const SourceFile *file = units.items[0]->files.items[0];
    Finding finding = {.repair = given.repair, .block = given.block};
    if (given.kernel)
        finding.kernel = arena_format(&arena, "_Z%zu%s", strlen(given.kernel), given.kernel);
    for (const char *at = file->text; given.mark && (at = strstr(at, given.mark)); at++) {
        uint32_t offset = (uint32_t)(at - file->text);
        finding.at = finding.launched_at =
            (Location){file->path, span_range((SourceSpan){file, offset, offset}).line};
        ARRAY_PUSH(&arena, &finding.also, finding.at);
    }
    return repairers_propose(codebase_link(&arena, units.items, 1, false), &finding, proposals,
                             error);
}

static RepairArgument eight_and_two[] = {{2, 4, 8}, {3, 4, 0x40000000}};

static const Case cases[] = {
    {"by_macro", NULL, {REPAIR_PAD_SHARED, "tile", 128, 4}},
    {"by_template", NULL, {REPAIR_PAD_SHARED, "cells", 128, 4}},
    {"flat", NULL, {REPAIR_PAD_SHARED, "rows", 128, 4}},
    {"dynamic", NULL, {REPAIR_PAD_SHARED, NULL, 128, 4}},
    {"capped", NULL, {REPAIR_LAUNCH_BOUNDS, .threads = 256}},
    {"unbounded", NULL, {REPAIR_LAUNCH_BOUNDS, .threads = 256, .blocks = 4}},
    {"swaps", NULL, {REPAIR_NATIVE_ATOMIC}},
    {"crowded", "@crowded", {REPAIR_WARP_SUM}},
    {"literals", NULL, {REPAIR_FLOAT_MATH}},
    {"precise", NULL, {REPAIR_FAST_MATH}},
    {"aliased", NULL, {REPAIR_RESTRICT}},
    {"chatty", "@chatty", {REPAIR_DROP_DEBUG_CALL}},
    {"digits", NULL, {REPAIR_SPECIALISE, .arguments = {eight_and_two, 2}}},
    {"copy_a", "@constant", {REPAIR_BLOCK, .block = {256, 1, 1}}, {32, 1, 1}},
    {"copy_b", NULL, {REPAIR_BLOCK, .block = {256, 1, 1}}, {48, 1, 1}},
    {"copy_c", NULL, {REPAIR_BLOCK, .block = {256, 1, 1}}, {32, 1, 1}},
    {"strided", NULL, {REPAIR_GRID, .blocks = 8}},
    {"upright", NULL, {REPAIR_BLOCK, .block = {32, 8, 1}}, {4, 4, 1}},
    {"sideways", NULL, {REPAIR_SWAP_INDICES}},
    {NULL, "@upload", {REPAIR_PIN_HOST}},
    {NULL, "@download", {REPAIR_PIN_HOST}},
    {NULL, "@managed", {REPAIR_PREFETCH}},
};

TEST(every_repair_writes_what_a_person_would)
{
    Proposal all = {&arena};
    Error error;
    for (const Case *given = cases; given < cases + COUNT_OF(cases); given++) {
        Proposals proposals;
        if (!propose(*given, &proposals, &error))
            fail_msg("case %td: %s", given - cases, error.message);
        // These are several loops, where the others are several ways.
        size_t taken = given->repair.kind == REPAIR_NATIVE_ATOMIC ? proposals.count : 1;
        for (size_t i = 0; i < taken; i++)
            edit_merge(&all, proposals.items[i]);
    }
    const char *text;
    size_t size;
    assert_true(edit_apply(&arena, &all, path_absolute(&arena, FLAWED), &text, &size, &error));
    if (getenv("WARPLINT_ACCEPT"))
        assert_true(file_write(REPAIRED, text, size, &error));
    assert_string_equal(text, file_read_text(&arena, REPAIRED, 1 << 20, &error));
}

TEST(float_math_can_leave_thresholds_as_they_are)
{
    Proposals proposals;
    Error error;
    assert_true(propose((Case){"literals", NULL, {REPAIR_FLOAT_MATH}}, &proposals, &error));
    assert_int_equal(proposals.count, 2);
    assert_int_equal(proposals.items[1]->edits.count, proposals.items[0]->edits.count - 1);
    ARRAY_EACH (edit, &proposals.items[1]->edits)
        assert_false(span_is(edit->span, "0.23"));
}

static void expect_refusal(Case given, const char *reason)
{
    Proposals proposals;
    Error error;
    assert_false(propose(given, &proposals, &error));
    assert_contains(error.message, reason);
}

TEST(a_repair_that_does_not_apply_says_why)
{
    expect_refusal((Case){"real_double", NULL, {REPAIR_FLOAT_MATH}}, "left alone");
    expect_refusal((Case){"copy_a", NULL, {REPAIR_NATIVE_ATOMIC}}, "no `atomicCAS`");
    expect_refusal((Case){"from_a_library", NULL, {REPAIR_RESTRICT}}, "not found in your files");
    expect_refusal((Case){NULL, "@constant", {REPAIR_PREFETCH}}, "cudaMallocManaged");
}

TEST(new_text_takes_the_line_ends_of_its_file)
{
    uint32_t lines[] = {0, 5, 10};
    SourceFile file = {"a.cu", "one\r\ntwo\r\n", 10, .lines = {lines, COUNT_OF(lines)}};
    Proposal proposal = {&arena};
    edit_before(&proposal, (SourceSpan){&file, 5, 8}, "new\n");
    const char *text;
    size_t size;
    Error error;
    assert_true(edit_apply(&arena, &proposal, "a.cu", &text, &size, &error));
    assert_string_equal(text, "one\r\nnew\r\ntwo\r\n");

    edit_replace(&proposal, (SourceSpan){&file, 0, 7}, "over");
    assert_false(edit_apply(&arena, &proposal, "a.cu", &text, &size, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_repair_writes_what_a_person_would),
        cmocka_unit_test(float_math_can_leave_thresholds_as_they_are),
        cmocka_unit_test(a_repair_that_does_not_apply_says_why),
        cmocka_unit_test(new_text_takes_the_line_ends_of_its_file),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
