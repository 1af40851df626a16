// What the recordings cannot show: whole ranges of the float helpers, and the device heap.
#include "testing.h"

#include "exec/semantics/approximate.h"
#include "exec/semantics/formats.h"
#include "exec/semantics/heap.h"

#include <math.h>

TEST(every_narrow_float_survives_a_round_trip)
{
    static const struct {
        PtxType type;
        double largest;
    } cases[] = {{PTX_E2M1X2, 6},   {PTX_E2M3X2, 7.5}, {PTX_E3M2X2, 28},      {PTX_E4M3, 448},
                 {PTX_E5M2, 57344}, {PTX_F16, 65504},  {PTX_BF16, 0x1.fep127}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const FloatFormat *format = format_of(cases[i].type);
        assert_true(format_decode(format, format->largest) == cases[i].largest);
        assert_int_equal(format_encode(format, 1e300, ROUND_ZERO), format->largest);
        for (uint64_t bits = 0; bits < 2 * format_sign(format); bits++)
            assert_int_equal(format_encode(format, format_decode(format, bits), ROUND_NEAREST),
                             format_is_nan(format, bits) ? format->nan : bits);
    }
}

TEST(the_quick_half_conversions_agree_with_the_general_ones)
{
    const FloatFormat *half = format_of(PTX_F16);
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float value = half_to_float(bits);
        assert_int_equal(float_bits(value),
                         float_bits(float_canonical((float)format_decode(half, bits))));
        // The midpoint to the next half, and its neighbours.
        for (uint32_t step = 0xfff; step <= 0x1001; step++) {
            float near = float_of(float_bits(value) + step);
            assert_int_equal(half_from_float(near), format_encode(half, near, ROUND_NEAREST));
        }
    }
}

TEST(approximations_are_within_the_manuals_errors)
{
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        float unit = (float)(int32_t)test_random(&seed) * 0x1p-31F, angle = unit * (float)M_PI;
        float power = 126 * unit, positive = exp2f(power);
        assert_true(fabs(approximate_ex2(power) / exp2(power) - 1) <= 0x1p-22);
        assert_true(fabs(approximate_lg2(positive) - log2(positive)) <=
                    0x1p-22 * fmax(fabs(power), 1));
        assert_true(fabs(approximate_sin(angle) - sin(angle)) <= exp2(-20.5));
        assert_true(fabs(approximate_cos(angle) - cos(angle)) <= exp2(-20.5));
        assert_true(fabs(approximate_tanh(angle) - tanh(angle)) <= 0x1p-11 * fabs(tanh(angle)));
    }
}

TEST(the_heap_keeps_allocations_apart_and_takes_them_back)
{
    enum { SIZE = 1 << 16, COUNT = 64 };
    Memory *memory = memory_create();
    Buffer *heap = memory_allocate(memory, SIZE, BUFFER_HEAP);
    uint64_t seed = 2, addresses[COUNT] = {0}, sizes[COUNT] = {0};
    for (int turn = 0; turn < 5000; turn++) {
        size_t chosen = test_random(&seed) % COUNT;
        if (addresses[chosen]) {
            assert_true(heap_release(heap, addresses[chosen]));
            assert_false(heap_release(heap, addresses[chosen]));
        }
        uint64_t size = 1 + test_random(&seed) % 2000, alignment = 1U << test_random(&seed) % 9;
        uint64_t address = addresses[chosen] = heap_allocate(heap, sizes[chosen] = size, alignment);
        assert_int_equal(address % MAX(alignment, 16), 0);
        assert_true(!address || address + size <= heap->address + SIZE);
        for (size_t i = 0; address && i < COUNT; i++)
            assert_true(i == chosen || address + size <= addresses[i] ||
                        addresses[i] + sizes[i] <= address);
    }
    for (size_t i = 0; i < COUNT; i++)
        assert_true(heap_release(heap, addresses[i]) == (addresses[i] != 0));
    assert_int_not_equal(heap_allocate(heap, SIZE * 9 / 10, 1), 0);
    assert_int_equal(heap_allocate(heap, SIZE / 5, 1), 0);
    memory_destroy(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_narrow_float_survives_a_round_trip),
        cmocka_unit_test(the_quick_half_conversions_agree_with_the_general_ones),
        cmocka_unit_test(approximations_are_within_the_manuals_errors),
        cmocka_unit_test(the_heap_keeps_allocations_apart_and_takes_them_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
