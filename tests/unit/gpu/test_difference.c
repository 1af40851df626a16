// The tolerance as `tune` applies it, to bytes from a GPU. test_writes.c has the side of `fix`.
#include "testing.h"

#include "gpu/difference.h"

#include <math.h>

enum { COUNT = 1000 };

static const Precisions floats = {.floats = true}, doubles = {.doubles = true};

// For a launch over a buffer of zeros.
static double difference(const void *expected, const void *actual, size_t size, Precisions stored)
{
    static const float zeros[COUNT];
    return difference_of_results((BufferStates){zeros, expected, actual, size}, stored);
}

TEST(only_rounding_is_a_small_difference)
{
    const float right[] = {1, 2};
    assert_float_equal(difference(right, (float[]){1, 2.002F}, 8, floats), 1e-3, 1e-6);
    assert_float_equal(difference(&(double){4}, &(double){4.004}, 8, doubles), 1e-3, 1e-6);
    assert_true(isinf(difference(right, (float[]){1, NAN}, 8, floats)));
    assert_true(isinf(difference(right, (float[]){1, 2.002F}, 8, (Precisions){0})));
    assert_true(isinf(difference(&(int){1000000}, &(int){1000001}, 4, floats)));
    assert_true(isinf(difference("abcde", "abcdf", 5, floats)));
}

TEST(a_value_near_zero_is_judged_by_the_mean_size)
{
    const float right[] = {1e-9F, 2, 4}, rounded[] = {2e-5F, 2.000001F, 4.000001F};
    assert_float_equal(difference(right, rounded, sizeof right, floats), 1e-5, 1e-8);
}

TEST(one_large_value_that_rounds_does_not_hide_a_wrong_one)
{
    float right[COUNT], wrong[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        right[i] = wrong[i] = 1;
    right[0] = 999001; // which makes the mean 1,000
    wrong[0] = 999002;
    wrong[1] = 11;
    assert_float_equal(difference(right, wrong, sizeof right, floats), 1e-2, 1e-8);
}

TEST(integers_and_sentinels_do_not_raise_the_mean)
{
    const struct {
        uint32_t seed; // 1.5e23, if it is read as a float
        float value;
    } right = {0x66000000, 1}, wrong = {0x66000000, 2};
    assert_float_equal(difference(&right, &wrong, sizeof right, floats), 1, 0);
    assert_float_equal(difference((float[]){3e38F, 1}, (float[]){3.00001e38F, 2}, 8, floats), 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_rounding_is_a_small_difference),
        cmocka_unit_test(a_value_near_zero_is_judged_by_the_mean_size),
        cmocka_unit_test(one_large_value_that_rounds_does_not_hide_a_wrong_one),
        cmocka_unit_test(integers_and_sentinels_do_not_raise_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
