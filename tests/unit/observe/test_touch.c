// The sort that puts a trace of touches in the order of the device.
#include "testing.h"

#include "observe/counting/touch.h"

static void check_sort(bool low_bits_rise)
{
    Arena arena = {0};
    Touches touches = {0}, spare = {0};
    uint64_t seed = 3;
    for (uint32_t i = 0; i < 3000; i++) {
        uint64_t order = test_random(&seed) & 0x8100000000030f01U;
        ARRAY_PUSH(
            &arena, &touches,
            (Touch){.order = low_bits_rise ? order >> 16 << 16 | i / 100 : order, .site = i});
    }
    touches_sort(&arena, &touches, &spare, 16);
    assert_int_equal(touches.count, 3000);
    for (const Touch *touch = touches.items + 1; touch < touches.items + touches.count; touch++)
        assert_true(touch[-1].order < touch->order ||
                    (touch[-1].order == touch->order && touch[-1].site < touch->site));
    arena_free(&arena);
}

TEST(touches_sort_stably)
{
    check_sort(false);
    check_sort(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(touches_sort_stably)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
