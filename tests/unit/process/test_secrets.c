#include "process/secrets.h"
#include "support/bits.h"
#include "support/text.h"
#include "testing.h"

TEST(only_short_decimal_numbers_are_plain)
{
    const char *plain[] = {"0", "4096", "-1", "0.5", "1e-6", "268435456"};
    const char *others[] = {"", "-", "e", "0x1f", "inf", " 1", "1.2.3.4", "4k", "4111111111111111"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_true(secrets_is_plain_number(plain[i]));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(secrets_is_plain_number(others[i]));
}

TEST(each_part_of_a_word_is_hidden_where_it_stands_alone)
{
    Arena arena = {0};
    Strings words = text_split(&arena, "-DKEY=\"ab12-cd34\" ftp://me:pass@host 4096", ' ');
    assert_string_equal(secrets_hide(&arena, &words, "KEY: cd34 is no password, nor pass, at 4096"),
                        "***: *** is no password, nor ***, at 4096");
    assert_null(secrets_hide(&arena, &words, NULL));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_short_decimal_numbers_are_plain),
        cmocka_unit_test(each_part_of_a_word_is_hidden_where_it_stands_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
