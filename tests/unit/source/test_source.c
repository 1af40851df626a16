#include "testing.h"

#include "source/source.h"
#include "toolchain/tools.h"

#define SAMPLE "tests/unit/source/sample.cu"

static Arena arena;

static const SourceUnit *sample(void)
{
    static const SourceUnit *unit;
    Error error;
    if (!source_available(&error))
        skip();
    if (!unit)
        unit = source_parse(&arena,
                            &(SourceRequest){SAMPLE, .toolkit = tool_cuda_root(&arena, &error),
                                             .only_to_mark = true},
                            &error);
    assert_non_null(unit);
    return unit;
}

static SourceMark expect_mark(uint32_t line, SourceSubject subject, uint32_t column, uint32_t end)
{
    SourceMark mark;
    assert_true(
        source_mark(&arena, sample(), SAMPLE, line, 0, subject, NULL, (SourceChoice){0}, &mark));
    assert_int_equal(mark.range.line, line);
    assert_int_equal(mark.range.column, column);
    assert_int_equal(mark.range.end_column, end);
    return mark;
}

TEST(marks_each_subject_of_a_line)
{
    expect_mark(9, SOURCE_SHARED_WRITE, 5, 15);
    expect_mark(9, SOURCE_GLOBAL_READ, 18, 31);
    expect_mark(10, SOURCE_CONDITION, 9, 14);
    expect_mark(10, SOURCE_GLOBAL_WRITE, 16, 30);
    expect_mark(10, SOURCE_DOUBLE_LITERAL, 33, 38);
}

TEST(gives_an_array_its_declaration)
{
    SourceDeclaration tile = expect_mark(10, SOURCE_SHARED_READ, 41, 51).declaration;
    assert_int_equal(tile.range.line, 7);
    assert_int_equal(tile.element_bytes, 4);
    assert_string_equal(source_padded(&arena, &tile, 1), "tile[TILE][TILE + 1]");
}

TEST(reads_templates_after_a_missing_header)
{
    expect_mark(17, SOURCE_GLOBAL_WRITE, 39, 48);
}

TEST(does_not_guess_between_two_accesses)
{
    assert_string_equal(expect_mark(11, SOURCE_GLOBAL_READ, 5, 27).declaration.name, "in");
}

TEST(lists_kernels_and_their_parameters)
{
    SourceKernels kernels = source_kernels(&arena, sample());
    assert_int_equal(kernels.count, 2);
    const SourceKernel *turn = &kernels.items[0], *fill = &kernels.items[1];
    assert_string_equal(turn->name, "solver::turn");
    assert_string_equal(turn->symbol, "_ZN6solver4turnEPKfPfid");
    SourceType in = turn->parameters.items[0].type;
    assert_true(in.is_pointer && in.is_const && in.scalar == SOURCE_FLOAT);
    assert_string_equal(turn->parameters.items[3].name, "");
    assert_null(fill->symbol);
    assert_true(fill->parameters.items[0].type.is_pointer);
}

TEST(adds_to_an_expression_as_a_person_would)
{
    assert_string_equal(source_sum(&arena, "32", 1), "33");
    assert_string_equal(source_sum(&arena, "2 * N", 4), "2 * N + 4");
    assert_string_equal(source_sum(&arena, "1 << 5", 1), "(1 << 5) + 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_each_subject_of_a_line),
        cmocka_unit_test(gives_an_array_its_declaration),
        cmocka_unit_test(reads_templates_after_a_missing_header),
        cmocka_unit_test(does_not_guess_between_two_accesses),
        cmocka_unit_test(lists_kernels_and_their_parameters),
        cmocka_unit_test(adds_to_an_expression_as_a_person_would),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
