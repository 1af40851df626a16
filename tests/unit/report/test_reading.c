// Reading users' text: their ignore comments, and whatever they may send to a terminal.
#include "testing.h"

#include "report/ignore.h"
#include "report/terminal.h"
#include "support/utf8.h"

static Arena arena;

// "rule first-last", with a star for a kernel.
static const char *covered(const char *source)
{
    Text text = {&arena};
    IgnoreComments comments = ignore_scan(&arena, source);
    ARRAY_EACH (comment, &comments)
        text_addf(&text, "%s%s %u-%u%s", text.size ? ", " : "",
                  comment->rule ? comment->rule : "all", comment->first_line, comment->last_line,
                  comment->is_on_kernel ? "*" : "");
    return text_string(&text);
}

TEST(comments_cover_what_they_stand_by)
{
    static const char *const cases[][2] = {
        {"a();\nb(); // warplint: ignore[x]\nc();", "x 2-2"},
        {"a();\r\nb(); // warplint: ignore[x, y] why\r\nc();", "x 2-2, y 2-2"},
        {"// warplint: ignore\n\n// more\na(1,\n  2);\nb();", "all 4-5"},
        {"a();\nb(1,\n  2); /* warplint: ignore[x] */\nc();", "x 2-3"},
        {"// warplint: ignore[x]\nfor (;;) {\n  a();\n}", "x 2-2"},
        {"a();\nfor (;;)\n  b(); // warplint: ignore[x]\n", "x 2-3"},
        {"// warplint: ignore[x]\ntemplate <int N>\n__global__ void k()\n{\n  if (a) { \"}\"; "
         "}\n}\nb();",
         "x 2-6*"},
        {"__global__ void k() { // warplint: ignore[x]\n  a(1'000);\n}\nb();", "x 1-3*"},
        {"__global__ void k()\n{\n  a(); // warplint: ignore[x]\n  b();\n}", "x 3-3"},
        {"#include <a>\n#define N 4\n__global__ void k() // warplint: ignore[x]\n{\n}", "x 3-5*"},
        {"__global__ void k() {\n#pragma unroll\n  a(); // warplint: ignore[x]\n}", "x 3-3"},
        {"// warplint: ignore[x]\n#pragma unroll\nfor (;;)\n  a();", "x 2-4"},
        {"// warplint: ignore[x]\nkernel void k() {\n}", "x 2-3*"},
        {"// warplint: ignore[x]\nkernel<<<1, 1>>>();\na();", "x 2-2"},
        {"puts(\"// warplint: ignore[x]\");", ""},
        {"// see warplint: ignore[x]\n// warplint: ignored\n// warplint: launch --grid 1\na();",
         ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(covered(cases[i][0]), cases[i][1]);
}

TEST(control_characters_are_spelt_out)
{
    assert_string_equal(terminal_line(&arena, "a\033[2J\tb\n\xc2\x9b\xff\xe2\x80\xa8 \xc3\xa9"),
                        "a\\x1b[2J    b\\x0a\\u009b\\xff\\u2028 \xc3\xa9");
    assert_string_equal(terminal_safe(&arena, "a\n\tb\r"), "a\n\tb\\x0d");
}

TEST(any_bytes_become_printable_text)
{
    uint64_t seed = 7;
    for (int trial = 0; trial < 2000; trial++) {
        uint64_t bytes[2] = {test_random(&seed), 0};
        const char *safe = terminal_line(&arena, (const char *)bytes);
        assert_true(terminal_width(terminal_shorten(&arena, safe, 8)) <= 9);
        for (uint32_t character = 0; *safe; safe += utf8_decode(safe, &character))
            assert_true(utf8_decode(safe, &character) && character >= ' ' &&
                        (character < 0x7f || character > 0x9f));
    }
}

TEST(tables_line_up_and_drop_empty_columns)
{
    Table table = {&arena};
    table_column(&table, "name", false);
    table_column(&table, "unused", false);
    table_column(&table, "n", true);
    const char *cells[] = {"caf\xc3\xa9s", NULL, "100", "\xe6\xa0\xb8", NULL, "7", "x", NULL, NULL};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        table_cell(&table, STYLE_PLAIN, cells[i]);
    Text text = {&arena};
    table_print(&(Terminal){&text}, &table);
    assert_string_equal(text.bytes, "name     n\ncaf\xc3\xa9s  100\n\xe6\xa0\xb8       7\nx\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_cover_what_they_stand_by),
        cmocka_unit_test(control_characters_are_spelt_out),
        cmocka_unit_test(any_bytes_become_printable_text),
        cmocka_unit_test(tables_line_up_and_drop_empty_columns),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
